//! `factmem serve`

use std::{
    fs,
    future::Future,
    path::{Path, PathBuf},
};

use tokio::{net::TcpListener, signal};

use super::{CliError, DEFAULT_ADDRESS};
use crate::{
    encoder::{Encoder, EncoderOptions},
    server,
    service::{MemoryService, QueryService},
    tasks::answer::{Answerer, Part, SHIPPED_WEIGHTS},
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
    /// Heads from `factmem train answer`, in place of the shipped ones
    #[arg(long, value_name = "FILE")]
    weights: Option<PathBuf>,
    /// Leaves a part of the model out, to measure what it adds
    #[arg(long, value_enum, value_name = "PART", hide_short_help = true)]
    without: Option<Part>,
    #[command(flatten)]
    encoder: EncoderOptions,
}

impl Serve {
    pub async fn run(self) -> Result<(), CliError> {
        let (memory, query) =
            open(&self.data, &self.encoder, &read_weights(self.weights.as_deref())?, self.without).await?;
        let (listener, stop) = (listen(&self.listen).await?, stop_signal()?);
        tracing::info!("listening on {}", listener.local_addr()?);
        Ok(server::serve(listener, memory, query, stop).await?)
    }
}

/// The file's heads, or with `None` the shipped ones.
pub fn read_weights(file: Option<&Path>) -> Result<Vec<u8>, CliError> {
    file.map_or_else(|| Ok(SHIPPED_WEIGHTS.to_vec()), |file| fs::read(file).map_err(CliError::in_file(file)))
}

pub async fn open(
    data: &Path,
    options: &EncoderOptions,
    weights: &[u8],
    left_out: Option<Part>,
) -> Result<(MemoryService, QueryService), CliError> {
    let encoder = Encoder::load(options).await?;
    tracing::info!("encoder {} on {}", options.model, encoder.engine());
    // The heads come first: a new folder is bound to its encoder for good.
    let answerer = Answerer::new(encoder.clone(), weights, left_out)?;
    let memory = MemoryService::open(data, encoder)?;
    Ok((memory.clone(), QueryService::new(memory, answerer)))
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
