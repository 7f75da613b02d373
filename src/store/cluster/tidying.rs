//! Keeps etcd below its quota: folds a log's entries into checkpoints, and deletes the objects that no entry needs.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use super::{
    Cluster,
    etcd::TxnRequest,
    layout::{Body, Entry, Guard},
    reading::Page,
};
use crate::store::{StoreError, frame};

pub const INTERVAL: Duration = Duration::from_millis(250);
pub const ERASURE_INTERVAL: Duration = Duration::from_secs(30);
/// A namespace is tidied once this server has written so much to it, or anything so long ago.
const FOLDED_BYTES: usize = 256 << 10;
const LONGEST_UNFOLDED: Duration = Duration::from_secs(300);
/// Each entry counts as at least this, so that many small ones are folded too.
const LEAST_ENTRY_BYTES: usize = 1 << 10;
/// A checkpoint of this size is left as it is.
const FULL_CHECKPOINT_BYTES: usize = 256 << 20;
const RETRY_PAUSE: Duration = Duration::from_secs(5);

/// For each namespace, how much this server has written since it was tidied, and since when.
#[derive(Default)]
pub struct Chores(Mutex<HashMap<String, (usize, Instant)>>);

impl Chores {
    pub fn note(&self, namespace: &str, body: &Body) {
        self.add(namespace, size(body));
    }

    fn demand(&self, namespace: &str) {
        self.add(namespace, FOLDED_BYTES);
    }

    fn add(&self, namespace: &str, bytes: usize) {
        self.0.lock().entry(namespace.into()).or_insert((0, Instant::now())).0 += bytes;
    }

    fn take_due(&self) -> Vec<String> {
        let mut written = self.0.lock();
        let due = written.extract_if(|_, (bytes, since)| *bytes >= FOLDED_BYTES || since.elapsed() > LONGEST_UNFOLDED);
        due.map(|(namespace, _)| namespace).collect()
    }
}

impl Cluster {
    /// If it cannot, that is logged, and tried again later. Returns whether it could.
    pub async fn tidy(&self, namespace: &str) -> bool {
        let tidying = async {
            while self.fold(namespace).await? {}
            self.etcd.compact().await?;
            self.sweep(namespace).await
        };
        let outcome = tidying.await.inspect_err(|error| tracing::warn!("a log cannot be trimmed for now: {error}"));
        outcome.inspect_err(|_| self.chores.demand(namespace)).is_ok()
    }

    pub(super) async fn do_chores(self: Arc<Self>) {
        let mut has_failed = false;
        for namespace in self.chores.take_due() {
            has_failed |= !self.tidy(&namespace).await;
        }
        if has_failed {
            tokio::time::sleep(RETRY_PAUSE).await;
        }
    }

    /// The server that made a rewrite may have died before it deleted the old objects.
    pub(super) async fn take_over_erasures(self: Arc<Self>) {
        if let Ok([pending]) = self.etcd.read([self.layout.erasures().get()]).await {
            pending.kvs.iter().for_each(|erasure| self.chores.demand(&self.layout.erasures().rest_of(&erasure.key)));
        }
    }

    /// Puts one entry and its object in the place of a run of entries. Returns whether there may be more to fold.
    async fn fold(&self, namespace: &str) -> Result<bool, StoreError> {
        let Page { folds, mut entries, is_last, .. } = self.page(namespace, 0).await?;
        let run = entries.split_off(start_of_run(&entries));
        let [Entry { revision: first, follows, .. }, .., Entry { revision: last, .. }] = run[..] else {
            return Ok(false);
        };
        let (rows, true) = self.rows(namespace, run).await? else { return Ok(false) };
        let checkpoint =
            Entry { follows, revision: last, body: self.upload(namespace, Guard::Folds(folds), rows).await? };
        let layout = &self.layout;
        let folding = TxnRequest::of([
            layout.entries(namespace, first..last).delete(),
            layout.entry(namespace, last).put(frame::encode(&checkpoint)),
            layout.folds(namespace).put(Vec::new()),
        ]);
        let folding = folding.only_if(layout.folds(namespace).were_put(folds));
        Ok(self.etcd.transact(|_| folding.clone()).await?.succeeded && !is_last)
    }

    /// The objects are listed before the log is read. So one that has no entry, and whose guard has failed, will never have one.
    async fn sweep(&self, namespace: &str) -> Result<(), StoreError> {
        let objects = self.objects.within(namespace);
        let (names, page) = (objects.names().await?, self.page(namespace, 0).await?);
        let guards = [Guard::Head(page.head), Guard::Folds(page.folds)].map(|guard| guard.prefix());
        let has_entry = |object: &str| {
            page.entries.iter().any(|entry| matches!(&entry.body, Body::Object { name, .. } if name == object))
        };
        if !page.is_last {
            self.chores.demand(namespace);
            return Ok(());
        }
        for name in names {
            if !has_entry(&name) && !guards.iter().any(|guard| name.starts_with(guard)) {
                objects.delete(&name).await?;
            }
        }
        let erased = TxnRequest::of([self.layout.erasure(namespace).delete()])
            .only_if(self.layout.folds(namespace).were_put(page.folds));
        self.etcd.transact(|_| erased.clone()).await.map(drop)
    }
}

/// The run takes every inline entry, and the objects before those that are not much larger than it.
/// So a log has few objects, and each byte is copied only a few times.
fn start_of_run(entries: &[Entry]) -> usize {
    let mut start = entries
        .iter()
        .position(|entry| matches!(entry.body, Body::Inline(_)))
        .unwrap_or(entries.len().saturating_sub(1));
    let mut bytes: usize = entries[start..].iter().map(|entry| size(&entry.body)).sum();
    while let Some(earlier) = entries[..start].last().map(|entry| size(&entry.body))
        && earlier <= (2 * bytes).clamp(FOLDED_BYTES, FULL_CHECKPOINT_BYTES)
    {
        (start, bytes) = (start - 1, bytes + earlier);
    }
    start
}

fn size(body: &Body) -> usize {
    match body {
        Body::Inline(rows) => rows.len().max(LEAST_ENTRY_BYTES),
        Body::Object { bytes, .. } => *bytes,
    }
}
