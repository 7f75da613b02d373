//! `factmem serve`

use std::{
    future::Future,
    path::{Path, PathBuf},
};

use tokio::{net::TcpListener, signal};

use super::{CliError, DEFAULT_ADDRESS, models::ModelOptions};
use crate::{
    encoder::Encoder,
    server,
    service::{MemoryService, QueryService},
};

/// Runs the server
#[derive(clap::Args)]
pub struct Serve {
    /// The folder that holds the memory. It is made if need be
    #[arg(long, env = "FACTMEM_DATA", default_value = "factmem-data", value_name = "DIR")]
    data: PathBuf,
    /// The address to listen on. Port 0 picks a free one
    #[arg(long, env = "FACTMEM_LISTEN", default_value = DEFAULT_ADDRESS, value_name = "ADDR")]
    listen: String,
    #[command(flatten)]
    models: ModelOptions,
}

impl Serve {
    pub async fn run(self) -> Result<(), CliError> {
        let (memory, query) = open(&self.data, &self.models).await?;
        let (listener, stop) = (listen(&self.listen).await?, stop_signal()?);
        tracing::info!("listening on {}", listener.local_addr()?);
        Ok(server::serve(listener, memory, query, stop).await?)
    }
}

pub async fn open(data: &Path, options: &ModelOptions) -> Result<(MemoryService, QueryService), CliError> {
    let encoder = Encoder::load(&options.encoder).await?;
    tracing::info!("encoder {} on {}", options.encoder.model, encoder.engine());
    // The heads come first: a new folder is bound to its encoder for good.
    let models = options.load(&encoder)?;
    let memory = MemoryService::open(data, encoder)?;
    Ok((memory.clone(), QueryService::new(memory, models)))
}

pub async fn listen(address: &str) -> Result<TcpListener, CliError> {
    TcpListener::bind(address).await.map_err(|cause| CliError::Listen { address: address.into(), cause })
}

/// Resolves on Ctrl-C or SIGTERM.
pub fn stop_signal() -> Result<impl Future<Output = ()>, CliError> {
    #[cfg(unix)]
    let mut terminate = signal::unix::signal(signal::unix::SignalKind::terminate())?;
    #[cfg(windows)]
    let mut terminate = signal::windows::ctrl_shutdown()?;
    Ok(async move {
        tokio::select! {
            _ = signal::ctrl_c() => {}
            _ = terminate.recv() => {}
        }
    })
}
