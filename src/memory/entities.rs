//! The entity memory: entities and literal values, by number, id, name and vector.

use std::{cmp::Reverse, ops::Index, sync::Arc};

use itertools::Itertools;
use ordered_float::OrderedFloat;

use super::{
    Refusal,
    snapshot::{nearest_names, set_slot, the_only},
};
use crate::{
    index::{Map, NameIndex, Reach, Vector, VectorIndex},
    store::{Entity, EntityId, Labels},
    text::{fold, words},
};

#[derive(Clone, Default)]
pub struct Entities {
    records: imbl::Vector<Option<Arc<Entity>>>,
    by_id: Map<Arc<str>, EntityId>,
    /// Apart from the ids, so that the value `42` is not the entity `42`.
    by_value: Map<Arc<str>, EntityId>,
    names: NameIndex<EntityId>,
    vectors: VectorIndex<EntityId>,
}

impl Entities {
    pub fn get(&self, id: EntityId) -> Option<&Arc<Entity>> {
        self.records.get(id.0 as usize)?.as_ref()
    }

    /// Values too, oldest first.
    pub fn iter(&self) -> impl Iterator<Item = (EntityId, &Arc<Entity>)> {
        (0..).zip(&self.records).filter_map(|(id, entity)| Some((EntityId(id), entity.as_ref()?)))
    }

    /// How many there are, not counting values.
    pub fn count(&self) -> usize {
        self.by_id.len()
    }

    pub fn with_id(&self, id: &str) -> Option<EntityId> {
        self.by_id.get(id).copied()
    }

    pub fn with_value(&self, value: &str) -> Option<EntityId> {
        self.by_value.get(value).copied()
    }

    /// The entity with exactly this id, else the one with this name or alias.
    pub fn resolve(&self, field: &'static str, reference: &str) -> Result<Option<EntityId>, Refusal> {
        if let Some(id) = self.with_id(reference).or_else(|| self.with_id(reference.trim())) {
            return Ok(Some(id));
        }
        let folded = fold(reference);
        let candidates = self.names.spelt(&words(reference)).map(|id| (id, &self[id]));
        let named =
            candidates.filter(|(_, entity)| !entity.is_value && entity.labels.names().any(|name| fold(name) == folded));
        the_only(field, reference, named.map(|(id, entity)| (id, &entity.labels)))
    }

    /// The entity that a record is about: the one with its id, or if it has none, its name.
    pub(super) fn meant_by(&self, Labels { id, name, .. }: &Labels) -> Result<Option<EntityId>, Refusal> {
        if id.is_empty() { self.resolve("name", name) } else { Ok(self.with_id(id)) }
    }

    /// As [`Self::resolve`], but an unknown reference is refused, with the nearest names.
    pub fn require(&self, field: &'static str, reference: &str) -> Result<EntityId, Refusal> {
        let unknown =
            || nearest_names(field, reference, self.search(reference, 3).into_iter().map(|id| &self[id].labels));
        self.resolve(field, reference)?.ok_or_else(unknown)
    }

    /// Up to `count` entities with a name like this text, best first.
    pub fn search(&self, text: &str, count: usize) -> Vec<EntityId> {
        let (words, folded) = (words(text), fold(text));
        let candidates = self.names.spelt(&words).take(count).chain(self.names.overlapping(&words, 4 * count + 32));
        let likeness = |id: &EntityId| {
            self[*id].labels.names().map(|name| OrderedFloat(strsim::sorensen_dice(&folded, &fold(name)))).max()
        };
        let ranked = candidates.filter(|&id| !self[id].is_value).sorted_by_cached_key(|id| Reverse(likeness(id)));
        self.with_id(text.trim()).into_iter().chain(ranked).unique().take(count).collect()
    }

    pub fn names(&self) -> &NameIndex<EntityId> {
        &self.names
    }

    /// The `count` entities whose vectors are nearest, best first.
    pub fn nearest(&self, query: &Vector, count: usize, reach: Reach) -> Vec<EntityId> {
        let is_live = |id, vector: &Vector| self.get(id).is_some_and(|entity| entity.vector == *vector);
        self.vectors.search(query, count, reach, is_live)
    }

    pub fn vectors(&self) -> &VectorIndex<EntityId> {
        &self.vectors
    }

    pub(super) fn next_id(&self) -> EntityId {
        EntityId(self.records.len() as u32)
    }

    /// Returns what was there.
    pub(super) fn set(&mut self, id: EntityId, entity: Option<Arc<Entity>>) -> Option<Arc<Entity>> {
        let before = set_slot(&mut self.records, id.0, entity.clone());
        if let Some(before) = &before {
            self.names.set(id, before.labels.names(), false);
            // A successor with the same id may already have taken it.
            if self.keys_of(before).get(before.labels.id.as_str()) == Some(&id) {
                self.keys_of(before).remove(before.labels.id.as_str());
            }
        }
        if let Some(entity) = &entity {
            self.names.set(id, entity.labels.names(), true);
            self.keys_of(entity).insert(entity.labels.id.as_str().into(), id);
            if before.as_ref().is_none_or(|before| before.vector != entity.vector) {
                self.vectors.push(id, entity.vector.clone());
            }
        }
        before
    }

    fn keys_of(&mut self, entity: &Entity) -> &mut Map<Arc<str>, EntityId> {
        if entity.is_value { &mut self.by_value } else { &mut self.by_id }
    }
}

impl Index<EntityId> for Entities {
    type Output = Entity;

    /// For ids that came from the same snapshot.
    fn index(&self, id: EntityId) -> &Entity {
        self.get(id).expect("a snapshot holds every entity that it refers to")
    }
}
