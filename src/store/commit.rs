//! The unit of change: self-contained, so that applying it needs no encoder.

use std::{
    sync::Arc,
    time::{SystemTime, UNIX_EPOCH},
};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::{Claim, ClaimKey, Document, Entity, EntityId, Provenance, Relation, RelationId, Triple};

/// Takes a namespace from one revision to the next.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Commit {
    pub revision: u64,
    /// Milliseconds since 1970, in UTC.
    pub time: u64,
    pub kind: CommitKind,
    /// In an order in which no fact ever lacks its entities or its relation.
    pub changes: Vec<Change>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum CommitKind {
    Write,
    /// It and those before it keep only what still stood at it.
    Compacted,
    /// An entity or a document was erased from the commits before it.
    Purge,
    /// The commits before it were erased.
    Drop,
    /// The entities that it deletes became this one.
    Merge(EntityId),
}

impl Commit {
    /// Stamped with the present time.
    pub fn new(revision: u64, kind: CommitKind, changes: Vec<Change>) -> Self {
        let time = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64;
        Self { revision, time, kind, changes }
    }
}

/// Makes the facts that have the same sources share them.
pub fn share_provenance(changes: &mut [Change]) {
    let mut shared = HashMap::default();
    for change in changes {
        if let Change::Fact(_, Some(own)) = change {
            *own = Arc::clone(shared.entry(Arc::clone(own)).or_insert_with_key(Arc::clone));
        }
    }
}

/// The new state of one thing. `None` removes it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Change {
    Entity(EntityId, Option<Arc<Entity>>),
    Relation(RelationId, Option<Arc<Relation>>),
    Fact(Triple, Option<Arc<Provenance>>),
    /// Boxed, because every change is as large as the largest.
    Claim(Box<ClaimKey>, Option<Arc<Claim>>),
    Document(Arc<str>, Option<Arc<Document>>),
}

impl Change {
    pub fn is_removal(&self) -> bool {
        matches!(
            self,
            Self::Entity(_, None)
                | Self::Relation(_, None)
                | Self::Fact(_, None)
                | Self::Claim(_, None)
                | Self::Document(_, None)
        )
    }

    /// The change that removes the same thing.
    pub fn removal(&self) -> Self {
        match self {
            Self::Entity(id, _) => Self::Entity(*id, None),
            Self::Relation(id, _) => Self::Relation(*id, None),
            Self::Fact(fact, _) => Self::Fact(*fact, None),
            Self::Claim(key, _) => Self::Claim(key.clone(), None),
            Self::Document(id, _) => Self::Document(Arc::clone(id), None),
        }
    }

    /// Whether a client could tell it from the state that it replaced.
    pub fn is_visible_after(&self, replaced: &Self) -> bool {
        match (self, replaced) {
            (Self::Fact(_, Some(after)), Self::Fact(_, Some(before))) => after.sources != before.sources,
            (Self::Claim(..), _) => false,
            _ => true,
        }
    }
}
