//! A memory that several servers share. Each namespace is an ordered log in etcd, whose large
//! and old entries are objects. Consensus and replication are theirs.

mod appending;
mod etcd;
mod layout;
mod objects;
mod reading;
mod replica;
mod requests;
mod restoring;
mod tidying;
mod turns;

use std::{
    collections::BTreeSet,
    sync::{Arc, Weak},
    time::Duration,
};

use parking_lot::Mutex;
use tokio::sync::watch;
use tonic::transport::Endpoint;

pub use appending::Staged;
pub use replica::Replica;
pub use turns::Turn;

use super::{Health, Settings, StoreError};
use crate::encoder::EncoderIdentity;
use etcd::{Etcd, TxnRequest};
use layout::Layout;
use objects::Objects;

const HEARTBEAT: Duration = Duration::from_millis(500);
/// A server that etcd has not answered for so long is cut off. An election takes less.
const SILENCE: Duration = Duration::from_secs(3);
/// An object that shows that a folder is this cluster's.
const MARKER: &str = "cluster";

/// Where a cluster keeps its memory, and which part of it a server holds.
#[derive(Debug, Clone)]
pub struct ClusterOptions {
    pub etcd: Vec<Endpoint>,
    /// `s3://bucket/prefix` or `file:///folder`.
    pub objects: String,
    /// Tells it from others in the same etcd.
    pub name: String,
    /// `None` means all.
    pub namespaces: Option<BTreeSet<String>>,
}

/// One server's view of its cluster.
pub struct Cluster {
    etcd: Etcd,
    layout: Layout,
    objects: Objects,
    settings: Settings,
    namespaces: Option<BTreeSet<String>>,
    health: watch::Sender<Health>,
    /// Names this server's receipts.
    process: Mutex<u128>,
    turns: turns::Turns,
    chores: tidying::Chores,
}

impl Cluster {
    /// The first server to come founds the cluster, and binds it to its encoder.
    pub async fn join(options: &ClusterOptions, encoder: &EncoderIdentity) -> Result<Arc<Self>, StoreError> {
        if options.etcd.is_empty() {
            return Err(StoreError::Etcd("no member is named".into()));
        }
        let (etcd, layout, store) =
            (Etcd::new(&options.etcd), Layout::new(&options.name), Objects::open(&options.objects)?);
        let folder_of = |settings: &Settings| store.within(settings.cluster.unwrap_or_default().to_le_bytes());
        let settings = loop {
            let [stored] = etcd.read([layout.settings().get()]).await?;
            if let Some(stored) = stored.kvs.first() {
                break layout::decode_rows(&stored.value)?.settings()?;
            }
            let own = Settings { encoder: encoder.clone(), cluster: Some(rand::random()) };
            folder_of(&own).put(MARKER, options.name.clone().into()).await?;
            let founding = TxnRequest::of([layout.settings().put(layout::encode_rows(own.rows()))])
                .only_if(layout.settings().are_absent());
            etcd.transact(|_| founding.clone()).await?;
        };
        settings.expect_encoder(encoder)?;
        let objects = folder_of(&settings);
        objects.get(MARKER).await?.ok_or(StoreError::OtherObjects)?;

        let cluster = Arc::new(Self {
            etcd,
            layout,
            objects,
            settings,
            namespaces: options.namespaces.clone(),
            health: watch::Sender::new(Health::Sound),
            process: Mutex::new(rand::random()),
            turns: turns::Turns::default(),
            chores: tidying::Chores::default(),
        });
        tokio::spawn(every(HEARTBEAT, Arc::downgrade(&cluster), Self::beat));
        tokio::spawn(every(tidying::ERASURE_INTERVAL, Arc::downgrade(&cluster), Self::take_over_erasures));
        tokio::spawn(every(tidying::INTERVAL, Arc::downgrade(&cluster), Self::do_chores));
        Ok(cluster)
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn holds(&self, namespace: &str) -> bool {
        self.namespaces.as_ref().is_none_or(|held| held.contains(namespace))
    }

    /// Fails at once where a call to etcd would fail slowly.
    fn expect_contact(&self) -> Result<(), StoreError> {
        let is_cut_off = *self.health.borrow() == Health::CutOff;
        if is_cut_off { Err(StoreError::Etcd("this server is cut off from it".into())) } else { Ok(()) }
    }

    async fn beat(self: Arc<Self>) {
        Health::CutOff.report_unless(&self.etcd.revision(SILENCE).await.map(drop), &self.health);
    }
}

/// For as long as the cluster is in use.
async fn every<F: Future>(pause: Duration, cluster: Weak<Cluster>, work: impl Fn(Arc<Cluster>) -> F) {
    while let Some(cluster) = cluster.upgrade() {
        work(cluster).await;
        tokio::time::sleep(pause).await;
    }
}
