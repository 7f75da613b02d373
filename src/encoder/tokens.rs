//! What goes into the transformer, and what comes out.

use std::ops::Range;

use tokenizers::Tokenizer;

use super::EncoderError;

/// A text's tokens.
#[derive(Debug, Clone, Default)]
pub struct Tokens {
    pub ids: Vec<u32>,
    /// The bytes that each stands for.
    pub spans: Vec<Range<usize>>,
}

/// What the transformer reads as one: a text or a pair of them, between the special tokens.
#[derive(Debug, Clone, Default)]
pub struct Sequence {
    pub(super) tokens: Tokens,
    /// The tokens from here on are of the second type.
    pub(super) second: usize,
    pub additions: Vec<Addition>,
}

/// A vector that joins one token's state on its way into a layer.
#[derive(Debug, Clone)]
pub struct Addition {
    pub layer: usize,
    pub token: usize,
    pub values: Vec<f32>,
}

/// Which states a caller wants.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Output {
    /// Every token's, on their way into this layer. One past the last gives the final states.
    Before(usize),
    /// The sum of the final states.
    Sum,
    /// The first token's final state. The last layer computes no other.
    First,
}

impl Tokens {
    pub(super) fn new(tokenizer: &Tokenizer, text: &str, with_special: bool) -> Result<Self, EncoderError> {
        let encoding = tokenizer.encode(text, with_special).map_err(EncoderError::failed)?;
        let spans = encoding.get_offsets().iter().map(|&(start, end)| start..end).collect();
        Ok(Self { ids: encoding.get_ids().to_vec(), spans })
    }

    pub fn truncate(&mut self, count: usize) {
        self.ids.truncate(count);
        self.spans.truncate(count);
    }

    /// The tokens that overlap these bytes.
    pub fn within(&self, bytes: &Range<usize>) -> Range<usize> {
        self.spans.partition_point(|span| span.end <= bytes.start)
            ..self.spans.partition_point(|span| span.start < bytes.end)
    }
}

impl Sequence {
    pub(crate) fn len(&self) -> usize {
        self.tokens.ids.len()
    }

    pub(super) fn single(tokenizer: &Tokenizer, text: &str) -> Result<Self, EncoderError> {
        Ok(Self { tokens: Tokens::new(tokenizer, text, true)?, second: usize::MAX, additions: Vec::new() })
    }
}

impl Output {
    /// How many of a model's layers run.
    pub fn depth(self, layers: usize) -> usize {
        if let Self::Before(layer) = self { layer } else { layers }
    }
}

/// Several sequences, end to end, with no padding.
pub(super) struct Batch {
    sequences: Vec<Sequence>,
    /// The rows that each takes.
    pub texts: Vec<Range<usize>>,
    pub output: Output,
}

impl Batch {
    pub fn new(sequences: Vec<Sequence>, output: Output) -> Self {
        Self { texts: end_to_end(sequences.iter().map(|sequence| sequence.tokens.ids.len())), sequences, output }
    }

    /// So many texts of one token, each with an addition of this width.
    pub fn blank(texts: usize, width: usize, output: Output) -> Self {
        let additions = vec![Addition { layer: 0, token: 0, values: vec![0.0; width] }];
        Self::new(
            vec![Sequence { tokens: Tokens { ids: vec![0], spans: Vec::new() }, second: 1, additions }; texts],
            output,
        )
    }

    pub fn len(&self) -> usize {
        self.texts.last().map_or(0, |rows| rows.end)
    }

    /// Each token's id, position and type.
    pub fn tokens(&self) -> impl Iterator<Item = [usize; 3]> + Clone {
        self.sequences.iter().flat_map(|Sequence { tokens, second, .. }| {
            tokens.ids.iter().enumerate().map(|(at, &id)| [id as usize, at, usize::from(at >= *second)])
        })
    }

    /// What joins the states before a layer, by row.
    pub fn additions(&self, layer: usize) -> impl Iterator<Item = (usize, &[f32])> {
        self.sequences.iter().zip(&self.texts).flat_map(move |(sequence, rows)| {
            let here = sequence.additions.iter().filter(move |addition| addition.layer == layer);
            here.map(|addition| (rows.start + addition.token, addition.values.as_slice()))
        })
    }

    /// Gives each sequence its own rows of `states`.
    pub fn split(self, states: &[f32], width: usize) -> Vec<Encoded> {
        let rows = match self.output {
            Output::Before(_) => self.texts,
            Output::Sum | Output::First => end_to_end(self.texts.iter().map(|_| 1)),
        };
        let own = |(sequence, rows): (Sequence, Range<usize>)| Encoded {
            states: states[rows.start * width..rows.end * width].to_vec(),
            spans: sequence.tokens.spans,
        };
        self.sequences.into_iter().zip(rows).map(own).collect()
    }
}

/// The rows that texts of these lengths take.
pub fn end_to_end(lengths: impl Iterator<Item = usize>) -> Vec<Range<usize>> {
    lengths.scan(0, |end, length| Some(std::mem::replace(end, *end + length)..*end)).collect()
}

/// The last layer's states for the tokens of one text.
#[derive(Debug, Clone)]
pub struct Encoded {
    pub(super) states: Vec<f32>,
    pub(super) spans: Vec<Range<usize>>,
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
        let states = self.states.chunks_exact(width).zip(&self.spans).filter(|(_, span)| included(span));
        unit(sum(states.map(|(state, _)| state), width))
    }
}

pub(super) fn sum<'a>(rows: impl Iterator<Item = &'a [f32]>, width: usize) -> Vec<f32> {
    let mut sum = vec![0.0; width];
    rows.for_each(|row| sum.iter_mut().zip(row).for_each(|(sum, value)| *sum += value));
    sum
}

pub(super) fn unit(mut values: Vec<f32>) -> Vec<f32> {
    let length = values.iter().map(|value| value * value).sum::<f32>().sqrt().max(f32::EPSILON);
    values.iter_mut().for_each(|value| *value /= length);
    values
}
