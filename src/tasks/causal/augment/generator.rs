//! The generator's trainable part: for each direction, a bias on each of the masked model's words.

use std::{iter::zip, marker::PhantomData};

use burn::{
    nn::{Embedding, EmbeddingConfig, Initializer},
    prelude::*,
    tensor::activation::log_softmax,
};
use itertools::Itertools;
use rand_chacha::ChaCha8Rng;

use super::draft::{Blank, CHOICES, Draft, Filling};
use crate::tasks::{
    Schedule,
    causal::identifier::Direction,
    feed::{Feed, numbers},
    training::{Groups, Objective},
};

/// A word is in few batches, so it must learn quickly.
const LEARNING_RATE: f64 = 0.1;

/// Fillings of one draft, each with how much likelier it is to become, or if negative, less likely.
pub type Feedback<'a> = (&'a Draft<'a>, Vec<(Filling, f32)>);

#[derive(Module, Debug)]
pub struct Generator {
    biases: Embedding,
}

impl Generator {
    /// Learns from the words that the labelled sentences have in their blanks.
    pub fn new(vocabulary: usize, drafts: &[&Draft], seed: u64) -> Self {
        let biases = EmbeddingConfig::new(vocabulary, Direction::ALL.len()).with_initializer(Initializer::Zeros);
        let own_words = drafts.iter().map(|&draft| (draft, vec![(vec![0; draft.blanks.len()], 1.0)]));
        Self { biases: biases.init(&Device::flex()) }.learn(own_words.collect(), seed)
    }

    /// One pass of policy gradient.
    pub fn learn(self, feedback: Vec<Feedback>, seed: u64) -> Self {
        Groups::of(feedback).fit(
            &Rewarding(PhantomData),
            self,
            Schedule { epochs: 1, learning_rate: LEARNING_RATE, seed },
        )
    }

    /// For each of a draft's fillings, its log-probability given each of [`Direction::ALL`].
    pub fn chances(&self, draft: &Draft) -> Vec<[f32; 3]> {
        let blanks = draft.blanks.iter().collect_vec();
        let chances = self.forward(&blanks, &Feed::inference()).map(numbers).unwrap_or_default();
        let chances: &[[f32; 3]] = chances.as_chunks().0;
        let total = |filling: &Filling, way: usize| {
            zip(chances.chunks(CHOICES), filling).map(|(blank, &at)| blank[at][way]).sum()
        };
        draft.fillings.iter().map(|(filling, _)| std::array::from_fn(|way| total(filling, way))).collect()
    }

    /// `[blanks, CHOICES, directions]`: log-probabilities. `None` if there are no blanks.
    fn forward(&self, blanks: &[&Blank], feed: &Feed) -> Option<Tensor<3>> {
        let choices = blanks.iter().flat_map(|blank| blank.choices);
        (!blanks.is_empty()).then(|| {
            let biases = feed.select(self.biases.weight.val(), choices.clone().map(|(id, _)| id));
            let logits = biases + feed.rows(choices.map(|(_, frozen)| [frozen]));
            log_softmax(logits.reshape([blanks.len(), CHOICES, Direction::ALL.len()]), 1)
        })
    }
}

struct Rewarding<'a>(PhantomData<Feedback<'a>>);

impl<'a> Objective for Rewarding<'a> {
    type Head = Generator;
    type Example = Feedback<'a>;
    const NAME: &'static str = "generator";
    const BATCH: usize = 64;
    const WEIGHT_DECAY: f32 = 0.01;

    fn loss(
        &self,
        generator: &Generator,
        batch: &[&Feedback],
        feed: &mut Feed,
        _: &mut ChaCha8Rng,
    ) -> Option<Tensor<1>> {
        let chances = generator.forward(&batch.iter().flat_map(|(draft, _)| &draft.blanks).collect_vec(), feed)?;
        let weights = batch.iter().flat_map(|(draft, fillings)| {
            (0..draft.blanks.len()).flat_map(move |blank| {
                let mut weights = [[0.0; 3]; CHOICES];
                fillings
                    .iter()
                    .for_each(|(filling, weight)| weights[filling[blank]][draft.direction as usize] += weight);
                weights
            })
        });
        Some(-(chances.flatten(0, 1) * feed.rows(weights)).sum() / batch.len() as f32)
    }
}
