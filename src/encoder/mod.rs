//! The frozen text encoder: checkpoint, tokenizer, transformer, devices and the batch queue.

mod checkpoint;
mod download;
mod engine;
mod error;
mod fused;
mod queue;
mod tokens;
mod transformer;

use std::sync::Arc;

pub use checkpoint::Checkpoint;
pub use engine::{DeviceChoice, Precision};
pub use error::EncoderError;
pub use tokens::Encoded;
pub(crate) use transformer::indices;

use engine::Engine;
use queue::Queue;

/// The encoder that the shipped heads were trained on.
pub const DEFAULT_ENCODER: &str = "sentence-transformers/all-MiniLM-L6-v2";

/// Which encoder to load, and how to run it.
#[derive(Debug, Clone, clap::Args)]
pub struct EncoderOptions {
    /// A BERT-family model: its name on Hugging Face, or a folder with its files
    #[arg(long = "encoder", env = "FACTMEM_ENCODER", default_value = DEFAULT_ENCODER)]
    pub model: String,
    /// Where the encoder runs
    #[arg(long, value_enum, default_value_t)]
    pub device: DeviceChoice,
    /// The encoder's arithmetic on the CPU
    #[arg(long, value_enum, default_value_t)]
    pub precision: Precision,
}

impl Default for EncoderOptions {
    fn default() -> Self {
        Self { model: DEFAULT_ENCODER.into(), device: DeviceChoice::default(), precision: Precision::default() }
    }
}

/// Tells one model from another, whatever it is called and wherever its files are.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct EncoderIdentity {
    /// The name or folder that it was loaded by, for messages.
    pub name: String,
    /// A hash of its weights.
    pub fingerprint: u64,
}

/// A running encoder. Clones share one queue, whose workers stop with the last clone.
#[derive(Clone)]
pub struct Encoder {
    queue: Arc<Queue>,
    identity: EncoderIdentity,
    width: usize,
    engine: String,
}

impl Encoder {
    /// Loads the model, downloading it first if need be.
    pub async fn load(options: &EncoderOptions) -> Result<Self, EncoderError> {
        let checkpoint = Checkpoint::fetch(&options.model).await?;
        let (transformer, fingerprint) = checkpoint.transformer()?;
        let config = transformer.config().clone();
        let tokenizer = checkpoint.tokenizer(&config)?;
        let engine = Engine::new(transformer, options.device, options.precision)?;
        Ok(Self {
            identity: EncoderIdentity { name: options.model.clone(), fingerprint },
            width: config.hidden_size,
            engine: engine.to_string(),
            queue: Arc::new(Queue::start(tokenizer, engine)),
        })
    }

    /// Which model this is.
    pub fn identity(&self) -> &EncoderIdentity {
        &self.identity
    }

    /// The length of its vectors.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The device and kernel in use, for logs.
    pub fn engine(&self) -> &str {
        &self.engine
    }

    /// Encodes texts, and keeps of each result what `keep` makes of it. A text's result does not
    /// depend on the others. Dropping the future drops the work that has not begun.
    pub async fn encode<T>(&self, texts: Vec<String>, keep: impl Fn(Encoded) -> T) -> Result<Vec<T>, EncoderError> {
        let mut kept = Vec::with_capacity(texts.len());
        self.queue.run(texts, |encoded| kept.push(keep(encoded))).await?;
        Ok(kept)
    }
}
