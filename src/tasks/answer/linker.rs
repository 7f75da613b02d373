//! The head that says which of a question's mentions it asks about.

use burn::{nn::Linear, prelude::*};
use itertools::Itertools;

use super::{
    mentions::{MENTION_FEATURES, Mention},
    question::Question,
};
use crate::{
    index::Vector,
    tasks::{
        feed::Feed,
        layers::{Perceptron, linear},
    },
};

const WORD_WIDTH: usize = 12;

#[derive(Module, Debug)]
pub struct Linker {
    word: Linear,
    score: Perceptron,
}

impl Linker {
    pub fn new(encoder_width: usize) -> Self {
        Self {
            word: linear(encoder_width, WORD_WIDTH),
            score: Perceptron::new(&[MENTION_FEATURES + 4 * WORD_WIDTH, 96, 48, 1]),
        }
    }

    /// `[mentions, 1]`: for each mention of each question, the logit that it is the subject.
    pub fn forward(&self, batch: &[(&Question, &[Mention])], feed: &mut Feed) -> Tensor<2> {
        let edge = Vector::default();
        let (mut words, mut ends) = (vec![&edge], Vec::new());
        for (question, mentions) in batch {
            let first = words.len();
            words.extend(question.meanings.iter().map(|meaning| &meaning.in_context).chain([&edge]));
            // The words at a mention's two ends, and the two just outside it.
            ends.extend(mentions.iter().flat_map(|Mention { span, .. }| {
                [first + span.start - 1, first + span.start, first + span.end - 1, first + span.end]
            }));
        }
        let words = self.word.forward(feed.vectors(words, self.word.weight.dims()[0]));
        let features =
            batch.iter().flat_map(|(_, mentions)| mentions.iter().map(|mention| mention.features)).collect_vec();
        let ends = feed.select(words, ends).reshape([features.len(), 4 * WORD_WIDTH]);
        self.score.forward(Tensor::cat(vec![feed.rows(features), ends], 1))
    }
}
