//! `factmem restore`

use std::{io::BufReader, path::PathBuf};

use indicatif::ProgressBar;

use super::{CliError, cluster::ClusterFlags};
use crate::{
    formats::Input,
    store::{self, Cluster},
};

/// Makes a new data folder from a backup, or gives a cluster its namespaces
#[derive(clap::Args)]
pub struct Restore {
    /// Gzipped or not. `-` is standard input
    file: PathBuf,
    /// The folder to make
    #[arg(long, env = "FACTMEM_DATA", value_name = "DIR", required_unless_present = "etcd")]
    data: Option<PathBuf>,
    #[command(flatten)]
    cluster: ClusterFlags,
}

impl Restore {
    pub async fn run(self) -> Result<(), CliError> {
        let backup = BufReader::new(Input::open(&self.file, &ProgressBar::hidden())?.bytes);
        match (self.cluster.options()?, self.data) {
            (Some(options), None) => {
                let contents = store::read_backup(backup)?;
                Cluster::join(&options, &contents.settings()?.encoder).await?.restore(&contents).await?;
                println!("Restored. The cluster's servers have it now.");
            }
            (None, Some(data)) => {
                store::restore(backup, &data)?;
                println!("Restored. Serve it with `factmem serve --data {}`.", data.display());
            }
            _ => {
                return Err(CliError::Usage(
                    "give --data or --etcd, not both. FACTMEM_DATA and FACTMEM_ETCD count too".into(),
                ));
            }
        }
        Ok(())
    }
}
