//! The fields of a checkpoint's `config.json` that shape the model.

use std::collections::BTreeMap;

use serde::Deserialize;

#[derive(Debug, Clone, Deserialize)]
pub struct TransformerConfig {
    #[serde(rename = "model_type")]
    pub family: Family,
    /// Read only to refuse a model that would load and then compute something else.
    #[serde(rename = "hidden_act")]
    _activation: Activation,
    pub vocab_size: usize,
    pub type_vocab_size: usize,
    pub max_position_embeddings: usize,
    pub hidden_size: usize,
    pub intermediate_size: usize,
    pub num_hidden_layers: usize,
    pub num_attention_heads: usize,
    pub layer_norm_eps: f64,
    /// The names of a classifier's outputs.
    #[serde(default)]
    pub id2label: BTreeMap<usize, String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Family {
    Bert,
    #[serde(alias = "xlm-roberta")]
    Roberta,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Activation {
    Gelu,
}

impl TransformerConfig {
    /// The first token's row in the table of positions.
    pub fn first_position(&self) -> usize {
        if self.family == Family::Roberta { 2 } else { 0 }
    }

    /// The most tokens that it reads at once.
    pub fn window(&self) -> usize {
        self.max_position_embeddings.saturating_sub(self.first_position())
    }
}
