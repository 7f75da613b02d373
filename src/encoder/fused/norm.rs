//! The residual sum and layer normalisation, in one pass over each row.

use std::iter::zip;

use burn::nn::LayerNorm;
use rten_simd::SimdOp;
use rten_vecmath::{Normalize, NormalizeOptions, Sum, SumSquareSub};

use super::{EncoderError, values};

pub struct Norm {
    gamma: Vec<f32>,
    beta: Option<Vec<f32>>,
    epsilon: f32,
}

impl Norm {
    pub fn new(norm: &LayerNorm, epsilon: f32) -> Result<Self, EncoderError> {
        let beta = norm.beta.as_ref().map(|beta| values(beta.val())).transpose()?;
        Ok(Self { gamma: values(norm.gamma.val())?, beta, epsilon })
    }

    /// `states = norm(states + update)`
    pub fn add_and_normalise(&self, states: &mut [f32], update: &[f32]) {
        let width = self.gamma.len();
        for (row, update) in zip(states.chunks_exact_mut(width), update.chunks_exact(width)) {
            zip(&mut *row, update).for_each(|(state, update)| *state += update);
            let mean = Sum::new(row).dispatch() / width as f32;
            let variance = SumSquareSub::new(row, mean).dispatch() / width as f32;
            let options = NormalizeOptions {
                pre_scale_bias: mean,
                scale: 1.0 / (variance + self.epsilon).sqrt(),
                element_scale: Some(&self.gamma),
                bias: 0.0,
                element_bias: self.beta.as_deref(),
            };
            Normalize::new_mut(row, options).dispatch();
        }
    }
}
