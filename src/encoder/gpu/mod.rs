//! The fast GPU path: seven launches a layer, over packed tokens, stored in f16 where the adapter has it.
//! No kernel depends on a batch's shape, so none is compiled after start-up.

mod kernels;
mod launch;
mod plan;

use burn::{
    module::Param,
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
use launch::{MANY_ROWS, Projection, Relative, TILE_WIDTH, attend, gather, normalise, project};
use plan::Plan;

pub(super) struct GpuTransformer {
    /// Those of the words, then of any positions, then of any types.
    embeddings: Tensor<2>,
    /// Where the last two start.
    first_rows: [Option<usize>; 2],
    norm: Tensor<1>,
    layers: Vec<GpuLayer>,
    config: TransformerConfig,
}

/// A norm is its gains, and then its shifts.
struct GpuLayer {
    query_key_value: Projection,
    relative: Option<Relative>,
    mix: Projection,
    attention_norm: Tensor<1>,
    intermediate: Projection,
    output: Projection,
    output_norm: Tensor<1>,
}

impl GpuTransformer {
    /// Whether the model's sizes are whole numbers of the kernels' tiles.
    pub fn supports(config: &TransformerConfig) -> bool {
        [config.hidden_size, config.intermediate_size].iter().all(|width| width.is_multiple_of(TILE_WIDTH))
            && config.hidden_size.is_multiple_of(4 * config.num_attention_heads)
    }

    /// `model` is on the CPU.
    pub fn new(model: &Transformer, gpu: &Device) -> Self {
        let config = model.config().clone();
        let dtype = if gpu.supports_dtype(DType::F16) { DType::F16 } else { DType::F32 };
        let matrix = |matrix: Tensor<2>| Tensor::<2>::from_data(matrix.into_data(), (gpu, dtype));
        let terms = |terms: Vec<&Param<Tensor<1>>>| {
            Tensor::<1>::from_data(
                Tensor::cat(terms.into_iter().map(Param::val).collect(), 0).into_data(),
                (gpu, DType::F32),
            )
        };
        let norm = |norm: &LayerNorm| terms([&norm.gamma].into_iter().chain(&norm.beta).collect());
        let linear = |parts: &[&Linear]| Projection {
            weights: matrix(Tensor::cat(parts.iter().map(|part| part.weight.val()).collect(), 1)),
            bias: terms(parts.iter().flat_map(|part| &part.bias).collect()),
            activates: false,
        };
        let layer = |layer @ Layer { query, key, value, .. }: &Layer| GpuLayer {
            query_key_value: linear(&[query, key, value]),
            relative: model.distances.as_ref().map(|table| {
                let projected = [query, key, value].map(|linear| linear.forward(table.rows()));
                (matrix(Tensor::cat(projected.into(), 1)), indices(Distances::new(&config).all(), gpu))
            }),
            mix: linear(&[&layer.mix]),
            attention_norm: norm(&layer.attention_norm),
            intermediate: Projection { activates: true, ..linear(&[&layer.intermediate]) },
            output: linear(&[&layer.output]),
            output_norm: norm(&layer.output_norm),
        };
        let tables = [Some(&model.words), model.positions.as_ref(), model.token_types.as_ref()];
        let rows = tables.map(|table| table.map_or(0, |table| table.weight.dims()[0]));
        Self {
            embeddings: matrix(Tensor::cat(tables.into_iter().flatten().map(|table| table.weight.val()).collect(), 0)),
            first_rows: [tables[1].and(Some(rows[0])), tables[2].and(Some(rows[0] + rows[1]))],
            norm: norm(&model.norm),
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

    /// Has every kernel compiled, so that no call waits for that.
    pub fn warm_up(&self) -> Result<(), EncoderError> {
        let blank = |rows| Batch::blank(rows, self.config.hidden_size, Output::Before(1));
        [1, MANY_ROWS].into_iter().try_for_each(|rows| self.forward(&blank(rows), &mut || ()).map(drop))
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
            let (heads, scale) = (self.config.num_attention_heads, self.config.attention_scale());
            let attended =
                attend(&project(&states, &layer.query_key_value), &plan, texts, heads, scale, layer.relative.as_ref());
            states = normalise(states, &project(&attended, &layer.mix), &layer.attention_norm, epsilon);
            let update = project(&project(&states, &layer.intermediate), &layer.output);
            states = normalise(states, &update, &layer.output_norm, epsilon);
        }
        gather(&states, &plan, output, DType::F32).try_into_vec_as().map_err(EncoderError::failed)
    }
}
