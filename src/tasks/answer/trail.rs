//! A path through the fact memory, from a subject to a set of entities.

use std::{cell::LazyCell, ops::Range, sync::Arc};

use itertools::Itertools;

use super::inquiry::{Inquiry, Link};
use crate::{
    index::Reach,
    memory::{Edge, Tails},
    store::{EntityId, Triple},
};

/// How many entities the last hop keeps, and how many one before it, which only looks them up.
/// They bound the work of a question that passes through a hub.
pub const BREADTH: usize = 256;
pub const INNER_BREADTH: usize = 4096;
/// How many members of its tail sets a hop looks at.
const MOST_TAILS: usize = 8192;
/// In a larger tail set, how many neighbours of each clue are sought, and how many near vectors.
const MOST_CLUE_NEIGHBOURS: usize = 8192;
const NEAR_VECTORS: usize = 64;

#[derive(Clone)]
pub struct Trail<'a> {
    pub subject: &'a Link,
    hops: Vec<Arc<Leg>>,
}

struct Leg {
    edge: Edge,
    /// Each entity reached, and which of the previous hop's led to it.
    reached: Vec<(EntityId, usize)>,
    /// How many more there are.
    left_out: usize,
}

impl<'a> Trail<'a> {
    pub fn start(subject: &'a Link) -> Self {
        Self { subject, hops: Vec::new() }
    }

    pub fn mention(&self) -> &'a Range<usize> {
        &self.subject.mention.span
    }

    pub fn edges(&self) -> impl DoubleEndedIterator<Item = Edge> + ExactSizeIterator {
        self.hops.iter().map(|hop| hop.edge)
    }

    /// Where it stands now.
    pub fn ends(&self) -> Vec<EntityId> {
        let reached = |hop: &Arc<Leg>| hop.reached.iter().map(|&(entity, _)| entity).collect();
        self.hops.last().map_or_else(|| vec![self.subject.mention.entity], reached)
    }

    /// How many entities its last hop leads to besides [`Self::ends`].
    pub fn left_out(&self) -> usize {
        self.hops.last().map_or(0, |hop| hop.left_out)
    }

    /// Whether a hop before the last left entities out, so that more may lie beyond them.
    pub fn is_partial(&self) -> bool {
        self.hops.iter().rev().skip(1).any(|hop| hop.left_out > 0)
    }

    /// One hop further, keeping `breadth` entities: first those that the question may describe.
    pub fn follow(&self, inquiry: &Inquiry, edge: Edge, breadth: usize) -> Self {
        let Inquiry { memory, question, .. } = inquiry;
        let sets =
            self.ends().into_iter().enumerate().filter_map(|(from, end)| Some((from, memory.facts.tails(end, edge)?)));
        let sets: Vec<(usize, &Tails)> = sets.collect();
        let described = LazyCell::new(|| {
            let around = |clue| memory.facts.neighbours(clue).take(MOST_CLUE_NEIGHBOURS).chain([clue]);
            let clues = inquiry.clues(self.mention()).sorted_by_key(|&clue| memory.facts.degree(clue).1);
            let named = memory.entities.names().overlapping(&question.words, NEAR_VECTORS);
            let near = memory.entities.nearest(&question.around(self.mention()), NEAR_VECTORS, Reach::default());
            named.into_iter().chain(near).chain(clues.flat_map(around)).collect_vec()
        });
        let large = sets.iter().filter(|(_, tails)| tails.len() > breadth).take(4);
        let favoured = large.flat_map(|&(from, tails)| {
            described.iter().filter(move |&&tail| tails.contains(tail)).map(move |&tail| (tail, from))
        });
        let mut all = sets.iter().flat_map(|&(from, tails)| tails.iter().map(move |tail| (tail, from)));
        let mut seen = 0;
        let in_order = all.by_ref().inspect(|_| seen += 1).take(if sets.len() == 1 { breadth } else { MOST_TAILS });
        let mut reached = favoured.chain(in_order).unique_by(|&(tail, _)| tail).collect_vec();
        let total: usize = sets.iter().map(|(_, tails)| tails.len()).sum();
        // Past what was looked at, only a single tail set is known to hold no entity twice.
        let size = if sets.len() == 1 { total } else { reached.len() + total - seen };
        reached.truncate(breadth);
        let hop = Arc::new(Leg { edge, left_out: size - reached.len(), reached });
        Self { subject: self.subject, hops: self.hops.iter().cloned().chain([hop]).collect() }
    }

    /// The facts that lead to one of [`Self::ends`], in order.
    pub fn facts(&self, mut end: usize) -> Vec<Triple> {
        let mut facts = Vec::new();
        for (depth, hop) in self.hops.iter().enumerate().rev() {
            let (to, from) = hop.reached[end];
            let start =
                depth.checked_sub(1).map_or(self.subject.mention.entity, |before| self.hops[before].reached[from].0);
            facts.insert(0, hop.edge.fact(start, to));
            end = from;
        }
        facts
    }
}
