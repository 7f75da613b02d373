//! DeBERTa's disentangled attention in burn: each query also scores its distance to each key, and each key its distance to each query.

use burn::{nn::Linear, prelude::*};
use itertools::iproduct;

use super::{config::TransformerConfig, distances::Distances, padding::indices, transformer::Layer};

pub(super) struct Relative {
    /// The rows of the table that the batch uses.
    table: Tensor<2>,
    /// `[1, 1, queries, keys]`: each pair's row.
    rows: Tensor<4, Int>,
}

impl Relative {
    pub fn new(table: Tensor<2>, config: &TransformerConfig, length: usize) -> Self {
        let (distances, last) = (Distances::new(config), config.window() - 1);
        let used = distances.rows(length.min(last + 1));
        // Padding may reach past the window.
        let rows = iproduct!(0..length, 0..length)
            .map(|(query, key)| distances.row(query.min(last), key.min(last)) - used.start);
        Self {
            rows: indices(rows, &table.device()).reshape([1, 1, length, length]),
            table: table.narrow(0, used.start, used.len()),
        }
    }

    /// Both are `[texts, heads, tokens, head width]`. Returns `[texts, heads, queries, keys]`.
    pub fn scores(&self, layer: &Layer, query: Tensor<4>, key: Tensor<4>) -> Tensor<4> {
        let ([texts, heads, queries, head_width], [.., keys, _]) = (query.dims(), key.dims());
        let project = |linear: &Linear| {
            linear.forward(self.table.clone()).transpose().reshape([1, heads, head_width, self.table.dims()[0]])
        };
        let rows = self.rows.clone().narrow(2, 0, queries).expand([texts, heads, queries, keys]);
        let of_keys = key.matmul(project(&layer.query)).swap_dims(2, 3).gather(2, rows.clone());
        query.matmul(project(&layer.key)).gather(3, rows) + of_keys
    }
}
