//! The relations, and what their facts say about them.

use std::{ops::Index, sync::Arc};

use itertools::Itertools;

use super::{
    Edge, Refusal,
    snapshot::{nearest_names, set_slot, the_only},
};
use crate::{
    index::{Map, SmallSet, Vector, VectorSum},
    store::{Labels, Relation, RelationId},
    text::fold_relation,
};

#[derive(Clone, Default)]
pub struct Relations {
    records: imbl::Vector<Option<Arc<Relation>>>,
    by_id: Map<Arc<str>, RelationId>,
    by_name: Map<String, SmallSet<RelationId>>,
    profiles: Map<Edge, Arc<Profile>>,
}

/// What an edge leads from, over all its facts: a stand-in for the type that nobody declared.
#[derive(Debug, Clone, Default)]
pub struct Profile {
    /// The sum of the starting entity's vector over the facts.
    pub starts: VectorSum,
    pub facts: i64,
}

impl Relations {
    pub fn get(&self, id: RelationId) -> Option<&Arc<Relation>> {
        self.records.get(id.0 as usize)?.as_ref()
    }

    /// Oldest first.
    pub fn iter(&self) -> impl Iterator<Item = (RelationId, &Arc<Relation>)> {
        (0..).zip(&self.records).filter_map(|(id, relation)| Some((RelationId(id), relation.as_ref()?)))
    }

    pub fn count(&self) -> usize {
        self.by_id.len()
    }

    pub fn with_id(&self, id: &str) -> Option<RelationId> {
        self.by_id.get(id).copied()
    }

    /// The relation with exactly this id, else the one with this name or alias.
    pub fn resolve(&self, field: &'static str, reference: &str) -> Result<Option<RelationId>, Refusal> {
        if let Some(id) = self.with_id(reference).or_else(|| self.with_id(reference.trim())) {
            return Ok(Some(id));
        }
        the_only(field, reference, self.named(reference).map(|id| (id, &self[id].labels)))
    }

    /// Those with this name or alias.
    pub fn named(&self, name: &str) -> impl Iterator<Item = RelationId> + use<'_> {
        self.by_name.get(&fold_relation(name)).into_iter().flat_map(SmallSet::iter)
    }

    /// The relation that a record is about: the one with its id, or if it has none, its name.
    pub(super) fn meant_by(&self, Labels { id, name, .. }: &Labels) -> Result<Option<RelationId>, Refusal> {
        if id.is_empty() { self.resolve("name", name) } else { Ok(self.with_id(id)) }
    }

    /// As [`Self::resolve`], but an unknown reference is refused, with the nearest names.
    pub fn require(&self, field: &'static str, reference: &str) -> Result<RelationId, Refusal> {
        let unknown = || nearest_names(field, reference, self.iter().map(|(_, relation)| &relation.labels));
        self.resolve(field, reference)?.ok_or_else(unknown)
    }

    /// `None` if the relation has no facts.
    pub fn profile(&self, edge: Edge) -> Option<&Profile> {
        self.profiles.get(&edge).map(Arc::as_ref).filter(|profile| profile.facts > 0)
    }

    /// Counts `facts` more, or fewer if negative, that `edge` leads from an entity with this vector.
    pub(super) fn add_start(&mut self, edge: Edge, start: &Vector, facts: i64) {
        let profile = Arc::make_mut(self.profiles.entry(edge).or_default());
        profile.starts.add(start, facts);
        profile.facts += facts;
    }

    pub(super) fn next_id(&self) -> RelationId {
        RelationId(self.records.len() as u32)
    }

    /// Returns what was there.
    pub(super) fn set(&mut self, id: RelationId, relation: Option<Arc<Relation>>) -> Option<Arc<Relation>> {
        let before = set_slot(&mut self.records, id.0, relation.clone());
        for (relation, present) in [(&before, false), (&relation, true)] {
            let Some(Relation { labels, .. }) = relation.as_deref() else { continue };
            for name in labels.names().map(fold_relation).unique() {
                self.by_name.entry(name).or_default().set(id, present);
            }
            if present {
                self.by_id.insert(labels.id.as_str().into(), id);
            } else if self.with_id(&labels.id) == Some(id) {
                self.by_id.remove(labels.id.as_str());
            }
        }
        before
    }
}

impl Index<RelationId> for Relations {
    type Output = Relation;

    /// For ids that came from the same snapshot.
    fn index(&self, id: RelationId) -> &Relation {
        self.get(id).expect("a snapshot holds every relation that it refers to")
    }
}
