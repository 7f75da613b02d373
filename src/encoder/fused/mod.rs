//! The fast CPU path: the same transformer, with quantised weights and no tensor library between
//! its steps. Each token is quantised alone, so a text's result does not depend on its batch.

mod attention;
mod kernel;
mod linear;
mod norm;
mod quantise;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::iter::zip;

use burn::{
    nn::{Embedding, Linear},
    prelude::Tensor,
};
use itertools::izip;
use rten_simd::SimdUnaryOp;
use rten_vecmath::Gelu;

pub use kernel::Kernel;

use super::{
    EncoderError,
    config::TransformerConfig,
    tokens::{Batch, Output, sum},
    transformer::{Layer, Transformer},
    word_table::WordTable,
};
use linear::QuantisedLinear;
use norm::Norm;

/// Rows times the square of the width: about 50 microseconds of a layer. Less is not worth waking a core for.
const LEAST_SHARE: usize = 1 << 19;

pub(super) struct FusedTransformer {
    words: WordTable,
    /// This and the next are empty if the model has none.
    positions: Vec<f32>,
    token_types: Vec<f32>,
    norm: Norm,
    layers: Vec<FusedLayer>,
    config: TransformerConfig,
    kernel: Kernel,
}

struct FusedLayer {
    query_key_value: QuantisedLinear,
    relative: Option<attention::Relative>,
    mix: QuantisedLinear,
    attention_norm: Norm,
    intermediate: QuantisedLinear,
    output: QuantisedLinear,
    output_norm: Norm,
}

impl FusedTransformer {
    /// Whether the model's sizes are whole numbers of the kernels' blocks.
    pub fn supports(config: &TransformerConfig) -> bool {
        config.hidden_size.is_multiple_of(quantise::BLOCK)
            && config.intermediate_size.is_multiple_of(quantise::BLOCK)
            && (2 * config.position_buckets).is_multiple_of(attention::LANES)
            && config.hidden_size.is_multiple_of(config.num_attention_heads * attention::LANES)
    }

    pub fn new(model: &Transformer, kernel: Kernel) -> Result<Self, EncoderError> {
        let config = model.config().clone();
        let norm = |norm| Norm::new(norm, config.layer_norm_eps as f32);
        let linear = |parts: &[&Linear]| QuantisedLinear::new(parts, kernel);
        let layers = model.layers.iter().map(|layer: &Layer| {
            Ok(FusedLayer {
                query_key_value: linear(&[&layer.query, &layer.key, &layer.value])?,
                relative: model
                    .distances
                    .as_ref()
                    .map(|table| attention::Relative::new(table.rows(), layer, &config))
                    .transpose()?,
                mix: linear(&[&layer.mix])?,
                attention_norm: norm(&layer.attention_norm)?,
                intermediate: linear(&[&layer.intermediate])?,
                output: linear(&[&layer.output])?,
                output_norm: norm(&layer.output_norm)?,
            })
        });
        let table =
            |table: &Option<Embedding>| table.as_ref().map_or(Ok(Vec::new()), |table| values(table.weight.val()));
        Ok(Self {
            words: WordTable::new(model)?,
            positions: table(&model.positions)?,
            token_types: table(&model.token_types)?,
            norm: norm(&model.norm)?,
            layers: layers.collect::<Result<_, _>>()?,
            config,
            kernel,
        })
    }

    pub fn config(&self) -> &TransformerConfig {
        &self.config
    }

    pub fn kernel(&self) -> Kernel {
        self.kernel
    }

    pub fn words(&self) -> &WordTable {
        &self.words
    }

    /// Returns the batch's output, row by row. `between_layers` says how many other cores are idle.
    pub fn forward(&self, batch: &Batch, between_layers: &mut dyn FnMut() -> usize) -> Vec<f32> {
        let TransformerConfig { hidden_size: width, intermediate_size, .. } = self.config;
        let rows = |width| vec![0.0; batch.len() * width];
        let (mut states, mut attended, mut projected, mut scratch) =
            (self.embed(batch), rows(width), rows(3 * width), rows(width + intermediate_size));
        let depth = batch.output.depth(self.layers.len());
        for (number, layer) in self.layers[..depth].iter().enumerate() {
            // Only attention mixes rows, so idle cores can each take some.
            let cores = (1 + between_layers()).min(states.len() * width / LEAST_SHARE).max(1);
            let share = batch.len().div_ceil(cores);
            for (row, values) in batch.additions(number) {
                zip(&mut states[row * width..], values).for_each(|(state, value)| *state += value);
            }
            let first_only = batch.output == Output::First && number + 1 == depth;
            let shares = zip(states.chunks(share * width), projected.chunks_mut(share * 3 * width));
            each(shares, |(states, projected)| layer.query_key_value.forward(states, projected));
            attention::attend(
                &projected,
                &batch.texts,
                &self.config,
                layer.relative.as_ref(),
                first_only,
                &mut attended,
            );
            if first_only {
                states = batch.texts.iter().flat_map(|rows| &states[rows.start * width..][..width]).copied().collect();
            }
            let shares = izip!(
                states.chunks_mut(share * width),
                attended.chunks(share * width),
                scratch.chunks_mut(share * (width + intermediate_size))
            );
            each(shares, |(states, attended, scratch)| {
                let (update, expanded) = scratch.split_at_mut(states.len());
                layer.finish(
                    &attended[..states.len()],
                    update,
                    &mut expanded[..states.len() / width * intermediate_size],
                    states,
                );
            });
        }
        if batch.output != Output::Sum {
            return states;
        }
        batch
            .texts
            .iter()
            .flat_map(|rows| sum(states[rows.start * width..rows.end * width].chunks_exact(width), width))
            .collect()
    }

    fn embed(&self, batch: &Batch) -> Vec<f32> {
        let width = self.config.hidden_size;
        let mut states = self.words.rows(batch.tokens().map(|[id, ..]| id));
        let mut places = vec![0.0; batch.len() * width];
        for ([_, position, kind], place) in zip(batch.tokens(), places.chunks_exact_mut(width)) {
            for (table, row) in [(&self.positions, self.config.first_position() + position), (&self.token_types, kind)]
            {
                zip(&mut *place, table.get(row * width..).unwrap_or_default()).for_each(|(sum, value)| *sum += value);
            }
        }
        self.norm.add_and_normalise(&mut states, &places);
        states
    }
}

impl FusedLayer {
    /// All that follows attention. `update` and `expanded` are scratch space.
    fn finish(&self, attended: &[f32], update: &mut [f32], expanded: &mut [f32], states: &mut [f32]) {
        self.mix.forward(attended, update);
        self.attention_norm.add_and_normalise(states, update);
        self.intermediate.forward(states, expanded);
        Gelu {}.map_mut(expanded);
        self.output.forward(expanded, update);
        self.output_norm.add_and_normalise(states, update);
    }
}

/// Does the first share on this thread, and any others beside it.
fn each<T: Send>(mut shares: impl Iterator<Item = T>, work: impl Fn(T) + Sync) {
    let (own, work) = (shares.next(), &work);
    rayon::in_place_scope(|scope| {
        shares.for_each(|share| scope.spawn(move |_| work(share)));
        own.into_iter().for_each(work);
    });
}

fn values<const D: usize>(tensor: Tensor<D>) -> Result<Vec<f32>, EncoderError> {
    tensor.try_into_vec_as().map_err(EncoderError::failed)
}

#[cfg(test)]
mod tests;
