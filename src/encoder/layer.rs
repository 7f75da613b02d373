//! One layer of the plain transformer.

use burn::{
    nn::{LayerNorm, Linear},
    prelude::*,
    tensor::{
        FloatDType,
        activation::{gelu, softmax},
    },
};

use super::{disentangled::Relative, padding::Padding};

/// What all the layers' attention over one batch shares.
pub(super) struct Attention {
    pub padding: Padding,
    pub relative: Option<Relative>,
    pub scale: f32,
}

#[derive(Module, Debug)]
pub struct Layer {
    pub(super) query: Linear,
    pub(super) key: Linear,
    pub(super) value: Linear,
    pub(super) mix: Linear,
    pub(super) attention_norm: LayerNorm,
    pub(super) intermediate: Linear,
    pub(super) output: Linear,
    pub(super) output_norm: LayerNorm,
}

impl Layer {
    /// `[tokens, width]` to `[tokens, width]`, or with `first_only` to `[texts, width]`.
    pub(super) fn forward(
        &self,
        states: Tensor<2>,
        Attention { padding, relative, scale }: &Attention,
        first_only: bool,
    ) -> Tensor<2> {
        let [key, value] = [&self.key, &self.value].map(|linear| padding.pad(project(linear, states.clone())));
        let states = if first_only { padding.firsts(states) } else { states };
        let query = project(&self.query, states.clone());
        let query = if first_only { padding.split_heads(query) } else { padding.pad(query) };
        let by_distance = relative.iter().map(|relative| relative.scores(self, query.clone(), key.clone()));
        let scores =
            by_distance.fold(query.clone().matmul(key.clone().swap_dims(2, 3)), Tensor::add) * *scale + padding.bias();
        let attended = padding.unpad(softmax(scores, 3).matmul(value));
        let states = self.attention_norm.forward(project(&self.mix, attended) + states);
        let expanded = gelu(project(&self.intermediate, states.clone()));
        self.output_norm.forward(project(&self.output, expanded) + states)
    }
}

/// From f32 to f32, multiplying in the precision of the weights.
pub(super) fn project(linear: &Linear, rows: Tensor<2>) -> Tensor<2> {
    linear.forward(rows.cast(linear.weight.val().dtype())).cast(FloatDType::F32)
}
