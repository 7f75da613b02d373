//! The frozen models: checkpoint, tokenizer, transformer, devices and the batch queue.

mod checkpoint;
mod classifier;
mod config;
mod cross_encoder;
mod disentangled;
mod distances;
mod download;
mod engine;
mod error;
mod first_layer;
mod fused;
mod gpu;
mod hub_cache;
mod masked_model;
mod metrics;
mod padding;
mod pair_encoder;
mod pins;
mod queue;
mod tokens;
mod transformer;
mod word_table;

use std::sync::Arc;

pub use checkpoint::Checkpoint;
pub(crate) use classifier::TopLayers;
pub use cross_encoder::{CrossEncoder, LazyCrossEncoder};
pub use engine::{DeviceChoice, Precision};
pub use error::EncoderError;
pub(crate) use first_layer::{Drift, FirstLayer};
pub use masked_model::{Cloze, DEFAULT_MASKED_MODEL, MaskedModel};
pub(crate) use padding::indices;
pub use pair_encoder::{Pair, PairEncoder};
pub(crate) use tokens::end_to_end;
pub use tokens::{Addition, Encoded, Sequence, Tokens};

use engine::Engine;
use queue::{Input, Model, Queue};
use tokens::Output;

/// The encoder that the shipped heads were trained on.
pub const DEFAULT_ENCODER: &str = "sentence-transformers/all-MiniLM-L6-v2";
/// Sentence encoders are trained on no more than this, and their makers cut texts here.
const MOST_TOKENS: usize = 256;

/// Which encoder to load, and how to run it.
#[derive(Debug, Clone, clap::Args)]
pub struct EncoderOptions {
    /// A BERT-family model: its name on Hugging Face, or a folder with its files
    #[arg(long = "encoder", env = "FACTMEM_ENCODER", default_value = DEFAULT_ENCODER)]
    pub model: String,
    /// Where the models run
    #[arg(long, env = "FACTMEM_DEVICE", value_enum, default_value_t)]
    pub device: DeviceChoice,
    /// The models' arithmetic
    #[arg(long, env = "FACTMEM_PRECISION", value_enum, default_value_t)]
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
    model: Arc<Model>,
    checkpoint: Arc<Checkpoint>,
    config: config::TransformerConfig,
    options: EncoderOptions,
}

impl Encoder {
    /// Loads the model, downloading it first if need be.
    pub async fn load(options: &EncoderOptions) -> Result<Self, EncoderError> {
        let checkpoint = Checkpoint::fetch(&options.model, "--encoder").await?;
        let weights = checkpoint.weights()?;
        let (transformer, fingerprint) = (weights.transformer()?, weights.fingerprint()?);
        let config = transformer.config().clone();
        let tokenizer = checkpoint.tokenizer(Some(MOST_TOKENS.min(config.window())))?;
        let engine = Engine::new(transformer, options.device, options.precision)?;
        Ok(Self {
            identity: EncoderIdentity { name: options.model.clone(), fingerprint },
            queue: Arc::new(Queue::start(engine.workers())),
            model: Arc::new(Model { tokenizer, engine }),
            checkpoint: Arc::new(checkpoint),
            config,
            options: options.clone(),
        })
    }

    /// Which model this is.
    pub fn identity(&self) -> &EncoderIdentity {
        &self.identity
    }

    /// The length of its vectors.
    pub fn width(&self) -> usize {
        self.config.hidden_size
    }

    /// The device and kernel in use, for logs.
    pub fn engine(&self) -> String {
        self.model.engine.to_string()
    }

    /// Encodes texts, and keeps of each result what `keep` makes of it. A text's result does not
    /// depend on the others. Dropping the future drops the work that has not begun.
    pub async fn encode<T>(&self, texts: Vec<String>, keep: impl Fn(Encoded) -> T) -> Result<Vec<T>, EncoderError> {
        self.run(texts, Output::Before(self.config.num_hidden_layers), keep).await
    }

    /// As [`Self::encode`], for the sentence embeddings alone.
    pub async fn embed<T>(&self, texts: Vec<String>, keep: impl Fn(Vec<f32>) -> T) -> Result<Vec<T>, EncoderError> {
        self.embed_counting(texts, |values, _| keep(values)).await
    }

    /// As [`Self::embed`], with how many tokens of each text were read.
    pub async fn embed_counting<T>(
        &self,
        texts: Vec<String>,
        keep: impl Fn(Vec<f32>, usize) -> T,
    ) -> Result<Vec<T>, EncoderError> {
        self.run(texts, Output::Sum, |Encoded { states, spans }| keep(tokens::unit(states), spans.len())).await
    }

    async fn run<T>(
        &self,
        texts: Vec<String>,
        output: Output,
        keep: impl Fn(Encoded) -> T,
    ) -> Result<Vec<T>, EncoderError> {
        self.queue.run(&self.model, texts.into_iter().map(Input::Text).collect(), output, keep).await
    }
}
