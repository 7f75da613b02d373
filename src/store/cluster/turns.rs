//! A queue for the servers that contend for a namespace, so that small writes cannot outrun a large one for ever.
//! It gives only fairness: the compare-and-swap keeps the log right whoever thinks that it is their turn.

use std::{
    collections::HashMap,
    future::pending,
    sync::{Arc, Weak},
    time::Duration,
};

use parking_lot::Mutex;
use tokio::{sync::watch, time::sleep};

use super::{
    Cluster,
    etcd::{LeaseId, TxnRequest},
};
use crate::store::StoreError;

/// A server that dies in its turn holds up the others for so long.
const LEASE: Duration = Duration::from_secs(3);
const SHORTEST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(50);

/// `None` while it waits.
type Outcome = Option<Result<(), StoreError>>;

/// This server's place in a namespace's queue, which all its writes share. It is given up when the last drops it.
pub struct Turn(watch::Receiver<Outcome>);

#[derive(Default)]
pub struct Turns(Mutex<HashMap<String, Weak<Turn>>>);

impl Cluster {
    /// Returns once the servers that came first have had theirs.
    pub async fn take_turn(self: &Arc<Self>, namespace: &str) -> Result<Arc<Turn>, StoreError> {
        let turn = self.join_queue(namespace);
        let outcome = turn.0.clone().wait_for(Option::is_some).await.ok().and_then(|outcome| outcome.clone());
        outcome.unwrap_or(Ok(())).map(|()| turn)
    }

    pub(super) fn has_turn(&self, namespace: &str) -> bool {
        let turn = self.turns.0.lock().get(namespace).and_then(Weak::upgrade);
        turn.is_some_and(|turn| turn.0.borrow().is_some())
    }

    fn join_queue(self: &Arc<Self>, namespace: &str) -> Arc<Turn> {
        let mut turns = self.turns.0.lock();
        turns.retain(|_, turn| turn.strong_count() > 0);
        turns.get(namespace).and_then(Weak::upgrade).unwrap_or_else(|| {
            let (sender, receiver) = watch::channel(None);
            let turn = Arc::new(Turn(receiver));
            turns.insert(namespace.into(), Arc::downgrade(&turn));
            tokio::spawn(Arc::clone(self).hold_place(namespace.into(), sender));
            turn
        })
    }

    async fn hold_place(self: Arc<Self>, namespace: String, outcome: watch::Sender<Outcome>) {
        let lease = match self.etcd.grant(LEASE).await {
            Ok(lease) => lease,
            Err(error) => return drop(outcome.send_replace(Some(Err(error)))),
        };
        let waiting = async {
            outcome.send_replace(Some(self.wait_in_queue(&namespace, lease).await));
            pending().await
        };
        let renewing = async {
            loop {
                sleep(LEASE / 3).await;
                self.etcd.renew(lease).await.ok();
            }
        };
        tokio::select! {
            () = waiting => {}
            () = renewing => {}
            () = outcome.closed() => {}
        }
        // Failing that, it expires.
        self.etcd.revoke(lease).await.ok();
    }

    async fn wait_in_queue(&self, namespace: &str, lease: LeaseId) -> Result<(), StoreError> {
        let (own, all) = (self.layout.turn(namespace, lease.id), || self.layout.turns(namespace).get());
        let joining = self.etcd.transact(|_| TxnRequest::of([own.clone().put_during(lease), all()]));
        let ([mut queue], mut pause) = (joining.await?.results()?, SHORTEST_PAUSE);
        loop {
            let first = queue.kvs.iter().min_by_key(|place| place.create_revision);
            // If its lease has run out, it goes ahead and takes its chance.
            if first.is_some_and(|first| first.key == own.key) || queue.kvs.iter().all(|place| place.key != own.key) {
                return Ok(());
            }
            sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause + pause / 4);
            [queue] = self.etcd.read([all()]).await?;
        }
    }
}
