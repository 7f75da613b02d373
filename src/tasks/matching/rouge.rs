//! The ROUGE-guided transformer: the encoder's first layer, trained so that its states tell how much wording two texts share.

use burn::{
    nn::{Initializer, Linear, LinearConfig},
    prelude::*,
    tensor::activation::sigmoid,
};
use foldhash::HashSet;
use itertools::Itertools;
use rand_chacha::ChaCha8Rng;

use crate::{
    encoder::{Drift, FirstLayer, Pair, end_to_end},
    tasks::{feed::Feed, layers::linear, training::Objective},
    text::words,
};

/// The layer's weights move only within so many directions, which keeps the heads' file small.
const RANK: usize = 8;
/// The price of the squared distance from the encoder's own weights.
const DRIFT_PENALTY: f32 = 1e-5;

pub struct Bigrams(HashSet<(String, String)>);

impl Bigrams {
    pub fn new(text: &str) -> Self {
        Self(words(text).into_iter().map(|word| word.key).tuple_windows().collect())
    }

    /// ROUGE-2: the share of a text's bigrams that are among these, and the share of these that it has.
    pub fn rouge(&self, text: &str) -> [f32; 2] {
        let Self(other) = Self::new(text);
        let shared = self.0.intersection(&other).count() as f32;
        [other.len(), self.0.len()].map(|count| shared / count.max(1) as f32)
    }
}

#[derive(Module, Debug)]
pub struct RougeGuide {
    down: Vec<Linear>,
    up: Vec<Linear>,
    /// From the cosine and the two lengths to ROUGE.
    estimate: Linear,
}

impl RougeGuide {
    pub fn new(width: usize) -> Self {
        let factor = |inputs, outputs| LinearConfig::new(inputs, outputs).with_bias(false);
        let three = |config: LinearConfig| (0..3).map(|_| config.init(&Device::flex())).collect();
        Self {
            down: three(factor(width, RANK)),
            up: three(factor(RANK, width).with_initializer(Initializer::Zeros)),
            estimate: linear(3, 2),
        }
    }

    pub fn drift(&self) -> Drift {
        std::array::from_fn(|at| self.down[at].weight.val().matmul(self.up[at].weight.val()))
    }
}

pub struct Guiding<'a>(pub &'a FirstLayer);

impl Objective for Guiding<'_> {
    type Head = RougeGuide;
    type Example = (Pair, [f32; 2]);
    const NAME: &'static str = "ROUGE guide";
    const BATCH: usize = 8;
    const WEIGHT_DECAY: f32 = 0.0;

    fn size(&self, ((_, [_, second]), _): &Self::Example) -> usize {
        second.end / 16
    }

    fn loss(
        &self,
        guide: &RougeGuide,
        batch: &[&Self::Example],
        feed: &mut Feed,
        _: &mut ChaCha8Rng,
    ) -> Option<Tensor<1>> {
        let (drift, pairs) = (guide.drift(), batch.iter().map(|(pair, _)| pair).collect_vec());
        let states = self.0.forward(drift.clone(), pairs.iter().map(|(sequence, _)| sequence.clone()).collect());
        let (texts, [tokens, _]) = (end_to_end(pairs.iter().map(|(sequence, _)| sequence.len())), states.dims());
        let [claims, sentences] = [0, 1].map(|side| {
            let members = pairs.iter().zip(&texts).flat_map(|((_, places), rows)| {
                (0..tokens)
                    .map(move |row| f32::from(row.checked_sub(rows.start).is_some_and(|at| places[side].contains(&at))))
            });
            let sums = feed.matrix(members.collect(), tokens).matmul(states.clone());
            sums.clone() / (sums.square().sum_dim(1) + 1e-6).sqrt()
        });
        let cosines = (claims * sentences).sum_dim(1);
        let lengths =
            feed.rows(pairs.iter().map(|(_, places)| places.clone().map(|place| (place.len() as f32).ln_1p() - 3.3)));
        let logits = guide.estimate.forward(Tensor::cat(vec![cosines.clone(), lengths], 1)) + (cosines - 0.9) * 10.0;
        let error = (sigmoid(logits) - feed.rows(batch.iter().map(|(_, rouge)| *rouge))).square().mean();
        Some(drift.into_iter().fold(error, |loss, drift| loss + drift.square().sum() * DRIFT_PENALTY))
    }
}
