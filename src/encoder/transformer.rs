//! BERT and its kin as a burn module, in f32. It runs on any device, and is the source of the fused weights.

use std::{ops::Range, slice::SliceIndex};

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
    config::{Family, TransformerConfig},
    disentangled::Relative,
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
        let is_relative = self.family == Family::Deberta;
        Transformer {
            words: table(self.vocab_size),
            positions: (!is_relative).then(|| table(self.max_position_embeddings)),
            distances: is_relative.then(|| DistanceTable { table: table(2 * self.position_buckets), norm: norm() }),
            token_types: (self.type_vocab_size > 0).then(|| table(self.type_vocab_size)),
            norm: norm(),
            layers: (0..self.num_hidden_layers).map(layer).collect(),
            config: self,
        }
    }
}

#[derive(Module, Debug)]
pub struct Transformer {
    pub(super) words: Embedding,
    pub(super) positions: Option<Embedding>,
    pub(super) distances: Option<DistanceTable>,
    pub(super) token_types: Option<Embedding>,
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
        let before_layer = |layer, states: Tensor<2>| {
            between_layers();
            let ((rows, values), device): ((Vec<_>, Vec<_>), _) = (batch.additions(layer).unzip(), states.device());
            if rows.is_empty() {
                return states;
            }
            let values = Tensor::from_data(TensorData::new(values.concat(), [rows.len(), states.dims()[1]]), &device);
            states.select_assign(0, indices(rows, &device), values, IndexingUpdateOp::Add)
        };
        let layers = ..batch.output.depth(self.layers.len());
        let states = self.through(layers, self.embed(batch), &batch.texts, batch.output, before_layer);
        states.try_into_vec_as().map_err(EncoderError::failed)
    }

    /// `[tokens, width]`
    pub(super) fn embed(&self, batch: &Batch) -> Tensor<2> {
        let look_up = |table: &Embedding, part: usize, first: usize| {
            let table = table.weight.val();
            let rows = indices(batch.tokens().map(|token| first + token[part]), &table.device());
            table.select(0, rows)
        };
        let positions = self.positions.iter().map(|table| look_up(table, 1, self.config.first_position()));
        let types = self.token_types.iter().map(|table| look_up(table, 2, 0));
        self.norm.forward(positions.chain(types).fold(look_up(&self.words, 0, 0), Tensor::add))
    }

    /// Runs some layers over `[tokens, width]`. `before_layer` may change the states between them.
    pub(super) fn through(
        &self,
        layers: impl SliceIndex<[Layer], Output = [Layer]>,
        mut states: Tensor<2>,
        texts: &[Range<usize>],
        output: Output,
        mut before_layer: impl FnMut(usize, Tensor<2>) -> Tensor<2>,
    ) -> Tensor<2> {
        let (layers, padding) =
            (&self.layers[layers], Padding::new(texts, self.config.num_attention_heads, &states.device()));
        let relative = self.distances.as_ref().map(|table| Relative::new(table.rows(), &self.config, padding.length()));
        let attention = Attention { padding, relative, scale: self.config.attention_scale() };
        for (number, layer) in layers.iter().enumerate() {
            let first_only = output == Output::First && number + 1 == layers.len();
            states = layer.forward(before_layer(number, states), &attention, first_only);
        }
        if output == Output::Sum { attention.padding.sums(states) } else { states }
    }
}

#[derive(Module, Debug)]
pub struct DistanceTable {
    table: Embedding,
    norm: LayerNorm,
}

impl DistanceTable {
    /// `[rows, width]`
    pub(super) fn rows(&self) -> Tensor<2> {
        self.norm.forward(self.table.weight.val())
    }
}

/// What all the layers' attention over one batch shares.
struct Attention {
    padding: Padding,
    relative: Option<Relative>,
    scale: f32,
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
    fn forward(
        &self,
        states: Tensor<2>,
        Attention { padding, relative, scale }: &Attention,
        first_only: bool,
    ) -> Tensor<2> {
        let [key, value] = [&self.key, &self.value].map(|linear| padding.pad(linear.forward(states.clone())));
        let states = if first_only { padding.firsts(states) } else { states };
        let query = self.query.forward(states.clone());
        let query = if first_only { padding.split_heads(query) } else { padding.pad(query) };
        let by_distance = relative.iter().map(|relative| relative.scores(self, query.clone(), key.clone()));
        let scores =
            by_distance.fold(query.clone().matmul(key.clone().swap_dims(2, 3)), Tensor::add) * *scale + padding.bias();
        let attended = padding.unpad(softmax(scores, 3).matmul(value));
        let states = self.attention_norm.forward(self.mix.forward(attended) + states);
        let expanded = gelu(self.intermediate.forward(states.clone()));
        self.output_norm.forward(self.output.forward(expanded) + states)
    }
}
