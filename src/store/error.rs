//! Why the data folder could not be used.

use std::path::PathBuf;

/// A failure of the durable store.
#[derive(Debug, Clone, thiserror::Error)]
pub enum StoreError {
    #[error("{0} is in use by another factmem process. Stop that one, or pass another --data folder")]
    InUse(PathBuf),
    #[error("the data folder has format {found}, and this factmem reads format {supported}. Upgrade factmem")]
    Format { found: u32, supported: u32 },
    #[error(
        "the data folder's vectors were made by the encoder {stored}, not by {given}. Start with \
         --encoder {stored}, or export the memory and import it into a new folder"
    )]
    OtherEncoder { stored: String, given: String },
    #[error("the store is damaged: {0}. Restore the data folder from a backup")]
    Damaged(String),
    #[error("the file is not a whole backup. Copy it again, or make another with `factmem backup`")]
    NotABackup,
    #[error("{0} already holds a memory. Restore into a new folder")]
    Occupied(PathBuf),
    #[error("cannot use the data folder: {0}. Check its permissions and the free space on its disk")]
    Io(String),
}

impl<E: Into<redb::Error>> From<E> for StoreError {
    fn from(error: E) -> Self {
        match error.into() {
            redb::Error::Corrupted(cause) => Self::Damaged(cause),
            other => Self::Io(other.to_string()),
        }
    }
}
