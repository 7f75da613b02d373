//! Finds event mentions: each word is outside one, begins one, or carries one on.

use std::{iter::zip, ops::Range};

use burn::{nn::Linear, prelude::*};
use itertools::Itertools;

use super::reading::{Context, Reading};
use crate::{
    tasks::{
        feed::{Feed, numbers},
        layers::{linear, softmax},
    },
    text::words,
};

const DROPOUT: f32 = 0.25;
const MOST_WORDS: usize = 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tag {
    Outside,
    Begins,
    Inside,
}

impl Tag {
    pub const ALL: [Self; 3] = [Self::Outside, Self::Begins, Self::Inside];

    pub fn of(word: &Range<usize>, events: &[Range<usize>]) -> Self {
        match events.iter().find(|event| event.start < word.end && word.start < event.end) {
            None => Self::Outside,
            Some(event) if word.start <= event.start => Self::Begins,
            Some(_) => Self::Inside,
        }
    }
}

/// The bytes of the words that were read.
pub fn read_words(text: &str, reading: &Reading) -> Vec<Range<usize>> {
    words(text).into_iter().map(|word| word.span).filter(|span| !reading.rows_of(span).is_empty()).collect()
}

#[derive(Module, Debug)]
pub struct Tagger {
    context: Context,
    tags: Linear,
}

impl Tagger {
    pub fn new(width: usize) -> Self {
        Self { context: Context::new(width), tags: linear(Context::WIDTH, Tag::ALL.len()) }
    }

    /// `[words, tags]`, for sentences that each have some of their [`read_words`].
    pub fn forward(&self, sentences: &[(&Reading, &[Range<usize>])], feed: &mut Feed) -> Tensor<2> {
        let (states, places) =
            self.context.forward(&sentences.iter().map(|(read, _)| *read).collect_vec(), DROPOUT, feed);
        let firsts = zip(sentences, places)
            .flat_map(|((read, words), place)| words.iter().map(move |word| place.start + read.rows_of(word).start));
        self.tags.forward(feed.select(states, firsts))
    }

    pub fn find(&self, text: &str, reading: &Reading) -> Vec<Range<usize>> {
        let words = read_words(text, reading);
        if words.is_empty() {
            return Vec::new();
        }
        let logits = numbers(self.forward(&[(reading, &words)], &mut Feed::inference()));
        let (mut events, mut length): (Vec<Range<usize>>, _) = (Vec::new(), 0);
        for (word, chances) in
            zip(words, logits.as_chunks::<{ Tag::ALL.len() }>().0.iter().map(|logits| softmax(logits)))
        {
            let [outside, begins, inside] = Tag::ALL.map(|tag| chances[tag as usize]);
            length = match events.last_mut() {
                _ if outside > 0.5 => 0,
                Some(event) if (1..MOST_WORDS).contains(&length) && inside > begins => {
                    event.end = word.end;
                    length + 1
                }
                _ => {
                    events.push(word);
                    1
                }
            };
        }
        events
    }
}
