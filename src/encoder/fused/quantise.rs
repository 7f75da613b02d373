//! Turns rows of floats into bytes.
//!
//! A few of BERT's channels are far larger than the rest, and would use up the whole range. So
//! weights and activations are both rotated by a Hadamard matrix first: that spreads each outlier
//! over a block, leaves their product as it was, and needs no calibration.

use std::{array::from_fn, iter::zip};

use multiversion::multiversion;

/// The width of the rotation.
pub const BLOCK: usize = 64;

/// Rows of unsigned bytes. A value is `(byte - zero) * scale`, with one scale a row.
pub struct Quantised {
    pub bytes: Vec<u8>,
    pub scales: Vec<f32>,
    pub zero: u8,
}

/// Rotates rows of `width` floats, and rounds each to the range `±limit`.
#[multiversion(targets("x86_64+avx512f+avx512bw+avx512vl+avx512dq", "x86_64+avx2+fma"))]
pub fn quantise(rows: &[f32], width: usize, limit: u8) -> Quantised {
    let zero = limit + 1;
    // Adding 2^23 leaves the nearest integer in a float's low bits, which vectorises well.
    let rounder = 8_388_608.0 + f32::from(zero);
    let mut bytes = vec![0; rows.len()];
    let mut scales = Vec::with_capacity(rows.len() / width);
    let mut rotated = vec![[0.0; BLOCK]; width / BLOCK];
    for (row, bytes) in zip(rows.chunks_exact(width), bytes.chunks_exact_mut(width)) {
        for (block, rotated) in zip(row.as_chunks().0, &mut rotated) {
            *rotated = hadamard(*block);
        }
        let rotated = rotated.as_flattened();
        // Magnitudes order as their bits do, and an integer maximum vectorises.
        let largest = rotated.iter().map(|value| value.abs().to_bits()).fold(0, u32::max);
        let largest = f32::from_bits(largest).max(f32::EPSILON);
        let factor = f32::from(limit) / largest;
        for (byte, value) in zip(bytes, rotated) {
            *byte = (value * factor + rounder).to_bits() as u8;
        }
        scales.push(1.0 / (factor * (BLOCK as f32).sqrt()));
    }
    Quantised { bytes, scales, zero }
}

/// The fast Walsh-Hadamard transform, unscaled, in the form whose six stages are all alike.
#[inline(always)]
fn hadamard(mut block: [f32; BLOCK]) -> [f32; BLOCK] {
    for _ in 0..BLOCK.ilog2() {
        let sums: [f32; BLOCK / 2] = from_fn(|i| block[2 * i] + block[2 * i + 1]);
        let differences: [f32; BLOCK / 2] = from_fn(|i| block[2 * i] - block[2 * i + 1]);
        block[..BLOCK / 2].copy_from_slice(&sums);
        block[BLOCK / 2..].copy_from_slice(&differences);
    }
    block
}
