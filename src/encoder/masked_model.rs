//! A masked language model, which guesses the words that are left out of a text.

use std::ops::Range;

use burn::{
    module::Param,
    nn::{LayerNorm, LayerNormConfig, Linear, LinearConfig},
    prelude::*,
    tensor::activation::{gelu, log_softmax},
};
use foldhash::HashMap;
use itertools::Itertools;

use super::{Checkpoint, Encoder, EncoderError, PairEncoder, config::TransformerConfig};

pub const DEFAULT_MASKED_MODEL: &str = "google-bert/bert-base-uncased";

pub struct MaskedModel {
    text: PairEncoder,
    head: WordHead,
    /// `[vocabulary, width]`: the word embeddings are also the last layer's weights.
    table: Tensor<2>,
    mask: u32,
    words: Vec<(usize, String)>,
    ids: HashMap<String, usize>,
}

/// A text, and the bytes of the words to guess, in order.
pub struct Cloze {
    pub text: String,
    pub blanks: Vec<Range<usize>>,
}

impl MaskedModel {
    /// It shares the encoder's queue and device. `flag` is the one that chose it, for messages.
    pub async fn load(name: &str, flag: &'static str, beside: &Encoder) -> Result<Self, EncoderError> {
        let checkpoint = Checkpoint::fetch(name, flag).await?;
        let (weights, tokenizer) = (checkpoint.weights()?, checkpoint.tokenizer(None)?);
        let (transformer, head) = (weights.transformer()?, weights.word_head()?);
        let mask = tokenizer.token_to_id("[MASK]").ok_or_else(|| EncoderError::failed("it has no [MASK] token"))?;
        let ids = tokenizer.get_vocab(false).into_iter().map(|(word, id)| (word, id as usize));
        let ids: HashMap<_, _> = ids.filter(|(word, _)| word.bytes().all(|byte| byte.is_ascii_lowercase())).collect();
        let words = ids.iter().map(|(word, &id)| (id, word.clone())).sorted().collect();
        let table = transformer.words.weight.val();
        Ok(Self { text: PairEncoder::new(transformer, tokenizer, beside)?, head, table, mask, words, ids })
    }

    /// The tokens that are whole words, with their ids.
    pub fn words(&self) -> &[(usize, String)] {
        &self.words
    }

    /// Of one of the [`Self::words`].
    pub fn id(&self, word: &str) -> Option<usize> {
        self.ids.get(word).copied()
    }

    /// Empty unless it is the id of one of the [`Self::words`].
    pub fn word(&self, id: usize) -> &str {
        self.words.binary_search_by_key(&id, |&(id, _)| id).map_or("", |at| &self.words[at].1)
    }

    /// How many ids there are.
    pub fn vocabulary_size(&self) -> usize {
        self.table.dims()[0]
    }

    /// For each blank of each text, the log-probability of every id. `None` for a text that is too long.
    pub async fn guess(&self, clozes: &[Cloze]) -> Result<Vec<Option<Vec<Vec<f32>>>>, EncoderError> {
        let masked: Vec<Vec<u32>> = clozes.iter().map(|cloze| self.masked(cloze)).try_collect()?;
        let fits = |ids: &&Vec<u32>| ids.len() <= self.text.room();
        let (sequences, places): (Vec<_>, Vec<_>) = masked.iter().filter(fits).map(|ids| self.text.single(ids)).unzip();
        let (states, width) = (self.text.states_before(self.text.layers(), sequences).await?, self.text.width());
        let blanks = |ids: &[u32]| ids.iter().positions(|&id| id == self.mask).collect_vec();
        let mut hidden = Vec::new();
        for (ids, states, place) in itertools::izip!(masked.iter().filter(fits), states, places) {
            blanks(ids).into_iter().for_each(|at| hidden.extend(&states[(place.start + at) * width..][..width]));
        }
        let chances = self.chances(hidden)?;
        let mut rows = chances.chunks_exact(self.vocabulary_size()).map(<[f32]>::to_vec);
        Ok(masked.iter().map(|ids| fits(&ids).then(|| rows.by_ref().take(blanks(ids).len()).collect())).collect())
    }

    fn masked(&self, Cloze { text, blanks }: &Cloze) -> Result<Vec<u32>, EncoderError> {
        let (mut ids, mut from) = (Vec::new(), 0);
        for blank in blanks {
            ids.extend(self.text.tokenize(&text[from..blank.start])?.ids.into_iter().chain([self.mask]));
            from = blank.end;
        }
        ids.extend(self.text.tokenize(&text[from..])?.ids);
        Ok(ids)
    }

    fn chances(&self, hidden: Vec<f32>) -> Result<Vec<f32>, EncoderError> {
        if hidden.is_empty() {
            return Ok(hidden);
        }
        let shape = [hidden.len() / self.text.width(), self.text.width()];
        let WordHead { transform, transform_norm, word_bias } = &self.head;
        let hidden: Tensor<2> = Tensor::from_data(TensorData::new(hidden, shape), &Device::flex());
        let logits = transform_norm.forward(gelu(transform.forward(hidden))).matmul(self.table.clone().transpose());
        log_softmax(logits + word_bias.val().unsqueeze(), 1).try_into_vec_as().map_err(EncoderError::failed)
    }
}

#[derive(Module, Debug)]
pub(super) struct WordHead {
    transform: Linear,
    transform_norm: LayerNorm,
    word_bias: Param<Tensor<1>>,
}

impl WordHead {
    pub fn new(config: &TransformerConfig) -> Self {
        let (width, device) = (config.hidden_size, Device::flex());
        Self {
            transform: LinearConfig::new(width, width).init(&device),
            transform_norm: LayerNormConfig::new(width).with_epsilon(config.layer_norm_eps).init(&device),
            word_bias: Param::from_tensor(Tensor::zeros([config.vocab_size], &device)),
        }
    }
}
