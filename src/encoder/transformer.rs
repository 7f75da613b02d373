//! BERT as a burn module, in f32. It runs on any device, and is the source of the fused weights.

use std::ops::Range;

use burn::{
    nn::{Embedding, EmbeddingConfig, LayerNorm, LayerNormConfig, Linear, LinearConfig},
    prelude::*,
    tensor::{
        IndexingUpdateOp,
        activation::{gelu, softmax},
    },
};

use super::{
    EncoderError,
    config::TransformerConfig,
    padding::{Padding, indices},
    tokens::{Batch, Output},
};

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

    /// Returns the batch's output, row by row.
    pub(super) fn forward(&self, batch: &Batch, between_layers: &mut dyn FnMut()) -> Result<Vec<f32>, EncoderError> {
        let device = self.words.weight.val().device();
        let look_up = |table: &Embedding, part: usize, first: usize| {
            table.weight.val().select(0, indices(batch.tokens().map(|token| first + token[part]), &device))
        };
        let embedded = look_up(&self.words, 0, 0)
            + look_up(&self.positions, 1, self.config.first_position())
            + look_up(&self.token_types, 2, 0);
        let before_layer = |layer, states: Tensor<2>| {
            between_layers();
            let (rows, values): (Vec<_>, Vec<_>) = batch.additions(layer).unzip();
            if rows.is_empty() {
                return states;
            }
            let values = Tensor::from_data(TensorData::new(values.concat(), [rows.len(), states.dims()[1]]), &device);
            states.select_assign(0, indices(rows, &device), values, IndexingUpdateOp::Add)
        };
        let layers = &self.layers[..batch.output.depth(self.layers.len())];
        let states = self.norm.forward(embedded);
        through(layers, &self.config, states, &batch.texts, batch.output, before_layer)
            .try_into_vec_as()
            .map_err(EncoderError::failed)
    }
}

/// Runs some layers over `[tokens, width]`. `before_layer` may change the states between them.
pub(super) fn through(
    layers: &[Layer],
    config: &TransformerConfig,
    mut states: Tensor<2>,
    texts: &[Range<usize>],
    output: Output,
    mut before_layer: impl FnMut(usize, Tensor<2>) -> Tensor<2>,
) -> Tensor<2> {
    let padding = Padding::new(texts, config.num_attention_heads, &states.device());
    for (number, layer) in layers.iter().enumerate() {
        let first_only = output == Output::First && number + 1 == layers.len();
        states = layer.forward(before_layer(number, states), &padding, first_only);
    }
    if output == Output::Sum { padding.sums(states) } else { states }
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
    /// `[tokens, width]` to `[tokens, width]`, or with `first_only` to `[texts, width]`.
    fn forward(&self, states: Tensor<2>, padding: &Padding, first_only: bool) -> Tensor<2> {
        let [key, value] = [&self.key, &self.value].map(|linear| padding.pad(linear.forward(states.clone())));
        let states = if first_only { padding.firsts(states) } else { states };
        let query = self.query.forward(states.clone());
        let query = if first_only { padding.split_heads(query) } else { padding.pad(query) };
        let scale = (query.dims()[3] as f32).sqrt();
        let scores = (query / scale).matmul(key.swap_dims(2, 3)) + padding.bias();
        let attended = padding.unpad(softmax(scores, 3).matmul(value));
        let states = self.attention_norm.forward(self.mix.forward(attended) + states);
        let expanded = gelu(self.intermediate.forward(states.clone()));
        self.output_norm.forward(self.output.forward(expanded) + states)
    }
}
