//! A query and a passage as the cross-encoder reads them: tokens, windows, and sentences in order of relevance.

use std::{iter::zip, ops::Range};

use itertools::Itertools;

use crate::{
    encoder::{CrossEncoder, Sequence, Tokens},
    tasks::TaskError,
    text::sentences,
};

/// How many tokens two windows share, so that any sentence is whole in one.
const OVERLAP: usize = 128;

pub struct Query {
    pub tokens: Tokens,
    mean_word: Vec<f32>,
}

pub struct Passage {
    pub text: String,
    pub tokens: Tokens,
    /// Nearest to the query first, by the cosine of their mean word embeddings.
    pub sentences: Vec<(Range<usize>, f32)>,
}

/// The query with as much of a passage as fits.
pub struct Window {
    pub sequence: Sequence,
    /// The passage's tokens that it holds.
    tokens: Range<usize>,
    /// Where the query's tokens and those start.
    starts: [usize; 2],
}

impl Query {
    pub fn new(model: &CrossEncoder, text: &str) -> Result<Self, TaskError> {
        let tokens = model.tokenize(text)?;
        let (found, most) = (tokens.ids.len(), model.room() / 2);
        if found > most {
            return Err(TaskError::QueryTooLong { found, most });
        }
        let is_punctuation = |span: &Range<usize>| {
            text.get(span.clone())
                .is_some_and(|token| token.chars().all(|c| c.is_ascii_punctuation() || "，。？！、".contains(c)))
        };
        let wording = zip(&tokens.ids, &tokens.spans).filter(|(_, span)| !is_punctuation(span));
        if 2 * wording.clone().filter(|&(&id, _)| model.is_unknown(id)).count() > wording.count() {
            return Err(TaskError::UnreadableQuery { model: model.identity().name.clone() });
        }
        Ok(Self { mean_word: model.mean_word(&tokens.ids), tokens })
    }
}

impl Passage {
    pub fn new(model: &CrossEncoder, query: &Query, text: String) -> Result<Self, TaskError> {
        let tokens = model.tokenize(&text)?;
        let scored = sentences(&text).into_iter().map(|span| {
            let mean_word = model.mean_word(tokens.ids.get(tokens.within(&span)).unwrap_or_default());
            (span, zip(mean_word, &query.mean_word).map(|(a, b)| a * b).sum::<f32>())
        });
        Ok(Self { sentences: scored.sorted_by(|(_, a), (_, b)| b.total_cmp(a)).collect(), text, tokens })
    }

    /// At least one. Together they hold every token.
    pub fn windows(&self, model: &CrossEncoder, query: &Query) -> Vec<Window> {
        let (length, room) = (self.tokens.ids.len(), model.room() - query.tokens.ids.len());
        let last = length.saturating_sub(room);
        let starts = (0..last).step_by(room - OVERLAP.min(room / 2)).chain([last]);
        let windows = starts.map(|start| {
            let tokens = start..length.min(start + room);
            let (sequence, places) = model.pair(&query.tokens.ids, &self.tokens.ids[tokens.clone()]);
            Window { sequence, tokens, starts: places.map(|place| place.start) }
        });
        windows.collect()
    }
}

impl Window {
    /// Where a token of the query and one of the passage stand, if it holds the second.
    pub fn places(&self, [in_query, in_passage]: [usize; 2]) -> Option<[usize; 2]> {
        self.tokens
            .contains(&in_passage)
            .then(|| [self.starts[0] + in_query, self.starts[1] + in_passage - self.tokens.start])
    }
}
