//! A transformer that reads two texts together, or one alone.

use std::{ops::Range, sync::Arc};

use itertools::Itertools;
use tokenizers::Tokenizer;

use super::{
    Encoder, EncoderError,
    config::TransformerConfig,
    engine::Engine,
    queue::{Input, Model, Queue},
    tokens::{Output, Sequence, Tokens, sum, unit},
    transformer::Transformer,
    word_table::WordTable,
};

pub struct PairEncoder {
    queue: Arc<Queue>,
    model: Arc<Model>,
    pub(super) config: TransformerConfig,
    /// The special tokens before, between and after the two texts.
    template: [Vec<u32>; 3],
    unknown: Option<u32>,
    words: WordTable,
}

/// Two texts as one sequence, and where each stands in it.
pub type Pair = (Sequence, [Range<usize>; 2]);

impl PairEncoder {
    /// It shares the queue and the device of the encoder that it is `beside`.
    pub(super) fn new(transformer: Transformer, tokenizer: Tokenizer, beside: &Encoder) -> Result<Self, EncoderError> {
        let config = transformer.config().clone();
        let engine = Engine::new(transformer.clone(), beside.options.device, beside.options.precision)?;
        Ok(Self {
            words: engine.words().cloned().map_or_else(|| WordTable::new(&transformer), Ok)?,
            template: template(&tokenizer)?,
            unknown: ["[UNK]", "<unk>"].into_iter().find_map(|token| tokenizer.token_to_id(token)),
            model: Arc::new(Model { tokenizer, engine }),
            queue: Arc::clone(&beside.queue),
            config,
        })
    }

    pub fn width(&self) -> usize {
        self.config.hidden_size
    }

    pub fn layers(&self) -> usize {
        self.config.num_hidden_layers
    }

    /// How many tokens the two texts of a pair may have together.
    pub fn room(&self) -> usize {
        self.config.window().saturating_sub(self.template.iter().map(Vec::len).sum())
    }

    /// The whole text, with no special tokens. Their names, such as `[SEP]`, are read as plain text.
    pub fn tokenize(&self, text: &str) -> Result<Tokens, EncoderError> {
        Tokens::new(&self.model.tokenizer, text, false)
    }

    /// The ids of a text's first tokens: at most so many, and few enough that two such texts make a pair.
    pub fn opening(&self, text: &str, most: usize) -> Result<Vec<u32>, EncoderError> {
        let mut ids = self.tokenize(text)?.ids;
        ids.truncate(most.min(self.room() / 2));
        Ok(ids)
    }

    pub fn is_unknown(&self, id: u32) -> bool {
        self.unknown == Some(id)
    }

    /// The mean of some tokens' word embeddings, at unit length.
    pub fn mean_word(&self, ids: &[u32]) -> Vec<f32> {
        let width = self.width();
        unit(sum(self.words.rows(ids.iter().map(|&id| id as usize)).chunks_exact(width), width))
    }

    /// The two must fit the [`Self::room`].
    pub fn pair(&self, first: &[u32], second: &[u32]) -> Pair {
        let [before, between, after] = &self.template;
        let ids = [before, first, between, second, after].concat();
        let start = before.len() + first.len() + between.len();
        let typed = if self.config.type_vocab_size > 1 { start } else { usize::MAX };
        let sequence = Sequence { tokens: Tokens { ids, spans: Vec::new() }, second: typed, additions: Vec::new() };
        (sequence, [before.len()..before.len() + first.len(), start..start + second.len()])
    }

    /// One text as a sequence, and where it stands in it.
    pub fn single(&self, text: &[u32]) -> (Sequence, Range<usize>) {
        let [before, _, after] = &self.template;
        let tokens = Tokens { ids: [before, text, after].concat(), spans: Vec::new() };
        (Sequence { tokens, second: usize::MAX, additions: Vec::new() }, before.len()..before.len() + text.len())
    }

    /// Each pair's states on their way into a layer, row by row.
    pub async fn states_before(&self, layer: usize, pairs: Vec<Sequence>) -> Result<Vec<Vec<f32>>, EncoderError> {
        self.run(pairs, Output::Before(layer)).await
    }

    /// For each pair, the mean of each text's final states, at unit length.
    pub async fn means(&self, pairs: Vec<Pair>) -> Result<Vec<[Vec<f32>; 2]>, EncoderError> {
        let ((sequences, places), width): ((Vec<_>, Vec<_>), _) = (pairs.into_iter().unzip(), self.width());
        let states = self.states_before(self.layers(), sequences).await?;
        let mean = |states: &[f32], rows: Range<usize>| {
            unit(sum(states[rows.start * width..rows.end * width].chunks_exact(width), width))
        };
        Ok(states.iter().zip(places).map(|(states, places)| places.map(|rows| mean(states, rows))).collect())
    }

    pub(super) async fn run(&self, pairs: Vec<Sequence>, output: Output) -> Result<Vec<Vec<f32>>, EncoderError> {
        let inputs = pairs.into_iter().map(Input::Sequence).collect();
        self.queue.run(&self.model, inputs, output, |encoded| encoded.states).await
    }
}

fn template(tokenizer: &Tokenizer) -> Result<[Vec<u32>; 3], EncoderError> {
    let sample = tokenizer.encode(("a", "b"), true).map_err(EncoderError::failed)?;
    let marked = sample.get_ids().iter().zip(sample.get_special_tokens_mask()).chunk_by(|&(_, &mark)| mark == 1);
    let special = marked.into_iter().filter(|(is_special, _)| *is_special);
    let runs = special.map(|(_, run)| run.map(|(&id, _)| id).collect()).collect_array();
    runs.ok_or_else(|| EncoderError::failed("its tokenizer does not mark off two texts"))
}
