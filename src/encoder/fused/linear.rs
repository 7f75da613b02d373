//! A linear layer with quantised weights, packed once for its kernel.

use std::iter::zip;

use burn::{nn::Linear, prelude::Tensor};
use itertools::izip;
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_tensor::NdTensorView;

use super::{
    EncoderError, Kernel,
    quantise::{Quantised, quantise},
    values,
};

pub struct QuantisedLinear {
    weights: Weights,
    columns: Columns,
    inputs: usize,
    limit: u8,
}

enum Weights {
    #[cfg(target_arch = "x86_64")]
    X86(super::x86::Panels),
    Portable(PackedBMatrix<i8>),
}

/// What turns each output's integer sum back into a float.
pub struct Columns {
    scales: Vec<f32>,
    /// What the activations' zero point adds to the sum.
    offsets: Vec<i32>,
    biases: Vec<f32>,
}

impl Columns {
    pub fn len(&self) -> usize {
        self.scales.len()
    }

    /// Converts one row's sums for the columns from `first` on.
    #[inline(always)]
    pub fn restore(&self, first: usize, sums: &[i32], row_scale: f32, output: &mut [f32]) {
        let columns = first..first + sums.len();
        let columns = izip!(&self.scales[columns.clone()], &self.offsets[columns.clone()], &self.biases[columns]);
        for (output, sum, (scale, offset, bias)) in izip!(&mut output[..sums.len()], sums, columns) {
            *output = (sum - offset) as f32 * (scale * row_scale) + bias;
        }
    }
}

impl QuantisedLinear {
    /// One layer whose outputs are those of `parts`, side by side.
    pub fn new(parts: &[&Linear], kernel: Kernel) -> Result<Self, EncoderError> {
        let weights = Tensor::cat(parts.iter().map(|part| part.weight.val().transpose()).collect(), 0);
        let biases = Tensor::cat(parts.iter().flat_map(|part| &part.bias).map(|bias| bias.val()).collect(), 0);
        let [outputs, inputs] = weights.dims();
        let Quantised { bytes, scales, zero } = quantise(&values(weights)?, inputs, kernel.limit());
        let signed: Vec<i8> = bytes.iter().map(|byte| byte.wrapping_sub(zero).cast_signed()).collect();
        let offset = |column: &[i8]| i32::from(zero) * column.iter().map(|&weight| i32::from(weight)).sum::<i32>();
        let offsets = signed.chunks_exact(inputs).map(offset).collect();
        let weights = match kernel {
            #[cfg(target_arch = "x86_64")]
            Kernel::X86(instructions) => Weights::X86(super::x86::Panels::new(&signed, inputs, instructions)),
            Kernel::Portable => {
                let matrix = NdTensorView::from_data([outputs, inputs], signed.as_slice());
                Weights::Portable(GemmExecutor::<u8, i8, i32>::new().prepack_b(matrix.transposed()))
            }
        };
        let columns = Columns { scales, offsets, biases: values(biases)? };
        Ok(Self { weights, columns, inputs, limit: kernel.limit() })
    }

    /// `[rows, inputs]` to `[rows, outputs]`.
    pub fn forward(&self, input: &[f32], output: &mut [f32]) {
        let input = quantise(input, self.inputs, self.limit);
        match &self.weights {
            #[cfg(target_arch = "x86_64")]
            Weights::X86(panels) => panels.multiply(&input, &self.columns, output),
            Weights::Portable(packed) => {
                let mut sums = vec![0; output.len()];
                let rows = NdTensorView::from_data([input.scales.len(), self.inputs], input.bytes.as_slice());
                GemmExecutor::<u8, i8, i32>::new()
                    .gemm(&mut sums, GemmInputA::Unpacked(rows), GemmInputB::Packed(packed), GemmOptions::default())
                    .expect("the weights were packed for this shape and kernel");
                let width = self.columns.len();
                for ((sums, output), &scale) in
                    zip(sums.chunks_exact(width), output.chunks_exact_mut(width)).zip(&input.scales)
                {
                    self.columns.restore(0, sums, scale, output);
                }
            }
        }
    }
}
