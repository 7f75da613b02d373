//! The flags that name a cluster.

use std::path::PathBuf;

use itertools::Itertools;

use super::CliError;
use crate::{api, store::ClusterOptions};

#[derive(clap::Args)]
#[command(next_help_heading = "Cluster")]
pub struct ClusterFlags {
    /// The etcd members of a memory that several servers share, parted by commas
    #[arg(long, env = "FACTMEM_ETCD", value_name = "URLS", value_delimiter = ',', requires = "objects")]
    etcd: Vec<String>,
    /// Its object store: s3://BUCKET/PREFIX, set up by the AWS_ variables, or file:///FOLDER
    #[arg(long, env = "FACTMEM_OBJECTS", value_name = "URL", requires = "etcd")]
    objects: Option<String>,
    /// Tells it from others in the same etcd [default: default]
    #[arg(long, env = "FACTMEM_CLUSTER", value_name = "NAME", requires = "etcd")]
    cluster: Option<String>,
    /// The PEM certificate that signed those of https:// members [default: the system's]
    #[arg(long, env = "FACTMEM_ETCD_CA", value_name = "FILE", hide_short_help = true)]
    etcd_ca: Option<PathBuf>,
    /// A PEM certificate to show etcd
    #[arg(long, env = "FACTMEM_ETCD_CERT", value_name = "FILE", requires = "etcd_key", hide_short_help = true)]
    etcd_cert: Option<PathBuf>,
    /// That certificate's private key
    #[arg(long, env = "FACTMEM_ETCD_KEY", value_name = "FILE", requires = "etcd_cert", hide_short_help = true)]
    etcd_key: Option<PathBuf>,
}

impl ClusterFlags {
    /// For all its namespaces.
    pub fn options(&self) -> Result<Option<ClusterOptions>, CliError> {
        let Some(objects) = self.objects.clone() else { return Ok(None) };
        let identity = self.etcd_cert.as_deref().zip(self.etcd_key.as_deref());
        let etcd = self
            .etcd
            .iter()
            .map(|member| api::endpoint(member.trim(), self.etcd_ca.as_deref(), identity))
            .try_collect()?;
        Ok(Some(ClusterOptions {
            etcd,
            objects,
            name: self.cluster.clone().unwrap_or("default".into()),
            namespaces: None,
        }))
    }
}
