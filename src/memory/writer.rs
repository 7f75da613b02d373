//! The one thread that makes commits durable, in groups, and then publishes them.

use std::{
    iter::once,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc,
        mpsc::{self, RecvTimeoutError},
    },
    thread::{self, JoinHandle},
    time::Duration,
};

use itertools::{Either, Itertools};
use tokio::sync::oneshot;

use super::{
    MemoryError, Shared, Snapshot,
    group::{self, Outcome, Write},
    indexer::Indexer,
};
use crate::store::{Commit, Health, History, Version};

/// How often an idle writer sees whether a failed disk works again.
const RECOVERY_INTERVAL: Duration = Duration::from_secs(1);

/// Gives the commits that are to replace a namespace's own.
pub(super) type Rewrite = Arc<dyn Fn(&Snapshot) -> Result<Vec<Commit>, MemoryError> + Send + Sync>;

pub(super) type Reply<T> = oneshot::Sender<Result<T, MemoryError>>;
/// Any work but a write. It shares no flush.
type Task = Box<dyn FnOnce(&Shared) + Send>;
type Job = Either<(Write, Reply<Outcome>), Task>;

pub(super) struct Writer {
    /// `None` only while dropping.
    running: Option<(mpsc::Sender<Job>, JoinHandle<()>)>,
}

impl Writer {
    pub fn start(shared: Arc<Shared>) -> Self {
        let (jobs, queue) = mpsc::channel();
        let indexer = Indexer::start(Arc::clone(&shared));
        Self { running: Some((jobs, thread::spawn(move || work(&shared, &queue, &indexer)))) }
    }

    pub async fn write(&self, write: Write) -> Result<Outcome, MemoryError> {
        self.submit(|reply| Either::Left((write, reply))).await
    }

    pub async fn rewrite(&self, namespace: &str, commits: Rewrite) -> Result<Arc<Snapshot>, MemoryError> {
        let namespace = namespace.to_owned();
        self.run(move |shared| {
            let present = shared.snapshot(&namespace);
            let next = present.followed_by(History { rewrites: present.rewrites + 1, commits: commits(&present)? });
            shared
                .ledger
                .record(&[next.advance(&namespace, present.version())])
                .into_iter()
                .try_collect::<(), (), _>()?;
            Ok(install(shared, namespace, next))
        })
        .await
    }

    /// Publishes what another server recorded, unless the namespace has moved on from this version.
    pub async fn adopt(&self, namespace: &str, from: Version, next: Snapshot) -> Result<(), MemoryError> {
        let namespace = namespace.to_owned();
        self.run(move |shared| {
            if shared.snapshot(&namespace).version() == from {
                shared.ledger.mirror(&next.advance(&namespace, from));
                install(shared, namespace, next);
            }
            Ok(())
        })
        .await
    }

    /// Returns once the work that it was given before is done.
    pub async fn drain(&self) -> Result<(), MemoryError> {
        self.run(|_| Ok(())).await
    }

    async fn run<T: Send + 'static>(
        &self,
        task: impl FnOnce(&Shared) -> Result<T, MemoryError> + Send + 'static,
    ) -> Result<T, MemoryError> {
        self.submit(|reply| Either::Right(Box::new(move |shared| drop(reply.send(guarded(|| task(shared))))))).await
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

fn work(shared: &Shared, queue: &mpsc::Receiver<Job>, indexer: &Indexer) {
    let health = shared.ledger.health();
    loop {
        match queue.recv_timeout(RECOVERY_INTERVAL) {
            Ok(first) => {
                // Whatever arrived during the last flush shares the next one.
                let (writes, tasks): (Vec<_>, Vec<Task>) = once(first).chain(queue.try_iter()).partition_map(|job| job);
                let needs_indexing = group::commit(shared, writes) || !tasks.is_empty();
                tasks.into_iter().for_each(|task| task(shared));
                if needs_indexing {
                    indexer.wake();
                }
            }
            Err(RecvTimeoutError::Timeout) if *health.borrow() == Health::Sound => {}
            Err(RecvTimeoutError::Timeout) => shared.ledger.recover(),
            Err(RecvTimeoutError::Disconnected) => return,
        }
    }
}

/// A panic fails one job, and not the writer.
pub(super) fn guarded<T>(work: impl FnOnce() -> Result<T, MemoryError>) -> Result<T, MemoryError> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or(Err(MemoryError::Stopped))
}

/// Publishes one namespace's snapshot. After a rewrite, nothing of the old history is kept.
fn install(shared: &Shared, namespace: String, next: Snapshot) -> Arc<Snapshot> {
    let (is_rewrite, next) = (next.rewrites != shared.snapshot(&namespace).rewrites, Arc::new(next));
    if is_rewrite {
        Indexer::load_saved(&next, shared);
    }
    shared.publish(shared.namespaces.load().update(namespace, Arc::clone(&next)));
    if is_rewrite {
        shared.past.clear();
        Indexer::remove_unused(shared);
    }
    next
}
