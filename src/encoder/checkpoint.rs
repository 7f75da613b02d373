//! Finds, downloads and reads a Hugging Face checkpoint.

use std::{
    fmt::Display,
    fs,
    path::{Path, PathBuf},
};

use burn::{
    prelude::{Device, Module},
    store::{ChainAdapter, FloatCastAdapter, ModuleSnapshot, PyTorchToBurnAdapter, SafetensorsStore},
    tensor::DType,
};
use tokenizers::{Tokenizer, TruncationParams};
use xxhash_rust::xxh3::xxh3_64;

use super::{
    EncoderError, classifier::Classifier, config::TransformerConfig, download, masked_model::WordHead, pins::FILES,
    transformer::Transformer,
};
use crate::text::root_cause;

/// From Hugging Face's names to those of [`Transformer`] and its heads, applied in order.
const RENAMES: [(&str, &str); 17] = [
    (r"^(bert|roberta|deberta)\.", ""),
    (r"^embeddings\.(word|position|token_type)_embeddings", "${1}s"),
    (r"^embeddings\.LayerNorm", "norm"),
    (r"^encoder\.rel_embeddings", "distances.table"),
    (r"^encoder\.LayerNorm", "distances.norm"),
    (r"^encoder\.layer", "layers"),
    (r"(query|key|value)_proj", "$1"),
    (r"attention\.self\.", ""),
    (r"attention\.output\.dense", "mix"),
    (r"attention\.output\.LayerNorm", "attention_norm"),
    (r"(intermediate|output)\.dense", "$1"),
    (r"output\.LayerNorm", "output_norm"),
    (r"^cls\.predictions\.transform\.dense", "transform"),
    (r"^cls\.predictions\.transform\.LayerNorm", "transform_norm"),
    (r"^cls\.predictions\.bias", "word_bias"),
    (r"^(pooler|classifier)\.dense", "pooler"),
    (r"^classifier(\.out_proj)?", "labels"),
];

/// A model's files on this machine.
pub struct Checkpoint {
    config: PathBuf,
    tokenizer: PathBuf,
    weights: PathBuf,
    flag: &'static str,
}

/// A checkpoint's configuration as read, and its weights, which are read as they are needed.
pub(super) struct Weights<'a> {
    checkpoint: &'a Checkpoint,
    config: TransformerConfig,
}

impl Checkpoint {
    /// `model` is a folder, or a name on Hugging Face whose files go into the usual cache. `flag` chose it.
    pub async fn fetch(model: &str, flag: &'static str) -> Result<Self, EncoderError> {
        let locate = async |file| {
            let folder = Path::new(model);
            if folder.is_dir() || folder.is_absolute() || model.starts_with('.') {
                return Ok(folder.join(file));
            }
            let failed = |error| EncoderError::Download { model: model.into(), file, flag, cause: root_cause(&error) };
            download::cached(model, file).await.map_err(failed)
        };
        let [config, tokenizer, weights] = FILES.map(locate);
        Ok(Self { config: config.await?, tokenizer: tokenizer.await?, weights: weights.await?, flag })
    }

    /// Where its weights are.
    pub fn folder(&self) -> &Path {
        self.weights.parent().unwrap_or(&self.weights)
    }

    /// The tokenizer's file.
    pub fn tokenizer_path(&self) -> &Path {
        &self.tokenizer
    }

    pub(super) fn weights(&self) -> Result<Weights<'_>, EncoderError> {
        let config = fs::read(&self.config).map_err(self.fault_in(&self.config))?;
        let config: TransformerConfig = serde_json::from_slice(&config).map_err(self.fault_in(&self.config))?;
        if !config.is_supported() {
            return Err(self.fault_in(&self.config)("of DeBERTa, only version 3 is supported"));
        }
        Ok(Weights { checkpoint: self, config })
    }

    /// With no `max_length` it cuts nothing, and reads the names of special tokens as plain text.
    pub(super) fn tokenizer(&self, max_length: Option<usize>) -> Result<Tokenizer, EncoderError> {
        let mut tokenizer = Tokenizer::from_file(&self.tokenizer).map_err(self.fault_in(&self.tokenizer))?;
        let truncation = max_length.map(|max_length| TruncationParams { max_length, ..Default::default() });
        tokenizer.with_padding(None).with_truncation(truncation).map_err(self.fault_in(&self.tokenizer))?;
        tokenizer.set_encode_special_tokens(max_length.is_none());
        Ok(tokenizer)
    }

    fn fault_in<E: Display>(&self, path: &Path) -> impl Fn(E) -> EncoderError {
        move |cause| EncoderError::Checkpoint { path: path.into(), flag: self.flag, cause: cause.to_string() }
    }
}

impl Weights<'_> {
    pub fn fingerprint(&self) -> Result<u64, EncoderError> {
        let path = &self.checkpoint.weights;
        Ok(xxh3_64(&fs::read(path).map_err(self.checkpoint.fault_in(path))?))
    }

    /// On the CPU.
    pub fn transformer(&self) -> Result<Transformer, EncoderError> {
        self.lowest_layers(self.config.num_hidden_layers)
    }

    pub fn lowest_layers(&self, count: usize) -> Result<Transformer, EncoderError> {
        let mut config = self.config.clone();
        config.num_hidden_layers = count;
        self.fill(config.init(&Device::flex()))
    }

    pub fn classifier(&self) -> Result<Classifier, EncoderError> {
        self.fill(Classifier::new(&self.config))
    }

    pub fn word_head(&self) -> Result<WordHead, EncoderError> {
        self.fill(WordHead::new(&self.config))
    }

    fn fill<M: Module>(&self, mut module: M) -> Result<M, EncoderError> {
        let store = SafetensorsStore::from_file(&self.checkpoint.weights)
            .with_from_adapter(ChainAdapter::new(PyTorchToBurnAdapter, FloatCastAdapter::to(DType::F32)));
        let mut store = RENAMES.iter().fold(store, |store, &(from, to)| store.with_key_remapping(from, to));
        module.load_from(&mut store).map_err(self.checkpoint.fault_in(&self.checkpoint.weights))?;
        Ok(module)
    }
}
