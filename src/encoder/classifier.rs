//! The head of a sequence classifier, and the layers beneath it as training needs them.

use std::ops::Range;

use burn::{
    nn::{Linear, LinearConfig},
    prelude::*,
    tensor::activation::gelu,
};

use super::{
    config::{Family, TransformerConfig},
    tokens::Output,
    transformer::Transformer,
};

#[derive(Module, Debug)]
pub struct Classifier {
    pooler: Linear,
    labels: Linear,
    #[module(skip)]
    family: Family,
}

impl Classifier {
    pub(super) fn new(config: &TransformerConfig) -> Self {
        let linear = |outputs| LinearConfig::new(config.hidden_size, outputs).init(&Device::flex());
        Self { pooler: linear(config.hidden_size), labels: linear(config.id2label.len().max(1)), family: config.family }
    }

    /// First tokens' states to `[texts, labels]`.
    pub(super) fn forward(&self, firsts: Tensor<2>) -> Tensor<2> {
        let pooled = self.pooler.forward(firsts);
        self.labels.forward(if self.family == Family::Deberta { gelu(pooled) } else { pooled.tanh() })
    }
}

/// A cross-encoder's last layers, frozen and on the CPU, so that gradients can pass down through them.
pub struct TopLayers {
    transformer: Transformer,
    first: usize,
    classifier: Classifier,
}

impl TopLayers {
    pub(super) fn new(transformer: Transformer, classifier: Classifier, first: usize) -> Self {
        Self { transformer, first, classifier }
    }

    /// `[tokens, width]` to `[texts, labels]`. `before_layer` counts from the first of these layers.
    pub fn forward(
        &self,
        states: Tensor<2>,
        texts: &[Range<usize>],
        before_layer: impl FnMut(usize, Tensor<2>) -> Tensor<2>,
    ) -> Tensor<2> {
        self.classifier.forward(self.transformer.through(self.first.., states, texts, Output::First, before_layer))
    }
}
