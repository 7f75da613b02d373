//! `factmem namespaces`, `drop-namespace`, `backup` and `load-heads`

use std::{
    fs,
    io::{BufWriter, Write},
    path::PathBuf,
};

use super::{CliError, new_file::NewFile, remote::Remote};
use crate::api::{BackupRequest, DropNamespaceRequest, ListNamespacesRequest, LoadHeadsRequest, Namespace};

/// Lists the namespaces, and counts what each holds
#[derive(clap::Args)]
pub struct Namespaces {
    #[command(flatten)]
    remote: Remote,
}

impl Namespaces {
    pub async fn run(self) -> Result<(), CliError> {
        let reply = self.remote.connect().await?.memory.list_namespaces(ListNamespacesRequest {}).await?;
        let line =
            |Namespace { name, revision, oldest_revision, entities, relations, facts, documents }: &Namespace| {
                format!(
                    "{name}: facts {facts}, entities {entities}, relations {relations}, documents {documents}, revisions {oldest_revision} to {revision}"
                )
            };
        self.remote.print(reply.get_ref(), |reply| reply.namespaces.iter().map(line).collect())
    }
}

/// Erases a namespace with all its history, for good
#[derive(clap::Args)]
pub struct DropNamespace {
    name: String,
    #[command(flatten)]
    remote: Remote,
}

impl DropNamespace {
    pub async fn run(self) -> Result<(), CliError> {
        let reply = self
            .remote
            .within(&self.name)
            .connect()
            .await?
            .memory
            .drop_namespace(DropNamespaceRequest { namespace: self.name.clone() })
            .await?;
        self.remote.print(reply.get_ref(), |_| vec![format!("dropped {}", self.name)])
    }
}

/// Saves all namespaces of a running server, with their history
#[derive(clap::Args)]
pub struct Backup {
    file: PathBuf,
    #[command(flatten)]
    remote: Remote,
}

impl Backup {
    pub async fn run(self) -> Result<(), CliError> {
        let new = NewFile::create(&self.file)?;
        let mut pieces = self.remote.connect().await?.memory.backup(BackupRequest {}).await?.into_inner();
        let (mut out, mut bytes) = (BufWriter::new(&new.file), 0);
        while let Some(piece) = pieces.message().await? {
            out.write_all(&piece.data).map_err(CliError::in_file(&self.file))?;
            bytes += piece.data.len();
        }
        out.flush().map_err(CliError::in_file(&self.file))?;
        drop(out);
        new.keep()?;
        self.remote.print(&serde_json::json!({ "bytes": bytes }), |_| {
            vec![format!("wrote {bytes} bytes to {}", self.file.display())]
        })
    }
}

/// Swaps other trained heads into a running server, until it stops
#[derive(clap::Args)]
pub struct LoadHeads {
    /// From `factmem train answer`
    file: PathBuf,
    #[command(flatten)]
    remote: Remote,
}

impl LoadHeads {
    pub async fn run(self) -> Result<(), CliError> {
        let weights = fs::read(&self.file).map_err(CliError::in_file(&self.file))?;
        let reply = self.remote.connect().await?.query.load_heads(LoadHeadsRequest { weights }).await?;
        self.remote
            .print(reply.get_ref(), |_| vec!["Loaded. To keep them after a restart, serve with --weights.".into()])
    }
}
