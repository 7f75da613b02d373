//! Checks the parts of requests, and turns them into the memory's types.

use std::{collections::BTreeSet, sync::Arc};

use itertools::Itertools;

use super::{Invalid, ServiceError, limits::*};
use crate::{
    api::{self, label_removal, operation, record},
    index::Vector,
    memory::{Fact, Filter, Operation, Record, Thing},
    store::{Document, Labels, Metadata},
};

const DEFAULT_NAMESPACE: &str = "default";
const DEFAULT_LIMIT: usize = 10;
const DEFAULT_PAGE: usize = 100;

pub fn namespace(name: &str) -> Result<&str, Invalid> {
    if name.len() > MOST_NAMESPACE_BYTES || name.contains(char::is_control) || name.trim() != name {
        let problem = format!(
            "it must be at most {MOST_NAMESPACE_BYTES} bytes, with no control characters and no spaces around it"
        );
        return Err(Invalid::new("namespace", problem));
    }
    Ok(if name.is_empty() { DEFAULT_NAMESPACE } else { name })
}

pub fn namespaces(names: &[String]) -> Result<BTreeSet<String>, Invalid> {
    names.iter().map(|name| namespace(name).map(String::from)).collect()
}

pub fn limit(limit: u32) -> Result<usize, Invalid> {
    match limit as usize {
        0 => Ok(DEFAULT_LIMIT),
        limit @ ..=MOST_RESULTS => Ok(limit),
        _ => Err(Invalid::new(
            "limit",
            format!("it may be at most {MOST_RESULTS}. To read more, use ListFacts or ListDocuments"),
        )),
    }
}

pub fn page_size(size: u32) -> usize {
    if size == 0 { DEFAULT_PAGE } else { LARGEST_PAGE.min(size as usize) }
}

/// The revision that is being listed, and the numbers that say how far.
pub fn page_token<const N: usize>(token: &str) -> Result<(u64, [u32; N]), Invalid> {
    let read = || {
        let (revision, position) = token.split_once('.')?;
        let position: Vec<u32> = position.split('.').map(str::parse).try_collect().ok()?;
        Some((revision.parse().ok()?, position.try_into().ok()?))
    };
    read().ok_or_else(Invalid::page_token)
}

/// A text that must say something.
pub fn required(field: &'static str, text: String) -> Result<String, Invalid> {
    if text.trim().is_empty() {
        return Err(Invalid::new(field, "it is blank. Give it a value"));
    }
    if text.len() > MOST_TEXT_BYTES {
        return Err(Invalid::new(
            field,
            format!("it has {} bytes, and may have {MOST_TEXT_BYTES}. Shorten it", text.len()),
        ));
    }
    Ok(text)
}

/// A text that may be left empty, but not made of spaces.
pub fn optional(field: &'static str, text: String) -> Result<String, Invalid> {
    if text.is_empty() { Ok(text) } else { required(field, text) }
}

pub fn texts(field: &'static str, texts: Vec<String>) -> Result<Vec<String>, Invalid> {
    if texts.iter().map(String::len).sum::<usize>() > MOST_LIST_BYTES {
        return Err(Invalid::new(field, format!("together they may have {MOST_LIST_BYTES} bytes. Give fewer")));
    }
    texts.into_iter().map(|text| required(field, text)).collect()
}

/// Converts a list whose first item is the call's `first`.
pub fn each<T, U>(
    list: &'static str,
    first: usize,
    items: Vec<T>,
    convert: fn(T) -> Result<U, Invalid>,
) -> Result<Vec<U>, ServiceError> {
    (first..)
        .zip(items)
        .map(|(index, item)| convert(item).map_err(|cause| ServiceError::item(list, index, cause)))
        .collect()
}

pub fn record(record: api::Record) -> Result<Record, Invalid> {
    Ok(
        match record
            .kind
            .ok_or_else(|| Invalid::new("kind", "the record is empty. Set its entity, relation, fact or document"))?
        {
            record::Kind::Entity(api::Entity { id, name, aliases, description }) => {
                Record::Entity(labels(Labels { id, name, aliases, description })?)
            }
            record::Kind::Relation(api::Relation { id, name, aliases, description, single_valued, literal }) => {
                Record::Relation { labels: labels(Labels { id, name, aliases, description })?, single_valued, literal }
            }
            record::Kind::Fact(fact) => Record::Fact(Fact {
                subject: required("subject", fact.subject)?,
                relation: required("relation", fact.relation)?,
                object: required("object", fact.object)?,
                sources: texts("sources", fact.sources)?,
            }),
            record::Kind::Document(given) => Record::Document(Arc::new(document(given)?)),
        },
    )
}

pub fn operations(operations: Vec<api::Operation>) -> Result<Vec<Operation>, ServiceError> {
    if operations.len() > MOST_OPERATIONS {
        return Err(Invalid::new(
            "operations",
            format!("a call may have {MOST_OPERATIONS}. Use Import, or send them in several"),
        )
        .into());
    }
    each("operations", 0, operations, operation)
}

fn operation(operation: api::Operation) -> Result<Operation, Invalid> {
    Ok(match operation.kind.ok_or_else(|| Invalid::new("kind", "the operation is empty. Set one of its fields"))? {
        operation::Kind::Put(put) => Operation::Put(record(put)?),
        operation::Kind::Replace(api::TailSet { subject, relation, objects }) => Operation::Replace {
            subject: required("subject", subject)?,
            relation: required("relation", relation)?,
            objects: objects.into_iter().map(|object| required("objects", object)).try_collect()?,
        },
        operation::Kind::DeleteFacts(unset) if unset == api::FactFilter::default() => {
            return Err(Invalid::new(
                "delete_facts",
                "it would delete every fact. Set its subject, relation or object",
            ));
        }
        operation::Kind::DeleteFacts(facts) => Operation::DeleteFacts(filter(facts)?),
        operation::Kind::DeleteEntity(entity) => Operation::DeleteEntity(required("delete_entity", entity)?),
        operation::Kind::DeleteDocument(id) => Operation::DeleteDocument(required("delete_document", id)?),
        operation::Kind::RemoveLabels(api::LabelRemoval { from, aliases, description }) => Operation::RemoveLabels {
            from: match from
                .ok_or_else(|| Invalid::new("remove_labels", "it names nothing. Set its entity or relation"))?
            {
                label_removal::From::Entity(entity) => Thing::Entity(required("entity", entity)?),
                label_removal::From::Relation(relation) => Thing::Relation(required("relation", relation)?),
            },
            aliases: texts("aliases", aliases)?,
            description,
        },
    })
}

pub fn filter(filter: api::FactFilter) -> Result<Filter, Invalid> {
    let set = |field, text: Option<String>| text.map(|text| required(field, text)).transpose();
    Ok(Filter {
        subject: set("subject", filter.subject)?,
        relation: set("relation", filter.relation)?,
        object: set("object", filter.object)?,
    })
}

pub fn passages(passages: Vec<String>) -> Result<Vec<String>, Invalid> {
    if passages.len() > MOST_PASSAGES || passages.iter().map(String::len).sum::<usize>() > MOST_PASSAGE_BYTES {
        let problem =
            format!("a call may have {MOST_PASSAGES}, of {MOST_PASSAGE_BYTES} bytes together. Send them in several");
        return Err(Invalid::new("passages", problem));
    }
    Ok(passages)
}

pub fn metadata(pairs: impl IntoIterator<Item = (String, String)>) -> Result<Metadata, Invalid> {
    let metadata: Metadata = pairs.into_iter().collect();
    if metadata.iter().map(|(key, value)| key.len() + value.len()).sum::<usize>() > MOST_LIST_BYTES {
        return Err(Invalid::new("metadata", format!("together it may have {MOST_LIST_BYTES} bytes. Give less")));
    }
    Ok(metadata)
}

/// What a call that takes an entity or a document was given.
pub enum Subject {
    Entity(String),
    Document(String),
}

pub fn subject(field: &'static str, entity: String, document: String) -> Result<Subject, Invalid> {
    match (entity.is_empty(), document.is_empty()) {
        (_, true) => required(field, entity).map(Subject::Entity),
        (true, false) => required("document", document).map(Subject::Document),
        (false, false) => Err(Invalid::new("document", format!("it cannot go with {field}. Set one of them"))),
    }
}

/// The text of a document.
pub fn long_text(text: String) -> Result<String, Invalid> {
    if text.len() > MOST_DOCUMENT_BYTES {
        let problem = format!("it has {} bytes, and may have {MOST_DOCUMENT_BYTES}. Split the document", text.len());
        return Err(Invalid::new("text", problem));
    }
    Ok(text)
}

fn document(api::Document { id, title, text, metadata: pairs }: api::Document) -> Result<Document, Invalid> {
    Ok(Document {
        id: required("id", id)?.into(),
        title: if title.trim().is_empty() { String::new() } else { required("title", title)? },
        text: long_text(text)?.into(),
        metadata: metadata(pairs)?,
        vector: Vector::default(),
    })
}

fn labels(Labels { id, name, aliases, description }: Labels) -> Result<Labels, Invalid> {
    Ok(Labels {
        name: if id.is_empty() { required("name", name)? } else { optional("name", name)? },
        id: optional("id", id)?,
        aliases: texts("aliases", aliases)?,
        description: if description.trim().is_empty() { String::new() } else { required("description", description)? },
    })
}
