//! Graph pruning: of an entity's neighbours, paths go on only through the most reliable.
//!
//! TransE wants `head + relation ≈ tail`. With the entities' vectors fixed, the best translation
//! for a relation is its mean tail less its mean head. The memory keeps both means, so a fact
//! counts the moment it is written.

use itertools::Itertools;
use ordered_float::OrderedFloat;

use crate::{
    index::Vector,
    memory::{Edge, Snapshot},
    store::EntityId,
};

const KEPT_NEIGHBOURS: usize = 32;
/// Of a hub, only so many head pairs are read, and so many members of each.
pub const MOST_HEAD_PAIRS: usize = 128;
const MOST_TAILS: usize = 128;

/// One fact, read from one of its ends.
#[derive(Debug, Clone, Copy)]
pub struct Step {
    pub edge: Edge,
    pub to: EntityId,
    /// The cosine of `head + relation` to `tail`.
    pub reliability: f32,
}

impl Step {
    pub fn new(memory: &Snapshot, from: EntityId, edge: Edge, to: EntityId) -> Self {
        Self::towards(memory, &translated(memory, from, edge), edge, to)
    }

    fn towards(memory: &Snapshot, expected: &Vector, edge: Edge, to: EntityId) -> Self {
        Self { edge, to, reliability: expected.cosine(&memory.entities[to].vector) }
    }
}

/// The steps from an entity that a path may go on from. Unless `is_pruned`, they are simply the first.
pub fn onward_steps(memory: &Snapshot, from: EntityId, is_pruned: bool) -> Vec<Step> {
    let steps = memory.facts.head_pairs(from).take(MOST_HEAD_PAIRS).flat_map(|(edge, tails)| {
        let expected = translated(memory, from, edge);
        let tails = tails.iter().take(MOST_TAILS).filter(move |&to| to != from && !memory.entities[to].is_value);
        tails.map(move |to| Step::towards(memory, &expected, edge, to))
    });
    match is_pruned {
        true => steps.k_largest_by_key(KEPT_NEIGHBOURS, |step| OrderedFloat(step.reliability)).collect(),
        false => steps.take(KEPT_NEIGHBOURS).collect(),
    }
}

fn translated(memory: &Snapshot, from: EntityId, edge: Edge) -> Vector {
    let means = [(edge.reversed(), 1.0), (edge, -1.0)].into_iter().filter_map(|(edge, sign)| {
        let profile = memory.relations.profile(edge)?;
        Some((profile.starts.direction(), sign * profile.starts.length() / profile.facts as f32))
    });
    Vector::blend(means.chain([(&memory.entities[from].vector, 1.0)]))
}
