//! Watch. Each reader follows the journal at its own pace, so none holds up a write or misses one.

use std::sync::Arc;

use itertools::Itertools;
use prost::Message;
use tokio::sync::watch;

use super::{MemoryService, Replies, ServiceError, replies, requests, streams::Outlet};
use crate::{
    api::{FULL_MESSAGE_BYTES, WatchRequest, WatchResponse, in_messages},
    memory::{Entry, Memory, Snapshot},
    store::CommitKind,
};

/// How many revisions a reader may lose on the writers.
const MOST_LAG: u64 = 4096;

impl MemoryService {
    /// The stream ends only with an error.
    pub async fn watch(&self, request: WatchRequest) -> Result<Replies<WatchResponse>, ServiceError> {
        let namespace = requests::namespace(&request.namespace)?.to_owned();
        let present = self.memory.snapshot(&namespace);
        let sent = request.after_revision.unwrap_or(present.revision());
        drop(present.journal.after(sent)?);

        let mut watcher =
            Watcher { publications: self.memory.publications(), memory: Arc::clone(&self.memory), namespace, sent };
        let mut closing = self.closing.subscribe();
        self.streams.open(async move |outlet| {
            tokio::select! {
                failed = watcher.follow(&outlet) => failed,
                _ = closing.wait_for(|&is_closing| is_closing) => Err(ServiceError::Closing),
            }
        })
    }

    /// Ends every watch, which would otherwise keep a stopping server open.
    pub fn close_watches(&self) {
        self.closing.send_replace(true);
    }
}

struct Watcher {
    memory: Arc<Memory>,
    publications: watch::Receiver<()>,
    namespace: String,
    /// The last revision that was sent whole.
    sent: u64,
}

impl Watcher {
    async fn follow(&mut self, outlet: &Outlet<WatchResponse>) -> Result<(), ServiceError> {
        let mut least_lag = u64::MAX;
        loop {
            self.publications.mark_unchanged();
            let present = self.memory.snapshot(&self.namespace);
            let lag = present.revision() - self.sent;
            least_lag = least_lag.min(lag);
            if lag - least_lag > MOST_LAG {
                return Err(ServiceError::FellBehind { resume_after: self.sent });
            }
            let Some(entry) = present.journal.after(self.sent)?.next() else {
                drop(present);
                self.publications.changed().await.ok();
                continue;
            };
            for message in messages(&present, entry) {
                outlet.send(message).await;
            }
            self.sent += 1;
        }
    }
}

fn messages<'a>(memory: &'a Snapshot, entry @ Entry { commit, .. }: &'a Entry) -> impl Iterator<Item = WatchResponse> {
    let steps = entry.steps().filter(|(change, replaced)| change.is_visible_after(replaced));
    let mut removed =
        in_messages(steps.clone().filter_map(|(_, replaced)| replies::state(memory, &replaced))).peekable();
    let mut added = in_messages(steps.filter_map(|(change, _)| replies::state(memory, change)));
    let parts = std::iter::from_fn(move || {
        let removals = removed.next();
        let has_room = removals.iter().flatten().map(Message::encoded_len).sum::<usize>() < FULL_MESSAGE_BYTES / 2;
        let additions = (has_room && removed.peek().is_none()).then(|| added.next()).flatten();
        (removals.is_some() || additions.is_some())
            .then(|| (removals.unwrap_or_default(), additions.unwrap_or_default()))
    });
    parts.pad_using(1, |_| Default::default()).with_position().map(|(position, (removed, added))| WatchResponse {
        revision: commit.revision,
        added,
        removed,
        more: !position.is_last(),
        purged: commit.kind == CommitKind::Purge,
        time: replies::moment(commit).time,
    })
}
