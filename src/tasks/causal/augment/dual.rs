//! Dual learning: the identifier and the generator reward each other, for causality and for semantic alignment.

use std::iter::zip;

use itertools::{Itertools, izip};
use ordered_float::OrderedFloat;
use rayon::prelude::*;

use super::{draft::Draft, generator::Generator};
use crate::tasks::{
    Schedule,
    causal::{
        identifier::{Direction, Identifier},
        training::{Case, Lesson, teach_identifier},
    },
    feed::flag,
    layers::softmax,
};

/// The share of causality in either reward. The rest is alignment.
const CAUSALITY: f32 = 0.8;
/// The share of fluency in the filter's score. The rest is difference from the source.
const FLUENCY: f32 = 0.5;
/// The share of the sentences that passes the filter.
const KEPT: f32 = 0.7;
/// What a generated pair counts for, beside a labelled one.
const WEIGHT: f32 = 0.4;

/// One of a draft's sentences, and what the two models make of it.
#[derive(Clone, Copy)]
pub struct Written<'a> {
    pub draft: &'a Draft<'a>,
    pub sentence: &'a Case,
    /// The identifier's chance of the draft's direction.
    causality: f32,
    /// By the generator: the chance of each direction, given the words.
    alignment: [f32; 3],
    /// Its log-probability under the generator.
    likelihood: f32,
    fluency: f32,
    difference: f32,
}

impl<'a> Written<'a> {
    /// Each draft's sentences. Without an identifier, all are taken to say what they should.
    pub fn judge(drafts: &[&'a Draft], generator: &Generator, identifier: Option<&Identifier>) -> Vec<Vec<Self>> {
        let judge = |&draft: &&'a Draft| {
            let way = draft.direction as usize;
            let judged = zip(&draft.fillings, generator.chances(draft)).map(|((filling, sentence), chances)| {
                let logits =
                    identifier.zip(draft.place_in(sentence)).map(|(head, at)| head.logits(&sentence.pairs)[at]);
                let (count, alignment) = (filling.len().max(1) as f32, softmax(&chances));
                Self {
                    draft,
                    sentence,
                    causality: logits.map_or(1.0, |logits| softmax(&logits)[way]),
                    alignment: Direction::ALL.map(|direction| alignment[direction as usize]),
                    likelihood: chances[way],
                    fluency: zip(&draft.blanks, filling).map(|(blank, &at)| blank.choices[at].1.exp()).sum::<f32>()
                        / count,
                    difference: filling.iter().filter(|&&choice| choice > 0).count() as f32 / count,
                }
            });
            judged.collect()
        };
        drafts.par_iter().map(judge).collect()
    }

    /// The best of each draft's sentences, if it passes the filter.
    pub fn select(judged: &[Vec<Self>]) -> Vec<Self> {
        let merit =
            |one: &&Self| OrderedFloat(one.likelihood / one.draft.blanks.len().max(1) as f32 + one.causality.ln());
        let best = judged.iter().filter_map(|sentences| sentences.iter().max_by_key(merit).copied());
        let score = |one: &Self| OrderedFloat(FLUENCY * one.fluency + (1.0 - FLUENCY) * one.difference);
        best.k_largest_by_key((judged.len() as f32 * KEPT).ceil() as usize, score).collect()
    }

    fn reward(&self) -> f32 {
        CAUSALITY * self.causality + (1.0 - CAUSALITY) * self.alignment[self.draft.direction as usize]
    }

    /// Only its own pair counts. `causality` is the share that goes to its label, and not to the generator's reading.
    fn lesson(&self, causality: f32) -> Lesson<'a> {
        let reward = |way: Direction| {
            causality * flag(way == self.draft.direction) + (1.0 - causality) * self.alignment[way as usize]
        };
        let target = |events| Direction::ALL.map(|way| WEIGHT * flag(events == self.draft.events) * reward(way));
        Lesson { pairs: &self.sentence.pairs, targets: self.sentence.pairs.events().map(target).collect() }
    }
}

/// The generator learns from the identifier's view of its sentences, and then the identifier from the generator's.
pub fn cycle(
    identifier: Identifier,
    generator: Generator,
    drafts: &[&Draft],
    labelled: &[&Case],
    schedule: Schedule,
) -> (Identifier, Generator) {
    let judged = Written::judge(drafts, &generator, Some(&identifier));
    let feedback = izip!(drafts, &judged).map(|(&draft, sentences)| {
        let usual = sentences.iter().map(Written::reward).sum::<f32>() / sentences.len() as f32;
        (
            draft,
            zip(&draft.fillings, sentences)
                .map(|((filling, _), one)| (filling.clone(), one.reward() - usual))
                .collect(),
        )
    });
    let generator = generator.learn(feedback.collect(), schedule.seed);
    (teach(identifier, labelled, &Written::select(&judged), CAUSALITY, schedule), generator)
}

/// Trains on generated sentences beside the labelled ones.
pub fn teach(
    identifier: Identifier,
    labelled: &[&Case],
    written: &[Written],
    causality: f32,
    schedule: Schedule,
) -> Identifier {
    let lessons =
        labelled.iter().map(|case| Lesson::labelled(case)).chain(written.iter().map(|one| one.lesson(causality)));
    teach_identifier(identifier, lessons.collect_vec(), schedule)
}
