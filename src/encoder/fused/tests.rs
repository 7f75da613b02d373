//! A server only ever runs the fastest kernel, on one model's shapes, so the rest is checked here.

use burn::prelude::Device;
use rand::{RngExt, SeedableRng, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;
use serde_json::json;

use super::*;
use crate::encoder::{
    Addition, Checkpoint, DEFAULT_ENCODER, DeviceChoice, Sequence, Tokens, engine::find_gpu, gpu::GpuTransformer,
    tokens::unit,
};

/// The least cosine, over all kernels and the GPU if one is given, of a text's output to the plain model's.
fn agreement(model: &Transformer, texts: &[Sequence], output: Output, gpu: Option<&Device>) -> f32 {
    let batch = || Batch::new(texts.to_vec(), output);
    let by_text =
        |states: Vec<f32>| batch().split(&states, model.config().hidden_size).into_iter().map(|text| unit(text.states));
    let expected: Vec<_> = by_text(model.forward(&batch(), &mut || ()).unwrap()).collect();
    let fused =
        Kernel::available().map(|kernel| FusedTransformer::new(model, kernel).unwrap().forward(&batch(), &mut || 1));
    let on_gpu = gpu.map(|gpu| GpuTransformer::new(model, gpu).forward(&batch(), &mut || ()).unwrap());
    let pairs = fused.chain(on_gpu).flat_map(|states| itertools::zip_eq(by_text(states), &expected));
    let cosines = pairs.map(|(got, expected)| zip(got, expected).map(|(a, b)| a * b).sum::<f32>());
    cosines.inspect(|cosine| assert!(cosine.is_finite())).fold(1.0, f32::min)
}

#[tokio::test]
async fn every_kernel_agrees_with_the_f32_model() {
    let checkpoint = Checkpoint::fetch(DEFAULT_ENCODER, "").await.unwrap();
    let tokenizer = checkpoint.tokenizer(Some(256)).unwrap();
    let long = "The ferry leaves the harbour at dawn, weather permitting. ".repeat(9);
    let texts = ["", "Who founded Tarn?", &long].map(|text| Sequence::single(&tokenizer, text).unwrap());
    let least = agreement(&checkpoint.weights().unwrap().transformer().unwrap(), &texts, Output::Sum, None);
    assert!(least > 0.995, "{least}");
}

#[test]
fn every_kernel_agrees_on_odd_shapes() {
    let mut rng = ChaCha8Rng::seed_from_u64(10);
    Device::flex().seed(10);
    let gpu = find_gpu(DeviceChoice::Gpu).ok().flatten();
    assert!(gpu.is_some() || std::env::var_os("REQUIRE_WGPU").is_none());
    for case in 0..40 {
        let &(width, heads) = [(64, 1), (64, 4), (128, 2), (192, 3), (192, 4), (320, 5)].choose(&mut rng).unwrap();
        let config = json!({
            "model_type": (["bert", "roberta", "deberta-v2"][case % 3]), "hidden_act": "gelu", "vocab_size": 50,
            "type_vocab_size": 2, "max_position_embeddings": 80, "position_buckets": 16, "layer_norm_eps": 1e-7,
            "hidden_size": width, "num_attention_heads": heads, "intermediate_size": 64 * rng.random_range(1..6),
            "num_hidden_layers": 2,
        });
        let model = serde_json::from_value::<TransformerConfig>(config.clone()).unwrap().init(&Device::flex());
        assert!(FusedTransformer::supports(model.config()));
        let lengths: Vec<usize> = (0..rng.random_range(1..20)).map(|_| rng.random_range(1..=78)).collect();
        let texts = lengths.iter().map(|&length| Sequence {
            tokens: Tokens { ids: (0..length).map(|_| rng.random_range(0..50)).collect(), spans: Vec::new() },
            second: length / 2,
            additions: vec![Addition {
                layer: 1,
                token: length / 3,
                values: (0..width).map(|_| rng.random()).collect(),
            }],
        });
        let texts: Vec<_> = texts.collect();
        for output in [Output::Before(1), Output::Sum, Output::First] {
            let least = agreement(&model, &texts, output, gpu.as_ref().filter(|_| case < 6));
            assert!(least > 0.999, "{least} for {output:?} of {lengths:?} in {config}");
        }
    }
}
