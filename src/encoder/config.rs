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
    /// DeBERTa's table of distances has twice as many rows.
    #[serde(default)]
    pub position_buckets: usize,
    #[serde(flatten)]
    deberta: DebertaOptions,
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
    /// Versions 2 and 3.
    #[serde(rename = "deberta-v2")]
    Deberta,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
struct DebertaOptions {
    relative_attention: bool,
    share_att_key: bool,
    position_biased_input: Option<bool>,
    norm_rel_ebd: String,
    pos_att_type: serde_json::Value,
    conv_kernel_size: usize,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Activation {
    Gelu,
}

impl TransformerConfig {
    /// Of DeBERTa's many variants, only that of version 3 is built.
    pub fn is_supported(&self) -> bool {
        let options = &self.deberta;
        let terms = options.pos_att_type.to_string();
        let is_version_3 = options.relative_attention
            && options.share_att_key
            && options.position_biased_input == Some(false)
            && options.norm_rel_ebd == "layer_norm"
            && terms.contains("c2p")
            && terms.contains("p2c")
            && options.conv_kernel_size == 0
            && self.position_buckets > 1;
        self.family != Family::Deberta || is_version_3
    }

    /// What the products of queries and keys are multiplied by. DeBERTa's scores have three terms.
    pub fn attention_scale(&self) -> f32 {
        let terms = if self.family == Family::Deberta { 3 } else { 1 };
        1.0 / ((terms * self.hidden_size / self.num_attention_heads) as f32).sqrt()
    }

    /// The first token's row in the table of positions.
    pub fn first_position(&self) -> usize {
        if self.family == Family::Roberta { 2 } else { 0 }
    }

    /// The most tokens that it reads at once.
    pub fn window(&self) -> usize {
        self.max_position_embeddings.saturating_sub(self.first_position())
    }
}
