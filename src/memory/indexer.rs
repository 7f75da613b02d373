//! Builds the indexes' segments in the background, so that no write waits for one.

use std::{
    cell::Cell,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread::{self, JoinHandle},
};

use super::{Shared, Snapshot};
use crate::index::{Graph, Vector};

pub(super) struct Indexer {
    stopping: Arc<AtomicBool>,
    /// `None` only while dropping.
    thread: Option<JoinHandle<()>>,
}

impl Indexer {
    /// Returns once the saved segments are in use.
    pub fn start(shared: Arc<Shared>) -> Self {
        shared.namespaces.load().values().for_each(|snapshot| Self::load_saved(snapshot, &shared));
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
    pub fn load_saved(snapshot: &Snapshot, shared: &Shared) {
        while snapshot.seal_next_graph(|_, digest| shared.graphs.load(digest)) {}
        snapshot.documents.keywords().load_saved(|digest| shared.keywords.load(digest));
    }

    /// Removes the saved segments that no namespace searches.
    pub fn remove_unused(shared: &Shared) {
        let snapshots = shared.namespaces.load();
        let graphs = snapshots
            .values()
            .flat_map(|snapshot| [snapshot.entities.vectors().digests(), snapshot.documents.vectors().digests()]);
        shared.graphs.keep_only(graphs.flatten()).unwrap_or_else(warn);
        let keywords = snapshots.values().flat_map(|snapshot| snapshot.documents.keywords().digests());
        shared.keywords.keep_only(keywords).unwrap_or_else(warn);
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
    let saved = Cell::new(false);
    let save = |digest, segment: &_| saved.set(shared.keywords.save(digest, segment).map_err(warn).is_ok());
    let snapshots = shared.namespaces.load_full();
    // Keywords go first: a search waits for them, but only goes slower for want of a graph.
    let sealed_keywords = snapshots.values().any(|snapshot| snapshot.documents.keywords().seal_next(save));
    let sealed_graph = !sealed_keywords && snapshots.values().any(|snapshot| snapshot.seal_next_graph(supply));
    if (sealed_graph || saved.get()) && !snapshots.values().any(|snapshot| snapshot.lacks_graphs()) {
        Indexer::remove_unused(shared);
    }
    sealed_keywords || sealed_graph
}

impl Snapshot {
    /// Whether some vectors are still searched exactly, for want of their graph.
    pub fn lacks_graphs(&self) -> bool {
        self.entities.vectors().is_building() || self.documents.vectors().is_building()
    }

    fn seal_next_graph(&self, supply: impl Fn(&[Vector], u128) -> Option<Graph>) -> bool {
        self.entities.vectors().seal_next(&supply) || self.documents.vectors().seal_next(&supply)
    }
}

fn warn(error: std::io::Error) {
    tracing::warn!("cannot update the saved indexes, so a restart will build them again: {error}");
}
