//! Reads what the cluster has recorded.

use futures_util::{Stream, StreamExt, TryStreamExt, future::ready, stream};
use itertools::Itertools;

use super::{
    Cluster,
    etcd::RangeResponse,
    layout::{Body, Entry, decode_rows},
};
use crate::store::{History, StoreError, Version, frame};

/// At most 64 MiB.
const PAGE_ENTRIES: i64 = 1024;
const DOWNLOADS_AT_ONCE: usize = 4;

/// Some of a namespace's log, as it was at one moment.
pub(super) struct Page {
    pub head: Version,
    pub folds: i64,
    pub entries: Vec<Entry>,
    pub is_last: bool,
}

impl Cluster {
    /// At least as new as every write that was acknowledged before the call.
    pub async fn head(&self, namespace: &str) -> Result<Version, StoreError> {
        self.expect_contact()?;
        let [head] = self.etcd.read([self.layout.head(namespace).get()]).await?;
        version(&head)
    }

    /// As [`Self::head`], for each namespace that this server holds.
    pub async fn heads(&self) -> Result<Vec<(String, Version)>, StoreError> {
        self.expect_contact()?;
        let [heads] = self.etcd.read([self.layout.heads().get()]).await?;
        heads
            .kvs
            .iter()
            .map(|head| self.layout.read_head(head))
            .filter_ok(|(namespace, _)| self.holds(namespace))
            .collect()
    }

    /// Each new version from now on, until the watch fails or etcd cancels it.
    pub async fn changes(&self) -> Result<impl Stream<Item = (String, Version)>, StoreError> {
        let replies = self.etcd.watch(self.layout.heads()).await?;
        let replies = tokio_stream::StreamExt::map_while(replies, |reply| reply.ok().filter(|reply| !reply.canceled));
        let heads =
            replies.flat_map(|reply| stream::iter(reply.events)).map(|event| self.layout.read_head(&event.kv?).ok());
        Ok(heads.filter_map(|head| ready(head.filter(|(namespace, _)| self.holds(namespace)))))
    }

    /// The commits after a version, up to the present one. If the history was rewritten since, all of them.
    pub async fn history_after(&self, namespace: &str, known: Version) -> Result<History, StoreError> {
        let (mut history, mut reached) = (History { rewrites: known.rewrites, commits: Vec::new() }, known);
        let mut unreadable_at = None;
        loop {
            let Page { head, folds, entries, is_last } = self.page(namespace, reached.revision).await?;
            if head.rewrites != history.rewrites {
                history = History { rewrites: head.rewrites, commits: Vec::new() };
                reached = history.version();
                continue;
            }
            let follows = entries.first().map(|first| first.follows);
            let (rows, is_whole) = self.rows(namespace, entries).await?;
            let decoding = tokio::task::spawn_blocking(move || decode_rows(&rows));
            let mut contents = decoding.await.map_err(|cause| StoreError::Damaged(cause.to_string()))??;
            let mut commits = contents.namespaces.remove(namespace).unwrap_or_default().commits;
            let new = commits.split_off(commits.partition_point(|commit| commit.revision <= reached.revision));
            if reached.revision > 0
                && !new.is_empty()
                && commits.last().map(|last| last.time).or(follows) != Some(reached.time)
            {
                return Err(StoreError::Diverged);
            }
            history.commits.extend(new);
            reached = reached.max(history.version());
            // An object is gone if a fold or a rewrite has just replaced it, and then the log is read on from here.
            match is_whole {
                true if is_last => return Ok(history),
                false if unreadable_at.replace(folds) == Some(folds) => {
                    return Err(StoreError::Objects("an object that etcd points to is gone".into()));
                }
                _ => {}
            }
        }
    }

    /// Starts with the entry that holds the first revision after this one.
    pub(super) async fn page(&self, namespace: &str, after: u64) -> Result<Page, StoreError> {
        let entries = self.layout.entries(namespace, after + 1..u64::MAX).get_first(PAGE_ENTRIES);
        let gets = [self.layout.head(namespace).get(), self.layout.folds(namespace).get(), entries];
        let [head, folds, entries] = self.etcd.read(gets).await?;
        Ok(Page {
            head: version(&head)?,
            folds: folds.kvs.first().map_or(0, |folds| folds.version),
            entries: entries.kvs.iter().map(|entry| frame::decode(&entry.value)).try_collect()?,
            is_last: !entries.more,
        })
    }

    /// Their rows, end to end, up to any object that is gone; and whether none was.
    pub(super) async fn rows(&self, namespace: &str, entries: Vec<Entry>) -> Result<(Vec<u8>, bool), StoreError> {
        let objects = &self.objects.within(namespace);
        let bodies = stream::iter(entries).map(|Entry { body, .. }| async move {
            match body {
                Body::Inline(rows) => Ok(Some(rows.into_vec())),
                Body::Object { name, .. } => objects.get(&name).await,
            }
        });
        let bodies: Vec<_> = bodies.buffered(DOWNLOADS_AT_ONCE).try_collect().await?;
        let is_whole = bodies.iter().all(Option::is_some);
        Ok((bodies.into_iter().map_while(|body| body).concat(), is_whole))
    }
}

fn version(head: &RangeResponse) -> Result<Version, StoreError> {
    head.kvs.first().map_or(Ok(Version::default()), |head| frame::decode(&head.value))
}
