//! The fast GPU path: burn's matrix products, in f16 where the adapter has it, with one kernel between each two.
//! The plain model takes five times as many launches, and pads.

mod kernels;
mod launch;
mod plan;

use std::iter::successors;

use burn::{
    nn::{LayerNorm, Linear},
    prelude::*,
    tensor::{DType, IndexingUpdateOp},
};
use itertools::Itertools;

use super::{
    EncoderError,
    config::TransformerConfig,
    distances::Distances,
    indices,
    tokens::{Batch, Output},
    transformer::{Layer, Transformer},
};
use launch::{Relative, add_bias, attend, gather, normalise};
use plan::{Plan, bucket};

pub(super) struct GpuTransformer {
    /// Those of the words, then of any positions, then of any types.
    embeddings: Tensor<2>,
    /// Where the last two start.
    first_rows: [Option<usize>; 2],
    norm: Tensor<1>,
    layers: Vec<GpuLayer>,
    config: TransformerConfig,
}

/// Each weight is with what the next kernel takes: its bias, and for a norm, the gains and the shifts after that.
struct GpuLayer {
    query_key_value: (Tensor<2>, Tensor<1>),
    relative: Option<Relative>,
    mix: (Tensor<2>, Tensor<1>),
    intermediate: (Tensor<2>, Tensor<1>),
    output: (Tensor<2>, Tensor<1>),
}

impl GpuTransformer {
    /// Whether the kernels can read the model's rows four numbers at a time.
    pub fn supports(config: &TransformerConfig) -> bool {
        config.hidden_size.is_multiple_of(4 * config.num_attention_heads) && config.intermediate_size.is_multiple_of(4)
    }

    /// `model` is on the CPU.
    pub fn new(model: &Transformer, gpu: &Device) -> Self {
        let config = model.config().clone();
        let dtype = if gpu.supports_dtype(DType::F16) { DType::F16 } else { DType::F32 };
        let matrix = |matrix: Tensor<2>| Tensor::<2>::from_data(matrix.into_data(), (gpu, dtype));
        let terms =
            |terms: Vec<Tensor<1>>| Tensor::<1>::from_data(Tensor::cat(terms, 0).into_data(), (gpu, DType::F32));
        let linear = |parts: &[&Linear], norm: Option<&LayerNorm>| {
            let biases = parts.iter().flat_map(|part| &part.bias).map(|bias| bias.val());
            let weights = Tensor::cat(parts.iter().map(|part| part.weight.val()).collect(), 1);
            (matrix(weights), terms(biases.chain(norm.into_iter().flat_map(gains_and_shifts)).collect()))
        };
        let layer =
            |Layer { query, key, value, mix, attention_norm, intermediate, output, output_norm }: &Layer| GpuLayer {
                query_key_value: linear(&[query, key, value], None),
                relative: model.distances.as_ref().map(|table| {
                    let projected = [query, key, value].map(|linear| linear.forward(table.rows()));
                    (matrix(Tensor::cat(projected.into(), 1)), indices(Distances::new(&config).all(), gpu))
                }),
                mix: linear(&[mix], Some(attention_norm)),
                intermediate: linear(&[intermediate], None),
                output: linear(&[output], Some(output_norm)),
            };
        let tables = [Some(&model.words), model.positions.as_ref(), model.token_types.as_ref()];
        let rows = tables.map(|table| table.map_or(0, |table| table.weight.dims()[0]));
        Self {
            embeddings: matrix(Tensor::cat(tables.into_iter().flatten().map(|table| table.weight.val()).collect(), 0)),
            first_rows: [tables[1].and(Some(rows[0])), tables[2].and(Some(rows[0] + rows[1]))],
            norm: terms(
                [model.norm.gamma.val().zeros_like()].into_iter().chain(gains_and_shifts(&model.norm)).collect(),
            ),
            layers: model.layers.iter().map(layer).collect(),
            config,
        }
    }

    pub fn config(&self) -> &TransformerConfig {
        &self.config
    }

    pub fn dtype(&self) -> DType {
        self.embeddings.dtype()
    }

    /// Runs one layer at each size of batch up to this one, so that no call waits for a kernel to be compiled.
    pub fn warm_up(&self, most_tokens: usize) -> Result<(), EncoderError> {
        let mut sizes =
            successors(Some(bucket(1)), |rows| Some(bucket(rows + 1))).take_while(|&rows| rows <= most_tokens);
        sizes.try_for_each(|rows| self.forward(&Batch::blank(rows, Output::Before(1)), &mut || ()).map(drop))
    }

    /// Returns the batch's output, row by row.
    pub fn forward(&self, batch: &Batch, between_layers: &mut dyn FnMut()) -> Result<Vec<f32>, EncoderError> {
        let Plan { numbers, words, places, texts, output } = Plan::new(batch, &self.config, self.first_rows);
        let (gpu, dtype, epsilon) = (self.embeddings.device(), self.dtype(), self.config.layer_norm_eps as f32);
        let plan = Tensor::from_data(numbers.as_slice(), (&gpu, DType::I32));
        let [words, places] = [words, places].map(|rows| gather(&self.embeddings, &plan, rows, dtype));
        let mut states = normalise(words, &places, &self.norm, epsilon);
        for (number, layer) in self.layers[..batch.output.depth(self.layers.len())].iter().enumerate() {
            between_layers();
            let (rows, additions): (Vec<_>, Vec<_>) = batch.additions(number).unzip();
            if !rows.is_empty() {
                let additions = TensorData::new(
                    additions.into_iter().flatten().copied().collect_vec(),
                    [rows.len(), self.config.hidden_size],
                );
                states = states.select_assign(
                    0,
                    indices(rows, &gpu),
                    Tensor::from_data(additions, (&gpu, dtype)),
                    IndexingUpdateOp::Add,
                );
            }
            let GpuLayer { query_key_value, relative, mix, intermediate, output } = layer;
            let times = |rows: &Tensor<2>, (weight, _): &(Tensor<2>, _)| rows.clone().matmul(weight.clone());
            let projected = add_bias(times(&states, query_key_value), &query_key_value.1, false);
            let attended = attend(
                &projected,
                &plan,
                texts,
                self.config.num_attention_heads,
                self.config.attention_scale(),
                relative.as_ref(),
            );
            states = normalise(states, &times(&attended, mix), &mix.1, epsilon);
            let expanded = add_bias(times(&states, intermediate), &intermediate.1, true);
            states = normalise(states, &times(&expanded, output), &output.1, epsilon);
        }
        gather(&states, &plan, output, DType::F32).try_into_vec_as().map_err(EncoderError::failed)
    }
}

fn gains_and_shifts(norm: &LayerNorm) -> impl Iterator<Item = Tensor<1>> {
    [&norm.gamma].into_iter().chain(&norm.beta).map(|terms| terms.val())
}
