//! Judges whether a sentence says that one of two events causes the other.

use std::{iter::zip, ops::Range, sync::Arc};

use burn::{
    nn::{Embedding, Linear},
    prelude::*,
    tensor::activation::{relu, softmax},
};
use itertools::{Itertools, iproduct};

use super::reading::{Context, Reading};
use crate::{
    encoder::end_to_end,
    tasks::{
        feed::{Feed, flag, magnitude, numbers},
        layers::{HIDDEN, linear, table},
    },
};

/// An event is paired with no more than so many that follow it.
const REACH: usize = 24;
const FEATURES: usize = 6;
const ATTENTIONS: usize = 2;
const KEY_WIDTH: usize = 32;
const PAIR_WIDTH: usize = 128;
/// Where a token can stand, relative to two events.
const REGIONS: usize = 13;
const STATE_DROPOUT: f32 = 0.5;
const PAIR_DROPOUT: f32 = 0.3;

/// Which of two events, in the order of the text, causes the other.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Direction {
    Neither,
    Forward,
    Backward,
}

impl Direction {
    pub const ALL: [Self; 3] = [Self::Neither, Self::Forward, Self::Backward];

    /// From a chance for each direction. With it comes the chance that there is a link.
    pub fn decide(chances: &[f32]) -> (Self, f32) {
        let [neither, forward, backward] = Self::ALL.map(|direction| chances[direction as usize]);
        let likelier = if forward >= backward { Self::Forward } else { Self::Backward };
        (if neither < 0.5 { likelier } else { Self::Neither }, 1.0 - neither)
    }

    /// Cause and effect.
    pub fn order<T>(self, [first, last]: [T; 2]) -> Option<[T; 2]> {
        match self {
            Self::Neither => None,
            Self::Forward => Some([first, last]),
            Self::Backward => Some([last, first]),
        }
    }
}

/// The pairs of one sentence's events.
#[derive(Clone)]
pub struct Pairs {
    reading: Arc<Reading>,
    pairs: Vec<Pair>,
}

#[derive(Clone)]
struct Pair {
    events: [usize; 2],
    rows: [Range<usize>; 2],
    features: [f32; FEATURES],
}

impl Pairs {
    /// `events` are in the order of the text.
    pub fn new(reading: Arc<Reading>, text: &str, events: &[Range<usize>]) -> Self {
        let pair = |(first, last): (usize, usize)| {
            let rows = [first, last].map(|event| reading.rows_of(&events[event]));
            let (gap, is_read) = (rows[1].start.saturating_sub(rows[0].end), rows.iter().all(|rows| !rows.is_empty()));
            let is_repeat = text[events[first].clone()].eq_ignore_ascii_case(&text[events[last].clone()]);
            let [gap_size, skipped, others] = [gap, last - first - 1, events.len() - 1].map(magnitude);
            let features = [gap_size, 2.0 * skipped, others, flag(gap == 0), flag(last == first + 1), flag(is_repeat)];
            is_read.then_some(Pair { events: [first, last], rows, features })
        };
        let near =
            (0..events.len()).flat_map(|first| (first + 1..events.len()).take(REACH).map(move |last| (first, last)));
        Self { pairs: near.filter_map(pair).collect(), reading }
    }

    pub fn reading(&self) -> &Reading {
        &self.reading
    }

    /// The numbers of each pair's events.
    pub fn events(&self) -> impl ExactSizeIterator<Item = [usize; 2]> {
        self.pairs.iter().map(|pair| pair.events)
    }
}

impl Pair {
    fn between(&self) -> Range<usize> {
        self.rows[0].end..self.rows[1].start
    }

    /// Connectives stand just beside an event, so the regions are finest there.
    fn region(&self, row: usize) -> usize {
        let [first, last] = &self.rows;
        match row {
            _ if row < first.start => (first.start - row - 1).min(4) / 2,
            _ if row < first.end => 3,
            _ if row < last.start => match (row - first.end, last.start - row - 1) {
                (..2, ..2) => 4,
                (..2, _) => 5,
                (_, ..2) => 6,
                (_, ..5) => 7,
                (..5, _) => 8,
                _ => 9,
            },
            _ if row < last.end => 10,
            _ => 11 + usize::from(row - last.end >= 3),
        }
    }
}

#[derive(Module, Debug)]
pub struct Identifier {
    context: Context,
    query: Linear,
    key: Linear,
    region_bias: Embedding,
    pair: Linear,
    rivals: Linear,
    directions: Linear,
}

impl Identifier {
    pub fn new(width: usize) -> Self {
        Self {
            context: Context::new(width),
            query: linear(2 * Context::WIDTH, ATTENTIONS * KEY_WIDTH),
            key: linear(Context::WIDTH, ATTENTIONS * KEY_WIDTH),
            region_bias: table(REGIONS, ATTENTIONS),
            pair: linear((4 + ATTENTIONS) * Context::WIDTH + FEATURES, PAIR_WIDTH),
            rivals: linear(3 * PAIR_WIDTH, PAIR_WIDTH),
            directions: linear(PAIR_WIDTH, Direction::ALL.len()),
        }
    }

    /// One for each of [`Direction::ALL`], for each pair.
    pub fn logits(&self, sentence: &Pairs) -> Vec<[f32; 3]> {
        if sentence.pairs.is_empty() {
            return Vec::new();
        }
        numbers(self.forward(&[sentence], &mut Feed::inference())).as_chunks().0.to_vec()
    }

    /// `[pairs, directions]`. Each sentence has a pair.
    pub fn forward(&self, sentences: &[&Pairs], feed: &mut Feed) -> Tensor<2> {
        let readings = sentences.iter().map(|sentence| sentence.reading()).collect_vec();
        let (states, places) = self.context.forward(&readings, STATE_DROPOUT, feed);
        let pairs =
            zip(sentences, &places).flat_map(|(sentence, place)| sentence.pairs.iter().map(move |pair| (pair, place)));
        let pairs = pairs.collect_vec();
        let mean = |rows: fn(&Pair) -> Range<usize>| {
            let groups = pairs.iter().map(|(pair, place)| rows(pair).map(|row| place.start + row).collect());
            feed.means(states.clone(), groups)
        };
        let (first, last, between) =
            (mean(|pair| pair.rows[0].clone()), mean(|pair| pair.rows[1].clone()), mean(Pair::between));
        let both = Tensor::cat(vec![first.clone(), last.clone()], 1);
        let attended = self.attend(both.clone(), states, &pairs, feed);
        let joined = feed.thin(Tensor::cat(vec![both, first * last, between, attended], 1), PAIR_DROPOUT);
        let features = feed.rows(pairs.iter().map(|(pair, _)| pair.features));
        let own = feed.thin(relu(self.pair.forward(Tensor::cat(vec![joined, features], 1))), PAIR_DROPOUT);
        let [of_first, of_last] = [0, 1].map(|end| Self::sharing(end, sentences, own.clone(), feed));
        self.directions.forward(own.clone() + relu(self.rivals.forward(Tensor::cat(vec![own, of_first, of_last], 1))))
    }

    /// `[pairs, ATTENTIONS * Context::WIDTH]`: what each pair attends to in its own sentence.
    fn attend(&self, events: Tensor<2>, states: Tensor<2>, pairs: &[(&Pair, &Range<usize>)], feed: &Feed) -> Tensor<2> {
        let (count, rows) = (pairs.len(), states.dims()[0]);
        let queries = self.query.forward(events).reshape([count, ATTENTIONS, KEY_WIDTH]).swap_dims(0, 1);
        let keys = self.key.forward(states.clone()).transpose().reshape([ATTENTIONS, KEY_WIDTH, rows]);
        // The first attention starts out between the events, and the second just before them.
        let start =
            (0..REGIONS).map(|region| [6.0 * flag((4..10).contains(&region)), 3.0 * flag((0..2).contains(&region))]);
        let biases = Tensor::cat(
            vec![self.region_bias.weight.val() * 3.0 + feed.rows(start), feed.rows([[HIDDEN; ATTENTIONS]])],
            0,
        );
        let regions = iproduct!(pairs, 0..rows)
            .map(|((pair, place), row)| if place.contains(&row) { pair.region(row - place.start) } else { REGIONS });
        let biases = feed.select(biases, regions).transpose().reshape([ATTENTIONS, count, rows]);
        let weights = softmax(queries.matmul(keys) / (KEY_WIDTH as f32).sqrt() + biases, 2);
        let attended = weights.reshape([ATTENTIONS * count, rows]).matmul(states);
        attended
            .reshape([ATTENTIONS, count, Context::WIDTH])
            .swap_dims(0, 1)
            .reshape([count, ATTENTIONS * Context::WIDTH])
    }

    /// For each pair, the mean of the pairs in which the event at this `end` of it takes part.
    fn sharing(end: usize, sentences: &[&Pairs], pairs: Tensor<2>, feed: &Feed) -> Tensor<2> {
        let (mut groups, mut own) = (Vec::<Vec<usize>>::new(), Vec::new());
        for (sentence, place) in zip(sentences, end_to_end(sentences.iter().map(|sentence| sentence.pairs.len()))) {
            let first_group = groups.len();
            for (events, pair) in zip(sentence.events(), place) {
                groups.resize(groups.len().max(first_group + events[1] + 1), Vec::new());
                events.iter().for_each(|event| groups[first_group + event].push(pair));
                own.push(first_group + events[end]);
            }
        }
        feed.select(feed.means(pairs, groups.into_iter()), own)
    }
}
