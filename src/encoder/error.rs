//! Why a text could not be encoded.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    path::PathBuf,
};

/// A failure to load or run the encoder.
#[derive(Debug, Clone, thiserror::Error)]
pub enum EncoderError {
    #[error(
        "cannot download {file} of the model {model}: {cause}\n\
         Get config.json, tokenizer.json and model.safetensors from https://huggingface.co/{model}, \
         put them in one folder, and pass it with {flag} FOLDER"
    )]
    Download { model: String, file: &'static str, flag: &'static str, cause: String },
    #[error(
        "cannot load {path}: {cause}. {flag} must name a BERT-family model of its kind, with whole copies \
         of config.json, tokenizer.json and model.safetensors"
    )]
    Checkpoint { path: PathBuf, flag: &'static str, cause: String },
    #[error("no GPU was found. Install its Vulkan, Metal or DirectX 12 driver, or pass --device cpu")]
    NoGpu,
    #[error("the encoder failed: {0}")]
    Failed(String),
}

impl EncoderError {
    pub(super) fn failed(cause: impl std::fmt::Display) -> Self {
        Self::Failed(cause.to_string())
    }

    /// Runs a model, and makes an error of its panic.
    pub(super) fn catching<T>(work: impl FnOnce() -> Result<T, Self>) -> Result<T, Self> {
        catch_unwind(AssertUnwindSafe(work))
            .unwrap_or_else(|_| Err(Self::failed("the model panicked; see the server's log")))
    }
}
