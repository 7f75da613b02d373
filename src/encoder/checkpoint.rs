//! Finds, downloads and reads a Hugging Face checkpoint.

use std::{
    fmt::Display,
    fs,
    path::{Path, PathBuf},
};

use burn::{
    prelude::Device,
    store::{ModuleSnapshot, PyTorchToBurnAdapter, SafetensorsStore},
};
use tokenizers::{Tokenizer, TruncationParams};
use xxhash_rust::xxh3::xxh3_64;

use super::{
    EncoderError, download,
    transformer::{Transformer, TransformerConfig},
};

/// Sentence encoders are trained on no more than this, and their makers cut texts here.
const MAX_TOKENS: usize = 256;

/// From the names of Hugging Face's `BertModel` to those of [`Transformer`], applied in order.
const RENAMES: [(&str, &str); 9] = [
    (r"^bert\.", ""),
    (r"^embeddings\.(word|position|token_type)_embeddings", "${1}s"),
    (r"^embeddings\.LayerNorm", "norm"),
    (r"^encoder\.layer", "layers"),
    (r"attention\.self\.", ""),
    (r"attention\.output\.dense", "mix"),
    (r"attention\.output\.LayerNorm", "attention_norm"),
    (r"(intermediate|output)\.dense", "$1"),
    (r"output\.LayerNorm", "output_norm"),
];

/// A model's files on this machine.
pub struct Checkpoint {
    config: PathBuf,
    tokenizer: PathBuf,
    weights: PathBuf,
}

impl Checkpoint {
    /// `model` is a folder, or a name on Hugging Face whose files go into the usual cache.
    pub async fn fetch(model: &str) -> Result<Self, EncoderError> {
        Ok(Self {
            config: locate(model, "config.json").await?,
            tokenizer: locate(model, "tokenizer.json").await?,
            weights: locate(model, "model.safetensors").await?,
        })
    }

    /// The tokenizer's file.
    pub fn tokenizer_path(&self) -> &Path {
        &self.tokenizer
    }

    /// The model on the CPU, and a hash of its weights.
    pub(super) fn transformer(&self) -> Result<(Transformer, u64), EncoderError> {
        let config = fs::read(&self.config).map_err(fault_in(&self.config))?;
        let config: TransformerConfig = serde_json::from_slice(&config).map_err(fault_in(&self.config))?;
        let weights = fs::read(&self.weights).map_err(fault_in(&self.weights))?;
        let fingerprint = xxh3_64(&weights);
        let store = SafetensorsStore::from_bytes(Some(weights)).with_from_adapter(PyTorchToBurnAdapter);
        let mut store = RENAMES.iter().fold(store, |store, &(from, to)| store.with_key_remapping(from, to));
        let mut transformer = config.init(&Device::flex());
        transformer.load_from(&mut store).map_err(fault_in(&self.weights))?;
        Ok((transformer, fingerprint))
    }

    pub(super) fn tokenizer(&self, config: &TransformerConfig) -> Result<Tokenizer, EncoderError> {
        let mut tokenizer = Tokenizer::from_file(&self.tokenizer).map_err(fault_in(&self.tokenizer))?;
        let max_length = MAX_TOKENS.min(config.max_position_embeddings);
        tokenizer
            .with_padding(None)
            .with_truncation(Some(TruncationParams { max_length, ..Default::default() }))
            .map_err(fault_in(&self.tokenizer))?;
        Ok(tokenizer)
    }
}

async fn locate(model: &str, file: &'static str) -> Result<PathBuf, EncoderError> {
    let folder = Path::new(model);
    if folder.is_dir() || folder.is_absolute() || model.starts_with('.') {
        return Ok(folder.join(file));
    }
    download::cached(model, file).await.map_err(|cause| EncoderError::Download {
        model: model.into(),
        file,
        cause: cause.to_string(),
    })
}

fn fault_in<E: Display>(path: &Path) -> impl Fn(E) -> EncoderError {
    move |cause| EncoderError::Checkpoint { path: path.into(), cause: cause.to_string() }
}
