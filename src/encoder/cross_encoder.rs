//! A model that reads two texts together and classifies the pair.

use std::{ops::Range, sync::Arc};

use burn::prelude::*;
use itertools::Itertools;
use tokenizers::Tokenizer;
use tokio::sync::OnceCell;

use super::{
    Checkpoint, Encoder, EncoderError, EncoderIdentity,
    classifier::{Classifier, TopLayers},
    config::TransformerConfig,
    engine::Engine,
    queue::{Input, Model, Queue},
    tokens::{Output, Sequence, Tokens, sum, unit},
};

pub struct CrossEncoder {
    queue: Arc<Queue>,
    model: Arc<Model>,
    checkpoint: Checkpoint,
    classifier: Classifier,
    config: TransformerConfig,
    identity: EncoderIdentity,
    template: Template,
    unknown: Option<u32>,
    /// Shares the fused model's table, or else is the only copy on the CPU.
    words: Arc<[f32]>,
}

/// The special tokens before, between and after the two texts.
struct Template([Vec<u32>; 3]);

impl CrossEncoder {
    fn load(checkpoint: Checkpoint, name: String, beside: &Encoder) -> Result<Self, EncoderError> {
        let weights = checkpoint.weights()?;
        let (transformer, classifier) = (weights.transformer()?, weights.classifier()?);
        let (config, tokenizer) = (transformer.config().clone(), checkpoint.tokenizer(None)?);
        let words = transformer.words.weight.val();
        let engine = Engine::new(transformer, beside.options.device, beside.options.precision)?;
        tracing::info!("{name} on {engine}");
        Ok(Self {
            words: match &engine {
                Engine::Fused(model) => model.words(),
                _ => words.try_into_vec_as().map_err(EncoderError::failed)?.into(),
            },
            template: Template::new(&tokenizer)?,
            unknown: ["[UNK]", "<unk>"].into_iter().find_map(|token| tokenizer.token_to_id(token)),
            identity: EncoderIdentity { name, fingerprint: weights.fingerprint() },
            model: Arc::new(Model { tokenizer, engine }),
            queue: Arc::clone(&beside.queue),
            checkpoint,
            classifier,
            config,
        })
    }

    pub fn identity(&self) -> &EncoderIdentity {
        &self.identity
    }

    pub fn width(&self) -> usize {
        self.config.hidden_size
    }

    pub fn layers(&self) -> usize {
        self.config.num_hidden_layers
    }

    /// The names of its outputs, in order.
    pub fn labels(&self) -> impl ExactSizeIterator<Item = &String> {
        self.config.id2label.values()
    }

    /// How many tokens the two texts of a pair may have together.
    pub fn room(&self) -> usize {
        self.config.window().saturating_sub(self.template.0.iter().map(Vec::len).sum())
    }

    /// The whole text, with no special tokens. Their names, such as `[SEP]`, are read as plain text.
    pub fn tokenize(&self, text: &str) -> Result<Tokens, EncoderError> {
        Tokens::new(&self.model.tokenizer, text, false)
    }

    pub fn is_unknown(&self, id: u32) -> bool {
        self.unknown == Some(id)
    }

    /// The mean of some tokens' word embeddings, at unit length.
    pub fn mean_word(&self, ids: &[u32]) -> Vec<f32> {
        let width = self.width();
        unit(sum(ids.iter().map(|&id| &self.words[id as usize * width..][..width]), width))
    }

    /// The two as one sequence, and where each stands in it. They must fit the [`Self::room`].
    pub fn pair(&self, first: &[u32], second: &[u32]) -> (Sequence, [Range<usize>; 2]) {
        let [before, between, after] = &self.template.0;
        let ids = [before, first, between, second, after].concat();
        let start = before.len() + first.len() + between.len();
        let typed = if self.config.type_vocab_size > 1 { start } else { usize::MAX };
        let sequence = Sequence { tokens: Tokens { ids, spans: Vec::new() }, second: typed, additions: Vec::new() };
        (sequence, [before.len()..before.len() + first.len(), start..start + second.len()])
    }

    /// Each pair's logits, end to end.
    pub async fn classify(&self, pairs: Vec<Sequence>) -> Result<Vec<f32>, EncoderError> {
        let firsts = self.run(pairs, Output::First).await?;
        if firsts.is_empty() {
            return Ok(Vec::new());
        }
        let firsts = Tensor::from_data(TensorData::new(firsts.concat(), [firsts.len(), self.width()]), &Device::flex());
        self.classifier.forward(firsts).try_into_vec_as().map_err(EncoderError::failed)
    }

    /// Each pair's states on their way into a layer, row by row.
    pub async fn states_before(&self, layer: usize, pairs: Vec<Sequence>) -> Result<Vec<Vec<f32>>, EncoderError> {
        self.run(pairs, Output::Before(layer)).await
    }

    /// The layers from this one on, read again from the checkpoint.
    pub fn layers_from(&self, layer: usize) -> Result<TopLayers, EncoderError> {
        Ok(TopLayers::new(&self.checkpoint.weights()?.transformer()?, self.classifier.clone(), layer))
    }

    async fn run(&self, pairs: Vec<Sequence>, output: Output) -> Result<Vec<Vec<f32>>, EncoderError> {
        let inputs = pairs.into_iter().map(Input::Sequence).collect();
        self.queue.run(&self.model, inputs, output, |encoded| encoded.states).await
    }
}

impl Template {
    fn new(tokenizer: &Tokenizer) -> Result<Self, EncoderError> {
        let sample = tokenizer.encode(("a", "b"), true).map_err(EncoderError::failed)?;
        let marked = sample.get_ids().iter().zip(sample.get_special_tokens_mask()).chunk_by(|&(_, &mark)| mark == 1);
        let special = marked.into_iter().filter(|(is_special, _)| *is_special);
        let runs = special.map(|(_, run)| run.map(|(&id, _)| id).collect()).collect_array();
        runs.map(Self).ok_or_else(|| EncoderError::failed("its tokenizer does not mark off two texts"))
    }
}

/// A cross-encoder that is downloaded and loaded when it is first needed. Clones share it.
#[derive(Clone)]
pub struct LazyCrossEncoder {
    name: String,
    flag: &'static str,
    beside: Encoder,
    loaded: Arc<OnceCell<Arc<CrossEncoder>>>,
}

impl LazyCrossEncoder {
    /// It shares the encoder's queue and device. `flag` is the one that chose it, for messages.
    pub fn new(name: &str, flag: &'static str, beside: &Encoder) -> Self {
        Self { name: name.into(), flag, beside: beside.clone(), loaded: Arc::default() }
    }

    /// A load that failed is tried again by the next call.
    pub async fn get(&self) -> Result<Arc<CrossEncoder>, EncoderError> {
        if let Some(model) = self.loaded.get() {
            return Ok(Arc::clone(model));
        }
        let Self { name, flag, beside, loaded } = self.clone();
        let load = async move || {
            let checkpoint = Checkpoint::fetch(&name, flag).await?;
            let loading = tokio::task::spawn_blocking(move || CrossEncoder::load(checkpoint, name, &beside));
            loading.await.map_err(EncoderError::failed)?.map(Arc::new)
        };
        // A task of its own, so that a caller's deadline does not throw a download away.
        tokio::spawn(async move { loaded.get_or_try_init(load).await.cloned() }).await.map_err(EncoderError::failed)?
    }
}
