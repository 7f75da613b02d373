//! `factmem serve`

use std::path::PathBuf;

use tokio::signal;

use super::{CliError, DEFAULT_ADDRESS, cluster::ClusterFlags, logging::Logging};
use crate::{
    formats::read_text,
    server::{Security, Server, TlsFiles},
    service::{self, Grant, Keys, ModelOptions, ServiceError, Services},
    store::ClusterOptions,
};

/// Runs the server
#[derive(clap::Args)]
pub struct Serve {
    /// The folder that holds the memory. It is made if need be
    #[arg(long, env = "FACTMEM_DATA", default_value = "factmem-data", value_name = "DIR")]
    data: PathBuf,
    /// The address to serve gRPC on. Port 0 picks a free one
    #[arg(long, env = "FACTMEM_LISTEN", default_value = DEFAULT_ADDRESS, value_name = "ADDR")]
    listen: String,
    /// Also serves JSON, metrics and the console on this address, such as 127.0.0.1:8080
    #[arg(long, env = "FACTMEM_HTTP", value_name = "ADDR")]
    http: Option<String>,
    #[command(flatten)]
    cluster: ClusterFlags,
    /// The only namespaces of the cluster that this server holds, parted by commas [default: all]
    #[arg(long, env = "FACTMEM_NAMESPACES", value_name = "NAMES", value_delimiter = ',', requires = "etcd")]
    namespaces: Option<Vec<String>>,
    #[command(flatten)]
    pub logging: Logging,
    #[command(flatten)]
    access: AccessOptions,
    #[command(flatten)]
    models: ModelOptions,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Access")]
struct AccessOptions {
    /// A key that may read and write everything. Other users can see a flag, so prefer the variable
    #[arg(long, env = "FACTMEM_API_KEY", hide_env_values = true, value_name = "KEY")]
    api_key: Option<String>,
    /// A TOML file of keys, each read-only or read-write, and perhaps held to namespaces
    #[arg(long, env = "FACTMEM_KEYS", value_name = "FILE")]
    keys: Option<PathBuf>,
    /// A PEM certificate chain. With it, both ports speak only TLS
    #[arg(long, env = "FACTMEM_TLS_CERT", value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// That certificate's private key
    #[arg(long, env = "FACTMEM_TLS_KEY", value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Admits only clients whose certificates this one signed
    #[arg(long, env = "FACTMEM_TLS_CLIENT_CA", value_name = "FILE", requires = "tls_cert")]
    tls_client_ca: Option<PathBuf>,
}

impl Serve {
    pub async fn run(self) -> Result<(), CliError> {
        let namespaces = self.namespaces.as_deref().map(service::namespaces).transpose().map_err(ServiceError::from)?;
        let cluster = self.cluster.options()?.map(|all| ClusterOptions { namespaces, ..all });
        let security = self.access.load()?;
        let grpc = security.listen(&self.listen, "--listen").await?;
        let http = match &self.http {
            Some(address) => Some(security.listen(address, "--http").await?),
            None => None,
        };
        let server = Server::new(Services::start(&self.data, &self.models, cluster.as_ref()).await?, security.keys)?;
        let stop = stop_signal()?;
        http.iter().for_each(|http| tracing::info!("console and HTTP on {}", http.url()));
        tracing::info!("listening on {}", grpc.address());
        Ok(server.serve(grpc, http, stop).await?)
    }
}

impl AccessOptions {
    fn load(self) -> Result<Security, CliError> {
        let mut keys = match &self.keys {
            Some(file) => Keys::parse(&read_text(file)?)?,
            None => Keys::default(),
        };
        if let Some(key) = &self.api_key {
            keys.add(key.trim(), Grant::ALL)?;
        }
        let tls = self.tls_cert.zip(self.tls_key);
        Ok(Security {
            keys,
            tls: tls.map(|(certificate, key)| TlsFiles { certificate, key, client_ca: self.tls_client_ca }),
        })
    }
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
