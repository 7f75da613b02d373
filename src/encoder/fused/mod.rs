//! The fast CPU path: the same transformer, with quantised weights and no tensor library between
//! its steps. Each token is quantised alone, so a text's result does not depend on its batch.

mod attention;
mod kernel;
mod linear;
mod norm;
mod quantise;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::iter::zip;

use burn::{nn::Linear, prelude::Tensor};
use itertools::izip;
use rten_simd::SimdUnaryOp;
use rten_vecmath::Gelu;

pub use kernel::Kernel;

use super::{
    EncoderError,
    tokens::Batch,
    transformer::{Layer, Transformer, TransformerConfig},
};
use linear::QuantisedLinear;
use norm::Norm;

pub(super) struct FusedTransformer {
    words: Vec<f32>,
    /// With the first token type's embedding added in.
    positions: Vec<f32>,
    norm: Norm,
    layers: Vec<FusedLayer>,
    config: TransformerConfig,
    kernel: Kernel,
}

struct FusedLayer {
    query_key_value: QuantisedLinear,
    mix: QuantisedLinear,
    attention_norm: Norm,
    intermediate: QuantisedLinear,
    output: QuantisedLinear,
    output_norm: Norm,
}

impl FusedTransformer {
    /// Whether the model's sizes are whole numbers of the kernels' blocks.
    pub fn supports(config: &TransformerConfig) -> bool {
        config.hidden_size.is_multiple_of(quantise::BLOCK)
            && config.intermediate_size.is_multiple_of(quantise::BLOCK)
            && config.hidden_size.is_multiple_of(config.num_attention_heads * attention::LANES)
    }

    pub fn new(model: &Transformer, kernel: Kernel) -> Result<Self, EncoderError> {
        let config = model.config().clone();
        let norm = |norm| Norm::new(norm, config.layer_norm_eps as f32);
        let linear = |parts: &[&Linear]| QuantisedLinear::new(parts, kernel);
        let layers = model.layers.iter().map(|layer: &Layer| {
            Ok(FusedLayer {
                query_key_value: linear(&[&layer.query, &layer.key, &layer.value])?,
                mix: linear(&[&layer.mix])?,
                attention_norm: norm(&layer.attention_norm)?,
                intermediate: linear(&[&layer.intermediate])?,
                output: linear(&[&layer.output])?,
                output_norm: norm(&layer.output_norm)?,
            })
        });
        Ok(Self {
            words: values(model.words.weight.val())?,
            positions: values(model.positions.weight.val() + model.token_types.weight.val().narrow(0, 0, 1))?,
            norm: norm(&model.norm)?,
            layers: layers.collect::<Result<_, _>>()?,
            config,
            kernel,
        })
    }

    pub fn kernel(&self) -> Kernel {
        self.kernel
    }

    /// Returns `[tokens, width]`, row by row.
    pub fn forward(&self, batch: &Batch, between_layers: &mut dyn FnMut()) -> Vec<f32> {
        let TransformerConfig { hidden_size: width, intermediate_size, num_attention_heads, .. } = self.config;
        let rows = |width| vec![0.0; batch.len() * width];
        let (mut states, mut update, mut attended) = (rows(width), rows(width), rows(width));
        let (mut projected, mut expanded) = (rows(3 * width), rows(intermediate_size));

        let embedded = zip(states.chunks_exact_mut(width), update.chunks_exact_mut(width));
        for ((state, update), id, position) in izip!(embedded, batch.ids(), batch.positions()) {
            state.copy_from_slice(&self.words[id * width..][..width]);
            update.copy_from_slice(&self.positions[position * width..][..width]);
        }
        self.norm.add_and_normalise(&mut states, &update);

        for layer in &self.layers {
            between_layers();
            layer.query_key_value.forward(&states, &mut projected);
            attention::attend(&projected, &batch.texts, width, num_attention_heads, &mut attended);
            layer.mix.forward(&attended, &mut update);
            layer.attention_norm.add_and_normalise(&mut states, &update);
            layer.intermediate.forward(&states, &mut expanded);
            Gelu {}.map_mut(&mut expanded);
            layer.output.forward(&expanded, &mut update);
            layer.output_norm.add_and_normalise(&mut states, &update);
        }
        states
    }
}

fn values<const D: usize>(tensor: Tensor<D>) -> Result<Vec<f32>, EncoderError> {
    tensor.try_into_vec_as().map_err(EncoderError::failed)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::encoder::{Checkpoint, DEFAULT_ENCODER};

    /// A server only ever runs the fastest kernel, so the others are checked here.
    #[tokio::test]
    async fn every_kernel_agrees_with_the_f32_model() {
        let checkpoint = Checkpoint::fetch(DEFAULT_ENCODER).await.unwrap();
        let (model, _) = checkpoint.transformer().unwrap();
        let tokenizer = checkpoint.tokenizer(model.config()).unwrap();
        let long = "The ferry leaves the harbour at dawn, weather permitting. ".repeat(9);
        let batch = || Batch::new(&tokenizer, ["", "Who founded Tarn?", &long].into_iter()).unwrap();
        let expected = batch().split(&model.forward(&batch(), &mut || {}).unwrap());
        for kernel in Kernel::available() {
            let states = FusedTransformer::new(&model, kernel).unwrap().forward(&batch(), &mut || {});
            for (got, expected) in zip(batch().split(&states), &expected) {
                let cosine: f32 = zip(got.sentence(), expected.sentence()).map(|(a, b)| a * b).sum();
                assert!(cosine > 0.995, "{kernel:?}: {cosine}");
            }
        }
    }
}
