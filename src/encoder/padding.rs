//! Attention alone needs texts of one length. This moves packed rows there and back.

use std::ops::Range;

use burn::prelude::*;

/// Added to the attention score of padding, so that it gets no weight.
const HIDDEN: f32 = -1e9;

pub(super) struct Padding {
    packed_rows: Tensor<1, Int>,
    padded_rows: Tensor<1, Int>,
    first_rows: Tensor<1, Int>,
    /// `[texts, 1, 1, length]`
    bias: Tensor<4>,
    heads: usize,
}

impl Padding {
    pub fn new(texts: &[Range<usize>], heads: usize, device: &Device) -> Self {
        // Few distinct lengths mean few GPU kernels to compile.
        let length = texts.iter().map(|rows| rows.len()).max().unwrap_or(1).next_multiple_of(16);
        let slots = || texts.iter().flat_map(|rows| (rows.start..rows.start + length).map(move |row| (row, rows.end)));
        let bias = slots().map(|(row, end)| if row < end { 0.0 } else { HIDDEN }).collect();
        let filled = slots().enumerate().filter(|(_, (row, end))| row < end);
        Self {
            packed_rows: indices(slots().map(|(row, end)| row.min(end - 1)), device),
            padded_rows: indices(filled.map(|(slot, _)| slot), device),
            first_rows: indices(texts.iter().map(|rows| rows.start), device),
            bias: Tensor::from_data(TensorData::new::<f32, _>(bias, [texts.len(), 1, 1, length]), device),
            heads,
        }
    }

    /// The length that the texts are padded to.
    pub fn length(&self) -> usize {
        self.bias.dims()[3]
    }

    pub fn bias(&self) -> Tensor<4> {
        self.bias.clone()
    }

    /// `[tokens, width]` to `[texts, heads, length, width / heads]`.
    pub fn pad(&self, packed: Tensor<2>) -> Tensor<4> {
        self.split_heads(packed.select(0, self.packed_rows.clone()))
    }

    /// `[texts * rows, width]` to `[texts, heads, rows, width / heads]`.
    pub fn split_heads(&self, rows: Tensor<2>) -> Tensor<4> {
        let ([texts, ..], [count, width]) = (self.bias.dims(), rows.dims());
        rows.reshape([texts, count / texts, self.heads, width / self.heads]).swap_dims(1, 2)
    }

    /// Undoes [`Self::pad`], or for one row a text, [`Self::split_heads`].
    pub fn unpad(&self, padded: Tensor<4>) -> Tensor<2> {
        let [texts, heads, length, head_width] = padded.dims();
        let rows = padded.swap_dims(1, 2).reshape([texts * length, heads * head_width]);
        if length == 1 { rows } else { rows.select(0, self.padded_rows.clone()) }
    }

    /// Each text's first row.
    pub fn firsts(&self, packed: Tensor<2>) -> Tensor<2> {
        packed.select(0, self.first_rows.clone())
    }

    /// The sum of each text's rows.
    pub fn sums(&self, packed: Tensor<2>) -> Tensor<2> {
        self.unpad(self.bias().exp().matmul(self.pad(packed)))
    }
}

/// Row numbers, as `select` takes them.
pub fn indices(rows: impl IntoIterator<Item = usize>, device: &Device) -> Tensor<1, Int> {
    let rows: Vec<i32> = rows.into_iter().map(|row| row as i32).collect();
    Tensor::from_data(rows.as_slice(), device)
}
