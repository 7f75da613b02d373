//! Why the store could not be used.

use std::{
    io::ErrorKind::{InvalidData, UnexpectedEof},
    path::PathBuf,
};

/// A failure of the durable store.
#[derive(Debug, Clone, thiserror::Error)]
pub enum StoreError {
    #[error("{0} is in use by another factmem process. Stop that one, or pass another --data folder")]
    InUse(PathBuf),
    #[error("{0} holds no memory. Pass the folder that `factmem serve` had as --data")]
    NoMemory(PathBuf),
    #[error("the memory has format {found}, and this factmem reads format {supported}. Upgrade factmem")]
    Format { found: u32, supported: u32 },
    #[error(
        "the memory's vectors were made by the encoder {stored}, not by {given}. Start with \
         --encoder {stored}, or export the memory and import it into a new one"
    )]
    OtherEncoder { stored: String, given: String },
    #[error(
        "the store is damaged: {0}. Restore a backup into a new folder, or if the folder is a cluster's cache, remove it"
    )]
    Damaged(String),
    #[error("the file is not a whole backup. Copy it again, or make another with `factmem backup`")]
    NotABackup,
    #[error("{0} already holds a memory. Restore into a new one")]
    Occupied(String),
    #[error("cannot use the data folder: {0}. Check its permissions and the free space on its disk")]
    Io(String),
    #[error("the data folder could not be flushed, so the last rewrite may or may not stand: {0}. Restart the server")]
    Unsynced(String),

    #[error(
        "the data folder holds a lone server's memory. Pass a new --data folder, and move the memory into the cluster \
         with `factmem backup` and `factmem restore --etcd`"
    )]
    NotACache,
    #[error(
        "the data folder is the cache of a cluster that this server is not in. Pass its --etcd and --cluster, or a new --data folder"
    )]
    OtherCluster,
    #[error("--objects does not hold this cluster's objects. Pass the URL that its other servers have")]
    OtherObjects,
    #[error(
        "this server has commits that etcd lacks, so etcd must have been put back to an older copy. Stop the server, and remove its data folder"
    )]
    Diverged,
    #[error("namespace: this server does not hold {0:?}. Call one that has it in --namespaces")]
    NotHeld(String),
    #[error("cannot use etcd: {0}. Try another server, or read with --stale")]
    Etcd(String),
    #[error("cannot use the object store: {0}. Check --objects, the AWS_ variables, and that it is running")]
    Objects(String),
    #[error("etcd did not say whether the write was applied: {0}. Read the namespace, or retry with expected_revision")]
    OutcomeUnknown(String),
    /// The writer tries again, so no caller sees it.
    #[error("another server wrote first. Try again")]
    Outrun,
}

impl<E: Into<redb::Error>> From<E> for StoreError {
    fn from(error: E) -> Self {
        match error.into() {
            redb::Error::DatabaseAlreadyOpen => Self::InUse("the data folder".into()),
            redb::Error::Corrupted(cause) => Self::Damaged(cause),
            redb::Error::Io(cause) if !matches!(cause.kind(), InvalidData | UnexpectedEof) => {
                Self::Io(cause.to_string())
            }
            damage @ (redb::Error::Io(_) | redb::Error::UpgradeRequired(_) | redb::Error::TableDoesNotExist(_)) => {
                Self::Damaged(damage.to_string())
            }
            other => Self::Io(other.to_string()),
        }
    }
}
