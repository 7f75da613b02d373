//! The memory's contents as the messages that clients see.

use std::ops::Range;

use chrono::{DateTime, SecondsFormat};

use crate::{
    api,
    memory::{Snapshot, Tally},
    store::{Change, Commit, Document, Entity, Labels, Provenance, Relation, Triple},
};

pub fn entity(entity: &Entity) -> api::Entity {
    let Labels { id, name, aliases, description } = entity.labels.clone();
    api::Entity { id, name, aliases, description }
}

pub fn relation(relation: &Relation) -> api::Relation {
    let Labels { id, name, aliases, description } = relation.labels.clone();
    api::Relation {
        id,
        name,
        aliases,
        description,
        single_valued: Some(relation.single_valued),
        literal: Some(relation.literal),
    }
}

pub fn document(document: &Document) -> api::Document {
    api::Document { text: document.text.to_string(), ..heading(document) }
}

/// A document without its text.
pub fn heading(Document { id, title, metadata, .. }: &Document) -> api::Document {
    api::Document { id: id.to_string(), title: title.clone(), text: String::new(), metadata: metadata.clone() }
}

pub fn matched(document: &Document, score: f32, key_sentences: Vec<Range<usize>>) -> api::DocumentMatch {
    let api::Document { id, title, metadata, .. } = heading(document);
    let key_sentences = key_sentences.into_iter().map(|bytes| span(&document.text, bytes)).collect();
    api::DocumentMatch { document: id, title, score, key_sentences, metadata }
}

pub fn span(text: &str, bytes: Range<usize>) -> api::Span {
    api::Span { start: bytes.start as u32, end: bytes.end as u32, text: text[bytes].into() }
}

/// A fact by its ids alone, as it is exported.
pub fn bare_fact(memory: &Snapshot, fact: Triple, provenance: &Provenance) -> api::Fact {
    let [subject, relation, object] = labels(memory, fact).map(|labels| &labels.id);
    let sources = provenance.sources.iter().map(|source| source.to_string()).collect();
    api::Fact { sources, ..api::Fact::new(subject, relation, object) }
}

/// A fact of this snapshot, with its names.
pub fn fact(memory: &Snapshot, fact: Triple) -> api::Fact {
    named_fact(memory, fact, &memory.facts.get(fact).cloned().unwrap_or_default())
}

/// What a change in the journal makes of a thing, unless it removes it or clients do not see the thing.
pub fn state(memory: &Snapshot, change: &Change) -> Option<api::Record> {
    match change {
        Change::Entity(_, stored) => {
            stored.as_deref().filter(|stored| !stored.is_value).map(|stored| entity(stored).into())
        }
        Change::Relation(_, stored) => stored.as_deref().map(|stored| relation(stored).into()),
        Change::Fact(fact, provenance) => {
            provenance.as_deref().map(|provenance| named_fact(memory, *fact, provenance).into())
        }
        Change::Document(_, stored) => stored.as_deref().map(|stored| document(stored).into()),
        Change::Claim(..) => None,
    }
}

pub fn moment(commit: &Commit) -> api::Moment {
    let time = DateTime::from_timestamp_millis(commit.time as i64).unwrap_or_default();
    api::Moment { revision: commit.revision, time: time.to_rfc3339_opts(SecondsFormat::Millis, true) }
}

/// Relations, entities, facts, then documents.
pub fn records(memory: &Snapshot) -> impl Iterator<Item = api::Record> {
    let relations = memory.relations.iter().map(|(_, stored)| relation(stored).into());
    let entities =
        memory.entities.iter().filter(|(_, stored)| !stored.is_value).map(|(_, stored)| entity(stored).into());
    let facts = memory.facts.iter().map(|(fact, provenance)| bare_fact(memory, fact, provenance).into());
    relations.chain(entities).chain(facts).chain(memory.documents.iter().map(|stored| document(stored).into()))
}

pub fn changes(tally: Tally) -> api::Changes {
    let Tally { added, removed, unchanged, updated, new_entities, new_relations, updated_entities, removed_entities } =
        tally;
    api::Changes { added, removed, unchanged, updated, new_entities, new_relations, updated_entities, removed_entities }
}

fn named_fact(memory: &Snapshot, fact: Triple, provenance: &Provenance) -> api::Fact {
    let [subject_name, relation_name, object_name] = labels(memory, fact).map(|labels| labels.name.clone());
    api::Fact { subject_name, relation_name, object_name, ..bare_fact(memory, fact, provenance) }
}

fn labels(memory: &Snapshot, fact: Triple) -> [&Labels; 3] {
    [
        &memory.entity_ever(fact.subject).labels,
        &memory.relation_ever(fact.relation).labels,
        &memory.entity_ever(fact.object).labels,
    ]
}
