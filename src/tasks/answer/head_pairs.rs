//! The first hop alone: the fact memory's keys, ranked for a query.

use itertools::{Itertools, izip};
use ordered_float::OrderedFloat;

use super::{Heads, answers::attend, choice::Disguise, inquiry::Inquiry, search::first_turns, trail::BREADTH};
use crate::{memory::Edge, store::EntityId};

const SHOWN_TAILS: usize = 10;

/// A key of the fact memory, with its value.
#[derive(Debug, Clone)]
pub struct HeadPair {
    pub entity: EntityId,
    pub edge: Edge,
    /// The chance that the query's chain starts with it.
    pub probability: f32,
    /// The best few members.
    pub tails: Vec<EntityId>,
    pub tail_count: usize,
}

pub(super) fn best(heads: &Heads, inquiry: &Inquiry, limit: usize) -> Vec<HeadPair> {
    let turns = first_turns(&heads.reader, inquiry, &Disguise::default()).into_iter();
    let turns = turns.k_largest_by_key(limit, |turn| OrderedFloat(turn.ending + turn.continuing)).collect_vec();
    let trails = turns.iter().map(|turn| turn.from.follow(inquiry, turn.edge, BREADTH)).collect_vec();
    let weights = attend(Some(&heads.tails), inquiry, trails.iter());
    let pairs = izip!(&turns, &trails, weights).map(|(turn, trail, weights)| {
        let ranked = trail.ends().into_iter().zip(weights).sorted_by(|(_, a), (_, b)| b.total_cmp(a));
        HeadPair {
            entity: trail.subject.mention.entity,
            edge: turn.edge,
            probability: turn.ending + turn.continuing,
            tail_count: ranked.len() + trail.left_out(),
            tails: ranked.take(SHOWN_TAILS).map(|(tail, _)| tail).collect(),
        }
    });
    pairs.collect()
}
