//! Turns features into the tensors that a head reads, and its results back into numbers.

use std::iter::zip;

use burn::{prelude::*, tensor::IndexingUpdateOp};
use rand::{Rng, RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::{encoder::indices, index::Vector};

/// Unit vectors have tiny components, which a linear layer would be slow to learn from.
const VECTOR_GAIN: f32 = 8.0;

pub struct Feed {
    device: Device,
    /// Dropout is drawn here, and not by burn, so that threads cannot disturb a seeded run.
    dropout: Option<ChaCha8Rng>,
}

impl Feed {
    pub fn inference() -> Self {
        Self { device: Device::flex(), dropout: None }
    }

    pub fn training(seed: u64) -> Self {
        Self { device: Device::flex().autodiff(), dropout: Some(ChaCha8Rng::seed_from_u64(seed)) }
    }

    /// `[rows, N]`
    pub fn rows<const N: usize>(&self, rows: impl IntoIterator<Item = [f32; N]>) -> Tensor<2> {
        self.matrix(rows.into_iter().collect::<Vec<_>>().into_flattened(), N)
    }

    /// `[vectors, width]`. A blank vector gives zeros. Training drops a quarter of the values.
    pub fn vectors<'a>(&mut self, vectors: impl IntoIterator<Item = &'a Vector>, width: usize) -> Tensor<2> {
        let mut values = Vec::new();
        for vector in vectors {
            let end = values.len() + width;
            values.extend(vector.floats().map(|value| value * VECTOR_GAIN));
            values.resize(end, 0.0);
        }
        self.thinned(values, width, 0.25)
    }

    /// As [`Self::matrix`]. Training drops this `share` of the values.
    pub fn thinned(&mut self, mut values: Vec<f32>, columns: usize, share: f32) -> Tensor<2> {
        if let Some(rng) = &mut self.dropout {
            let (mut dice, least, gain) = (vec![0; values.len()], (256.0 * share) as u8, 1.0 / (1.0 - share));
            rng.fill_bytes(&mut dice);
            zip(&mut values, dice).for_each(|(value, die)| *value *= if die < least { 0.0 } else { gain });
        }
        self.matrix(values, columns)
    }

    /// Training drops this `share` of the values.
    pub fn thin(&mut self, values: Tensor<2>, share: f32) -> Tensor<2> {
        let [rows, columns] = values.dims();
        if self.dropout.is_some() { values * self.thinned(vec![1.0; rows * columns], columns, share) } else { values }
    }

    /// The mean of each group of a table's rows. An empty group gives zeros.
    pub fn means(&self, table: Tensor<2>, groups: impl ExactSizeIterator<Item = Vec<usize>>) -> Tensor<2> {
        let rows = table.dims()[0];
        let mut weights = vec![0.0; groups.len() * rows];
        for (weights, group) in zip(weights.chunks_exact_mut(rows), groups) {
            group.iter().for_each(|&row| weights[row] = 1.0 / group.len() as f32);
        }
        self.matrix(weights, rows).matmul(table)
    }

    /// Whether a thing is left out this time. Only training leaves any out.
    pub fn drops(&mut self, chance: f64) -> bool {
        self.dropout.as_mut().is_some_and(|rng| rng.random_bool(chance))
    }

    /// The given rows of a table.
    pub fn select<const D: usize>(&self, table: Tensor<D>, rows: impl IntoIterator<Item = usize>) -> Tensor<D> {
        table.select(0, indices(rows, &self.device))
    }

    /// A table with `values` added to these rows.
    pub fn add_at(&self, table: Tensor<2>, rows: impl IntoIterator<Item = usize>, values: Tensor<2>) -> Tensor<2> {
        table.select_assign(0, indices(rows, &self.device), values, IndexingUpdateOp::Add)
    }

    pub fn matrix(&self, values: Vec<f32>, columns: usize) -> Tensor<2> {
        let shape = [values.len() / columns, columns];
        Tensor::from_data(TensorData::new(values, shape), &self.device)
    }
}

/// A head's results, row by row.
pub fn numbers<const D: usize>(tensor: Tensor<D>) -> Vec<f32> {
    tensor.try_into_vec_as().expect("heads run on the CPU, whose tensors can always be read")
}

/// A yes or no as a feature.
pub fn flag(holds: bool) -> f32 {
    f32::from(u8::from(holds))
}

/// A count as a feature.
pub fn magnitude(count: usize) -> f32 {
    (count as f32).ln_1p() / 2.0
}

/// The largest of some features, and at least zero.
pub fn best(features: impl IntoIterator<Item = f32>) -> f32 {
    features.into_iter().fold(0.0, f32::max)
}

/// Lays groups of features end to end.
pub fn joined<const N: usize>(groups: &[&[f32]]) -> [f32; N] {
    let mut features = groups.iter().copied().flatten().copied();
    let joined = std::array::from_fn(|_| features.next().expect("the groups fill the array"));
    debug_assert!(features.next().is_none(), "the groups fit the array");
    joined
}
