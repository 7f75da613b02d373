//! `factmem search` and `rerank`

use std::path::PathBuf;

use super::{CliError, documents::MetadataFilter, remote::Remote, show};
use crate::{
    api::{RerankRequest, SearchRequest},
    formats::read_lines,
};

/// Finds documents by keywords and by meaning, and shows their key sentences
#[derive(clap::Args)]
pub struct Search {
    #[arg(required = true)]
    query: Vec<String>,
    /// The most documents to show
    #[arg(long, default_value_t = 10)]
    limit: u32,
    #[command(flatten)]
    filter: MetadataFilter,
    #[command(flatten)]
    remote: Remote,
}

impl Search {
    pub async fn run(self) -> Result<(), CliError> {
        let Self { query, limit, filter, remote } = self;
        let request = SearchRequest {
            namespace: remote.namespace.clone(),
            query: query.join(" "),
            limit,
            metadata: filter.pairs()?,
        };
        remote.print(remote.connect().await?.query.search(request).await?.get_ref(), |reply| {
            show::matches(&reply.matches)
        })
    }
}

/// Orders passages by how well they answer a query, given the stored facts
#[derive(clap::Args)]
pub struct Rerank {
    query: String,
    #[arg(value_name = "PASSAGE")]
    passages: Vec<String>,
    /// A passage on each line. Without it or any PASSAGE, standard input is read
    #[arg(long, conflicts_with = "passages")]
    file: Option<PathBuf>,
    /// The most results to show [default: all]
    #[arg(long, value_name = "N")]
    top_n: Option<u32>,
    /// Scores with the cross-encoder alone
    #[arg(long)]
    without_knowledge: bool,
    #[command(flatten)]
    remote: Remote,
}

impl Rerank {
    pub async fn run(self) -> Result<(), CliError> {
        let Self { query, passages, file, top_n, without_knowledge, remote } = self;
        let mut client = remote.connect().await?;
        let request = RerankRequest {
            namespace: remote.namespace.clone(),
            query,
            passages: match passages.is_empty() {
                true => read_lines(&file.unwrap_or("-".into()))?.into_iter().map(|(_, line)| line).collect(),
                false => passages,
            },
            top_n: top_n.unwrap_or_default(),
            without_knowledge,
        };
        remote.print(client.query.rerank(request).await?.get_ref(), |reply| show::ranking(&reply.results))
    }
}
