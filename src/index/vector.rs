//! Unit vectors in a byte a dimension, and their exact sums.

use std::{
    iter::zip,
    sync::{Arc, OnceLock},
};

use multiversion::multiversion;
use serde::{Deserialize, Serialize};

/// A direction. Clones share their bytes. The default has no dimensions and is like nothing.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub struct Vector {
    values: Arc<[i8]>,
    /// What gives `values` unit length.
    scale: f32,
}

impl Vector {
    /// Quantises the direction of `values`.
    pub fn new(values: &[f32]) -> Self {
        Self::from_bytes(quantise(values))
    }

    /// The direction of a weighted sum. Blank if there are no terms.
    pub fn blend<'a>(terms: impl Iterator<Item = (&'a Self, f32)>) -> Self {
        let mut sum = Vec::new();
        for (vector, weight) in terms {
            sum.resize(sum.len().max(vector.values.len()), 0.0);
            zip(&mut sum, vector.floats()).for_each(|(sum, value)| *sum += weight * value);
        }
        Self::new(&sum)
    }

    fn from_bytes(values: Arc<[i8]>) -> Self {
        let scale = 1.0 / (dot(&values, &values).max(1) as f32).sqrt();
        Self { values, scale }
    }

    pub fn is_blank(&self) -> bool {
        self.values.is_empty()
    }

    #[inline]
    pub fn cosine(&self, other: &Self) -> f32 {
        dot(&self.values, &other.values) as f32 * self.scale * other.scale
    }

    /// Puts its cosine with each of the others in `cosines`. They are fetched together, which is quicker than one by one.
    pub(super) fn cosines<'a>(&self, others: impl Iterator<Item = &'a Self> + Clone, cosines: &mut Vec<f32>) {
        cosines.clear();
        others.clone().for_each(Self::prefetch);
        cosines.extend(others.map(|other| self.cosine(other)));
    }

    pub fn floats(&self) -> impl Iterator<Item = f32> {
        self.values.iter().map(|&value| f32::from(value) * self.scale)
    }

    pub fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.values)
    }

    /// Asks the processor to fetch the bytes, ahead of a [`Self::cosine`].
    #[inline]
    fn prefetch(&self) {
        #[cfg(target_arch = "x86_64")]
        for line in self.values.chunks(64) {
            use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            // SAFETY: every x86-64 processor has SSE.
            unsafe { _mm_prefetch::<_MM_HINT_T0>(line.as_ptr()) };
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Stored(serde_bytes::ByteBuf);

impl From<Stored> for Vector {
    fn from(stored: Stored) -> Self {
        Self::from_bytes(bytemuck::cast_slice(&stored.0).into())
    }
}

impl From<Vector> for Stored {
    fn from(vector: Vector) -> Self {
        Self(vector.bytes().to_vec().into())
    }
}

/// A sum of vectors in integers, so that it does not depend on the order of its terms.
#[derive(Debug, Clone, Default)]
pub struct VectorSum {
    sums: Vec<i64>,
    direction: OnceLock<Vector>,
}

impl VectorSum {
    /// What stands for 1.
    const UNIT: f32 = 16_777_216.0;

    /// Adds `vector` so many `times`, or takes it away if that is negative.
    pub fn add(&mut self, vector: &Vector, times: i64) {
        self.sums.resize(self.sums.len().max(vector.values.len()), 0);
        add_scaled(&mut self.sums, &vector.values, (vector.scale * Self::UNIT) as i64 * times);
        self.direction.take();
    }

    pub fn length(&self) -> f32 {
        self.sums.iter().map(|&sum| (sum as f32 / Self::UNIT).powi(2)).sum::<f32>().sqrt()
    }

    pub fn direction(&self) -> &Vector {
        self.direction.get_or_init(|| Vector::new(&self.sums.iter().map(|&sum| sum as f32).collect::<Vec<_>>()))
    }
}

#[multiversion(targets("x86_64+avx2+fma"))]
fn quantise(values: &[f32]) -> Arc<[i8]> {
    // Magnitudes order as their bits do, and an integer maximum vectorises.
    let largest = values.iter().map(|value| value.abs().to_bits()).fold(0, u32::max);
    let factor = 127.0 / f32::from_bits(largest).max(f32::EPSILON);
    let mut bytes = vec![0; values.len()];
    // Adding 1.5 * 2^23 leaves the nearest integer in a float's low bits.
    zip(&mut bytes, values).for_each(|(byte, value)| *byte = (value * factor + 12_582_912.0).to_bits() as i8);
    bytes.into()
}

#[multiversion(targets("x86_64+avx512f+avx512bw+avx512vl+avx512dq", "x86_64+avx2+fma"))]
fn add_scaled(sums: &mut [i64], values: &[i8], factor: i64) {
    for (sum, &value) in zip(sums, values) {
        *sum = sum.wrapping_add(i64::from(value).wrapping_mul(factor));
    }
}

#[inline]
fn dot(a: &[i8], b: &[i8]) -> i32 {
    #[cfg(target_arch = "x86_64")]
    if a.len().is_multiple_of(32) && is_x86_feature_detected!("avx2") {
        // SAFETY: the feature was just detected.
        return unsafe { dot_avx2(a, b) };
    }
    zip(a, b).map(|(&a, &b)| i32::from(a) * i32::from(b)).sum()
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn dot_avx2(a: &[i8], b: &[i8]) -> i32 {
    use bytemuck::cast;
    use std::arch::x86_64::*;

    let mut sums = _mm256_setzero_si256();
    for (&a, &b) in zip(a.as_chunks::<32>().0, b.as_chunks::<32>().0) {
        // `maddubs` wants one side unsigned, so the signs of `a` move over to `b`.
        let pairs = _mm256_maddubs_epi16(_mm256_abs_epi8(cast(a)), _mm256_sign_epi8(cast(b), cast(a)));
        sums = _mm256_add_epi32(sums, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
    }
    cast::<_, [i32; 8]>(sums).into_iter().fold(0, i32::wrapping_add)
}
