//! The one thread that makes commits durable, in groups, and then publishes them.

use std::{
    iter::once,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, mpsc},
    thread::{self, JoinHandle},
};

use itertools::{Either, Itertools};
use tokio::sync::oneshot;

use super::{
    Entry, MOST_NAMESPACES, MemoryError, Plan, Shared, Snapshot, Written,
    indexer::Indexer,
    proposal::{Embeddings, Prepared, Proposal},
};
use crate::{
    index::Map,
    store::{Change, Commit},
};

pub(super) struct Write {
    pub namespace: String,
    pub plan: Plan,
    /// `None` if the writer is to draft it.
    pub prepared: Option<Prepared>,
    pub embeddings: Embeddings,
}

pub(super) enum Outcome {
    Written(Written),
    /// As the writer drafted it, it has more texts to embed.
    NeedsVectors(Proposal, Embeddings),
}

/// Gives the commits that are to replace a namespace's own.
pub(super) type Rewrite = Box<dyn FnOnce(&Snapshot) -> Result<Vec<Commit>, MemoryError> + Send>;

type Reply<T> = oneshot::Sender<Result<T, MemoryError>>;
type Job = Either<(Write, Reply<Outcome>), (String, Rewrite, Reply<Arc<Snapshot>>)>;

pub(super) struct Writer {
    /// `None` only while dropping.
    running: Option<(mpsc::Sender<Job>, JoinHandle<()>)>,
}

impl Writer {
    pub fn start(shared: Arc<Shared>) -> Self {
        let (jobs, queue) = mpsc::channel::<Job>();
        let indexer = Indexer::start(Arc::clone(&shared));
        let thread = thread::spawn(move || {
            while let Ok(first) = queue.recv() {
                // Whatever arrived during the last flush shares the next one.
                let (writes, rewrites): (Vec<_>, Vec<_>) = once(first).chain(queue.try_iter()).partition_map(|job| job);
                let needs_indexing = commit_group(&shared, writes) || !rewrites.is_empty();
                for (namespace, commits, reply) in rewrites {
                    reply.send(guarded(|| rewrite(&shared, namespace, commits))).ok();
                }
                if needs_indexing {
                    indexer.wake();
                }
            }
        });
        Self { running: Some((jobs, thread)) }
    }

    pub async fn write(&self, write: Write) -> Result<Outcome, MemoryError> {
        self.submit(|reply| Either::Left((write, reply))).await
    }

    pub async fn rewrite(&self, namespace: &str, commits: Rewrite) -> Result<Arc<Snapshot>, MemoryError> {
        self.submit(|reply| Either::Right((namespace.into(), commits, reply))).await
    }

    async fn submit<T>(&self, job: impl FnOnce(Reply<T>) -> Job) -> Result<T, MemoryError> {
        let (reply, outcome) = oneshot::channel();
        let (jobs, _) = self.running.as_ref().ok_or(MemoryError::Stopped)?;
        jobs.send(job(reply)).map_err(|_| MemoryError::Stopped)?;
        outcome.await.map_err(|_| MemoryError::Stopped)?
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        if let Some((jobs, thread)) = self.running.take() {
            drop(jobs);
            thread.join().ok();
        }
    }
}

/// A panic fails one job, and not the writer.
fn guarded<T>(work: impl FnOnce() -> Result<T, MemoryError>) -> Result<T, MemoryError> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or(Err(MemoryError::Stopped))
}

fn rewrite(shared: &Shared, namespace: String, commits: Rewrite) -> Result<Arc<Snapshot>, MemoryError> {
    let present = shared.snapshot(&namespace);
    let mut next = Snapshot { rewrites: present.rewrites + 1, ..Snapshot::default() };
    commits(&present)?.into_iter().for_each(|commit| next.apply(commit));
    shared.log.rewrite(&namespace, next.journal.entries().map(|entry| &entry.commit))?;
    Indexer::load_saved(&next, shared);
    let next = Arc::new(next);
    shared.publish(shared.namespaces.load().update(namespace, Arc::clone(&next)));
    shared.past.clear();
    Indexer::remove_unused(shared);
    Ok(next)
}

/// Returns whether the indexes have new points.
fn commit_group(shared: &Shared, writes: Vec<(Write, Reply<Outcome>)>) -> bool {
    let mut group = Group { snapshots: Map::clone(&shared.namespaces.load()), entries: Vec::new() };
    let outcomes = writes.into_iter().map(|(write, reply)| (reply, guarded(|| group.admit(write)))).collect_vec();
    let mut durable = Ok(());
    if !group.entries.is_empty() {
        durable = shared.log.append(group.entries.iter().map(|(namespace, entry)| (namespace.as_str(), &entry.commit)));
        if durable.is_ok() {
            shared.publish(group.snapshots);
        }
    }
    for (reply, outcome) in outcomes {
        // The caller may have gone meanwhile.
        reply.send(durable.clone().map_err(MemoryError::from).and(outcome)).ok();
    }
    let mut changes = group.entries.iter().flat_map(|(_, entry)| &entry.commit.changes);
    changes.any(|change| matches!(change, Change::Entity(..) | Change::Document(..)))
}

/// Writes that will share a flush. Each builds on those before it.
struct Group {
    snapshots: Map<String, Arc<Snapshot>>,
    entries: Vec<(String, Arc<Entry>)>,
}

impl Group {
    fn admit(&mut self, Write { namespace, plan, prepared, embeddings }: Write) -> Result<Outcome, MemoryError> {
        let present = self.snapshots.get(&namespace).cloned().unwrap_or_default();
        let Prepared { next, tally, .. } = match prepared.filter(|prepared| prepared.base_version == present.version())
        {
            Some(prepared) => prepared,
            None => match Proposal::draft(Arc::clone(&present), &plan)? {
                proposal if proposal.is_covered_by(&embeddings) => proposal.prepare(&embeddings),
                proposal => return Ok(Outcome::NeedsVectors(proposal, embeddings)),
            },
        };
        if let Some(entry) = next.journal.after(present.revision())?.next() {
            if !present.journal.is_in_use() && self.is_full() {
                return Err(MemoryError::TooManyNamespaces);
            }
            self.entries.push((namespace.clone(), Arc::clone(entry)));
            self.snapshots.insert(namespace, Arc::clone(&next));
        }
        Ok(Outcome::Written(Written { revision: next.revision(), tally }))
    }

    fn is_full(&self) -> bool {
        let in_use = self.snapshots.values().filter(|snapshot| snapshot.journal.is_in_use());
        self.snapshots.len() >= MOST_NAMESPACES && in_use.count() >= MOST_NAMESPACES
    }
}
