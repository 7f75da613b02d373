//! Writes that share a flush. Each builds on those before it.

use std::{collections::BTreeMap, iter::zip, sync::Arc};

use itertools::Itertools;

use super::{
    MOST_NAMESPACES, MemoryError, Plan, Shared, Snapshot, Written,
    proposal::{Embeddings, Prepared, Proposal},
    writer::{Reply, guarded},
};
use crate::{
    index::Map,
    store::{Advance, Change, Staged},
};

pub(super) struct Write {
    pub namespace: String,
    pub plan: Plan,
    /// `None` if the writer is to draft it.
    pub prepared: Option<Prepared>,
    pub embeddings: Arc<Embeddings>,
}

pub(super) enum Outcome {
    Written(Written),
    /// As the writer drafted it, it has more texts to embed.
    NeedsVectors(Proposal),
}

struct Group {
    published: Arc<Map<String, Arc<Snapshot>>>,
    changed: BTreeMap<String, Arc<Snapshot>>,
    /// Of the namespaces whose only commit is staged.
    staged: BTreeMap<String, Staged>,
}

/// Returns whether the indexes have new points.
pub(super) fn commit(shared: &Shared, writes: Vec<(Write, Reply<Outcome>)>) -> bool {
    let mut group =
        Group { published: shared.namespaces.load_full(), changed: BTreeMap::new(), staged: BTreeMap::new() };
    let admit = |(write, reply): (Write, _)| (write.namespace.clone(), reply, guarded(|| group.admit(write)));
    let outcomes = writes.into_iter().map(admit).collect_vec();

    let advances = group.changed.iter().map(|(namespace, next)| Advance {
        staged: group.staged.get(namespace),
        ..next.advance(namespace, shared.snapshot(namespace).version())
    });
    let (advances, mut failures) = (advances.collect_vec(), BTreeMap::new());
    if !advances.is_empty() {
        let mut snapshots = Map::clone(&group.published);
        for ((namespace, next), recorded) in zip(&group.changed, shared.ledger.record(&advances)) {
            match recorded {
                Ok(()) => drop(snapshots.insert(namespace.clone(), Arc::clone(next))),
                Err(error) => drop(failures.insert(namespace, error)),
            }
        }
        shared.publish(snapshots);
    }
    for (namespace, reply, outcome) in outcomes {
        // Even a refusal may rest on a commit that failed. The caller may have gone meanwhile.
        reply.send(failures.get(&namespace).map_or(outcome, |error| Err(error.clone().into()))).ok();
    }
    let mut changes = advances.iter().flat_map(|advance| &advance.commits).flat_map(|commit| &commit.changes);
    changes.any(|change| matches!(change, Change::Entity(..) | Change::Document(..)))
}

impl Group {
    fn admit(&mut self, Write { namespace, plan, prepared, embeddings }: Write) -> Result<Outcome, MemoryError> {
        let present = self.changed.get(&namespace).or(self.published.get(&namespace)).cloned().unwrap_or_default();
        let Prepared { next, tally, staged, .. } =
            match prepared.filter(|prepared| prepared.base_version == present.version()) {
                Some(prepared) => prepared,
                None => match Proposal::draft(Arc::clone(&present), &plan)? {
                    proposal if proposal.is_covered_by(&embeddings) => proposal.prepare(&embeddings),
                    proposal => return Ok(Outcome::NeedsVectors(proposal)),
                },
            };
        let revision = next.revision();
        if revision != present.revision() {
            if !present.journal.is_in_use() && self.is_full() {
                return Err(MemoryError::TooManyNamespaces);
            }
            let is_alone = self.changed.insert(namespace.clone(), next).is_none();
            match staged.filter(|_| is_alone) {
                Some(staged) => self.staged.insert(namespace, staged),
                None => self.staged.remove(&namespace),
            };
        }
        Ok(Outcome::Written(Written { revision, tally }))
    }

    fn is_full(&self) -> bool {
        let others = self
            .published
            .iter()
            .filter(|(name, snapshot)| snapshot.journal.is_in_use() && !self.changed.contains_key(*name));
        let room = MOST_NAMESPACES.saturating_sub(self.changed.len());
        self.published.len() >= room && others.count() >= room
    }
}
