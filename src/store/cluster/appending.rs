//! Appends to a namespace's log, by a compare-and-swap on its version.

use super::{
    Cluster,
    etcd::{RangeResponse, TxnRequest},
    layout::{Body, Entry, Guard, MOST_INLINE_BYTES, encode_rows},
};
use crate::store::{Advance, StoreError, Version, frame};

/// An advance's commits, in the form that its entry will hold.
pub struct Staged(Body);

impl Cluster {
    /// Uploads large commits ahead of their append, so that the one writer does not wait for that.
    pub async fn stage(&self, advance: &Advance<'_>) -> Result<Staged, StoreError> {
        let mut rows = Vec::new();
        for row in advance.rows() {
            rows.extend(frame::encode_delimited(&row));
            tokio::task::coop::consume_budget().await;
        }
        self.body(advance, rows).await.map(Staged)
    }

    /// Fails with [`StoreError::Outrun`] if the namespace has moved on. No other call may have this `slot` meanwhile.
    pub(super) async fn append(&self, slot: usize, advance: &Advance<'_>) -> Result<(), StoreError> {
        let &Advance { namespace, from, to, .. } = advance;
        self.expect_contact()?;
        let body = match advance.staged {
            Some(Staged(body)) => body.clone(),
            None => self.body(advance, encode_rows(advance.rows())).await?,
        };
        let entry = Entry { follows: from.time, revision: to.revision, body };
        let (layout, id) = (&self.layout, rand::random::<[u8; 16]>());
        let receipt = layout.receipt(*self.process.lock(), slot);

        let mut steps = vec![
            layout.head(namespace).put(frame::encode(&to)),
            layout.entry(namespace, to.revision).put(frame::encode(&entry)),
            receipt.clone().put(id.into()),
        ];
        if advance.is_rewrite() {
            steps.extend([
                layout.entries(namespace, 0..to.revision).delete(),
                layout.folds(namespace).put(Vec::new()),
                layout.erasure(namespace).put(Vec::new()),
            ]);
        }
        let head = layout.head(namespace);
        let is_unmoved =
            if from == Version::default() { head.are_absent() } else { head.have_value(frame::encode(&from)) };
        let appending = self.etcd.transact(|is_retry| {
            // A retry must fail only if the namespace has moved on, for only then can no earlier attempt still land.
            let nobody_waits = (!is_retry && !self.has_turn(namespace)).then(|| layout.turns(namespace).are_absent());
            let compare = [is_unmoved.clone()].into_iter().chain(nobody_waits).collect();
            TxnRequest { compare, success: steps.clone(), failure: vec![receipt.clone().get()] }
        });
        let reply = appending.await.map_err(|error| {
            // It may yet land, and must not then overwrite a later commit's receipt.
            *self.process.lock() = rand::random();
            if let StoreError::Etcd(cause) = error { StoreError::OutcomeUnknown(cause) } else { error }
        })?;

        self.chores.note(namespace, &entry.body);
        let has_receipt = |[receipt]: [RangeResponse; 1]| receipt.kvs.iter().any(|last| last.value == id);
        if reply.succeeded || has_receipt(reply.results()?) { Ok(()) } else { Err(StoreError::Outrun) }
    }

    async fn body(&self, advance: &Advance<'_>, rows: Vec<u8>) -> Result<Body, StoreError> {
        // A rewrite erases, so it must not seem to succeed while the object store is down.
        if rows.len() <= MOST_INLINE_BYTES && !advance.is_rewrite() {
            return Ok(Body::Inline(rows.into()));
        }
        self.upload(advance.namespace, Guard::Head(advance.from), rows).await
    }

    pub(super) async fn upload(&self, namespace: &str, guard: Guard, rows: Vec<u8>) -> Result<Body, StoreError> {
        let (name, bytes) = (guard.new_name(), rows.len());
        self.objects.within(namespace).put(&name, rows).await?;
        Ok(Body::Object { name, bytes })
    }
}
