//! Trained heads as a safetensors file that records their encoder.

use burn::{
    prelude::Module,
    store::{ModuleSnapshot, SafetensorsStore},
};
use safetensors::SafeTensors;

use super::TaskError;
use crate::encoder::EncoderIdentity;

const ENCODER: &str = "encoder";

pub fn save(heads: &impl Module, encoder: &EncoderIdentity) -> Result<Vec<u8>, TaskError> {
    let encoder = serde_json::to_string(encoder).map_err(unreadable)?;
    let mut store = SafetensorsStore::from_bytes(None).clear_metadata().metadata(ENCODER, encoder);
    heads.save_into(&mut store).map_err(unreadable)?;
    store.get_bytes().map_err(unreadable)
}

/// Fills `heads` from a file, unless that was trained on another encoder.
pub fn load<M: Module>(mut heads: M, file: &[u8], encoder: &EncoderIdentity) -> Result<M, TaskError> {
    let (_, header) = SafeTensors::read_metadata(file).map_err(unreadable)?;
    let recorded = header.metadata().as_ref().and_then(|metadata| metadata.get(ENCODER));
    let recorded = recorded.ok_or_else(|| unreadable("they do not name their encoder"))?;
    let trained_on: EncoderIdentity = serde_json::from_str(recorded).map_err(unreadable)?;
    if trained_on.fingerprint != encoder.fingerprint {
        return Err(TaskError::OtherEncoder { trained_on: trained_on.name, given: encoder.name.clone() });
    }
    heads.load_from(&mut SafetensorsStore::from_bytes(Some(file.to_vec()))).map_err(unreadable)?;
    Ok(heads)
}

fn unreadable(cause: impl ToString) -> TaskError {
    TaskError::Weights(cause.to_string())
}
