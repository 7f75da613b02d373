//! What the writer needs of a store, whether that is one machine's or a cluster's.

use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use super::{Commit, Staged, StoreError, rows::Row};

/// Tells the states of a namespace apart. It only grows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Version {
    /// How often the history was rewritten, which a compaction does without a new revision.
    pub rewrites: u64,
    pub revision: u64,
    /// That revision's. It tells two that have one number, as after etcd is put back to an older copy.
    pub time: u64,
}

impl Version {
    pub fn of(rewrites: u64, last: Option<&Commit>) -> Self {
        let (revision, time) = last.map_or((0, 0), |last| (last.revision, last.time));
        Self { rewrites, revision, time }
    }
}

/// Takes a namespace from one version to a later one.
#[derive(Clone)]
pub struct Advance<'a> {
    pub namespace: &'a str,
    pub from: Version,
    pub to: Version,
    /// Those after `from`, or for a rewrite, the whole new history.
    pub commits: Vec<&'a Commit>,
    /// Those commits, if they are in a cluster's object store already.
    pub staged: Option<&'a Staged>,
}

impl Advance<'_> {
    pub fn is_rewrite(&self) -> bool {
        self.from.rewrites != self.to.rewrites
    }

    pub(super) fn rows(&self) -> impl Iterator<Item = Row> {
        self.commits.iter().flat_map(|commit| Row::parts(self.namespace, commit))
    }
}

/// What a server can do at present.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Health {
    Sound,
    /// Its disk takes no writes.
    ReadOnly,
    /// It cannot reach etcd, so it can neither write nor know that it is up to date.
    CutOff,
}

impl Health {
    /// Makes this the health if the outcome is a failure, and else [`Self::Sound`]. A change is logged.
    pub(super) fn report_unless(self, outcome: &Result<(), StoreError>, health: &watch::Sender<Self>) {
        let present = if outcome.is_ok() { Self::Sound } else { self };
        if health.send_if_modified(|known| std::mem::replace(known, present) != present) {
            match outcome {
                Ok(()) => tracing::info!("writes are taken again"),
                Err(error) => tracing::error!("writes are refused: {error}"),
            }
        }
    }
}

/// Puts commits in order, and makes them durable. Its methods block, and one thread calls them.
pub trait Ledger: Send + Sync {
    /// Gives each advance's outcome. Each is of another namespace, and is recorded whole or not at all. A rewrite comes alone.
    fn record(&self, advances: &[Advance]) -> Vec<Result<(), StoreError>>;

    /// Takes note of what another server recorded.
    fn mirror(&self, _: &Advance) {}

    /// Tries to become [`Health::Sound`] again.
    fn recover(&self) {}

    fn health(&self) -> watch::Receiver<Health>;
}
