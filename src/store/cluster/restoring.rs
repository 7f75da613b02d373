//! Gives a cluster the namespaces of a backup.

use super::Cluster;
use crate::store::{Advance, Commit, CommitKind, Contents, History, StoreError, Version};

impl Cluster {
    /// It is refused if any of them is in use.
    pub async fn restore(&self, backup: &Contents) -> Result<(), StoreError> {
        let mut plans = Vec::new();
        for (namespace, history) in &backup.namespaces {
            let present = self.history_after(namespace, Version::default()).await?;
            match (is_in_use(&present), is_in_use(history)) {
                (true, true) => return Err(StoreError::Occupied(format!("the cluster's namespace {namespace:?}"))),
                (_, false) if !present.commits.is_empty() => {}
                _ => plans.push((namespace, history, present.version())),
            }
        }
        for (namespace, history, from) in plans {
            // A dropped namespace's revisions must not go back, so the old ones then give way to its next.
            let is_older = history.version().revision <= from.revision;
            let next = is_older.then(|| Commit::new(from.revision + 1, CommitKind::Compacted, Vec::new()));
            let commits: Vec<_> = history.commits.iter().chain(&next).collect();
            let to = Version::of(from.rewrites + 1, commits.last().copied());
            self.append(0, &Advance { namespace, from, to, commits, staged: None }).await?;
        }
        Ok(())
    }
}

fn is_in_use(history: &History) -> bool {
    history.commits.last().is_some_and(|last| last.kind != CommitKind::Drop)
}
