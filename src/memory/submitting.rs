//! Takes work to the writer, and again for as long as another write gets in first.

use std::sync::Arc;

use super::{
    Memory, MemoryError, Plan, Snapshot, Written, blocking,
    group::{Outcome, Write},
    proposal::{Embeddings, Prepared, Proposal},
    writer::Rewrite,
};
use crate::store::{Staged, StoreError};

impl Memory {
    pub(super) async fn propose(&self, namespace: &str, plan: Plan) -> Result<Proposal, MemoryError> {
        let base = self.snapshot(namespace);
        blocking(move || Proposal::draft(base, &plan)).await
    }

    /// With no `proposal`, the writer drafts it.
    pub(super) async fn commit(
        &self,
        namespace: &str,
        plan: Plan,
        mut proposal: Option<Proposal>,
    ) -> Result<Written, MemoryError> {
        let (mut embeddings, is_brief, mut _turn) = (Arc::<Embeddings>::default(), proposal.is_none(), None);
        loop {
            let mut prepared = None;
            if let Some(proposal) = proposal {
                Arc::make_mut(&mut embeddings).extend(&self.encoder, proposal.unembedded()).await?;
                let embeddings = Arc::clone(&embeddings);
                let ready = blocking(move || Ok(proposal.prepare(&embeddings))).await?;
                prepared = Some(Prepared { staged: self.stage(namespace, &ready).await?, ..ready });
            }
            let write = Write {
                namespace: namespace.into(),
                plan: Arc::clone(&plan),
                prepared,
                embeddings: Arc::clone(&embeddings),
            };
            proposal = match self.writer.write(write).await {
                Ok(Outcome::Written(written)) => return Ok(written),
                Ok(Outcome::NeedsVectors(drafted)) => Some(drafted),
                Err(MemoryError::Store(StoreError::Outrun)) => {
                    _turn = Some(self.take_turn(namespace).await?);
                    if is_brief { None } else { Some(self.propose(namespace, Arc::clone(&plan)).await?) }
                }
                Err(error) => return Err(error),
            };
        }
    }

    pub(super) async fn rewrite(&self, namespace: &str, commits: Rewrite) -> Result<Arc<Snapshot>, MemoryError> {
        let mut turn = None;
        let rewritten = loop {
            match self.writer.rewrite(namespace, Arc::clone(&commits)).await {
                Err(MemoryError::Store(StoreError::Outrun)) => turn = Some(self.take_turn(namespace).await?),
                outcome => break outcome?,
            }
        };
        drop(turn);
        // What was purged should be gone from etcd's history and from the objects when the call returns.
        if let Some(follower) = &self.follower {
            follower.cluster.tidy(namespace).await;
        }
        Ok(rewritten)
    }

    /// Only in a cluster, and only if the write is not stale already.
    async fn stage(&self, namespace: &str, write: &Prepared) -> Result<Option<Staged>, StoreError> {
        match &self.follower {
            Some(follower) if write.base_version == self.snapshot(namespace).version() => {
                follower.cluster.stage(&write.next.advance(namespace, write.base_version)).await.map(Some)
            }
            _ => Ok(None),
        }
    }
}
