//! Turns rows of floats into bytes.
//!
//! A few of BERT's channels are far larger than the rest, and would use up the whole range. So
//! weights and activations are both rotated by a Hadamard matrix first: that spreads each outlier
//! over a block, leaves their product as it was, and needs no calibration.

use std::iter::zip;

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

/// The fast Walsh-Hadamard transform, unscaled.
#[inline(always)]
fn hadamard(block: [f32; BLOCK]) -> [f32; BLOCK] {
    butterflies::<32>(butterflies::<16>(butterflies::<8>(butterflies::<4>(butterflies::<2>(butterflies::<1>(block))))))
}

/// Each two values that are so far apart become their sum and their difference. With a sign in place of a
/// subtraction, every value is treated alike, and the compiler vectorises it.
#[inline(always)]
fn butterflies<const DISTANCE: usize>(block: [f32; BLOCK]) -> [f32; BLOCK] {
    let mut mixed = [0.0; BLOCK];
    for (at, mixed) in mixed.iter_mut().enumerate() {
        let sign = if at & DISTANCE == 0 { 1.0 } else { -1.0 };
        *mixed = block[at ^ DISTANCE] + sign * block[at];
    }
    mixed
}
