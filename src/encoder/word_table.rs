//! A model's word embeddings in half precision. In f32 they would outweigh all its quantised layers.

use std::sync::Arc;

use half::{f16, slice::HalfFloatSliceExt};

use super::{EncoderError, transformer::Transformer};

/// Clones share the values.
#[derive(Clone)]
pub(super) struct WordTable {
    values: Arc<[f16]>,
    width: usize,
}

impl WordTable {
    pub fn new(model: &Transformer) -> Result<Self, EncoderError> {
        let exact: Vec<f32> = model.words.weight.val().try_into_vec_as().map_err(EncoderError::failed)?;
        let mut values = vec![f16::ZERO; exact.len()];
        values.convert_from_f32_slice(&exact);
        Ok(Self { values: values.into(), width: model.config().hidden_size })
    }

    /// End to end.
    pub fn rows(&self, ids: impl Iterator<Item = usize>) -> Vec<f32> {
        let mut rows = Vec::new();
        ids.for_each(|id| rows.extend_from_slice(&self.values[id * self.width..][..self.width]));
        rows.to_f32_vec()
    }
}
