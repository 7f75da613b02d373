//! What is durable: each namespace's log of commits, on one machine or in a cluster, the saved indexes, and backups.

mod backup;
mod cluster;
mod commit;
mod error;
mod examination;
mod folder;
mod frame;
mod index_files;
mod ledger;
mod log;
mod records;
mod rows;

pub use backup::{backup, read_backup, restore};
pub use cluster::{Cluster, ClusterOptions, Replica, Staged, Turn};
pub use commit::{Change, Commit, CommitKind, share_provenance};
pub use error::StoreError;
pub use examination::{Examination, examine};
pub use folder::{Disk, Folder};
pub use index_files::{GraphFiles, KeywordFiles};
pub use ledger::{Advance, Health, Ledger, Version};
pub use log::Log;
pub use records::{
    Claim, ClaimKey, Document, Entity, EntityId, Labels, Metadata, Origin, Provenance, Relation, RelationId, Triple,
};
pub use rows::{Contents, FORMAT, History, Settings};
