//! Self-attention in f32, within each text of a packed batch.

use std::{array::from_fn, iter::zip, ops::Range};

use itertools::izip;
use multiversion::multiversion;
use rten_simd::SimdOp;
use rten_vecmath::Softmax;

/// The columns of one tile of a product.
pub const LANES: usize = 16;
/// The rows of one tile: as many as AVX2 has registers for.
const ROWS: usize = 6;

/// `projected` is `[tokens, 3 * width]`: queries, keys and values. `output` is `[tokens, width]`,
/// or with `first_only` has a row for each text.
pub fn attend(
    projected: &[f32],
    texts: &[Range<usize>],
    width: usize,
    heads: usize,
    first_only: bool,
    output: &mut [f32],
) {
    let (stride, head_width) = (3 * width, width / heads);
    let scale = 1.0 / (head_width as f32).sqrt();
    let (mut keys, mut scores, mut values) = (Vec::new(), Vec::new(), Vec::new());
    for (number, text) in texts.iter().enumerate() {
        let (count, first_row) = if first_only { (1, number) } else { (text.len(), text.start) };
        let (length, padded) = (text.len(), text.len().next_multiple_of(LANES));
        keys.resize(head_width * padded, 0.0);
        scores.resize(count * padded, 0.0);
        for head in (0..width).step_by(head_width) {
            let queries = &projected[text.start * stride + head..];
            values.clear();
            for token in 0..length {
                let key = &queries[token * stride + width..][..head_width];
                for (keys, key) in zip(keys.chunks_exact_mut(padded), key) {
                    keys[token] = key * scale;
                }
                values.extend_from_slice(&queries[token * stride + 2 * width..][..head_width]);
            }
            multiply(Rows { values: queries, count, stride }, &keys, padded, &mut scores, padded);
            for row in scores.chunks_exact_mut(padded) {
                Softmax::new_mut(&mut row[..length]).dispatch();
            }
            let weights = Rows { values: &scores, count, stride: padded };
            multiply(weights, &values, head_width, &mut output[first_row * width + head..], width);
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

/// `output = left * right`, where `right` is dense, with a multiple of [`LANES`] as its `columns`.
#[multiversion(targets("x86_64+avx512f+avx512bw+avx512vl+avx512dq", "x86_64+avx2+fma"))]
fn multiply(left: Rows, right: &[f32], columns: usize, output: &mut [f32], output_stride: usize) {
    let tiles = columns / LANES;
    let right: &[[f32; LANES]] = right.as_chunks().0;
    for first_row in (0..left.count).step_by(ROWS) {
        let row = |row: usize| &left.values[(first_row + row).min(left.count - 1) * left.stride..];
        for tile in 0..tiles {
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
                output[(first_row + row).min(left.count - 1) * output_stride + tile * LANES..][..LANES]
                    .copy_from_slice(&sums);
            }
        }
    }
}
