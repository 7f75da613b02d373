//! A server only ever runs the fastest kernel, on one model's shapes, so the rest is checked here.

use burn::prelude::Device;
use rand::{Rng, SeedableRng, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;
use serde_json::json;

use super::*;
use crate::encoder::{Checkpoint, DEFAULT_ENCODER, Sequence, Tokens, padding::Shape, tokens::unit};

/// The least cosine, over all kernels and the plain model with filler, of a text's output to the plain model's.
fn agreement(model: &Transformer, texts: &[Sequence], output: Output) -> f32 {
    let batch = || Batch::new(texts.to_vec(), output);
    let plain = |shape| values(model.states(&batch(), shape, &mut || ())).unwrap();
    let by_text =
        |states: Vec<f32>| batch().split(&states, model.config().hidden_size).into_iter().map(|text| unit(text.states));
    let snug = Shape::snug(&batch().texts);
    let expected: Vec<_> = by_text(plain(snug)).collect();
    let fused =
        Kernel::available().map(|kernel| FusedTransformer::new(model, kernel).unwrap().forward(&batch(), &mut || 1));
    let pairs = fused.chain([plain(snug.bucketed())]).flat_map(|states| zip(by_text(states), &expected));
    let cosines = pairs.map(|(got, expected)| zip(got, expected).map(|(a, b)| a * b).sum::<f32>());
    cosines.inspect(|cosine| assert!(cosine.is_finite())).fold(1.0, f32::min)
}

#[tokio::test]
async fn every_kernel_agrees_with_the_f32_model() {
    let checkpoint = Checkpoint::fetch(DEFAULT_ENCODER, "").await.unwrap();
    let tokenizer = checkpoint.tokenizer(Some(256)).unwrap();
    let long = "The ferry leaves the harbour at dawn, weather permitting. ".repeat(9);
    let texts = ["", "Who founded Tarn?", &long].map(|text| Sequence::single(&tokenizer, text).unwrap());
    let least = agreement(&checkpoint.weights().unwrap().transformer().unwrap(), &texts, Output::Sum);
    assert!(least > 0.995, "{least}");
}

#[test]
fn every_kernel_agrees_on_odd_shapes() {
    let mut rng = ChaCha8Rng::seed_from_u64(10);
    Device::flex().seed(10);
    for _ in 0..40 {
        let &(width, heads) = [(64, 1), (64, 4), (128, 2), (192, 3), (192, 4), (320, 5)].choose(&mut rng).unwrap();
        let config = json!({
            "model_type": (["bert", "roberta", "deberta-v2"].choose(&mut rng)), "hidden_act": "gelu", "vocab_size": 50,
            "type_vocab_size": 2, "max_position_embeddings": 80, "position_buckets": 16, "layer_norm_eps": 1e-7,
            "hidden_size": width, "num_attention_heads": heads, "intermediate_size": 64 * rng.random_range(1..6),
            "num_hidden_layers": 2,
        });
        let model = serde_json::from_value::<TransformerConfig>(config.clone()).unwrap().init(&Device::flex());
        assert!(FusedTransformer::supports(model.config()));
        let lengths: Vec<usize> = (0..rng.random_range(1..8)).map(|_| rng.random_range(1..=78)).collect();
        let texts = lengths.iter().map(|&length| Sequence {
            tokens: Tokens { ids: (0..length).map(|_| rng.random_range(0..50)).collect(), spans: Vec::new() },
            second: length / 2,
            additions: Vec::new(),
        });
        let texts: Vec<_> = texts.collect();
        for output in [Output::Before(1), Output::Sum, Output::First] {
            let least = agreement(&model, &texts, output);
            assert!(least > 0.999, "{least} for {output:?} of {lengths:?} in {config}");
        }
    }
}
