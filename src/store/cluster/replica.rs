//! The ledger of a server in a cluster. Its own log is only a cache, which spares it a download at start-up.

use std::{
    iter::zip,
    slice,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use futures_util::future::join_all;
use itertools::Itertools;
use tokio::{runtime::Handle, sync::watch};

use super::Cluster;
use crate::store::{Advance, Health, Ledger, Log, StoreError};

/// So many namespaces are appended to at once.
const SLOTS: usize = 16;

pub struct Replica {
    cluster: Arc<Cluster>,
    cache: Log,
    /// After a failure, later commits would leave a gap in the cache.
    is_caching: AtomicBool,
    runtime: Handle,
}

impl Replica {
    /// It must be made on the runtime that the cluster was joined on.
    pub fn new(cluster: Arc<Cluster>, cache: Log) -> Self {
        Self { cluster, cache, is_caching: AtomicBool::new(true), runtime: Handle::current() }
    }

    fn cache(&self, advances: &[Advance]) {
        if !advances.is_empty()
            && self.is_caching.load(Ordering::Relaxed)
            && let Some(Err(error)) = self.cache.record(advances).pop()
        {
            self.is_caching.store(false, Ordering::Relaxed);
            tracing::error!("there is no cache until a restart: {error}");
            // It would outlast a later purge.
            self.cache.discard().unwrap_or_else(|error| tracing::error!("the cache cannot be removed: {error}"));
        }
    }
}

impl Ledger for Replica {
    fn record(&self, advances: &[Advance]) -> Vec<Result<(), StoreError>> {
        let append = |some: &[Advance]| {
            self.runtime.block_on(join_all((0..).zip(some).map(|(slot, advance)| self.cluster.append(slot, advance))))
        };
        let outcomes = advances.chunks(SLOTS).flat_map(append).collect_vec();
        let recorded = zip(advances, &outcomes).filter(|(_, outcome)| outcome.is_ok());
        self.cache(&recorded.map(|(advance, _)| advance.clone()).collect_vec());
        outcomes
    }

    fn mirror(&self, advance: &Advance) {
        self.cache(slice::from_ref(advance));
    }

    fn health(&self) -> watch::Receiver<Health> {
        self.cluster.health.subscribe()
    }
}
