//! The memory: immutable snapshots, and the one writer that publishes the next.
//!
//! A write is drafted against a snapshot and embedded by its caller. The writer then makes it
//! durable and swaps the new snapshot in. No reader ever waits for either.

mod documents;
mod draft;
mod entities;
mod error;
mod facts;
mod following;
mod group;
mod history;
mod indexer;
mod journal;
mod operation;
mod proposal;
mod quotes;
mod relations;
mod rewrite;
mod snapshot;
mod submitting;
mod writer;

use std::{
    path::Path,
    sync::{Arc, Weak},
};

use arc_swap::ArcSwap;
use quick_cache::sync::Cache;
use tokio::sync::watch;

pub use documents::Documents;
pub use draft::{Draft, Import};
pub use entities::Entities;
pub use error::{MemoryError, Refusal};
pub use facts::{Edge, Facts, Pattern, Tails};
pub use following::Freshness;
pub use history::Period;
pub use journal::{Entry, Journal};
pub use operation::{Fact, Filter, Operation, Record, Thing};
pub use proposal::Tally;
pub use quotes::quote;
pub use relations::{Profile, Relations};
pub use snapshot::Snapshot;

use crate::{
    encoder::Encoder,
    index::Map,
    store::{
        self, Cluster, ClusterOptions, Contents, Folder, GraphFiles, Health, KeywordFiles, Ledger, Log, Replica,
        Settings,
    },
};
use following::Follower;
use writer::Writer;

/// Of those that are in use.
pub const MOST_NAMESPACES: usize = 10_000;
/// How many old revisions are kept at hand, for those who page through one or ask it several things.
const CACHED_REVISIONS: usize = 16;

/// Drafts a write. It is run again if another write gets in first.
type Plan = Arc<dyn Fn(&mut Draft) -> Result<(), MemoryError> + Send + Sync>;

/// What a write did.
#[derive(Debug, Clone, Copy)]
pub struct Written {
    pub revision: u64,
    pub tally: Tally,
}

/// All the namespaces of one data folder. Dropping it waits for accepted writes.
pub struct Memory {
    shared: Arc<Shared>,
    encoder: Encoder,
    /// Only in a cluster.
    follower: Option<Follower>,
    writer: Writer,
}

/// What readers, the writer and the indexer have in common.
struct Shared {
    /// The present snapshot of every namespace that was ever written.
    namespaces: ArcSwap<Map<String, Arc<Snapshot>>>,
    /// By namespace, rewrites and revision.
    past: Cache<(String, u64, u64), Arc<Snapshot>>,
    published: watch::Sender<()>,
    ledger: Box<dyn Ledger>,
    graphs: GraphFiles,
    keywords: KeywordFiles,
}

impl Shared {
    fn snapshot(&self, namespace: &str) -> Arc<Snapshot> {
        self.namespaces.load().get(namespace).cloned().unwrap_or_default()
    }

    fn publish(&self, namespaces: Map<String, Arc<Snapshot>>) {
        self.namespaces.store(Arc::new(namespaces));
        self.published.send_replace(());
    }
}

impl Memory {
    /// Reads the folder's log back into snapshots. Nothing is embedded again.
    pub fn open(folder: &Path, encoder: Encoder) -> Result<Self, MemoryError> {
        let (log, contents) =
            Log::open(Folder::hold(folder)?, &Settings { encoder: encoder.identity().clone(), cluster: None })?;
        Ok(Self::start(folder, encoder, log, contents))
    }

    /// Joins a cluster, with the folder as a cache, and catches up with it.
    pub async fn join(folder: &Path, encoder: Encoder, options: &ClusterOptions) -> Result<Arc<Self>, MemoryError> {
        let (held, cluster) = (Folder::hold(folder)?, Cluster::join(options, encoder.identity()).await?);
        let (cache, mut contents) = Log::open(held, cluster.settings())?;
        contents.namespaces.retain(|namespace, _| cluster.holds(namespace));
        let memory = Self::start(folder, encoder, Replica::new(Arc::clone(&cluster), cache), contents);
        let memory = Arc::new_cyclic(|own: &Weak<Self>| Self {
            follower: Some(Follower::start(cluster, own.clone())),
            ..memory
        });
        memory.freshen_all().await?;
        Ok(memory)
    }

    fn start(folder: &Path, encoder: Encoder, ledger: impl Ledger + 'static, contents: Contents) -> Self {
        let snapshots = contents
            .namespaces
            .into_iter()
            .map(|(name, history)| (name, Arc::new(Snapshot::default().followed_by(history))));
        let shared = Arc::new(Shared {
            namespaces: ArcSwap::from_pointee(snapshots.collect()),
            past: Cache::new(CACHED_REVISIONS),
            published: watch::Sender::new(()),
            ledger: Box::new(ledger),
            graphs: GraphFiles::in_data_folder(folder),
            keywords: KeywordFiles::in_data_folder(folder),
        });
        Self { writer: Writer::start(Arc::clone(&shared)), shared, encoder, follower: None }
    }

    /// The present state of a namespace. One that was never written is empty, at revision 0.
    pub fn snapshot(&self, namespace: &str) -> Arc<Snapshot> {
        self.shared.snapshot(namespace)
    }

    /// A namespace as it was at a revision, or with `None` as it is.
    pub async fn snapshot_at(&self, namespace: &str, revision: Option<u64>) -> Result<Arc<Snapshot>, MemoryError> {
        let present = self.snapshot(namespace);
        let Some(revision) = revision.filter(|&revision| revision != present.revision()) else { return Ok(present) };
        let key = (namespace.to_owned(), present.rewrites, revision);
        self.shared.past.get_or_insert_async(&key, blocking(move || present.at(revision).map(Arc::new))).await
    }

    /// The namespaces that are in use, in no order.
    pub fn namespaces(&self) -> Vec<(String, Arc<Snapshot>)> {
        Map::clone(&self.shared.namespaces.load())
            .into_iter()
            .filter(|(_, snapshot)| snapshot.journal.is_in_use())
            .collect()
    }

    /// Is told whenever any namespace has a new snapshot.
    pub fn publications(&self) -> watch::Receiver<()> {
        self.shared.published.subscribe()
    }

    pub fn health(&self) -> watch::Receiver<Health> {
        self.shared.ledger.health()
    }

    pub fn encoder(&self) -> &Encoder {
        &self.encoder
    }

    /// Applies all that `plan` drafts, or nothing. On return it is durable and visible.
    pub async fn write(
        &self,
        namespace: &str,
        plan: impl Fn(&mut Draft) -> Result<(), MemoryError> + Send + Sync + 'static,
    ) -> Result<Written, MemoryError> {
        let plan: Plan = Arc::new(plan);
        let proposal = self.propose(namespace, Arc::clone(&plan)).await?;
        self.commit(namespace, plan, Some(proposal)).await
    }

    /// As [`Self::write`], for a plan that takes microseconds. The writer drafts it, as it must anyway when writes meet.
    pub async fn write_briefly(
        &self,
        namespace: &str,
        plan: impl Fn(&mut Draft) -> Result<(), MemoryError> + Send + Sync + 'static,
    ) -> Result<Written, MemoryError> {
        self.commit(namespace, Arc::new(plan), None).await
    }

    /// What [`Self::write`] would do, with the revision that it would build on.
    pub async fn rehearse(
        &self,
        namespace: &str,
        plan: impl Fn(&mut Draft) -> Result<(), MemoryError> + Send + Sync + 'static,
    ) -> Result<Written, MemoryError> {
        let proposal = self.propose(namespace, Arc::new(plan)).await?;
        Ok(Written { revision: proposal.base.revision(), tally: proposal.tally })
    }

    /// Drops the history before a revision.
    pub async fn compact(&self, namespace: &str, revision: u64) -> Result<Arc<Snapshot>, MemoryError> {
        let present = self.snapshot(namespace);
        if revision <= present.journal.oldest() {
            return Ok(present);
        }
        self.rewrite(namespace, Arc::new(move |present| rewrite::compacted(present, revision))).await
    }

    /// Erases an entity from every revision, and from the disk.
    pub async fn purge(&self, namespace: &str, entity: String) -> Result<Arc<Snapshot>, MemoryError> {
        self.rewrite(namespace, Arc::new(move |present| rewrite::purged(present, &entity))).await
    }

    /// Erases a document from every revision, and from the disk.
    pub async fn purge_document(&self, namespace: &str, id: String) -> Result<Arc<Snapshot>, MemoryError> {
        self.rewrite(namespace, Arc::new(move |present| rewrite::without_document(present, id.clone()))).await
    }

    /// Erases a namespace, with its history.
    pub async fn drop_namespace(&self, namespace: &str) -> Result<Arc<Snapshot>, MemoryError> {
        let name = namespace.to_owned();
        self.rewrite(namespace, Arc::new(move |present| rewrite::dropped(present, &name))).await
    }

    /// Hands over the bytes of a backup, in pieces. They show every namespace as it is now, whatever is written meanwhile.
    pub async fn backup<F: Future>(&self, send: impl Fn(Vec<u8>) -> F) {
        let snapshots = self.shared.namespaces.load_full();
        let commits = snapshots
            .iter()
            .flat_map(|(name, snapshot)| snapshot.journal.entries().map(|entry| (name.as_str(), &entry.commit)));
        for piece in store::backup(self.encoder.identity(), commits, &self.shared.graphs) {
            send(piece).await;
        }
    }
}

/// Runs long work off the async threads.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, MemoryError> + Send + 'static,
) -> Result<T, MemoryError> {
    tokio::task::spawn_blocking(work).await.map_err(|_| MemoryError::Stopped)?
}
