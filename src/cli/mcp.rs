//! `factmem mcp`

use std::{env, path::PathBuf};

use super::{CliError, DEFAULT_ADDRESS, logging::Logging};
use crate::{
    api::{self, Client, ClientOptions},
    server::{Server, mcp},
    service::{Keys, ModelOptions, Services},
};

/// Gives an agent this memory, as an MCP server on standard input and output
///
/// With neither --server nor --data, it uses FACTMEM_SERVER, else FACTMEM_DATA, else the server at 127.0.0.1:50051 if
/// one is running, else ~/.factmem.
#[derive(clap::Args)]
pub struct Mcp {
    /// A running server: host:port, or a URL
    #[arg(long, value_name = "ADDR")]
    server: Option<String>,
    /// A data folder to hold, with no server
    #[arg(long, value_name = "DIR", conflicts_with = "server")]
    data: Option<PathBuf>,
    /// The memory to use
    #[arg(long, env = "FACTMEM_NAMESPACE", default_value = "default", value_name = "NAME")]
    namespace: String,
    #[command(flatten)]
    client: ClientOptions,
    #[command(flatten)]
    pub logging: Logging,
    #[command(flatten)]
    models: ModelOptions,
}

impl Mcp {
    pub async fn run(self) -> Result<(), CliError> {
        let client = self.client().await?.with_headers(api::namespace_header(&self.namespace));
        Ok(mcp::serve(client, self.namespace).await?)
    }

    async fn client(&self) -> Result<Client, CliError> {
        // Not read by clap, for which either variable would conflict with the other's flag.
        let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
        let server = self.server.clone().or(variable("FACTMEM_SERVER").filter(|_| self.data.is_none()));
        let folder = match (server, self.data.clone().or(variable("FACTMEM_DATA").map(PathBuf::from))) {
            (Some(address), _) => return Ok(self.client.connect(&address).await?),
            (None, Some(folder)) => folder,
            (None, None) => {
                if let Ok(client) = self.client.connect(DEFAULT_ADDRESS).await {
                    tracing::info!("using the server at {DEFAULT_ADDRESS}");
                    return Ok(client);
                }
                env::home_dir().ok_or(CliError::Usage("there is no home folder. Pass --data".into()))?.join(".factmem")
            }
        };
        tracing::info!("using the data folder {}", folder.display());
        Ok(Server::new(Services::open(&folder, &self.models).await?, Keys::default())?.client())
    }
}
