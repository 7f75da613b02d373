//! Attention alone needs texts of one length. This moves packed rows there and back.

use std::ops::Range;

use burn::prelude::*;
use itertools::Itertools;

use super::parcel::{Delivery, Parcel};

/// Added to the attention score of padding, so that it gets no weight.
const HIDDEN: f32 = -1e9;

/// The sizes that a batch is computed at.
#[derive(Debug, Clone, Copy)]
pub(super) struct Shape {
    pub tokens: usize,
    pub texts: usize,
    /// What each text is padded to.
    pub length: usize,
}

impl Shape {
    pub fn snug(texts: &[Range<usize>]) -> Self {
        Self {
            tokens: texts.last().map_or(0, |rows| rows.end),
            texts: texts.len(),
            length: texts.iter().map(|rows| rows.len()).max().unwrap_or(1).next_multiple_of(16),
        }
    }

    /// Rounded up by less than half, to few distinct sizes, so that a GPU reuses its kernels and buffers.
    pub fn bucketed(self) -> Self {
        let bucket = |size: usize| size.next_multiple_of((size.next_power_of_two() / 4).max(1));
        Self {
            tokens: bucket(self.tokens.next_multiple_of(16)),
            texts: bucket(self.texts),
            length: bucket(self.length),
        }
    }
}

pub(super) struct Padding {
    packed_rows: Tensor<1, Int>,
    padded_rows: Tensor<1, Int>,
    first_rows: Tensor<1, Int>,
    /// `[texts, 1, 1, length]`
    bias: Tensor<4>,
    heads: usize,
}

impl Padding {
    /// Filler texts repeat the last one, and filler tokens the first.
    pub fn pack(
        parcel: &mut Parcel,
        texts: &[Range<usize>],
        shape: Shape,
        heads: usize,
    ) -> impl FnOnce(&Delivery) -> Self + use<> {
        let padded = || texts.iter().chain(texts.last().into_iter().cycle()).take(shape.texts);
        let slots =
            || padded().flat_map(|rows| (rows.start..rows.start + shape.length).map(move |row| (row, rows.end)));
        let filled = slots().take(texts.len() * shape.length).positions(|(row, end)| row < end);
        let packed_rows = parcel.pack_rows(slots().map(|(row, end)| row.min(end - 1)));
        let padded_rows = parcel.pack_rows(filled.pad_using(shape.tokens, |_| 0));
        let first_rows = parcel.pack_rows(padded().map(|rows| rows.start));
        let bias = parcel.pack(slots().map(|(row, end)| if row < end { 0.0 } else { HIDDEN }));
        move |delivery| Self {
            packed_rows: delivery.rows(&packed_rows),
            padded_rows: delivery.rows(&padded_rows),
            first_rows: delivery.rows(&first_rows),
            bias: delivery.values(&bias).reshape([shape.texts, 1, 1, shape.length]),
            heads,
        }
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
