//! The losses of the tagger and the identifier.

use std::{marker::PhantomData, ops::Range};

use burn::prelude::*;
use itertools::Itertools;
use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use super::Case;
use crate::tasks::{
    Schedule,
    causal::{
        identifier::{Direction, Identifier, Pairs},
        tagger::{Tag, Tagger, read_words},
    },
    feed::{Feed, flag},
    layers::cross_entropy,
    training::{Groups, Objective},
};

/// An epoch holds no more than so many sentences without a link for each with one.
const MOST_UNLINKED: f64 = 1.5;

/// A sentence's pairs, each with how much it counts for each of [`Direction::ALL`].
pub struct Lesson<'a> {
    pub pairs: &'a Pairs,
    pub targets: Vec<[f32; 3]>,
}

impl<'a> Lesson<'a> {
    pub fn labelled(case: &'a Case) -> Self {
        let target = |pair| Direction::ALL.map(|direction| flag(direction == case.example.direction(pair)));
        Self { pairs: &case.pairs, targets: case.pairs.events().map(target).collect() }
    }

    fn has_link(&self) -> bool {
        self.targets.iter().any(|[neither, forward, backward]| forward + backward > *neither)
    }
}

pub fn teach_identifier(identifier: Identifier, mut lessons: Vec<Lesson>, schedule: Schedule) -> Identifier {
    lessons.retain(|lesson| !lesson.targets.is_empty());
    let linked = lessons.iter().filter(|lesson| lesson.has_link()).count().max(1);
    let unlinked_share = (MOST_UNLINKED * linked as f64 / lessons.len().saturating_sub(linked).max(1) as f64).min(1.0);
    Groups::of(lessons).fit(&Identifying { unlinked_share, lessons: PhantomData }, identifier, schedule)
}

struct Identifying<'a> {
    unlinked_share: f64,
    lessons: PhantomData<Lesson<'a>>,
}

impl<'a> Objective for Identifying<'a> {
    type Head = Identifier;
    type Example = Lesson<'a>;
    const NAME: &'static str = "identifier";
    const BATCH: usize = 8;
    const WEIGHT_DECAY: f32 = 0.05;

    fn takes_part(&self, lesson: &Lesson, rng: &mut ChaCha8Rng) -> bool {
        lesson.has_link() || rng.random_bool(self.unlinked_share)
    }

    fn loss(&self, head: &Identifier, batch: &[&Lesson], feed: &mut Feed, _: &mut ChaCha8Rng) -> Option<Tensor<1>> {
        let logits = head.forward(&batch.iter().map(|lesson| lesson.pairs).collect_vec(), feed);
        Some(cross_entropy(logits, feed.rows(batch.iter().flat_map(|lesson| lesson.targets.iter().copied()))))
    }
}

pub fn teach_tagger(tagger: Tagger, cases: &[&Case], schedule: Schedule) -> Tagger {
    let complete = cases.iter().filter(|case| case.example.is_complete);
    let sentences = complete.map(|&case| (case, read_words(&case.example.text, case.pairs.reading())));
    Groups::of(sentences.filter(|(_, words)| !words.is_empty()).collect()).fit(&Tagging(PhantomData), tagger, schedule)
}

struct Tagging<'a>(PhantomData<&'a Case>);

impl<'a> Objective for Tagging<'a> {
    type Head = Tagger;
    /// With its words.
    type Example = (&'a Case, Vec<Range<usize>>);
    const NAME: &'static str = "tagger";
    const BATCH: usize = 8;
    const WEIGHT_DECAY: f32 = 0.05;

    fn loss(&self, head: &Tagger, batch: &[&Self::Example], feed: &mut Feed, _: &mut ChaCha8Rng) -> Option<Tensor<1>> {
        let sentences = batch.iter().map(|(case, words)| (case.pairs.reading(), words.as_slice())).collect_vec();
        let tags = batch.iter().flat_map(|(case, words)| words.iter().map(|word| Tag::of(word, &case.example.events)));
        let targets = feed.rows(tags.map(|right| Tag::ALL.map(|tag| flag(tag == right))));
        Some(cross_entropy(head.forward(&sentences, feed), targets))
    }
}
