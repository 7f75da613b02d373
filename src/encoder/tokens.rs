//! What goes into the transformer, and what comes out.

use std::ops::Range;

use tokenizers::{Encoding, Tokenizer};

use super::EncoderError;

/// The tokens of several texts, end to end, with no padding.
pub(super) struct Batch {
    encodings: Vec<Encoding>,
    /// The rows that each text takes.
    pub texts: Vec<Range<usize>>,
}

impl Batch {
    pub fn new<'a>(tokenizer: &Tokenizer, texts: impl Iterator<Item = &'a str>) -> Result<Self, EncoderError> {
        let mut batch = Self { encodings: Vec::new(), texts: Vec::new() };
        for text in texts {
            let encoding = tokenizer.encode(text, true).map_err(EncoderError::failed)?;
            batch.texts.push(batch.len()..batch.len() + encoding.len());
            batch.encodings.push(encoding);
        }
        Ok(batch)
    }

    pub fn len(&self) -> usize {
        self.texts.last().map_or(0, |rows| rows.end)
    }

    pub fn ids(&self) -> impl Iterator<Item = usize> {
        self.encodings.iter().flat_map(Encoding::get_ids).map(|&id| id as usize)
    }

    pub fn positions(&self) -> impl Iterator<Item = usize> {
        self.texts.iter().flat_map(|rows| 0..rows.len())
    }

    /// Gives each text its own rows of `states`.
    pub fn split(self, states: &[f32]) -> Vec<Encoded> {
        let width = states.len() / self.len();
        let of_text = |(encoding, rows): (&Encoding, &Range<usize>)| Encoded {
            states: states[rows.start * width..rows.end * width].to_vec(),
            spans: encoding.get_offsets().iter().map(|&(start, end)| start..end).collect(),
        };
        self.encodings.iter().zip(&self.texts).map(of_text).collect()
    }
}

/// The last layer's states for the tokens of one text.
#[derive(Debug, Clone)]
pub struct Encoded {
    states: Vec<f32>,
    spans: Vec<Range<usize>>,
}

impl Encoded {
    /// The sentence embedding: the mean of all states, at unit length.
    pub fn sentence(&self) -> Vec<f32> {
        self.pool(|_| true)
    }

    /// The mean, at unit length, of the tokens that overlap these bytes. Zero if there are none.
    pub fn span(&self, bytes: &Range<usize>) -> Vec<f32> {
        self.pool(|token| token.start < bytes.end && bytes.start < token.end)
    }

    /// How many tokens begin in these bytes. A common word is one token.
    pub fn tokens_in(&self, bytes: &Range<usize>) -> usize {
        self.spans.iter().filter(|token| !token.is_empty() && bytes.contains(&token.start)).count()
    }

    fn pool(&self, included: impl Fn(&Range<usize>) -> bool) -> Vec<f32> {
        let width = self.states.len() / self.spans.len();
        let mut sum = vec![0.0; width];
        for (state, _) in self.states.chunks_exact(width).zip(&self.spans).filter(|(_, span)| included(span)) {
            sum.iter_mut().zip(state).for_each(|(sum, value)| *sum += value);
        }
        let length = sum.iter().map(|value| value * value).sum::<f32>().sqrt().max(f32::EPSILON);
        sum.iter_mut().for_each(|value| *value /= length);
        sum
    }
}
