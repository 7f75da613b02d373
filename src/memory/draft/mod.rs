//! Carries out operations on a private copy of a snapshot. The rules of writing are all here.

mod documents;
mod import;
mod merge;
mod swap;
mod sync;

use std::{
    iter::{from_fn, once},
    sync::Arc,
};

use itertools::Itertools;

pub use import::Import;

use super::{Edge, Fact, MemoryError, Operation, Record, Refusal, Snapshot, Tails, Thing};
use crate::{
    index::Vector,
    store::{Change, CommitKind, Entity, EntityId, Labels, Origin, Provenance, Relation, RelationId, Triple},
    text::fold,
};

/// A write in the making. New texts have blank vectors until it is embedded.
pub struct Draft {
    pub(super) state: Snapshot,
    /// For each change made, the change that undoes it.
    pub(super) undo: Vec<Change>,
    /// The facts that were put.
    pub(super) asserted: Vec<Triple>,
    pub(super) asserted_documents: Vec<Arc<str>>,
    pub(super) kind: CommitKind,
}

impl Draft {
    pub(super) fn new(base: &Snapshot) -> Self {
        Self {
            state: base.clone(),
            undo: Vec::new(),
            asserted: Vec::new(),
            asserted_documents: Vec::new(),
            kind: CommitKind::Write,
        }
    }

    /// Fails unless the namespace is at the `expected` revision.
    pub fn expect_revision(&self, expected: Option<u64>) -> Result<(), MemoryError> {
        let actual = self.state.revision();
        expected
            .filter(|&expected| expected != actual)
            .map_or(Ok(()), |expected| Err(MemoryError::Conflict { expected, actual }))
    }

    /// Applies operations in order.
    pub fn write(&mut self, operations: &[Operation]) -> Result<(), MemoryError> {
        let mut numbered = operations.iter().enumerate().peekable();
        while let Some((index, operation)) = numbered.next() {
            let deletion = || numbered.next_if_map(|next| next.1.deleted_document().ok_or(next));
            self.operate(operation, from_fn(deletion)).map_err(|refusal| MemoryError::Refused { index, refusal })?;
        }
        Ok(())
    }

    /// Takes back every revision after this one.
    pub fn roll_back(&mut self, revision: u64) -> Result<(), MemoryError> {
        let journal = self.state.journal.clone();
        journal.after(revision)?.rev().flat_map(|entry| entry.undoing()).for_each(|undo| self.change(undo));
        Ok(())
    }

    /// The documents that are deleted straight after one go together with it.
    fn operate<'a>(
        &mut self,
        operation: &'a Operation,
        deleted_next: impl Iterator<Item = &'a str>,
    ) -> Result<(), Refusal> {
        match operation {
            Operation::Put(record) => self.put(record)?,
            Operation::Replace { subject, relation, objects } => self.replace(subject, relation, objects)?,
            Operation::DeleteFacts(filter) => {
                if let Some(pattern) = self.state.pattern(filter)? {
                    self.remove_facts(self.state.facts.matching(&pattern, None).collect());
                }
            }
            Operation::DeleteEntity(reference) => {
                if let Some(entity) = self.state.entities.resolve("delete_entity", reference)? {
                    self.remove_facts(self.state.facts.touching(entity).collect());
                    self.change(Change::Entity(entity, None));
                }
            }
            Operation::DeleteDocument(id) => self.remove_documents(once(id.as_str()).chain(deleted_next)),
            Operation::RemoveLabels { from, aliases, description } => {
                self.remove_labels(from, aliases, *description)?
            }
        }
        Ok(())
    }

    fn remove_labels(&mut self, from: &Thing, aliases: &[String], description: bool) -> Result<(), Refusal> {
        let unwanted = aliases.iter().map(|alias| fold(alias)).collect_vec();
        let without = |labels: &Labels| Labels {
            aliases: labels.aliases.iter().filter(|alias| !unwanted.contains(&fold(alias))).cloned().collect(),
            description: if description { String::new() } else { labels.description.clone() },
            ..labels.clone()
        };
        match from {
            Thing::Entity(reference) => {
                let id = self.state.entities.require("entity", reference)?;
                self.set_entity(id, without(&self.state.entities[id].labels), false);
            }
            Thing::Relation(reference) => {
                let id = self.state.relations.require("relation", reference)?;
                let relation = &self.state.relations[id];
                self.set_relation(id, Relation { labels: without(&relation.labels), vectors: Vec::new(), ..*relation });
            }
        }
        Ok(())
    }

    fn put(&mut self, record: &Record) -> Result<(), Refusal> {
        match record {
            Record::Entity(labels) => self.put_entity(labels),
            Record::Relation { labels, single_valued, literal } => self.put_relation(labels, *single_valued, *literal),
            Record::Fact(fact) => self.triple(fact).map(|triple| self.put_fact(triple, &fact.sources, None)),
            Record::Document(document) => {
                self.put_document(document);
                Ok(())
            }
        }
    }

    fn put_entity(&mut self, update: &Labels) -> Result<(), Refusal> {
        let entities = &self.state.entities;
        let known = entities.meant_by(update)?;
        let labels = updated(known.map(|id| &entities[id].labels), update);
        self.set_entity(known.unwrap_or(entities.next_id()), labels, false);
        Ok(())
    }

    fn put_relation(
        &mut self,
        update: &Labels,
        single_valued: Option<bool>,
        literal: Option<bool>,
    ) -> Result<(), Refusal> {
        let Snapshot { relations, entities, facts, .. } = &self.state;
        let known = relations.meant_by(update)?;
        let id = known.unwrap_or(relations.next_id());
        let before = relations.get(id);
        let labels = updated(before.map(|before| &before.labels), update);
        let (was_single, was_literal) = before.map_or((false, false), |before| (before.single_valued, before.literal));
        let (single_valued, literal) = (single_valued.unwrap_or(was_single), literal.unwrap_or(was_literal));

        let subjects = || facts.iter().filter(|(fact, _)| fact.relation == id).map(|(fact, _)| fact.subject);
        if known.is_some() && literal != was_literal && subjects().next().is_some() {
            return Err(Refusal::LiteralInUse { relation: labels.name });
        }
        if known.is_some()
            && single_valued
            && !was_single
            && let Some((subject, _)) = subjects().tuple_windows().find(|(a, b)| a == b)
        {
            return Err(Refusal::NotSingleValued {
                subject: entities[subject].labels.name.clone(),
                relation: labels.name,
            });
        }
        self.set_relation(id, Relation { labels, single_valued, literal, vectors: Vec::new() });
        Ok(())
    }

    /// What a fact's references mean. New things are made.
    fn triple(&mut self, fact: &Fact) -> Result<Triple, Refusal> {
        let subject = self.entity("subject", &fact.subject)?;
        let relation = self.relation(&fact.relation)?;
        Ok(Triple { subject, relation, object: self.object("object", relation, &fact.object)? })
    }

    /// `sync` names the sync that it is part of.
    fn put_fact(&mut self, fact: Triple, sources: &[String], sync: Option<&str>) {
        let overwrites = self.state.relations[fact.relation].single_valued;
        let origin = match sync {
            Some(_) => Origin::Synced,
            None if overwrites => self.origin_of_replacement(fact.subject, fact.relation),
            None => Origin::Stated,
        };
        self.assert(fact, sources.iter().map(String::as_str).chain(sync), origin);
        if overwrites {
            self.keep_only(fact.subject, fact.relation, &[fact.object]);
        }
    }

    fn replace(&mut self, subject: &str, relation: &str, objects: &[String]) -> Result<(), Refusal> {
        let subject = self.state.entities.require("subject", subject)?;
        let relation = self.state.relations.require("relation", relation)?;
        let objects: Vec<_> = objects.iter().map(|object| self.object("objects", relation, object)).try_collect()?;
        let objects = objects.into_iter().sorted().dedup().collect_vec();
        let Relation { labels, single_valued, .. } = &self.state.relations[relation];
        if *single_valued && objects.len() > 1 {
            return Err(Refusal::SeveralObjects { relation: labels.name.clone() });
        }
        let origin = self.origin_of_replacement(subject, relation);
        objects.iter().for_each(|&object| self.assert(Triple { subject, relation, object }, [], origin));
        self.keep_only(subject, relation, &objects);
        Ok(())
    }

    /// What overwrites a synced head pair corrects it.
    fn origin_of_replacement(&self, subject: EntityId, relation: RelationId) -> Origin {
        let mut provenances = self.facts_of(subject, relation).filter_map(|fact| self.state.facts.get(fact));
        if provenances.any(|provenance| !provenance.origin.is_stated()) { Origin::Correction } else { Origin::Stated }
    }

    fn facts_of(&self, subject: EntityId, relation: RelationId) -> impl Iterator<Item = Triple> {
        let tails = self.state.facts.tails(subject, Edge::forward(relation)).into_iter().flat_map(Tails::iter);
        tails.map(move |object| Triple { subject, relation, object })
    }

    /// Makes a fact hold, with these sources added to its own.
    fn assert<'a>(&mut self, fact: Triple, sources: impl IntoIterator<Item = &'a str>, origin: Origin) {
        let mut provenance = Provenance { sources: sources.into_iter().map(Arc::from).collect(), origin };
        if let Some(known) = self.state.facts.get(fact) {
            provenance.origin = joint_origin(known, &provenance);
            provenance.sources.extend(known.sources.iter().cloned());
        }
        provenance.sources.sort_unstable();
        provenance.sources.dedup();
        self.asserted.push(fact);
        self.change(Change::Fact(fact, Some(Arc::new(provenance))));
    }

    /// Removes a head pair's other objects. `objects` is sorted.
    fn keep_only(&mut self, subject: EntityId, relation: RelationId, objects: &[EntityId]) {
        self.remove_facts(
            self.facts_of(subject, relation).filter(|fact| objects.binary_search(&fact.object).is_err()).collect(),
        );
    }

    fn remove_facts(&mut self, facts: Vec<Triple>) {
        facts.into_iter().for_each(|fact| self.change(Change::Fact(fact, None)));
    }

    /// The entity that a reference means, made now if need be.
    fn entity(&mut self, field: &'static str, reference: &str) -> Result<EntityId, Refusal> {
        let known = self.state.entities.resolve(field, reference)?;
        Ok(known.unwrap_or_else(|| self.set_entity(self.state.entities.next_id(), named(reference.trim()), false)))
    }

    fn object(&mut self, field: &'static str, relation: RelationId, reference: &str) -> Result<EntityId, Refusal> {
        if !self.state.relations[relation].literal {
            return self.entity(field, reference);
        }
        let known = self.state.entities.with_value(reference);
        Ok(known.unwrap_or_else(|| self.set_entity(self.state.entities.next_id(), named(reference), true)))
    }

    fn relation(&mut self, reference: &str) -> Result<RelationId, Refusal> {
        let known = self.state.relations.resolve("relation", reference)?;
        let new =
            || Relation { labels: named(reference.trim()), single_valued: false, literal: false, vectors: Vec::new() };
        Ok(known.unwrap_or_else(|| self.set_relation(self.state.relations.next_id(), new())))
    }

    fn set_entity(&mut self, id: EntityId, labels: Labels, is_value: bool) -> EntityId {
        self.change(Change::Entity(id, Some(Arc::new(Entity { labels, is_value, vector: Vector::default() }))));
        id
    }

    fn set_relation(&mut self, id: RelationId, relation: Relation) -> RelationId {
        self.change(Change::Relation(id, Some(Arc::new(relation))));
        id
    }

    fn change(&mut self, change: Change) {
        self.undo.push(self.state.sketch(change));
    }
}

/// That of a known fact that is put again. It can only become stated, or vouched for.
fn joint_origin(known: &Provenance, put: &Provenance) -> Origin {
    let is_stated = known.origin.is_stated() || put.origin.is_stated();
    let was_bare = is_stated && known.sources.is_empty();
    let is_bare = put.origin.is_stated() && put.sources.is_empty();
    match (known.origin, put.origin) {
        (Origin::Vouched, _) | (_, Origin::Vouched) => Origin::Vouched,
        _ if was_bare && !put.sources.is_empty() || is_bare && !known.sources.is_empty() => Origin::Vouched,
        _ if is_stated => Origin::Stated,
        (unchanged, _) => unchanged,
    }
}

fn named(text: &str) -> Labels {
    Labels { id: text.into(), name: text.into(), ..Labels::default() }
}

/// The labels after a put: set fields overwrite, and aliases add up.
fn updated(known: Option<&Labels>, update: &Labels) -> Labels {
    let by_id = !update.id.is_empty();
    let mut labels = known.cloned().unwrap_or_else(|| named(if by_id { &update.id } else { update.name.trim() }));
    // With no id the name is only a reference, perhaps an alias, and renames nothing.
    if by_id && !update.name.is_empty() {
        labels.name.clone_from(&update.name);
    }
    if !update.description.is_empty() {
        labels.description.clone_from(&update.description);
    }
    labels.aliases = labels.aliases.iter().chain(&update.aliases).unique_by(|alias| fold(alias)).cloned().collect();
    labels
}
