//! Scores an article from its key sentences, its heading and the first stage. A logit of 0 stands for "unchecked".

use burn::{nn::Linear, prelude::*};
use itertools::Itertools;

use super::{
    KEY_SENTENCES,
    article::{Article, SCREEN_FEATURES, screen_features},
    patterns::key_sentences,
};
use crate::{
    index::Vector,
    tasks::{
        feed::{Feed, flag, joined},
        layers::{Perceptron, linear, softmax},
    },
};

const SENTENCE_FEATURES: usize = 7;
const PATTERN_VIEW: usize = 4;
const SENTENCE_STATE: usize = 12;
const ARTICLE_FEATURES: usize = SCREEN_FEATURES + 2;

#[derive(Module, Debug)]
pub struct Ranker {
    pattern: Linear,
    sentence: Perceptron,
    article: Perceptron,
    direct: Linear,
}

impl Ranker {
    pub fn new(width: usize) -> Self {
        Self {
            pattern: linear(width, PATTERN_VIEW),
            sentence: Perceptron::new(&[SENTENCE_FEATURES + PATTERN_VIEW, 24, SENTENCE_STATE]),
            article: Perceptron::new(&[ARTICLE_FEATURES + SENTENCE_STATE, 48, 1]),
            direct: linear(ARTICLE_FEATURES + SENTENCE_STATE, 1),
        }
    }

    /// A list of articles for each claim, to `[articles, 1]`.
    pub fn forward(&self, lists: &[Vec<&Article>], patterns: &[Vector], feed: &mut Feed) -> Tensor<2> {
        let (blank, [width, _]) = (Vector::default(), self.pattern.weight.dims());
        let (mut sentences, mut nearest, mut shares) = (Vec::new(), Vec::new(), Vec::new());
        for article in lists.iter().flatten() {
            let keys = key_sentences(patterns, &article.sentences);
            for key in &keys {
                let one = &article.sentences[key.sentence];
                let [logit, likeness] = one.logit.map_or([0.0; 2], |logit| [logit / 4.0, 3.0 * one.likeness - 2.0]);
                let fit = key.pattern.map_or(0.0, |(_, cosine)| cosine);
                sentences.push([
                    flag(one.logit.is_some()),
                    logit,
                    likeness,
                    fit,
                    3.0 * one.overlap,
                    3.0 * one.rouge[0],
                    3.0 * one.rouge[1],
                ]);
                nearest.push(key.pattern.map_or(&blank, |(at, _)| &patterns[at]));
            }
            shares.extend(softmax(&keys.iter().map(|key| 10.0 * key.score).collect_vec()));
            let slots = shares.len() - keys.len() + KEY_SENTENCES;
            sentences.resize(slots, [0.0; SENTENCE_FEATURES]);
            nearest.resize(slots, &blank);
            shares.resize(slots, 0.0);
        }
        let states = self
            .sentence
            .forward(Tensor::cat(vec![self.pattern.forward(feed.vectors(nearest, width)), feed.rows(sentences)], 1));
        let count = shares.len() / KEY_SENTENCES;
        let pooled = (states * feed.matrix(shares, 1))
            .reshape([count, KEY_SENTENCES, SENTENCE_STATE])
            .sum_dim(1)
            .reshape([count, SENTENCE_STATE]);

        let own = lists.iter().flat_map(|articles| {
            let highest = articles.iter().map(|article| article.heading).fold(f32::MIN, f32::max);
            let headings =
                articles.iter().map(move |article| [article.heading / 4.0, (article.heading - highest) / 4.0]);
            screen_features(articles)
                .into_iter()
                .zip(headings)
                .map(|(first, heading)| joined::<ARTICLE_FEATURES>(&[&first, &heading]))
        });
        let features = Tensor::cat(vec![feed.rows(own), pooled], 1);
        self.direct.forward(features.clone()) + self.article.forward(features)
    }
}
