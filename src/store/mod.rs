//! What is durable: each namespace's log of commits, the saved search graphs, and backups of both.

mod backup;
mod commit;
mod error;
mod frame;
mod graphs;
mod log;
mod records;

pub use backup::{backup, restore};
pub use commit::{Change, Commit, CommitKind};
pub use error::StoreError;
pub use graphs::GraphFiles;
pub use log::Log;
pub use records::{Claim, ClaimKey, Entity, EntityId, Labels, Origin, Provenance, Relation, RelationId, Triple};
