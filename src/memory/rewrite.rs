//! Histories with something left out. Each function gives the commits that are to replace a namespace's own.

use std::sync::Arc;

use foldhash::HashSet;
use itertools::Itertools;

use super::{MemoryError, Plan, Refusal, Snapshot, proposal::Proposal, quotes::quoted, snapshot::the_only};
use crate::{
    store::{Change, Commit, CommitKind, EntityId, RelationId},
    text::fold,
};

/// Keeps of the commits up to `revision` only what still stood then, where it began.
pub fn compacted(memory: &Snapshot, revision: u64) -> Result<Vec<Commit>, MemoryError> {
    let later = memory.journal.after(revision)?.map(|entry| entry.commit.clone());
    let then = memory.at(revision)?;

    // A fact keeps its last change. What facts refer to keeps its first, so as to come before them.
    let (mut facts, mut claims, mut documents) = (HashSet::default(), HashSet::default(), HashSet::default());
    let mut commits = Vec::new();
    for entry in then.journal.entries().rev() {
        let changes = entry.commit.changes.iter().filter(|change| match change {
            Change::Fact(fact, provenance) => facts.insert(*fact) && provenance.is_some(),
            Change::Claim(key, claim) => claims.insert(key) && claim.is_some(),
            Change::Document(id, document) => documents.insert(id) && document.is_some(),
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
                Change::Fact(..) | Change::Claim(..) | Change::Document(..) => {}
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

/// Leaves out an entity or a value, its facts, and the mere names and values that only those facts held.
pub fn purged(memory: &Snapshot, reference: &str) -> Result<Vec<Commit>, MemoryError> {
    let mut erased = to_purge(memory, reference)?;
    let mut commits = memory.journal.entries().map(|entry| entry.commit.clone()).collect_vec();
    let mut objects = HashSet::default();
    for commit in &mut commits {
        commit.changes.retain(|change| match change {
            Change::Fact(fact, _) if erased.contains(&fact.subject) || erased.contains(&fact.object) => {
                objects.extend(Some(fact.object).filter(|&object| memory.entity_ever(object).labels.is_bare()));
                false
            }
            _ => true,
        });
    }
    // A value that an old revision still needs must end now, as when its last fact is deleted.
    let is_unused_value = |id: &EntityId| {
        memory.entities.get(*id).is_some_and(|entity| entity.is_value)
            && memory.facts.neighbours(*id).all(|subject| erased.contains(&subject))
    };
    let ending = objects.iter().copied().filter(is_unused_value).sorted().collect_vec();
    for change in commits.iter().flat_map(|commit| &commit.changes) {
        if let Change::Fact(fact, _) = change {
            objects.remove(&fact.subject);
            objects.remove(&fact.object);
        }
    }
    erased.extend(objects);
    for commit in &mut commits {
        commit.changes.retain(|change| !matches!(change, Change::Entity(id, _) if erased.contains(id)));
    }

    // Removing the highest number keeps it from being given out again.
    let last = ending.into_iter().chain(erased.into_iter().max()).unique().map(|id| Change::Entity(id, None));
    commits.push(Commit::new(memory.revision() + 1, CommitKind::Purge, last.collect()));
    Ok(commits)
}

/// Leaves out every version of a document, and every quote of it. The facts that cite it end now, as when it is deleted.
pub fn without_document(memory: &Snapshot, id: String) -> Result<Vec<Commit>, MemoryError> {
    memory.document_history(&id)?;
    let deleted = id.clone();
    let deletion: Plan = Arc::new(move |draft| {
        draft.remove_documents([deleted.as_str()]);
        Ok(())
    });
    let changes = Proposal::draft(Arc::new(memory.clone()), &deletion)?.changes;
    let commits = memory.journal.entries().map(|entry| entry.commit.clone());
    let mut commits = commits.chain([Commit::new(memory.revision() + 1, CommitKind::Purge, changes)]).collect_vec();
    for commit in &mut commits {
        commit.changes.retain(|change| !matches!(change, Change::Document(other, _) if **other == id));
        for change in &mut commit.changes {
            let is_quote = |source: &Arc<str>| quoted(source).any(|document| document == id);
            if let Change::Fact(_, Some(known)) = change
                && known.sources.iter().any(is_quote)
            {
                let sources = known.sources.iter().map(|source| if is_quote(source) { &id } else { &**source });
                Arc::make_mut(known).sources = sources.sorted().dedup().map(Arc::from).collect();
            }
        }
    }
    Ok(commits)
}

/// A purge cannot be undone, so a name is ambiguous even if its other bearer is deleted.
fn to_purge(memory: &Snapshot, reference: &str) -> Result<HashSet<EntityId>, Refusal> {
    let deleted = || memory.journal.deleted_entities.iter().map(|(&id, entity)| (id, entity));
    let numbers = match memory.incarnations("entity", reference) {
        Err(unknown @ Refusal::Unknown { .. }) => {
            let values =
                deleted().filter(|(_, entity)| entity.is_value && entity.labels.id == reference).map(|(id, _)| id);
            let values: HashSet<_> = values.chain(memory.entities.with_value(reference)).collect();
            return if values.is_empty() { Err(unknown) } else { Ok(values) };
        }
        found => found?,
    };
    let (meant, folded) = (&memory.entity_ever(numbers[0]).labels, fold(reference));
    let others =
        deleted().filter(|(id, entity)| !entity.is_value && !numbers.contains(id)).map(|(_, entity)| &entity.labels);
    let namesakes = others.filter(|other| meant.id != reference && other.names().any(|name| fold(name) == folded));
    the_only("entity", reference, [meant].into_iter().chain(namesakes).map(|labels| ((), labels)))?;
    Ok(numbers.into_iter().collect())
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
