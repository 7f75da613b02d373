//! The flags that every client command takes.

use std::io::{self, Write};

use serde::Serialize;

use super::{CliError, DEFAULT_ADDRESS};
use crate::api::{self, Client, ClientOptions, ConnectError};

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Client")]
pub struct Remote {
    /// The server: host:port, or a URL
    #[arg(long, env = "FACTMEM_SERVER", default_value = DEFAULT_ADDRESS, value_name = "ADDR")]
    pub server: String,
    /// The memory to use
    #[arg(long, env = "FACTMEM_NAMESPACE", default_value = "default", value_name = "NAME")]
    pub namespace: String,
    /// Prints replies as protobuf JSON, one a line
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    options: ClientOptions,
}

impl Remote {
    pub async fn connect(&self) -> Result<Client, ConnectError> {
        Ok(self.options.connect(&self.server).await?.with_headers(api::namespace_header(&self.namespace)))
    }

    /// The same server's other namespace.
    pub fn within(&self, namespace: &str) -> Self {
        Self { namespace: namespace.into(), ..self.clone() }
    }

    /// Prints a reply as JSON, or as the lines that `show` makes of it.
    pub fn print<T: Serialize>(&self, reply: &T, show: impl FnOnce(&T) -> Vec<String>) -> Result<(), CliError> {
        let lines = if self.json { vec![serde_json::to_string(reply).map_err(io::Error::from)?] } else { show(reply) };
        let mut out = io::stdout().lock();
        Ok(lines.iter().try_for_each(|line| writeln!(out, "{line}"))?)
    }
}
