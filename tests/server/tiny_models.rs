//! Checkpoints of one layer, with seeded random weights and the real tokenizer. They are quick on a software GPU.

use std::{fs, path::Path};

use factmem::encoder::{Checkpoint, DEFAULT_ENCODER};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use safetensors::{Dtype, tensor::TensorView};
use serde_json::json;

const WIDTH: usize = 64;

/// An encoder, and with its head a reranker.
pub async fn write_bert(folder: &Path) {
    let config = json!({ "model_type": "bert", "type_vocab_size": 2, "id2label": { "0": "score" } });
    let tables = [("embeddings.position_embeddings", 64), ("embeddings.token_type_embeddings", 2)];
    write(folder, config, &tables, "", &[]).await;
}

/// An entailment model.
pub async fn write_deberta(folder: &Path) {
    let config = json!({
        "model_type": "deberta-v2", "type_vocab_size": 0, "position_buckets": 16, "relative_attention": true, "share_att_key": true,
        "position_biased_input": false, "norm_rel_ebd": "layer_norm", "pos_att_type": ["p2c", "c2p"],
        "id2label": { "0": "neutral", "1": "contradiction", "2": "entailment" },
    });
    write(folder, config, &[("encoder.rel_embeddings", 32)], "_proj", &["encoder"]).await;
}

async fn write(folder: &Path, mut config: serde_json::Value, tables: &[(&str, usize)], suffix: &str, norms: &[&str]) {
    let shared = json!({
        "hidden_act": "gelu", "vocab_size": 30522, "max_position_embeddings": 64, "hidden_size": WIDTH, "intermediate_size": WIDTH,
        "num_hidden_layers": 1, "num_attention_heads": 2, "layer_norm_eps": 1e-12,
    });
    config.as_object_mut().unwrap().extend(shared.as_object().unwrap().clone());
    fs::create_dir_all(folder).unwrap();
    fs::write(folder.join("config.json"), config.to_string()).unwrap();
    let real = Checkpoint::fetch(DEFAULT_ENCODER, "").await.unwrap();
    fs::copy(real.tokenizer_path(), folder.join("tokenizer.json")).unwrap();

    let mut tensors = vec![("embeddings.word_embeddings.weight".to_owned(), vec![30522, WIDTH], 0.0, 1.0)];
    tensors.extend(tables.iter().map(|(table, rows)| (format!("{table}.weight"), vec![*rows, WIDTH], 0.0, 0.1)));
    let attention = ["query", "key", "value"].map(|part| format!("attention.self.{part}{suffix}"));
    let layer =
        attention.into_iter().chain(["attention.output", "intermediate", "output"].map(|part| format!("{part}.dense")));
    let head =
        [("pooler.dense".to_owned(), WIDTH), ("classifier".to_owned(), config["id2label"].as_object().unwrap().len())];
    for (linear, outputs) in layer.map(|linear| (format!("encoder.layer.0.{linear}"), WIDTH)).chain(head) {
        tensors.push((format!("{linear}.weight"), vec![outputs, WIDTH], 0.0, 0.1));
        tensors.push((format!("{linear}.bias"), vec![outputs], 0.0, 0.1));
    }
    for norm in ["embeddings", "encoder.layer.0.attention.output", "encoder.layer.0.output"].iter().chain(norms) {
        tensors.push((format!("{norm}.LayerNorm.weight"), vec![WIDTH], 1.0, 0.1));
        tensors.push((format!("{norm}.LayerNorm.bias"), vec![WIDTH], 0.0, 0.1));
    }
    let mut rng = ChaCha8Rng::seed_from_u64(7);
    let values = tensors.iter().map(|(_, shape, mean, spread): &(_, _, f32, f32)| {
        (0..shape.iter().product()).map(|_| mean + spread * rng.random_range(-1.0..1.0_f32)).collect::<Vec<_>>()
    });
    let values: Vec<_> = values.collect();
    let views = tensors.iter().zip(&values).map(|((name, shape, ..), values)| {
        (name, TensorView::new(Dtype::F32, shape.clone(), bytemuck::cast_slice(values)).unwrap())
    });
    fs::write(folder.join("model.safetensors"), safetensors::serialize(views, None).unwrap()).unwrap();
}
