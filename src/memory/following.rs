//! Keeps a server of a cluster up to date with what the others write. On one machine none of this does anything.

use std::{
    collections::HashMap,
    mem::take,
    sync::{Arc, Weak},
    time::{Duration, Instant},
};

use futures_util::{StreamExt, TryStreamExt, future::join, stream};
use quick_cache::sync::Cache;
use tokio::{sync::Mutex, task::AbortHandle};

use super::{MOST_NAMESPACES, Memory, MemoryError, Snapshot, blocking};
use crate::store::{Cluster, History, StoreError, Turn, Version};

const NAMESPACES_AT_ONCE: usize = 8;
const RETRY_PAUSE: Duration = Duration::from_secs(1);

/// How new a read must be.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Freshness {
    /// It sees every write that any server has acknowledged.
    #[default]
    Latest,
    /// It sees this revision or a later one.
    AtLeast(u64),
}

impl Freshness {
    /// Whatever the server has.
    pub const STALE: Self = Self::AtLeast(0);
}

pub(super) struct Follower {
    pub cluster: Arc<Cluster>,
    lanes: Cache<String, Arc<Lane>>,
    task: AbortHandle,
}

/// Lets the callers in one namespace share their work.
#[derive(Default)]
struct Lane {
    /// What etcd last said, and when it was asked.
    head: Mutex<Option<(Instant, Version)>>,
    catching_up: Mutex<()>,
}

impl Follower {
    pub fn start(cluster: Arc<Cluster>, memory: Weak<Memory>) -> Self {
        let task = tokio::spawn(follow(Arc::clone(&cluster), memory)).abort_handle();
        Self { cluster, lanes: Cache::new(MOST_NAMESPACES), task }
    }

    fn lane(&self, namespace: &str) -> Arc<Lane> {
        let Ok(lane) = self.lanes.get_or_insert_with(namespace, || Ok::<_, std::convert::Infallible>(Arc::default()));
        lane
    }

    /// Those who arrive while etcd is being asked share the next question.
    async fn head(&self, namespace: &str) -> Result<Version, StoreError> {
        let (arrival, lane) = (Instant::now(), self.lane(namespace));
        let mut known = lane.head.lock().await;
        match *known {
            Some((asked, head)) if asked > arrival => Ok(head),
            _ => Ok(known.insert((Instant::now(), self.cluster.head(namespace).await?)).1),
        }
    }
}

impl Drop for Follower {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Memory {
    /// Returns once this server's snapshot of a namespace is as new as is wanted.
    pub async fn freshen(&self, namespace: &str, freshness: Freshness) -> Result<(), MemoryError> {
        let is_new_enough =
            || matches!(freshness, Freshness::AtLeast(wanted) if wanted <= self.snapshot(namespace).revision());
        if let Some(follower) = &self.follower {
            if !follower.cluster.holds(namespace) {
                return Err(StoreError::NotHeld(namespace.into()).into());
            }
            if !is_new_enough() {
                let (known, head) = (self.snapshot(namespace).version(), follower.head(namespace).await?);
                if known > head {
                    return Err(StoreError::Diverged.into());
                }
                self.reach(namespace, head).await?;
            }
        }
        match freshness {
            Freshness::AtLeast(wanted) if !is_new_enough() => self.snapshot(namespace).journal.after(wanted).map(drop),
            _ => Ok(()),
        }
    }

    /// As [`Self::freshen`] with [`Freshness::Latest`], for every namespace that it holds.
    pub async fn freshen_all(&self) -> Result<(), MemoryError> {
        let Some(follower) = &self.follower else { return Ok(()) };
        let heads = stream::iter(follower.cluster.heads().await?).map(Ok);
        heads
            .try_for_each_concurrent(NAMESPACES_AT_ONCE, |(namespace, head)| async move {
                self.reach(&namespace, head).await
            })
            .await
    }

    /// After another server got in first: waits for this one's turn, and then catches up.
    pub(super) async fn take_turn(&self, namespace: &str) -> Result<Arc<Turn>, MemoryError> {
        let turn = self.follower.as_ref().ok_or(StoreError::Outrun)?.cluster.take_turn(namespace).await?;
        self.freshen(namespace, Freshness::Latest).await?;
        Ok(turn)
    }

    async fn reach(&self, namespace: &str, wanted: Version) -> Result<(), MemoryError> {
        let is_behind = || self.snapshot(namespace).version() < wanted;
        let Some(follower) = self.follower.as_ref().filter(|_| is_behind()) else { return Ok(()) };
        let lane = follower.lane(namespace);
        let _alone = lane.catching_up.lock().await;
        // What is lacking may be this server's own commit, which its writer is about to publish.
        if is_behind() {
            self.writer.drain().await?;
        }
        while is_behind() {
            let base = self.snapshot(namespace);
            let (from, history) = (base.version(), follower.cluster.history_after(namespace, base.version()).await?);
            if history.version() <= from {
                return Err(StoreError::Diverged.into());
            }
            let next = blocking(move || Ok(base.followed_by(history))).await?;
            self.writer.adopt(namespace, from, next).await?;
        }
        Ok(())
    }
}

impl Snapshot {
    /// A history of another number of rewrites is a whole one, and takes the place of its own.
    pub(super) fn followed_by(&self, History { rewrites, commits }: History) -> Self {
        let mut next = if rewrites == self.rewrites { self.clone() } else { Self { rewrites, ..Self::default() } };
        commits.into_iter().for_each(|commit| next.apply(commit));
        next
    }
}

/// Only speeds things up, and serves watchers and stale reads: a fresh read fetches what it lacks itself.
async fn follow(cluster: Arc<Cluster>, memory: Weak<Memory>) {
    let failed = parking_lot::Mutex::new(HashMap::new());
    // One namespace's failure must not stop the others.
    let reach = |(namespace, head): (String, Version)| {
        let (memory, failed) = (memory.upgrade(), &failed);
        async move {
            let Some(memory) = memory else { return };
            if let Err(error) = memory.reach(&namespace, head).await {
                tracing::warn!("a namespace cannot be followed for now: {error}");
                failed.lock().insert(namespace, head);
            }
        }
    };
    let watching = async {
        loop {
            // It watches first and lists then, so it needs none of etcd's history, which may be compacted.
            if let Ok(changes) = cluster.changes().await
                && let Ok(heads) = cluster.heads().await
            {
                stream::iter(heads).chain(changes).for_each_concurrent(NAMESPACES_AT_ONCE, reach).await;
            }
            tokio::time::sleep(RETRY_PAUSE / 4).await;
        }
    };
    let retrying = async {
        loop {
            tokio::time::sleep(RETRY_PAUSE).await;
            let again = take(&mut *failed.lock());
            stream::iter(again).for_each_concurrent(NAMESPACES_AT_ONCE, reach).await;
        }
    };
    join(watching, retrying).await;
}
