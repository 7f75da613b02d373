//! One function for each call, with its validation and limits. Transports and embedding programs
//! both use these.

mod access;
mod admission;
mod catalog;
mod causes;
mod checking;
mod documents;
mod error;
mod history;
mod import;
mod keys;
mod limits;
mod memory;
mod models;
mod query;
mod replies;
mod requests;
mod retrieval;
mod streams;
mod watch;

use std::path::Path;

pub use access::{Call, Scope};
pub use admission::MOST_CALLS;
pub use error::{Invalid, ServiceError};
pub use keys::{Access, Grant, KeyError, Keys};
pub use memory::MemoryService;
pub use models::{ModelOptions, Models};
pub use query::QueryService;
pub use requests::namespaces;
pub use streams::Replies;

use crate::{encoder::Encoder, memory::Memory, store::ClusterOptions};

/// Both services over one memory. Clones share it.
#[derive(Clone)]
pub struct Services {
    pub memory: MemoryService,
    pub query: QueryService,
}

impl Services {
    /// Loads the encoder, downloading it if need be, and opens or creates a data folder.
    pub async fn open(folder: &Path, options: &ModelOptions) -> Result<Self, ServiceError> {
        Self::start(folder, options, None).await
    }

    /// As [`Self::open`], or with a `cluster`, joins that and keeps a cache in the folder. Its reads are then fresh
    /// only after [`MemoryService::admit`], as the server's are.
    pub async fn start(
        folder: &Path,
        options: &ModelOptions,
        cluster: Option<&ClusterOptions>,
    ) -> Result<Self, ServiceError> {
        let encoder = Encoder::load(&options.encoder).await?;
        tracing::info!("encoder {} on {}", options.encoder.model, encoder.engine());
        // The heads come first: a new folder is bound to its encoder for good.
        let models = options.load(&encoder)?;
        let memory = match cluster {
            Some(cluster) => MemoryService::new(Memory::join(folder, encoder, cluster).await?),
            None => MemoryService::open(folder, encoder)?,
        };
        Ok(Self { query: QueryService::new(memory.clone(), models), memory })
    }
}
