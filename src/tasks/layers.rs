//! The building blocks of the heads.

use burn::{
    nn::{Embedding, EmbeddingConfig, Initializer, Linear, LinearConfig},
    prelude::*,
    tensor::activation::{log_sigmoid, log_softmax, relu},
};

/// Added to a score so that a softmax gives it no weight.
pub const HIDDEN: f32 = -1e4;

pub fn linear(inputs: usize, outputs: usize) -> Linear {
    LinearConfig::new(inputs, outputs).init(&Device::flex())
}

pub fn table(rows: usize, width: usize) -> Embedding {
    EmbeddingConfig::new(rows, width)
        .with_initializer(Initializer::Normal { mean: 0.0, std: 0.2 })
        .init(&Device::flex())
}

/// Linear layers with a ReLU between each and the next.
#[derive(Module, Debug)]
pub struct Perceptron {
    layers: Vec<Linear>,
}

impl Perceptron {
    pub fn new(widths: &[usize]) -> Self {
        Self { layers: widths.windows(2).map(|pair| linear(pair[0], pair[1])).collect() }
    }

    /// `[rows, first width]` to `[rows, last width]`.
    pub fn forward(&self, rows: Tensor<2>) -> Tensor<2> {
        self.layers[1..].iter().fold(self.layers[0].forward(rows), |rows, layer| layer.forward(relu(rows)))
    }
}

/// Each logit's loss against its label, which is 0 or 1.
pub fn binary_cross_entropy(logits: Tensor<2>, labels: Tensor<2>) -> Tensor<2> {
    -log_sigmoid(logits * (labels * 2.0 - 1.0))
}

/// The mean loss of `[rows, classes]` logits against as many targets, which may be shares.
pub fn cross_entropy(logits: Tensor<2>, targets: Tensor<2>) -> Tensor<1> {
    -(log_softmax(logits, 1) * targets).sum_dim(1).mean()
}

pub fn softmax(logits: &[f32]) -> Vec<f32> {
    let highest = logits.iter().copied().fold(f32::MIN, f32::max);
    let total: f32 = logits.iter().map(|logit| (logit - highest).exp()).sum();
    logits.iter().map(|logit| (logit - highest).exp() / total).collect()
}

pub fn sigmoid(logit: f32) -> f32 {
    1.0 / (1.0 + (-logit).exp())
}
