//! Why a read or write of the memory failed.

use super::MOST_NAMESPACES;
use crate::{encoder::EncoderError, store::StoreError};

/// A failed call. It changed nothing.
#[derive(Debug, Clone, thiserror::Error)]
pub enum MemoryError {
    /// The operation or record at `index` cannot be applied.
    #[error("item {index}: {refusal}")]
    Refused { index: usize, refusal: Refusal },
    #[error("expected_revision: the namespace is at revision {actual}, not {expected}. Read it again, then retry")]
    Conflict { expected: u64, actual: u64 },
    #[error(
        "revision {wanted} cannot be read: the namespace holds revisions {oldest} to {newest}. Choose one of those"
    )]
    NoSuchRevision { wanted: u64, oldest: u64, newest: u64 },
    #[error("namespace: there is none named {0:?}. ListNamespaces shows those that there are")]
    NoSuchNamespace(String),
    #[error("the server holds {MOST_NAMESPACES} namespaces, which is its limit. Drop one, or write to one that it has")]
    TooManyNamespaces,
    #[error(transparent)]
    Reference(#[from] Refusal),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Encoder(#[from] EncoderError),
    #[error("the write was interrupted; see the server's log")]
    Stopped,
}

/// What is wrong with one operation or record. Each message starts with the field at fault.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Refusal {
    #[error("{field}: {name:?} fits several things. Use one of their ids: {}", ids.join(", "))]
    Ambiguous { field: &'static str, name: String, ids: Vec<String> },
    #[error("{field}: nothing has the id or name {name:?}. {}", suggest(nearest))]
    Unknown { field: &'static str, name: String, nearest: Vec<String> },
    #[error(
        "{field}: no document has the id {id:?}. `factmem documents`, or ListDocuments, shows those that there are"
    )]
    NoSuchDocument { field: &'static str, id: String },
    #[error(
        "id: two different documents have the id {id:?}. Keep one, or import them apart, each with its own --id-prefix"
    )]
    SharedId { id: String, earlier: usize },
    #[error("id: the sync {sync:?} has another document with the id {id:?}. Give this one's files an --id-prefix")]
    SyncedElsewhere { id: String, sync: String },
    #[error("objects: {relation:?} is single-valued, so give it one object, or make it many-valued")]
    SeveralObjects { relation: String },
    #[error("object: {subject:?} is given two objects for the single-valued {relation:?}. Keep one of them")]
    Contradiction { subject: String, relation: String, earlier: usize },
    #[error("single_valued: {subject:?} has several objects for {relation:?}. Replace them with one first")]
    NotSingleValued { subject: String, relation: String },
    #[error("literal: {relation:?} already has facts. Delete them, change the relation, and put them again")]
    LiteralInUse { relation: String },
    #[error("entities: they have different objects for the single-valued {relation:?}. Delete the wrong one first")]
    MergeConflict { relation: String },
}

fn suggest(nearest: &[String]) -> String {
    match nearest {
        [] => "Check its spelling, or put it first".into(),
        names => format!("The nearest names are {names:?}. Use one of them, or put it first"),
    }
}
