//! Self-attention in f32, within each text of a packed batch.

use std::{array::from_fn, iter::zip, ops::Range};

use burn::{nn::Linear, prelude::Tensor};
use itertools::izip;
use multiversion::multiversion;
use rten_simd::SimdOp;
use rten_vecmath::Softmax;

use super::{EncoderError, Layer, TransformerConfig, values};
use crate::encoder::distances::Distances;

/// The columns of one tile of a product.
pub const LANES: usize = 16;
/// The rows of one tile: as many as AVX2 has registers for.
const ROWS: usize = 6;

/// `projected` is `[tokens, 3 * width]`: queries, keys and values. `output` is `[tokens, width]`,
/// or with `first_only` has a row for each text.
pub fn attend(
    projected: &[f32],
    texts: &[Range<usize>],
    config: &TransformerConfig,
    relative: Option<&Relative>,
    first_only: bool,
    output: &mut [f32],
) {
    let (width, scale) = (config.hidden_size, config.attention_scale());
    let (stride, head_width) = (3 * width, width / config.num_attention_heads);
    let (mut keys, mut scores, mut values, mut scratch) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (number, text) in texts.iter().enumerate() {
        let (count, first_row) = if first_only { (1, number) } else { (text.len(), text.start) };
        let (length, padded) = (text.len(), text.len().next_multiple_of(LANES));
        keys.resize(head_width * padded, 0.0);
        scores.resize(count * padded, 0.0);
        for head in (0..width).step_by(head_width) {
            let queries = Rows { values: &projected[text.start * stride + head..], count, stride };
            values.clear();
            for token in 0..length {
                let key = &queries.values[token * stride + width..][..head_width];
                for (keys, key) in zip(keys.chunks_exact_mut(padded), key) {
                    keys[token] = key * scale;
                }
                values.extend_from_slice(&queries.values[token * stride + 2 * width..][..head_width]);
            }
            multiply(queries, &keys, padded, 0..padded, &mut scores, padded);
            if let Some(relative) = relative {
                let keys = Rows { values: &queries.values[width..], count: length, stride };
                relative.add_scores(head..head + head_width, queries, keys, &mut scores, &mut scratch);
            }
            for row in scores.chunks_exact_mut(padded) {
                Softmax::new_mut(&mut row[..length]).dispatch();
            }
            let weights = Rows { values: &scores, count, stride: padded };
            multiply(weights, &values, head_width, 0..head_width, &mut output[first_row * width + head..], width);
        }
    }
}

/// DeBERTa's table of distances as one layer's keys and queries: each `[width, rows]`, and scaled.
pub struct Relative {
    keys: Vec<f32>,
    queries: Vec<f32>,
    rows: usize,
    distances: Distances,
}

impl Relative {
    pub fn new(table: Tensor<2>, layer: &Layer, config: &TransformerConfig) -> Result<Self, EncoderError> {
        let project = |linear: &Linear| values((linear.forward(table.clone()) * config.attention_scale()).transpose());
        Ok(Self {
            keys: project(&layer.key)?,
            queries: project(&layer.query)?,
            rows: table.dims()[0],
            distances: Distances::new(config),
        })
    }

    /// Adds, for one head, each query's score for its distance to each key, and each key's to each query.
    fn add_scores(&self, head: Range<usize>, queries: Rows, keys: Rows, scores: &mut [f32], scratch: &mut Vec<f32>) {
        let (used, padded) = (self.distances.rows(keys.count), scores.len() / queries.count);
        let used = used.start / LANES * LANES..used.end.next_multiple_of(LANES);
        scratch.resize((queries.count + keys.count) * used.len(), 0.0);
        let (of_queries, of_keys) = scratch.split_at_mut(queries.count * used.len());
        let head = head.start * self.rows..head.end * self.rows;
        multiply(queries, &self.keys[head.clone()], self.rows, used.clone(), of_queries, used.len());
        multiply(keys, &self.queries[head], self.rows, used.clone(), of_keys, used.len());
        for (query, (scores, own)) in
            zip(scores.chunks_exact_mut(padded), of_queries.chunks_exact(used.len())).enumerate()
        {
            for (key, (score, other)) in zip(scores, of_keys.chunks_exact(used.len())).enumerate() {
                let row = self.distances.row(query, key) - used.start;
                *score += own[row] + other[row];
            }
        }
    }
}

/// A matrix whose rows start `stride` apart.
#[derive(Clone, Copy)]
struct Rows<'a> {
    values: &'a [f32],
    count: usize,
    stride: usize,
}

/// `output = left * right[.., wanted]`, where `right` is dense. Its `columns` and the ends of `wanted` are multiples of [`LANES`].
#[multiversion(targets("x86_64+avx512f+avx512bw+avx512vl+avx512dq", "x86_64+avx2+fma"))]
fn multiply(left: Rows, right: &[f32], columns: usize, wanted: Range<usize>, output: &mut [f32], output_stride: usize) {
    let tiles = columns / LANES;
    let right: &[[f32; LANES]] = right.as_chunks().0;
    for first_row in (0..left.count).step_by(ROWS) {
        let row = |row: usize| &left.values[(first_row + row).min(left.count - 1) * left.stride..];
        for tile in wanted.start / LANES..wanted.end / LANES {
            let mut sums = [[0.0; LANES]; ROWS];
            // Zipped, and not indexed: a bounds check would push the sums out of their registers.
            for (right, a, b, c, d, e, f) in
                izip!(right.chunks_exact(tiles), row(0), row(1), row(2), row(3), row(4), row(5))
            {
                let right = right[tile];
                for (sums, left) in zip(&mut sums, [a, b, c, d, e, f]) {
                    *sums = from_fn(|lane| left.mul_add(right[lane], sums[lane]));
                }
            }
            // The last tile repeats its last row, with the same result.
            for (row, sums) in sums.into_iter().enumerate() {
                output[(first_row + row).min(left.count - 1) * output_stride + tile * LANES - wanted.start..][..LANES]
                    .copy_from_slice(&sums);
            }
        }
    }
}
