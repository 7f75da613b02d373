//! Integer matrix products for AVX-512 VNNI and AVX2.
//!
//! Weights lie in panels of a few columns. A panel stays in the L1 cache while every row passes
//! it, a tile of rows at a time, with the tile's sums in registers.

use std::{arch::x86_64::*, array::from_fn, iter::zip};

use bytemuck::{Pod, Zeroable, cast, cast_slice, cast_slice_mut};
use itertools::izip;

use super::{linear::Columns, quantise::Quantised};

/// The instructions multiply four neighbouring inputs at once.
const GROUP: usize = 4;

/// Proof that this processor has an instruction set.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Instructions {
    vnni: bool,
}

impl Instructions {
    /// Fastest first.
    pub fn available() -> impl Iterator<Item = Self> {
        let vnni = is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512vnni");
        let avx2 = is_x86_feature_detected!("avx2");
        [vnni.then_some(Self { vnni: true }), avx2.then_some(Self { vnni: false })].into_iter().flatten()
    }

    pub fn has_vnni(self) -> bool {
        self.vnni
    }
}

impl std::fmt::Debug for Instructions {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(if self.vnni { "AVX-512 VNNI" } else { "AVX2" })
    }
}

/// One group of inputs for sixteen columns: a cache line.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([i8; 64]);

/// Weights as `[panel][group of inputs][column of the panel][input of the group]`.
pub struct Panels {
    lines: Vec<Line>,
    inputs: usize,
    instructions: Instructions,
}

impl Panels {
    /// `weights` is `[outputs, inputs]`.
    pub fn new(weights: &[i8], inputs: usize, instructions: Instructions) -> Self {
        let width = if instructions.vnni { 64 } else { 16 };
        let mut lines = vec![Line::zeroed(); weights.len() / size_of::<Line>()];
        let packed: &mut [[i8; GROUP]] = cast_slice_mut(&mut lines);
        for (column, weights) in weights.chunks_exact(inputs).enumerate() {
            let panel = &mut packed[column / width * width * inputs / GROUP..];
            for (group, weights) in weights.as_chunks().0.iter().enumerate() {
                panel[group * width + column % width] = *weights;
            }
        }
        Self { lines, inputs, instructions }
    }

    pub fn multiply(&self, input: &Quantised, columns: &Columns, output: &mut [f32]) {
        // SAFETY: `Instructions` is only made after detecting the features that these enable.
        unsafe {
            if self.instructions.vnni {
                self.multiply_vnni(input, columns, output);
            } else {
                self.multiply_avx2(input, columns, output);
            }
        }
    }

    #[target_feature(enable = "avx512f,avx512vnni")]
    fn multiply_vnni(&self, input: &Quantised, columns: &Columns, output: &mut [f32]) {
        self.for_each_tile::<6, 64>(input, columns, output, |rows, panel| {
            let panel: &[[__m512i; 4]] = cast_slice(panel);
            let rows = rows.map(|row| &row[..panel.len()]);
            let mut sums = [[_mm512_setzero_si512(); 4]; 6];
            for (group, weights) in panel.iter().enumerate() {
                for (sums, row) in zip(&mut sums, rows) {
                    let inputs = _mm512_set1_epi32(i32::from_le_bytes(row[group]));
                    for (sum, &weights) in zip(sums, weights) {
                        *sum = _mm512_dpbusd_epi32(*sum, inputs, weights);
                    }
                }
            }
            sums.map(cast)
        });
    }

    #[target_feature(enable = "avx2")]
    fn multiply_avx2(&self, input: &Quantised, columns: &Columns, output: &mut [f32]) {
        self.for_each_tile::<4, 16>(input, columns, output, |rows, panel| {
            let panel: &[[[__m256i; 2]; 2]] = cast_slice(panel);
            let mut sums = [[_mm256_setzero_si256(); 2]; 4];
            let pairs = |row: usize| rows[row].as_chunks::<2>().0;
            // Zipped, and not indexed, so that the loop has no bounds checks.
            for ([first, second], a, b, c, d) in izip!(panel, pairs(0), pairs(1), pairs(2), pairs(3)) {
                for (sums, pair) in zip(&mut sums, [a, b, c, d]) {
                    let a = _mm256_set1_epi32(i32::from_le_bytes(pair[0]));
                    let b = _mm256_set1_epi32(i32::from_le_bytes(pair[1]));
                    for (half, sum) in sums.iter_mut().enumerate() {
                        // Four 7-bit products fit 16 bits, so two groups share one widening.
                        let narrow = _mm256_add_epi16(
                            _mm256_maddubs_epi16(a, first[half]),
                            _mm256_maddubs_epi16(b, second[half]),
                        );
                        *sum = _mm256_add_epi32(*sum, _mm256_madd_epi16(narrow, _mm256_set1_epi16(1)));
                    }
                }
            }
            sums.map(cast)
        });
    }

    #[inline(always)]
    fn for_each_tile<const ROWS: usize, const WIDTH: usize>(
        &self,
        input: &Quantised,
        columns: &Columns,
        output: &mut [f32],
        tile: impl Fn([&[[u8; GROUP]]; ROWS], &[Line]) -> [[i32; WIDTH]; ROWS],
    ) {
        let count = input.scales.len();
        let panels = self.lines.chunks_exact(self.inputs * WIDTH / size_of::<Line>());
        for (first_column, panel) in zip((0..).step_by(WIDTH), panels) {
            for first_row in (0..count).step_by(ROWS) {
                // The last tile repeats its last row to be full.
                let rows = from_fn(|row| input.bytes[(first_row + row).min(count - 1) * self.inputs..].as_chunks().0);
                for (row, sums) in zip(first_row..count, &tile(rows, panel)) {
                    let output = &mut output[row * columns.len() + first_column..];
                    columns.restore(first_column, sums, input.scales[row], output);
                }
            }
        }
    }
}
