//! BERT and its kin as a burn module. It runs on any device, and is the source of the fused weights.

use std::{ops::Range, slice::SliceIndex};

use burn::{
    nn::{Embedding, EmbeddingConfig, LayerNorm, LayerNormConfig, LinearConfig},
    prelude::*,
    tensor::{FloatDType, IndexingUpdateOp},
};
use itertools::Itertools;

use super::{
    config::{Family, TransformerConfig},
    disentangled::Relative,
    layer::{Attention, Layer},
    padding::{Padding, Shape},
    parcel::{Delivery, Parcel},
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

    /// The linear layers then multiply in f16. Sums, norms and attention stay in f32, where f16 would overflow.
    pub(super) fn with_half_products(mut self) -> Self {
        for Layer { query, key, value, mix, intermediate, output, .. } in &mut self.layers {
            for linear in [query, key, value, mix, intermediate, output] {
                linear.weight = linear.weight.clone().map(|weight| weight.cast(FloatDType::F16));
                linear.bias = linear.bias.take().map(|bias| bias.map(|bias| bias.cast(FloatDType::F16)));
            }
        }
        self
    }

    /// The batch's output, and then any filler: `[rows, width]`. All that it needs reaches the device in one transfer.
    pub(super) fn states(&self, batch: &Batch, shape: Shape, between_layers: &mut dyn FnMut()) -> Tensor<2> {
        let (mut parcel, layers) = (Parcel::default(), ..batch.output.depth(self.layers.len()));
        let tokens = [0, 1, 2].map(|part| {
            let first = if part == 1 { self.config.first_position() } else { 0 };
            parcel.pack_rows(batch.tokens().map(|token| first + token[part]).pad_using(shape.tokens, |_| 0))
        });
        let additions = (0..layers.end).map(|layer| {
            let (rows, values): (Vec<_>, Vec<_>) = batch.additions(layer).unzip();
            (!rows.is_empty()).then(|| (parcel.pack_rows(rows), parcel.pack(values.concat())))
        });
        let additions = additions.collect_vec();
        let attention = self.pack_attention(&mut parcel, &batch.texts, shape);
        let delivery = parcel.send(&self.words.weight.val().device());

        let before_layer = |layer: usize, states: Tensor<2>| {
            between_layers();
            let Some((rows, values)) = &additions[layer] else { return states };
            let values = delivery.values(values).reshape([rows.len(), self.config.hidden_size]);
            states.select_assign(0, delivery.rows(rows), values, IndexingUpdateOp::Add)
        };
        let states = self.embed(tokens.map(|part| delivery.rows(&part)));
        self.run(layers, states, &attention(&delivery), batch.output, before_layer)
    }

    /// Runs some layers over `[tokens, width]`. `before_layer` may change the states between them.
    pub(super) fn through(
        &self,
        layers: impl SliceIndex<[Layer], Output = [Layer]>,
        states: Tensor<2>,
        texts: &[Range<usize>],
        output: Output,
        before_layer: impl FnMut(usize, Tensor<2>) -> Tensor<2>,
    ) -> Tensor<2> {
        let mut parcel = Parcel::default();
        let attention = self.pack_attention(&mut parcel, texts, Shape::snug(texts));
        let attention = attention(&parcel.send(&states.device()));
        self.run(layers, states, &attention, output, before_layer)
    }

    /// `[tokens, width]`
    fn embed(&self, [words, positions, types]: [Tensor<1, Int>; 3]) -> Tensor<2> {
        let look_up = |table: &Embedding, rows| table.weight.val().select(0, rows);
        let positions = self.positions.as_ref().map(|table| look_up(table, positions));
        let types = self.token_types.as_ref().map(|table| look_up(table, types));
        self.norm.forward(positions.into_iter().chain(types).fold(look_up(&self.words, words), Tensor::add))
    }

    fn pack_attention<'a>(
        &'a self,
        parcel: &mut Parcel,
        texts: &[Range<usize>],
        shape: Shape,
    ) -> impl FnOnce(&Delivery) -> Attention + use<'a> {
        let padding = Padding::pack(parcel, texts, shape, self.config.num_attention_heads);
        let relative =
            self.distances.as_ref().map(|table| Relative::pack(parcel, table.rows(), &self.config, shape.length));
        move |delivery| Attention {
            padding: padding(delivery),
            relative: relative.map(|relative| relative(delivery)),
            scale: self.config.attention_scale(),
        }
    }

    fn run(
        &self,
        layers: impl SliceIndex<[Layer], Output = [Layer]>,
        mut states: Tensor<2>,
        attention: &Attention,
        output: Output,
        mut before_layer: impl FnMut(usize, Tensor<2>) -> Tensor<2>,
    ) -> Tensor<2> {
        let layers = &self.layers[layers];
        for (number, layer) in layers.iter().enumerate() {
            let first_only = output == Output::First && number + 1 == layers.len();
            states = layer.forward(before_layer(number, states), attention, first_only);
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
