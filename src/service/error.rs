//! Why a call failed.

use super::limits::{MOST_IMPORT_BYTES, MOST_STREAMS};
use crate::{
    encoder::EncoderError,
    memory::{MemoryError, Refusal},
    store::StoreError,
    tasks::TaskError,
};

/// A failed call. It changed nothing.
#[derive(Debug, thiserror::Error)]
pub enum ServiceError {
    #[error(transparent)]
    Invalid(#[from] Invalid),
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// One of the request's `list` is at fault.
    #[error("{list}[{index}].{cause}")]
    Item { list: &'static str, index: usize, cause: Box<Self> },
    #[error(transparent)]
    Memory(#[from] MemoryError),
    #[error(transparent)]
    Task(#[from] TaskError),
    #[error(transparent)]
    Encoder(#[from] EncoderError),
    #[error("this server needs a key. Send `authorization: Bearer KEY`, or give a command FACTMEM_API_KEY")]
    Unauthenticated,
    #[error("the key {lack}. Use another key")]
    Denied { lack: String },
    #[error(
        "the server has {MOST_STREAMS} watches, exports and backups open, which is its limit. End one, or try again later"
    )]
    TooManyStreams,
    #[error(
        "the imports under way may take {MOST_IMPORT_BYTES} bytes of memory together. Try again once the others are done"
    )]
    TooManyImports,
    #[error("the call failed, through a fault in factmem; see the server's log")]
    Panicked,
    #[error("the import was cut off, and nothing was imported: {0}")]
    CutOff(String),
    #[error("the reader fell too far behind. Watch again with after_revision {resume_after}")]
    FellBehind { resume_after: u64 },
    #[error(
        "the server is overloaded: {calls} calls like this one are under way. Try again after a pause, or send fewer at once"
    )]
    Overloaded { calls: u32 },
    #[error("the server is stopping. Watch again with the last whole revision that you got as after_revision")]
    Closing,
}

/// A field that no state of the memory would make right.
#[derive(Debug, thiserror::Error)]
#[error("{field}: {problem}")]
pub struct Invalid {
    pub field: &'static str,
    pub problem: String,
}

impl Invalid {
    pub(super) fn new(field: &'static str, problem: impl Into<String>) -> Self {
        Self { field, problem: problem.into() }
    }

    pub(super) fn page_token() -> Self {
        Self::new("page_token", "it is not one that this server gave. Pass the last page's next_page_token")
    }
}

impl ServiceError {
    /// Whether its message starts with the field at fault, and a colon.
    pub fn names_a_field(&self) -> bool {
        matches!(
            self,
            Self::Invalid(_)
                | Self::Refused(_)
                | Self::Item { .. }
                | Self::Memory(
                    MemoryError::Reference(_)
                        | MemoryError::Conflict { .. }
                        | MemoryError::NoSuchNamespace(_)
                        | MemoryError::Store(StoreError::NotHeld(_))
                )
                | Self::Task(
                    TaskError::QuestionTooLong { .. }
                        | TaskError::QueryTooLong { .. }
                        | TaskError::UnreadableQuery { .. }
                )
        )
    }

    pub(super) fn item(list: &'static str, index: usize, cause: impl Into<Self>) -> Self {
        Self::Item { list, index, cause: Box::new(cause.into()) }
    }

    /// Names the list that a refused item came from.
    pub(super) fn in_list(list: &'static str) -> impl Fn(MemoryError) -> Self {
        move |error| match error {
            MemoryError::Refused { index, refusal } => Self::item(list, index, refusal),
            other => other.into(),
        }
    }
}
