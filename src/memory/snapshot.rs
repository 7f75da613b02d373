//! One namespace at one revision. Clones share their structure, so a write copies only the paths
//! that it changes.

use std::sync::Arc;

use itertools::Itertools;
use ordered_float::OrderedFloat;

use super::{Documents, Entities, Entry, Facts, Filter, Journal, MemoryError, Pattern, Refusal, Relations};
use crate::{
    store::{Advance, Change, Claim, ClaimKey, Commit, Entity, EntityId, Labels, Relation, RelationId, Version},
    text::fold,
};

/// The state before a commit of this many changes is kept.
const LARGE_COMMIT: usize = 4096;

#[derive(Clone, Default)]
pub struct Snapshot {
    pub entities: Entities,
    pub relations: Relations,
    pub facts: Facts,
    pub documents: Documents,
    pub journal: Journal,
    /// What each sync last said.
    pub(super) claims: imbl::OrdMap<ClaimKey, Arc<Claim>>,
    /// How often the history was rewritten.
    pub(super) rewrites: u64,
}

impl Snapshot {
    pub fn revision(&self) -> u64 {
        self.journal.revision()
    }

    /// The namespace as it was. It shares all with this snapshot that has not changed since.
    pub fn at(&self, revision: u64) -> Result<Self, MemoryError> {
        let later = self.journal.after(revision)?;
        let start = later.clone().find_map(|entry| entry.checkpoint.as_ref()).unwrap_or(self);
        let mut past = Self { journal: self.journal.up_to(revision), ..start.clone() };
        for entry in later.take_while(|entry| entry.checkpoint.is_none()).collect_vec().into_iter().rev() {
            entry.undoing().for_each(|undo| drop(past.change(undo)));
        }
        Ok(past)
    }

    /// An entity that this snapshot or its journal refers to, as it was last known.
    pub fn entity_ever(&self, id: EntityId) -> &Entity {
        self.entities.get(id).unwrap_or_else(|| &self.journal.deleted_entities[&id])
    }

    /// As [`Self::entity_ever`].
    pub fn relation_ever(&self, id: RelationId) -> &Relation {
        self.relations.get(id).unwrap_or_else(|| &self.journal.deleted_relations[&id])
    }

    /// `None` if the filter names something unknown, and so matches nothing.
    pub fn pattern(&self, filter: &Filter) -> Result<Option<Pattern>, Refusal> {
        let subject = filter.subject.as_ref().map(|name| self.entities.resolve("subject", name)).transpose()?;
        let relation = filter.relation.as_ref().map(|name| self.relations.resolve("relation", name)).transpose()?;
        if subject == Some(None) || relation == Some(None) {
            return Ok(None);
        }
        let (subject, relation) = (subject.flatten(), relation.flatten());
        let is_literal = relation.is_some_and(|relation| self.relations[relation].literal);
        let objects = filter.object.as_ref().map(|name| {
            let entity = if is_literal { None } else { self.entities.resolve("object", name)? };
            Ok(entity.into_iter().chain(self.entities.with_value(name)).collect())
        });
        Ok(Some(Pattern { subject, relation, objects: objects.transpose()? }))
    }

    /// Deterministic: a write, a restart and a replica all arrive at the same snapshot.
    pub(super) fn apply(&mut self, commit: Commit) {
        let checkpoint =
            (commit.changes.len() >= LARGE_COMMIT).then(|| Self { journal: Journal::default(), ..self.clone() });
        let undos = commit.changes.iter().map(|change| self.change(change.clone()));
        let replaced = undos.map(|undo| (!undo.is_removal()).then(|| undo.into())).collect();
        self.journal.push(Entry { commit, replaced, checkpoint });
    }

    pub(super) fn version(&self) -> Version {
        Version::of(self.rewrites, self.journal.entries().next_back().map(|last| &last.commit))
    }

    /// How it came from an earlier version.
    pub(super) fn advance<'a>(&'a self, namespace: &'a str, from: Version) -> Advance<'a> {
        let known = if from.rewrites == self.rewrites { from.revision } else { 0 };
        let mut commits = self
            .journal
            .entries()
            .rev()
            .map(|entry| &entry.commit)
            .take_while(|commit| commit.revision > known)
            .collect_vec();
        commits.reverse();
        Advance { namespace, from, to: self.version(), commits, staged: None }
    }

    /// Makes one change, and returns the one that undoes it.
    fn change(&mut self, change: Change) -> Change {
        let undo = self.sketch(change.clone());
        match (&change, &undo) {
            (Change::Entity(id, Some(after)), Change::Entity(_, Some(before))) => {
                for (edge, tails) in self.facts.head_pairs(*id) {
                    self.relations.add_start(edge, &before.vector, -(tails.len() as i64));
                    self.relations.add_start(edge, &after.vector, tails.len() as i64);
                }
            }
            (Change::Fact(fact, _), _) if change.is_removal() != undo.is_removal() => {
                for (entity, edge, _) in fact.readings() {
                    self.relations.add_start(
                        edge,
                        &self.entities[entity].vector,
                        if undo.is_removal() { 1 } else { -1 },
                    );
                }
            }
            _ => {}
        }
        undo
    }

    /// As [`Self::change`], but the relations' profiles are left as they are. A draft reads none.
    pub(super) fn sketch(&mut self, change: Change) -> Change {
        match change {
            Change::Entity(id, entity) => Change::Entity(id, self.entities.set(id, entity)),
            Change::Relation(id, relation) => Change::Relation(id, self.relations.set(id, relation)),
            Change::Fact(fact, provenance) => Change::Fact(fact, self.facts.set(fact, provenance)),
            Change::Document(id, document) => Change::Document(id.clone(), self.documents.set(id, document)),
            Change::Claim(key, Some(claim)) => Change::Claim(key.clone(), self.claims.insert(*key, claim)),
            Change::Claim(key, None) => Change::Claim(key.clone(), self.claims.remove(&*key)),
        }
    }
}

/// Fills a numbered slot, adding empty ones up to it, and returns what it held.
pub(super) fn set_slot<T: Clone>(slots: &mut imbl::Vector<Option<T>>, number: u32, value: Option<T>) -> Option<T> {
    while slots.len() <= number as usize {
        slots.push_back(None);
    }
    slots.set(number as usize, value)
}

/// The one thing that a name fits, if any.
pub(super) fn the_only<'a, Id>(
    field: &'static str,
    name: &str,
    fitting: impl Iterator<Item = (Id, &'a Labels)>,
) -> Result<Option<Id>, Refusal> {
    match fitting.at_most_one() {
        Ok(only) => Ok(only.map(|(id, _)| id)),
        Err(several) => {
            let ids = several.take(20).map(|(_, labels)| labels.id.clone()).collect();
            Err(Refusal::Ambiguous { field, name: name.into(), ids })
        }
    }
}

/// Refuses an unknown name, with the three that are most like it.
pub(super) fn nearest_names<'a>(field: &'static str, name: &str, known: impl Iterator<Item = &'a Labels>) -> Refusal {
    let folded = fold(name);
    let likeness = |known: &&str| OrderedFloat(strsim::sorensen_dice(&folded, &fold(known)));
    let nearest = known.flat_map(Labels::names).unique().k_largest_by_key(3, likeness).map(String::from).collect();
    Refusal::Unknown { field, name: name.into(), nearest }
}
