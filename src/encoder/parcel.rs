//! Numbers on their way to a device.

use std::ops::Range;

use burn::prelude::*;

/// Gathers all that a batch needs, so that it travels in one transfer.
#[derive(Default)]
pub(super) struct Parcel(Vec<f32>);

/// A parcel on its device.
pub(super) struct Delivery(Tensor<1>);

impl Parcel {
    /// Returns where they lie.
    pub fn pack(&mut self, values: impl IntoIterator<Item = f32>) -> Range<usize> {
        let start = self.0.len();
        self.0.extend(values);
        start..self.0.len()
    }

    /// An f32 holds every number below 16 million exactly.
    pub fn pack_rows(&mut self, rows: impl IntoIterator<Item = usize>) -> Range<usize> {
        self.pack(rows.into_iter().map(|row| row as f32))
    }

    pub fn send(self, device: &Device) -> Delivery {
        Delivery(Tensor::from_data(self.0.as_slice(), device))
    }
}

impl Delivery {
    pub fn values(&self, place: &Range<usize>) -> Tensor<1> {
        self.0.clone().narrow(0, place.start, place.len())
    }

    pub fn rows(&self, place: &Range<usize>) -> Tensor<1, Int> {
        self.values(place).int()
    }
}

/// Row numbers, as `select` takes them.
pub fn indices(rows: impl IntoIterator<Item = usize>, device: &Device) -> Tensor<1, Int> {
    let rows: Vec<i32> = rows.into_iter().map(|row| row as i32).collect();
    Tensor::from_data(rows.as_slice(), device)
}
