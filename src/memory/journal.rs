//! The commits that made a snapshot, each with what undoes it.

use std::{iter::zip, sync::Arc};

use super::{MemoryError, Snapshot};
use crate::{
    index::Map,
    store::{Change, Commit, CommitKind, Entity, EntityId, Relation, RelationId},
};

#[derive(Clone, Default)]
pub struct Journal {
    /// Oldest first. From [`Self::oldest`] on, there is one for each revision.
    entries: imbl::Vector<Arc<Entry>>,
    oldest: u64,
    /// The last state of what was deleted, by which history names it.
    pub(super) deleted_entities: Map<EntityId, Arc<Entity>>,
    pub(super) deleted_relations: Map<RelationId, Arc<Relation>>,
}

/// A commit as it was applied.
pub struct Entry {
    pub commit: Commit,
    /// For each of its changes, the state that it replaced. Most replace nothing.
    pub(super) replaced: Vec<Option<Box<Change>>>,
    /// The state before a large commit, which is quicker to keep than to undo. It has no journal.
    pub(super) checkpoint: Option<Snapshot>,
}

impl Entry {
    /// Each change, with the one that undoes it.
    pub fn steps(&self) -> impl DoubleEndedIterator<Item = (&Change, Change)> + Clone {
        zip(&self.commit.changes, &self.replaced)
            .map(|(change, replaced)| (change, replaced.as_deref().map_or_else(|| change.removal(), Change::clone)))
    }

    /// The changes that take the commit back, in order.
    pub(super) fn undoing(&self) -> impl Iterator<Item = Change> {
        self.steps().rev().map(|(_, undo)| undo)
    }
}

impl Journal {
    pub fn revision(&self) -> u64 {
        self.entries.back().map_or(0, |entry| entry.commit.revision)
    }

    /// The oldest revision that can be read.
    pub fn oldest(&self) -> u64 {
        self.oldest
    }

    /// Whether the namespace was written, and not dropped since.
    pub fn is_in_use(&self) -> bool {
        self.entries.back().is_some_and(|entry| entry.commit.kind != CommitKind::Drop)
    }

    pub fn entries(&self) -> impl DoubleEndedIterator<Item = &Arc<Entry>> {
        self.entries.iter()
    }

    /// The entries that came after a revision, if that one can be read.
    pub fn after(&self, revision: u64) -> Result<impl DoubleEndedIterator<Item = &Arc<Entry>> + Clone, MemoryError> {
        let (oldest, newest) = (self.oldest, self.revision());
        if !(oldest..=newest).contains(&revision) {
            return Err(MemoryError::NoSuchRevision { wanted: revision, oldest, newest });
        }
        Ok((self.entries.len() - (newest - revision) as usize..self.entries.len()).map(|at| &self.entries[at]))
    }

    /// As it was at a revision that can be read.
    pub(super) fn up_to(&self, revision: u64) -> Self {
        Self { entries: self.entries.take(self.entries.len() - (self.revision() - revision) as usize), ..self.clone() }
    }

    pub(super) fn push(&mut self, entry: Entry) {
        if matches!(entry.commit.kind, CommitKind::Compacted | CommitKind::Drop) {
            self.oldest = entry.commit.revision;
        }
        for step in entry.steps() {
            match step {
                (Change::Entity(id, None), Change::Entity(_, Some(last))) => {
                    drop(self.deleted_entities.insert(*id, last))
                }
                (Change::Relation(id, None), Change::Relation(_, Some(last))) => {
                    drop(self.deleted_relations.insert(*id, last))
                }
                _ => {}
            }
        }
        self.entries.push_back(Arc::new(entry));
    }
}
