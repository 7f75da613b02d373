//! Builds the HNSW graphs in the background, so that no write waits for one.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread::{self, JoinHandle},
};

use super::{Shared, Snapshot};
use crate::{index::Graph, store::GraphFiles};

pub(super) struct Indexer {
    stopping: Arc<AtomicBool>,
    /// `None` only while dropping.
    thread: Option<JoinHandle<()>>,
}

impl Indexer {
    /// Returns once the saved graphs are in use.
    pub fn start(shared: Arc<Shared>) -> Self {
        shared.namespaces.load().values().for_each(|snapshot| Self::load_saved(snapshot, &shared.graphs));
        let stopping = Arc::new(AtomicBool::new(false));
        let stop = Arc::clone(&stopping);
        let thread = thread::spawn(move || {
            let keep_going = || !stop.load(Ordering::Relaxed);
            while keep_going() {
                if !seal_one(&shared, keep_going) {
                    thread::park();
                }
            }
        });
        Self { stopping, thread: Some(thread) }
    }

    /// For a snapshot that is not published yet.
    pub fn load_saved(snapshot: &Snapshot, files: &GraphFiles) {
        while snapshot.entities.vectors().seal_next(|_, digest| files.load(digest)) {}
    }

    /// Removes the saved graphs that no namespace searches.
    pub fn remove_unused(shared: &Shared) {
        let snapshots = shared.namespaces.load();
        shared
            .graphs
            .keep_only(snapshots.values().flat_map(|snapshot| snapshot.entities.vectors().digests()))
            .unwrap_or_else(warn);
    }

    /// Has it look for work.
    pub fn wake(&self) {
        self.thread.iter().for_each(|thread| thread.thread().unpark());
    }
}

impl Drop for Indexer {
    fn drop(&mut self) {
        self.stopping.store(true, Ordering::Relaxed);
        self.wake();
        self.thread.take().map(JoinHandle::join);
    }
}

/// Returns whether there was a segment to seal.
fn seal_one(shared: &Shared, keep_going: impl Fn() -> bool + Copy) -> bool {
    let files = &shared.graphs;
    let supply = |vectors: &[_], digest| {
        files.load(digest).or_else(|| {
            Graph::build(vectors, keep_going).inspect(|graph| files.save(digest, graph).unwrap_or_else(warn))
        })
    };
    let indexes: Vec<_> =
        shared.namespaces.load().values().map(|snapshot| snapshot.entities.vectors().clone()).collect();
    let sealed = indexes.iter().any(|index| index.seal_next(supply));
    if sealed && !indexes.iter().any(|index| index.is_building()) {
        Indexer::remove_unused(shared);
    }
    sealed
}

fn warn(error: std::io::Error) {
    tracing::warn!("cannot update the saved search graphs, so a restart will build them again: {error}");
}
