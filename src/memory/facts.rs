//! The fact memory: head pairs as keys and tail sets as values, in both directions.

use std::{ops::Bound, sync::Arc};

use imbl::OrdMap;
use itertools::{Either, Itertools};

use super::quotes::quoted;
use crate::{
    index::SmallSet,
    store::{EntityId, Provenance, RelationId, Triple},
};

/// A relation, read from subject to object or the other way.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Edge {
    pub inverse: bool,
    pub relation: RelationId,
}

impl Edge {
    pub fn forward(relation: RelationId) -> Self {
        Self { relation, inverse: false }
    }

    pub fn reversed(self) -> Self {
        Self { inverse: !self.inverse, ..self }
    }

    /// The stored fact behind one step along this edge.
    pub fn fact(self, from: EntityId, to: EntityId) -> Triple {
        let (subject, object) = if self.inverse { (to, from) } else { (from, to) };
        Triple { subject, relation: self.relation, object }
    }
}

impl Triple {
    /// The two head pairs that hold this fact, each with its tail.
    pub fn readings(self) -> [(EntityId, Edge, EntityId); 2] {
        let edge = Edge::forward(self.relation);
        [(self.subject, edge, self.object), (self.object, edge.reversed(), self.subject)]
    }
}

/// Where an edge leads from one entity.
pub type Tails = SmallSet<EntityId>;

/// A filter whose references are resolved.
#[derive(Debug, Clone, Default)]
pub struct Pattern {
    pub subject: Option<EntityId>,
    pub relation: Option<RelationId>,
    /// One text can name both an entity and a value.
    pub objects: Option<Vec<EntityId>>,
}

#[derive(Clone, Default)]
pub struct Facts {
    provenance: OrdMap<Triple, Arc<Provenance>>,
    head_pairs: OrdMap<(EntityId, Edge), Tails>,
    /// By the id of the document that they quote.
    quoting: OrdMap<Arc<str>, SmallSet<Triple>>,
}

impl Facts {
    pub fn count(&self) -> usize {
        self.provenance.len()
    }

    pub fn get(&self, fact: Triple) -> Option<&Arc<Provenance>> {
        self.provenance.get(&fact)
    }

    /// Never empty.
    pub fn tails(&self, entity: EntityId, edge: Edge) -> Option<&Tails> {
        self.head_pairs.get(&(entity, edge))
    }

    /// Every edge that leads from an entity, the forward ones first.
    pub fn head_pairs(&self, entity: EntityId) -> impl Iterator<Item = (Edge, &Tails)> {
        let from_here = self.head_pairs.range((entity, Edge::forward(RelationId(0)))..);
        from_here.take_while(move |((start, _), _)| *start == entity).map(|((_, edge), tails)| (*edge, tails))
    }

    /// How many head pairs an entity has, and how many facts in them. For a hub, at least 64 head pairs.
    pub fn degree(&self, entity: EntityId) -> (usize, usize) {
        self.head_pairs(entity)
            .take(64)
            .fold((0, 0), |(head_pairs, facts), (_, tails)| (head_pairs + 1, facts + tails.len()))
    }

    /// The other end of each fact that an entity takes part in.
    pub fn neighbours(&self, entity: EntityId) -> impl Iterator<Item = EntityId> {
        self.head_pairs(entity).flat_map(|(_, tails)| tails.iter())
    }

    /// Every fact that an entity takes part in.
    pub fn touching(&self, entity: EntityId) -> impl Iterator<Item = Triple> {
        self.head_pairs(entity).flat_map(move |(edge, tails)| tails.iter().map(move |tail| edge.fact(entity, tail)))
    }

    /// The facts that fit, in order, from just past `after`.
    pub fn matching<'a>(&'a self, pattern: &'a Pattern, after: Option<Triple>) -> impl Iterator<Item = Triple> {
        let candidates = if let (None, Some(objects)) = (pattern.subject, &pattern.objects) {
            let inbound =
                objects.iter().flat_map(|&object| self.touching(object).filter(move |fact| fact.object == object));
            Either::Left(inbound.filter(|&fact| Some(fact) > after).sorted_unstable().dedup())
        } else {
            let first = Triple {
                subject: pattern.subject.unwrap_or(EntityId(0)),
                relation: pattern.subject.and(pattern.relation).unwrap_or(RelationId(0)),
                object: EntityId(0),
            };
            let start = after.filter(|&after| after >= first).map_or(Bound::Included(first), Bound::Excluded);
            let onwards = self.provenance.range((start, Bound::Unbounded)).map(|(fact, _)| *fact);
            Either::Right(onwards.take_while(|fact| pattern.subject.is_none_or(|subject| fact.subject == subject)))
        };
        candidates.filter(|fact| {
            pattern.relation.is_none_or(|relation| fact.relation == relation)
                && pattern.objects.as_ref().is_none_or(|objects| objects.contains(&fact.object))
        })
    }

    /// The facts with a source that quotes this document.
    pub(super) fn quoting(&self, document: &str) -> impl Iterator<Item = Triple> {
        self.quoting.get(document).into_iter().flat_map(SmallSet::iter)
    }

    /// Every fact, in order.
    pub fn iter(&self) -> impl Iterator<Item = (Triple, &Arc<Provenance>)> {
        self.provenance.iter().map(|(fact, provenance)| (*fact, provenance))
    }

    /// Returns what was there.
    pub(super) fn set(&mut self, fact: Triple, provenance: Option<Arc<Provenance>>) -> Option<Arc<Provenance>> {
        let present = provenance.is_some();
        let before = match provenance.clone() {
            Some(provenance) => self.provenance.insert(fact, provenance),
            None => self.provenance.remove(&fact),
        };
        for (provenance, quotes) in [(&before, false), (&provenance, true)] {
            for document in provenance.iter().flat_map(|known| &known.sources).flat_map(|source| quoted(source)) {
                set_member(&mut self.quoting, document.into(), fact, quotes);
            }
        }
        if before.is_some() != present {
            for (entity, edge, tail) in fact.readings() {
                set_member(&mut self.head_pairs, (entity, edge), tail, present);
            }
        }
        before
    }
}

/// No empty set is kept.
fn set_member<K: Ord + Clone, T: Ord + Copy>(sets: &mut OrdMap<K, SmallSet<T>>, key: K, member: T, present: bool) {
    let set = sets.entry(key.clone()).or_default();
    set.set(member, present);
    if set.is_empty() {
        sets.remove(&key);
    }
}
