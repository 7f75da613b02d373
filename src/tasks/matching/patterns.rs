//! The pattern memory bank: the ways in which fact-checks introduce or rule on a claim.
//!
//! What a key sentence says besides the claim, its residual, is often such a pattern.

use burn::{module::Param, prelude::*};
use itertools::Itertools;
use ordered_float::OrderedFloat;

use super::{KEY_SENTENCES, article::Sentence};
use crate::{
    index::Vector,
    tasks::feed::{Feed, numbers},
};

const PATTERNS: usize = 16;
const CLUSTERING_ROUNDS: usize = 12;
/// The claim's share of a sentence's score. The rest is its nearest pattern's.
const CLAIM_SHARE: f32 = 0.6;
/// How far a pattern moves after an epoch.
const STEP: f32 = 0.1;

/// The patterns as they are saved. No gradient moves them.
#[derive(Module, Debug)]
pub struct PatternBank {
    patterns: Param<Tensor<2>>,
}

impl PatternBank {
    pub fn new(width: usize) -> Self {
        Self::holding(&[], width)
    }

    pub fn holding(patterns: &[Vector], width: usize) -> Self {
        let blank = Vector::default();
        Self {
            patterns: Param::from_tensor(
                Feed::inference().vectors(patterns.iter().pad_using(PATTERNS, |_| &blank), width),
            ),
        }
    }

    pub fn patterns(&self) -> Vec<Vector> {
        let ([_, width], values) = (self.patterns.dims(), numbers(self.patterns.val()));
        values.chunks_exact(width).filter(|row| row.iter().any(|&value| value != 0.0)).map(Vector::new).collect()
    }
}

/// A key sentence of an article.
pub struct Key {
    /// Its place among the article's sentences.
    pub sentence: usize,
    pub score: f32,
    /// The nearest, with its cosine.
    pub pattern: Option<(usize, f32)>,
}

/// Best first.
pub fn key_sentences(patterns: &[Vector], sentences: &[Sentence]) -> Vec<Key> {
    let keys = sentences.iter().enumerate().map(|(at, sentence)| {
        let pattern = nearest(patterns, &sentence.residual);
        let score = CLAIM_SHARE * sentence.likeness + (1.0 - CLAIM_SHARE) * pattern.map_or(0.0, |(_, cosine)| cosine);
        Key { sentence: at, score, pattern }
    });
    keys.sorted_by(|a, b| b.score.total_cmp(&a.score)).take(KEY_SENTENCES).collect()
}

/// k-means, over the residuals of sentences that are neither the claim itself nor far from it.
pub fn cluster<'a>(sentences: impl Iterator<Item = &'a Sentence>) -> Vec<Vector> {
    let sorted =
        sentences.filter(|one| !one.residual.is_blank()).sorted_by_key(|one| OrderedFloat(one.likeness)).collect_vec();
    let residuals =
        sorted[sorted.len() / 4..sorted.len() - sorted.len() / 10].iter().map(|one| &one.residual).collect_vec();
    let seeds =
        residuals.iter().step_by(residuals.len().div_ceil(PATTERNS).max(1)).map(|&seed| seed.clone()).collect_vec();
    (0..CLUSTERING_ROUNDS).fold(seeds, |patterns, _| {
        let clusters = residuals.iter().into_group_map_by(|residual| nearest(&patterns, residual).map(|(at, _)| at));
        let clusters = clusters.into_iter().sorted_by_key(|(at, _)| *at);
        clusters.map(|(_, members)| Vector::blend(members.into_iter().map(|&member| (member, 1.0)))).collect()
    })
}

/// Moves each pattern towards the residuals behind right predictions, and away from those behind wrong ones.
/// Each outcome is a pattern, a residual, and a weight that is negative if the prediction was wrong.
pub fn update(patterns: &mut [Vector], outcomes: &[(usize, &Vector, f32)]) {
    for (at, pattern) in patterns.iter_mut().enumerate() {
        let own = outcomes.iter().filter(|&&(nearest, ..)| nearest == at);
        let total: f32 = own.clone().map(|(.., weight)| weight.abs()).sum::<f32>().max(f32::EPSILON);
        *pattern = Vector::blend(
            own.map(|&(_, residual, weight)| (residual, STEP * weight / total)).chain([(&*pattern, 1.0)]),
        );
    }
}

fn nearest(patterns: &[Vector], residual: &Vector) -> Option<(usize, f32)> {
    let cosines = patterns.iter().map(|pattern| pattern.cosine(residual)).enumerate();
    cosines.max_by_key(|&(_, cosine)| OrderedFloat(cosine)).filter(|_| !residual.is_blank())
}
