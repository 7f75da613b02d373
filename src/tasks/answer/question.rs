//! A question as the heads see it: words, each with its meaning here and its meaning alone.

use std::{iter::zip, ops::Range};

use foldhash::HashMap;
use itertools::Itertools;
use ordered_float::OrderedFloat;
use quick_cache::sync::Cache;

use crate::{
    encoder::{Encoded, Encoder},
    index::Vector,
    memory::Snapshot,
    store::EntityId,
    tasks::TaskError,
    text::{Word, stem, words},
};

pub const MASK: &str = "[MASK]";
pub const MOST_WORDS: usize = 128;
/// Longer names are still found, by the words that they share with the question.
const LONGEST_NAME: usize = 16;
const MOST_NAMESAKES: usize = 64;
const CACHED_WORDS: usize = 50_000;

pub struct Question {
    pub text: String,
    pub words: Vec<Word>,
    /// One for each word.
    pub meanings: Vec<Meaning>,
    pub sentence: Vector,
    /// The entities that a run of the words spells.
    pub spelt: Vec<(Range<usize>, EntityId)>,
}

pub struct Meaning {
    pub in_context: Vector,
    /// Unlike `in_context`, it is not coloured by the names around the word.
    pub alone: Vector,
    pub stem: String,
    /// How many of the encoder's tokens the word takes.
    pub tokens: usize,
}

impl Question {
    /// Whether this word is the `[MASK]`.
    pub fn is_blank(&self, word: usize) -> bool {
        let start = self.words[word].span.start;
        self.text.as_bytes()[start.saturating_sub(1)..].starts_with(MASK.as_bytes())
    }

    pub fn is_capitalised(&self, word: usize) -> bool {
        self.typed(&(word..word + 1)).starts_with(char::is_uppercase) && !self.is_blank(word)
    }

    /// These words as they were typed.
    pub fn typed(&self, words: &Range<usize>) -> &str {
        &self.text[self.words[words.start].span.start..self.words[words.end - 1].span.end]
    }

    /// The bytes of some words, with the signs that belong to them, as in `#oncall`, `@ines` and `15%`.
    pub fn written(&self, words: &Range<usize>) -> Range<usize> {
        let (start, end) = (self.words[words.start].span.start, self.words[words.end - 1].span.end);
        start - usize::from(self.text[..start].ends_with(['#', '@']))
            ..end + usize::from(self.text[end..].starts_with('%'))
    }

    /// What stands between a word and the next.
    pub fn gap_after(&self, word: usize) -> &str {
        let next = self.words.get(word + 1).map_or(self.text.len(), |next| next.span.start);
        self.text.get(self.words[word].span.end..next).unwrap_or_default()
    }

    /// Whether a word and the next are parts of one identifier, as in `pg-eu-7`.
    pub fn is_glued_to_next(&self, word: usize) -> bool {
        word + 1 < self.words.len() && matches!(self.gap_after(word), "-" | "_" | "." | "/" | ":")
    }

    /// What the words of a mention mean together.
    pub fn within(&self, mention: &Range<usize>) -> Vector {
        Vector::blend(self.meanings[mention.clone()].iter().map(|word| (&word.in_context, word.tokens as f32)))
    }

    /// What the words around a mention mean together: the paper's context query.
    pub fn around(&self, mention: &Range<usize>) -> Vector {
        Vector::blend(self.outside(mention).map(|word| (&self.meanings[word].in_context, 1.0)))
    }

    pub fn outside(&self, mention: &Range<usize>) -> impl Iterator<Item = usize> + Clone + use<> {
        (0..mention.start).chain(mention.end..self.words.len())
    }
}

/// Reads questions, each in one pass of the encoder.
pub struct Lexicon {
    encoder: Encoder,
    alone: Cache<String, Vector>,
}

impl Lexicon {
    pub fn new(encoder: Encoder) -> Self {
        Self { encoder, alone: Cache::new(CACHED_WORDS) }
    }

    pub fn encoder(&self) -> &Encoder {
        &self.encoder
    }

    pub async fn read(&self, memory: &Snapshot, texts: Vec<String>) -> Result<Vec<Question>, TaskError> {
        let split: Vec<_> = texts.iter().map(|text| Split::new(memory, text)).try_collect()?;
        let mut alone: HashMap<String, Vector> = HashMap::default();
        let mut unknown = Vec::new();
        for word in split.iter().flat_map(Split::common_words).unique() {
            match self.alone.get(word) {
                Some(vector) => drop(alone.insert(word.clone(), vector)),
                None => unknown.push(word.clone()),
            }
        }
        let batch = [texts.as_slice(), &unknown].concat();
        let encoded = self.encoder.encode(batch, |encoded| encoded).await?;
        for (word, encoded) in zip(unknown, &encoded[texts.len()..]) {
            let vector = Vector::new(&encoded.sentence());
            self.alone.insert(word.clone(), vector.clone());
            alone.insert(word, vector);
        }
        Ok(zip(texts, split)
            .zip(&encoded)
            .map(|((text, split), encoded)| split.finish(text, encoded, &alone))
            .collect())
    }
}

/// What is known of a question before it is encoded.
struct Split {
    words: Vec<Word>,
    spelt: Vec<(Range<usize>, EntityId)>,
    /// The rarest name that it spells. Such words are seldom in the cache, and mean little alone.
    name: Range<usize>,
}

impl Split {
    fn new(memory: &Snapshot, text: &str) -> Result<Self, TaskError> {
        let words = words(text);
        if words.len() > MOST_WORDS {
            return Err(TaskError::QuestionTooLong { found: words.len(), most: MOST_WORDS });
        }
        let names = memory.entities.names();
        let spelt = spelt_names(memory, text, &words);
        let rarity = |run: &Range<usize>| {
            OrderedFloat(words[run.clone()].iter().map(|word| names.rarity(&word.key)).sum::<f32>())
        };
        let name = spelt.iter().map(|(run, _)| run.clone()).dedup().max_by_key(rarity).unwrap_or_default();
        Ok(Self { words, spelt, name })
    }

    fn common_words(&self) -> impl Iterator<Item = &String> {
        self.words[..self.name.start].iter().chain(&self.words[self.name.end..]).map(|word| &word.key)
    }

    fn finish(self, text: String, encoded: &Encoded, alone: &HashMap<String, Vector>) -> Question {
        let meanings = self.words.iter().enumerate().map(|(at, word)| {
            let in_context = Vector::new(&encoded.span(&word.span));
            let alone = alone.get(&word.key).filter(|_| !self.name.contains(&at)).unwrap_or(&in_context).clone();
            Meaning { in_context, alone, stem: stem(&word.key), tokens: encoded.tokens_in(&word.span).max(1) }
        });
        let (meanings, sentence) = (meanings.collect(), Vector::new(&encoded.sentence()));
        Question { text, words: self.words, meanings, sentence, spelt: self.spelt }
    }
}

/// Each run of a text's words that spells an entity's name or id, with that entity.
pub fn spelt_names(memory: &Snapshot, text: &str, words: &[Word]) -> Vec<(Range<usize>, EntityId)> {
    let runs = (0..words.len())
        .flat_map(|start| (start + 1..=words.len().min(start + LONGEST_NAME)).map(move |end| start..end));
    let named = |run: Range<usize>| {
        let typed = &text[words[run.start].span.start..words[run.end - 1].span.end];
        let with_id = memory.entities.with_id(typed).or_else(|| memory.entities.with_id(&typed.to_ascii_uppercase()));
        let with_name = memory.entities.names().spelt(&words[run.clone()]).take(MOST_NAMESAKES);
        with_id.into_iter().chain(with_name.filter(move |&id| Some(id) != with_id)).map(move |id| (run.clone(), id))
    };
    runs.flat_map(named).collect()
}
