//! What is durable: each namespace's log of commits, the saved indexes, and backups.

mod backup;
mod commit;
mod error;
mod frame;
mod index_files;
mod log;
mod records;

pub use backup::{backup, restore};
pub use commit::{Change, Commit, CommitKind, share_provenance};
pub use error::StoreError;
pub use index_files::{GraphFiles, KeywordFiles};
pub use log::Log;
pub use records::{
    Claim, ClaimKey, Document, Entity, EntityId, Labels, Metadata, Origin, Provenance, Relation, RelationId, Triple,
};
