//! From a finished draft to a commit: net the changes, count them, and embed the new texts.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::{Draft, MemoryError, Plan, Snapshot};
use crate::{
    encoder::{Encoder, EncoderError},
    index::Vector,
    store::{
        Change, Commit, CommitKind, Document, Entity, EntityId, Relation, RelationId, Staged, Version, share_provenance,
    },
};

/// What a write did, on balance. The first four count facts and documents.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Tally {
    pub added: u64,
    pub removed: u64,
    pub unchanged: u64,
    pub updated: u64,
    pub new_entities: u64,
    pub new_relations: u64,
    pub updated_entities: u64,
    pub removed_entities: u64,
}

/// The vectors computed for one write, by text.
#[derive(Clone, Default)]
pub(super) struct Embeddings(HashMap<String, Vector>);

impl Embeddings {
    pub async fn extend(&mut self, encoder: &Encoder, mut texts: Vec<String>) -> Result<(), EncoderError> {
        texts.retain(|text| !self.0.contains_key(text));
        let vectors = encoder.embed(texts.clone(), |values| Vector::new(&values)).await?;
        self.0.extend(texts.into_iter().zip(vectors));
        Ok(())
    }
}

/// The net changes of a draft, which may still lack vectors.
pub(super) struct Proposal {
    pub base: Arc<Snapshot>,
    kind: CommitKind,
    pub changes: Vec<Change>,
    pub tally: Tally,
    /// The texts whose vectors are lacking, each once.
    unembedded: Vec<String>,
}

/// A write that is ready for the log, unless `base` is stale by then.
pub(super) struct Prepared {
    pub base_version: Version,
    /// Its journal ends with the commit, unless nothing changed.
    pub next: Arc<Snapshot>,
    pub tally: Tally,
    pub staged: Option<Staged>,
}

impl Proposal {
    pub fn draft(base: Arc<Snapshot>, plan: &Plan) -> Result<Self, MemoryError> {
        let mut draft = Draft::new(&base);
        plan(&mut draft)?;
        let Draft { state, undo, asserted, asserted_documents, kind } = draft;
        let (mut entities, mut relations, mut facts, mut claims) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let mut documents = asserted_documents.clone();
        for change in undo {
            match change {
                Change::Entity(id, _) => entities.push(id),
                Change::Relation(id, _) => relations.push(id),
                Change::Fact(fact, before) => facts.push((fact, before)),
                Change::Claim(key, _) => claims.push(*key),
                Change::Document(id, _) => documents.push(id),
            }
        }

        let mut proposal = Self { base, kind, changes: Vec::new(), tally: Tally::default(), unembedded: Vec::new() };
        // The first undoing of a fact holds what it was before the draft.
        facts.sort_by_key(|(fact, _)| *fact);
        facts.dedup_by_key(|(fact, _)| *fact);
        let (touched, asserted): (Vec<_>, HashSet<_>) =
            (facts.iter().map(|(fact, _)| *fact).collect(), asserted.into_iter().collect());
        let untouched =
            asserted.iter().filter(|fact| touched.binary_search(fact).is_err() && state.facts.get(**fact).is_some());
        proposal.tally.unchanged = untouched.count() as u64;
        for (fact, before) in facts {
            let (before, after) = (before.as_ref(), state.facts.get(fact));
            let has_same_sources = before.zip(after).is_some_and(|(before, after)| before.sources == after.sources);
            proposal.tally.unchanged += u64::from(has_same_sources && asserted.contains(&fact));
            if after.is_none() {
                entities.push(fact.object);
            }
            match (before, after) {
                _ if before == after => continue,
                (Some(_), Some(_)) => proposal.tally.updated += u64::from(!has_same_sources),
                (None, _) => proposal.tally.added += 1,
                (_, None) => proposal.tally.removed += 1,
            }
            proposal.changes.push(Change::Fact(fact, after.cloned()));
        }
        for key in claims
            .into_iter()
            .sorted_unstable()
            .dedup()
            .filter(|key| state.claims.get(key) != proposal.base.claims.get(key))
        {
            proposal.changes.push(Change::Claim(key.clone().into(), state.claims.get(&key).cloned()));
        }
        let asserted_documents: HashSet<_> = asserted_documents.into_iter().collect();
        for id in documents.into_iter().sorted_unstable().dedup() {
            proposal.note_document(state.documents.get(&id), asserted_documents.contains(&id), id);
        }
        for id in relations.into_iter().sorted_unstable().dedup() {
            proposal.note_relation(id, state.relations.get(id));
        }
        for id in entities.into_iter().sorted_unstable().dedup() {
            let is_unused = |entity: &&Arc<Entity>| entity.is_value && state.facts.head_pairs(id).next().is_none();
            proposal.note_entity(id, state.entities.get(id).filter(|entity| !is_unused(entity)));
        }
        proposal.changes.sort_by_key(|change| match change {
            Change::Entity(_, Some(_)) | Change::Relation(_, Some(_)) => 0,
            Change::Fact(..) | Change::Claim(..) | Change::Document(..) => 1,
            Change::Entity(_, None) | Change::Relation(_, None) => 2,
        });
        proposal.unembedded.sort_unstable();
        proposal.unembedded.dedup();
        Ok(proposal)
    }

    pub fn unembedded(&self) -> Vec<String> {
        self.unembedded.clone()
    }

    pub fn is_covered_by(&self, embeddings: &Embeddings) -> bool {
        self.unembedded.iter().all(|text| embeddings.0.contains_key(text))
    }

    /// `embeddings` must cover the proposal.
    pub fn prepare(self, embeddings: &Embeddings) -> Prepared {
        let Self { base: mut next, kind, mut changes, tally, .. } = self;
        for change in &mut changes {
            match change {
                Change::Entity(_, Some(entity)) if entity.vector.is_blank() => {
                    Arc::make_mut(entity).vector = embeddings.0[&entity.text()].clone();
                }
                Change::Relation(_, Some(relation)) if relation.vectors.is_empty() => {
                    Arc::make_mut(relation).vectors =
                        relation.texts().iter().map(|text| embeddings.0[text].clone()).collect();
                }
                Change::Document(_, Some(document)) if document.vector.is_blank() => {
                    Arc::make_mut(document).vector = embeddings.0[&document.lead()].clone();
                }
                _ => {}
            }
        }
        share_provenance(&mut changes);
        let base_version = next.version();
        if !changes.is_empty() {
            let commit = Commit::new(next.revision() + 1, kind, changes);
            Arc::make_mut(&mut next).apply(commit);
        }
        Prepared { base_version, next, tally, staged: None }
    }

    fn note_entity(&mut self, id: EntityId, after: Option<&Arc<Entity>>) {
        let before = self.base.entities.get(id);
        if before.map(|entity| &entity.labels) == after.map(|entity| &entity.labels) {
            return;
        }
        if before.or(after).is_some_and(|entity| !entity.is_value) {
            *match (before, after) {
                (None, _) => &mut self.tally.new_entities,
                (_, None) => &mut self.tally.removed_entities,
                _ => &mut self.tally.updated_entities,
            } += 1;
        }
        let mut after = after.cloned();
        if let Some(entity) = &mut after {
            match before.filter(|before| before.text() == entity.text()) {
                Some(before) => Arc::make_mut(entity).vector = before.vector.clone(),
                None if entity.vector.is_blank() => self.unembedded.push(entity.text()),
                None => {}
            }
        }
        self.changes.push(Change::Entity(id, after));
    }

    fn note_document(&mut self, after: Option<&Arc<Document>>, was_put: bool, id: Arc<str>) {
        let before = self.base.documents.get(&id);
        if before.map(|document| document.stated()) == after.map(|document| document.stated()) {
            self.tally.unchanged += u64::from(was_put && after.is_some());
            return;
        }
        *match (before, after) {
            (None, _) => &mut self.tally.added,
            (_, None) => &mut self.tally.removed,
            _ => &mut self.tally.updated,
        } += 1;
        let mut after = after.cloned();
        if let Some(document) = after.as_mut().filter(|document| document.vector.is_blank()) {
            match before.filter(|before| before.lead() == document.lead()) {
                Some(before) => Arc::make_mut(document).vector = before.vector.clone(),
                None => self.unembedded.push(document.lead()),
            }
        }
        self.changes.push(Change::Document(id, after));
    }

    fn note_relation(&mut self, id: RelationId, after: Option<&Arc<Relation>>) {
        let before = self.base.relations.get(id);
        let stated = |relation: &Arc<Relation>| (relation.labels.clone(), relation.single_valued, relation.literal);
        if before.map(stated) == after.map(stated) {
            return;
        }
        self.tally.new_relations += u64::from(before.is_none());
        self.unembedded
            .extend(after.iter().filter(|relation| relation.vectors.is_empty()).flat_map(|relation| relation.texts()));
        self.changes.push(Change::Relation(id, after.cloned()));
    }
}
