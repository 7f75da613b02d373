//! The encoder's first layer alone, with its attention moved a little by training.

use burn::prelude::*;

use super::{
    Encoder, EncoderError, PairEncoder, Sequence,
    tokens::{Batch, Output},
    transformer::Transformer,
};

/// What is added to the weights of queries, keys and values: each `[width, width]`.
pub type Drift = [Tensor<2>; 3];

/// On the CPU, in f32.
pub struct FirstLayer {
    transformer: Transformer,
    encoder: Encoder,
}

impl FirstLayer {
    /// Reads the encoder's checkpoint again.
    pub fn of(encoder: &Encoder) -> Result<Self, EncoderError> {
        Ok(Self { transformer: encoder.checkpoint.weights()?.lowest_layers(1)?, encoder: encoder.clone() })
    }

    /// The pairs' states, end to end: `[tokens, width]`. Gradients reach the drift.
    pub fn forward(&self, drift: Drift, pairs: Vec<Sequence>) -> Tensor<2> {
        let (moved, batch) = (self.moved(Some(drift)), Batch::new(pairs, Output::Before(1)));
        moved.through(.., moved.embed(&batch), &batch.texts, batch.output, |_, states| states)
    }

    /// The same on the encoder's queue and fast path.
    pub fn serve(&self, drift: Option<Drift>) -> Result<PairEncoder, EncoderError> {
        PairEncoder::new(self.moved(drift), self.encoder.checkpoint.tokenizer(None)?, &self.encoder)
    }

    fn moved(&self, drift: Option<Drift>) -> Transformer {
        let mut moved = self.transformer.clone();
        let layer = &mut moved.layers[0];
        for (linear, drift) in
            [&mut layer.query, &mut layer.key, &mut layer.value].into_iter().zip(drift.into_iter().flatten())
        {
            linear.weight = linear.weight.clone().map(|weight| weight + drift);
        }
        moved
    }
}
