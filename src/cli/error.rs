//! Why a command failed.

use std::{io, path::PathBuf};

use crate::{
    api::ConnectError,
    encoder::EncoderError,
    formats::FormatError,
    server::ServerError,
    service::{KeyError, ServiceError},
    store::StoreError,
    tasks::TaskError,
};

#[derive(Debug, thiserror::Error)]
pub enum CliError {
    #[error("{}", .0.message())]
    Status(#[from] tonic::Status),
    #[error("{0}")]
    Usage(String),
    /// The server's message, put in the command's terms.
    #[error("{0}")]
    Refused(String),
    #[error("{}: {cause}", path.display())]
    File { path: PathBuf, cause: io::Error },
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Connect(#[from] ConnectError),
    #[error(transparent)]
    Format(#[from] FormatError),
    #[error(transparent)]
    Encoder(#[from] EncoderError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Task(#[from] TaskError),
    #[error(transparent)]
    Service(#[from] ServiceError),
    #[error(transparent)]
    Key(#[from] KeyError),
    #[error(transparent)]
    Server(#[from] ServerError),
}

impl CliError {
    pub fn in_file(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        |cause| Self::File { path: path.into(), cause }
    }
}
