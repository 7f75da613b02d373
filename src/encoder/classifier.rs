//! The head of a sequence classifier, and the layers beneath it as training needs them.

use std::ops::Range;

use burn::{
    nn::{Linear, LinearConfig},
    prelude::*,
};

use super::{
    config::TransformerConfig,
    tokens::Output,
    transformer::{Layer, Transformer, through},
};

#[derive(Module, Debug)]
pub struct Classifier {
    pooler: Linear,
    labels: Linear,
}

impl Classifier {
    pub(super) fn new(config: &TransformerConfig) -> Self {
        let linear = |outputs| LinearConfig::new(config.hidden_size, outputs).init(&Device::flex());
        Self { pooler: linear(config.hidden_size), labels: linear(config.id2label.len().max(1)) }
    }

    /// First tokens' states to `[texts, labels]`.
    pub(super) fn forward(&self, firsts: Tensor<2>) -> Tensor<2> {
        self.labels.forward(self.pooler.forward(firsts).tanh())
    }
}

/// A cross-encoder's last layers, frozen and on the CPU, so that gradients can pass down through them.
pub struct TopLayers {
    layers: Vec<Layer>,
    classifier: Classifier,
    config: TransformerConfig,
}

impl TopLayers {
    pub(super) fn new(transformer: &Transformer, classifier: Classifier, first: usize) -> Self {
        Self { layers: transformer.layers[first..].to_vec(), classifier, config: transformer.config().clone() }
    }

    /// `[tokens, width]` to `[texts, labels]`. `before_layer` counts from the first of these layers.
    pub fn forward(
        &self,
        states: Tensor<2>,
        texts: &[Range<usize>],
        before_layer: impl FnMut(usize, Tensor<2>) -> Tensor<2>,
    ) -> Tensor<2> {
        self.classifier.forward(through(&self.layers, &self.config, states, texts, Output::First, before_layer))
    }
}
