//! What each head learns from, and its loss.

use std::marker::PhantomData;

use burn::prelude::*;
use itertools::Itertools;
use rand::{RngExt, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::{Case, routes::Path};
use crate::tasks::{
    answer::{
        choice::Disguise,
        hop::Hop,
        inquiry::Inquiry,
        linker::Linker,
        reader::Reader,
        tails::{TailAttention, TailSet},
        trail::{BREADTH, Trail},
    },
    feed::{Feed, flag},
    layers::binary_cross_entropy,
    training::Objective,
};

/// How often each part of a [`Disguise`] is put on. Hiding the right head pair trains the null fact.
const HIDE_RIGHT_HEAD_PAIR: f64 = 0.15;
const BARE: f64 = 0.25;
const ANONYMOUS: f64 = 0.3;
const SHORT_SIGHTED: f64 = 0.3;

impl Case<'_> {
    fn inquiry(&self) -> Inquiry<'_> {
        Inquiry::new(self.memory, &self.question, &self.links)
    }

    /// The first `hops` of a path, if the linker found its subject and the memory has the facts.
    fn trail<'a>(inquiry: &Inquiry<'a>, path: &Path, hops: usize) -> Option<Trail<'a>> {
        let subject = inquiry.links.subjects.iter().find(|link| link.mention.entity == path.subject)?;
        let trail = path
            .edges
            .get(..hops)?
            .iter()
            .fold(Trail::start(subject), |trail, &edge| trail.follow(inquiry, edge, BREADTH));
        Some(trail).filter(|trail| !trail.ends().is_empty())
    }
}

#[derive(Default)]
pub(super) struct Linking<'a>(PhantomData<&'a ()>);

impl Linking<'_> {
    pub fn examples<'a>(cases: &'a [Case<'a>]) -> Vec<&'a Case<'a>> {
        cases.iter().filter(|case| !case.paths.is_empty() && !case.mentions.is_empty()).collect()
    }
}

impl<'a> Objective for Linking<'a> {
    type Head = Linker;
    type Example = &'a Case<'a>;
    const NAME: &'static str = "linker";
    const BATCH: usize = 48;
    const WEIGHT_DECAY: f32 = 0.05;

    fn loss(&self, linker: &Linker, batch: &[&&Case], feed: &mut Feed, _: &mut ChaCha8Rng) -> Option<Tensor<1>> {
        let logits =
            linker.forward(&batch.iter().map(|case| (&case.question, case.mentions.as_slice())).collect_vec(), feed);
        let labels = batch.iter().flat_map(|case| {
            case.mentions.iter().map(|mention| [flag(case.paths.iter().any(|path| path.subject == mention.entity))])
        });
        Some(binary_cross_entropy(logits, feed.rows(labels)).sum() / batch.len() as f32)
    }
}

pub(super) struct Attending;

impl Attending {
    /// Each right tail set of several members, with which of them are answers.
    pub fn examples(cases: &[Case]) -> Vec<(TailSet, Vec<bool>)> {
        let of_case = |case: &Case| {
            let inquiry = case.inquiry();
            let trails = case.paths.iter().filter_map(|path| Case::trail(&inquiry, path, path.edges.len()));
            let labelled =
                trails.map(|trail| (trail.ends().iter().map(|end| case.answers.contains(end)).collect_vec(), trail));
            let telling = labelled.filter(|(labels, _)| labels.len() > 1 && labels.contains(&true));
            telling.map(|(labels, trail)| (TailSet::new(&inquiry, &trail), labels)).collect_vec()
        };
        cases.par_iter().flat_map_iter(of_case).collect()
    }
}

impl Objective for Attending {
    type Head = TailAttention;
    type Example = (TailSet, Vec<bool>);
    const NAME: &'static str = "tail attention";
    const BATCH: usize = 16;
    const WEIGHT_DECAY: f32 = 0.1;

    fn loss(
        &self,
        attention: &TailAttention,
        batch: &[&Self::Example],
        feed: &mut Feed,
        _: &mut ChaCha8Rng,
    ) -> Option<Tensor<1>> {
        let logits = attention.forward(&batch.iter().map(|(set, _)| set).collect_vec(), feed);
        let labels = batch.iter().flat_map(|(_, labels)| labels.iter().map(|&label| [flag(label)]));
        // A large set counts for more than a small one, but does not drown it.
        let weights =
            batch.iter().flat_map(|(_, labels)| labels.iter().map(|_| [(labels.len() as f32).sqrt().recip()]));
        Some((binary_cross_entropy(logits, feed.rows(labels)) * feed.rows(weights)).sum() / batch.len() as f32)
    }
}

#[derive(Default)]
pub(super) struct Reading<'a>(PhantomData<&'a ()>);

impl Reading<'_> {
    /// Each hop of each case. The reader is shown the right chain up to that hop.
    pub fn examples<'a>(cases: &'a [Case<'a>]) -> Vec<(&'a Case<'a>, usize)> {
        let hops = |case: &Case| case.paths.iter().map(|path| path.edges.len()).max().unwrap_or(1);
        cases.iter().flat_map(|case| (0..hops(case)).map(move |hop| (case, hop))).collect()
    }

    /// A hop, and which of the reader's outcomes for it are right.
    fn pose<'a>(case: &'a Case<'a>, depth: usize, rng: &mut ChaCha8Rng) -> Option<(Hop<'a>, Vec<bool>)> {
        let inquiry = case.inquiry();
        let mut paths = case.paths.iter().filter(|path| path.edges.len() > depth).collect_vec();
        let trails = if depth == 0 {
            case.links.subjects.iter().map(Trail::start).collect()
        } else {
            let taken = *paths.choose(rng)?;
            paths.retain(|path| path.subject == taken.subject && path.edges[..depth] == taken.edges[..depth]);
            vec![Case::trail(&inquiry, taken, depth)?]
        };
        let mut disguise = Disguise {
            hidden: Vec::new(),
            bare: rng.random_bool(BARE),
            anonymous: rng.random_bool(ANONYMOUS),
            short_sighted: rng.random_bool(SHORT_SIGHTED),
            stored_only: false,
        };
        if rng.random_bool(HIDE_RIGHT_HEAD_PAIR) {
            disguise.hidden = paths.iter().map(|path| (path.subject, path.edges[depth])).collect();
        }
        let hop = Hop::new(&inquiry, &trails, &disguise)?;
        let outcomes = hop.choices().flat_map(|choice| {
            let subject = trails[choice.trail].subject.mention.entity;
            let taking = paths.iter().filter(move |path| path.subject == subject && path.edges[depth] == choice.edge);
            [true, false].map(|ends| taking.clone().any(|path| (path.edges.len() == depth + 1) == ends))
        });
        let mut right = [false].into_iter().chain(outcomes).collect_vec();
        // Where no outcome is right, the null fact is, and so is any head pair that stands for it.
        if !right.contains(&true) {
            right = [true].into_iter().chain(hop.choices().flat_map(|choice| [!choice.is_stored; 2])).collect();
        }
        Some((hop, right))
    }
}

impl<'a> Objective for Reading<'a> {
    type Head = Reader;
    type Example = (&'a Case<'a>, usize);
    const NAME: &'static str = "reader";
    const BATCH: usize = 32;
    const WEIGHT_DECAY: f32 = 0.1;

    fn size(&self, (case, _): &Self::Example) -> usize {
        let shortest_mention = case.links.subjects.iter().map(|link| link.mention.span.len()).min();
        (case.question.words.len() - shortest_mention.unwrap_or_default()) / 3
    }

    fn loss(
        &self,
        reader: &Reader,
        batch: &[&Self::Example],
        feed: &mut Feed,
        rng: &mut ChaCha8Rng,
    ) -> Option<Tensor<1>> {
        let (hops, right): (Vec<_>, Vec<_>) =
            batch.iter().filter_map(|&&(case, depth)| Self::pose(case, depth, rng)).unzip();
        let columns = right.iter().map(Vec::len).max()?;
        let right = right
            .into_iter()
            .flat_map(|right| right.into_iter().pad_using(columns, |_| false))
            .map(|right| [flag(right)]);
        let right = feed.rows(right).reshape([hops.len(), columns]);
        let likelihood = (reader.forward(&hops, feed).exp() * right).sum_dim(1);
        // The floor keeps a wrong label from dominating its batch.
        Some(-(likelihood + 1e-5).log().mean())
    }
}
