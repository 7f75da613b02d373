//! BERT as a burn module, in f32. It runs on any device, and is the source of the fused weights.

use burn::{
    nn::{Embedding, EmbeddingConfig, LayerNorm, LayerNormConfig, Linear, LinearConfig},
    prelude::*,
    tensor::activation::{gelu, softmax},
};
use serde::Deserialize;

use super::{EncoderError, tokens::Batch};

/// Added to the attention score of padding, so that it gets no weight.
const HIDDEN: f32 = -1e9;

/// The fields of a checkpoint's `config.json` that shape the model.
#[derive(Debug, Clone, Deserialize)]
pub struct TransformerConfig {
    // These two are read only to refuse a model that would load and then compute something else.
    #[serde(rename = "model_type")]
    _family: Family,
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
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Family {
    Bert,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Activation {
    Gelu,
}

impl TransformerConfig {
    pub fn init(self, device: &Device) -> Transformer {
        let (width, inner) = (self.hidden_size, self.intermediate_size);
        let table = |rows| EmbeddingConfig::new(rows, width).init(device);
        let linear = |inputs, outputs| LinearConfig::new(inputs, outputs).init(device);
        let norm = || LayerNormConfig::new(width).with_epsilon(self.layer_norm_eps).init(device);
        let layer = |_| Layer {
            query: linear(width, width),
            key: linear(width, width),
            value: linear(width, width),
            mix: linear(width, width),
            attention_norm: norm(),
            intermediate: linear(width, inner),
            output: linear(inner, width),
            output_norm: norm(),
        };
        Transformer {
            words: table(self.vocab_size),
            positions: table(self.max_position_embeddings),
            token_types: table(self.type_vocab_size),
            norm: norm(),
            layers: (0..self.num_hidden_layers).map(layer).collect(),
            config: self,
        }
    }
}

#[derive(Module, Debug)]
pub struct Transformer {
    pub(super) words: Embedding,
    pub(super) positions: Embedding,
    pub(super) token_types: Embedding,
    pub(super) norm: LayerNorm,
    pub(super) layers: Vec<Layer>,
    #[module(skip)]
    config: TransformerConfig,
}

impl Transformer {
    pub fn config(&self) -> &TransformerConfig {
        &self.config
    }

    /// Returns `[tokens, width]`, row by row.
    pub(super) fn forward(&self, batch: &Batch, between_layers: &mut dyn FnMut()) -> Result<Vec<f32>, EncoderError> {
        let device = self.words.weight.val().device();
        let look_up = |table: &Embedding, rows| table.weight.val().select(0, rows);
        let mut states = self.norm.forward(
            look_up(&self.words, indices(batch.ids(), &device))
                + look_up(&self.positions, indices(batch.positions(), &device))
                + self.token_types.weight.val().narrow(0, 0, 1),
        );
        let padding = Padding::new(batch, self.config.num_attention_heads, &device);
        for layer in &self.layers {
            between_layers();
            states = layer.forward(states, &padding);
        }
        states.try_into_vec_as().map_err(EncoderError::failed)
    }
}

#[derive(Module, Debug)]
pub struct Layer {
    pub(super) query: Linear,
    pub(super) key: Linear,
    pub(super) value: Linear,
    pub(super) mix: Linear,
    pub(super) attention_norm: LayerNorm,
    pub(super) intermediate: Linear,
    pub(super) output: Linear,
    pub(super) output_norm: LayerNorm,
}

impl Layer {
    /// `[tokens, width]` to `[tokens, width]`.
    fn forward(&self, states: Tensor<2>, padding: &Padding) -> Tensor<2> {
        let [query, key, value] =
            [&self.query, &self.key, &self.value].map(|linear| padding.pad(linear.forward(states.clone())));
        let scale = (query.dims()[3] as f32).sqrt();
        let scores = query.matmul(key.swap_dims(2, 3)) / scale + padding.bias.clone();
        let attended = padding.unpad(softmax(scores, 3).matmul(value));
        let states = self.attention_norm.forward(self.mix.forward(attended) + states);
        let expanded = gelu(self.intermediate.forward(states.clone()));
        self.output_norm.forward(self.output.forward(expanded) + states)
    }
}

/// Attention alone needs texts of one length. This moves rows there and back.
struct Padding {
    packed_rows: Tensor<1, Int>,
    padded_rows: Tensor<1, Int>,
    /// `[texts, 1, 1, length]`
    bias: Tensor<4>,
    heads: usize,
}

impl Padding {
    fn new(batch: &Batch, heads: usize, device: &Device) -> Self {
        let texts = &batch.texts;
        // Few distinct lengths mean few GPU kernels to compile.
        let length = texts.iter().map(|rows| rows.len()).max().unwrap_or(1).next_multiple_of(16);
        let slots = || texts.iter().flat_map(|rows| (rows.start..rows.start + length).map(move |row| (row, rows.end)));
        let bias = slots().map(|(row, end)| if row < end { 0.0 } else { HIDDEN }).collect();
        let filled = slots().enumerate().filter(|(_, (row, end))| row < end);
        Self {
            packed_rows: indices(slots().map(|(row, end)| row.min(end - 1)), device),
            padded_rows: indices(filled.map(|(slot, _)| slot), device),
            bias: Tensor::from_data(TensorData::new::<f32, _>(bias, [texts.len(), 1, 1, length]), device),
            heads,
        }
    }

    /// `[tokens, width]` to `[texts, heads, length, width / heads]`.
    fn pad(&self, packed: Tensor<2>) -> Tensor<4> {
        let [texts, _, _, length] = self.bias.dims();
        let shape = [texts, length, self.heads, packed.dims()[1] / self.heads];
        packed.select(0, self.packed_rows.clone()).reshape(shape).swap_dims(1, 2)
    }

    fn unpad(&self, padded: Tensor<4>) -> Tensor<2> {
        let [texts, heads, length, head_width] = padded.dims();
        let rows = padded.swap_dims(1, 2).reshape([texts * length, heads * head_width]);
        rows.select(0, self.padded_rows.clone())
    }
}

/// Row numbers, as `select` takes them.
pub fn indices(rows: impl IntoIterator<Item = usize>, device: &Device) -> Tensor<1, Int> {
    let rows: Vec<i32> = rows.into_iter().map(|row| row as i32).collect();
    Tensor::from_data(rows.as_slice(), device)
}
