//! Histories with something left out. Each function gives the commits that are to replace a namespace's own.

use foldhash::HashSet;
use itertools::Itertools;

use super::{MemoryError, Snapshot};
use crate::store::{Change, Commit, CommitKind, EntityId, RelationId};

/// Keeps of the commits up to `revision` only what still stood then, where it began.
pub fn compacted(memory: &Snapshot, revision: u64) -> Result<Vec<Commit>, MemoryError> {
    let later = memory.journal.after(revision)?.map(|entry| entry.commit.clone());
    let then = memory.at(revision)?;
    let entries = then.journal.entries().collect_vec();

    // A fact keeps its last change. What facts refer to keeps its first, so as to come before them.
    let (mut facts, mut claims) = (HashSet::default(), HashSet::default());
    let mut commits = Vec::new();
    for entry in entries.iter().rev() {
        let changes = entry.commit.changes.iter().filter(|change| match change {
            Change::Fact(fact, provenance) => facts.insert(*fact) && provenance.is_some(),
            Change::Claim(key, claim) => claims.insert(key) && claim.is_some(),
            Change::Entity(..) | Change::Relation(..) => true,
        });
        commits.push(Commit { changes: changes.cloned().collect(), ..entry.commit });
    }
    commits.reverse();
    let (mut entities, mut relations) = (HashSet::default(), HashSet::default());
    for commit in &mut commits {
        commit.changes.retain_mut(|change| {
            match change {
                Change::Entity(id, entity) => {
                    *entity = then.entities.get(*id).filter(|_| entities.insert(*id)).cloned()
                }
                Change::Relation(id, relation) => {
                    *relation = then.relations.get(*id).filter(|_| relations.insert(*id)).cloned()
                }
                Change::Fact(..) | Change::Claim(..) => {}
            }
            !change.is_removal()
        });
    }
    commits.retain(|commit| !commit.changes.is_empty() || commit.revision == revision);
    if let Some(last) = commits.last_mut() {
        last.kind = CommitKind::Compacted;
        last.changes.extend(last_numbers(&then));
    }
    Ok(commits.into_iter().chain(later).collect())
}

/// Leaves out an entity, its facts, and the values that only those facts held.
pub fn purged(memory: &Snapshot, reference: &str) -> Result<Vec<Commit>, MemoryError> {
    let mut erased: HashSet<EntityId> = memory.incarnations("entity", reference)?.into_iter().collect();
    let mut commits = memory.journal.entries().map(|entry| entry.commit.clone()).collect_vec();
    let mut values = HashSet::default();
    for commit in &mut commits {
        commit.changes.retain(|change| match change {
            Change::Fact(fact, _) if erased.contains(&fact.subject) || erased.contains(&fact.object) => {
                values.extend(Some(fact.object).filter(|&object| memory.entity_ever(object).is_value));
                false
            }
            _ => true,
        });
    }
    let unused_now = values.iter().copied().filter(|&value| {
        memory.entities.get(value).is_some() && memory.facts.neighbours(value).all(|subject| erased.contains(&subject))
    });
    let unused_now = unused_now.sorted().collect_vec();
    for change in commits.iter().flat_map(|commit| &commit.changes) {
        if let Change::Fact(fact, _) = change {
            values.remove(&fact.object);
        }
    }
    erased.extend(values);
    commits.iter_mut().for_each(|commit| {
        commit.changes.retain(|change| !matches!(change, Change::Entity(id, _) if erased.contains(id)))
    });

    let highest = erased.iter().max().copied();
    let last = unused_now.into_iter().chain(highest).unique().map(|id| Change::Entity(id, None));
    commits.push(Commit::new(memory.revision() + 1, CommitKind::Purge, last.collect()));
    Ok(commits)
}

/// Leaves only the revision, so that it never goes back.
pub fn dropped(memory: &Snapshot, namespace: &str) -> Result<Vec<Commit>, MemoryError> {
    let commit = Commit::new(memory.revision() + 1, CommitKind::Drop, Vec::new());
    memory.journal.is_in_use().then(|| vec![commit]).ok_or_else(|| MemoryError::NoSuchNamespace(namespace.into()))
}

/// Removals of the highest numbers, if they are free, so that they are never given out again.
fn last_numbers(memory: &Snapshot) -> impl Iterator<Item = Change> {
    let entity =
        memory.entities.next_id().0.checked_sub(1).map(EntityId).filter(|&id| memory.entities.get(id).is_none());
    let relation =
        memory.relations.next_id().0.checked_sub(1).map(RelationId).filter(|&id| memory.relations.get(id).is_none());
    entity.map(|id| Change::Entity(id, None)).into_iter().chain(relation.map(|id| Change::Relation(id, None)))
}
