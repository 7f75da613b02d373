//! `factmem verify` and `match`

use std::path::PathBuf;

use super::{CliError, documents::MetadataFilter, remote::Remote, show};
use crate::{
    api::{MatchClaimRequest, VerifyRequest},
    formats::read_text,
};

/// Checks a claim against the memory, and shows the evidence
#[derive(clap::Args)]
pub struct Verify {
    #[arg(required = true)]
    claim: Vec<String>,
    /// Checks against this text, and not the memory. It may be repeated
    #[arg(long = "passage", value_name = "TEXT")]
    passages: Vec<String>,
    /// The same, from a file. `-` is standard input
    #[arg(long = "file", value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    filter: MetadataFilter,
    #[command(flatten)]
    remote: Remote,
}

impl Verify {
    pub async fn run(self) -> Result<(), CliError> {
        let Self { claim, mut passages, files, filter, remote } = self;
        for file in files {
            passages.push(read_text(&file)?);
        }
        let request = VerifyRequest {
            namespace: remote.namespace.clone(),
            claim: claim.join(" "),
            passages,
            metadata: filter.pairs()?,
        };
        remote.print(remote.connect().await?.query.verify(request).await?.get_ref(), show::verdict)
    }
}

/// Finds the fact-checks that already cover a claim
#[derive(clap::Args)]
pub struct Match {
    #[arg(required = true)]
    claim: Vec<String>,
    /// The most articles to show
    #[arg(long, default_value_t = 5)]
    limit: u32,
    #[command(flatten)]
    filter: MetadataFilter,
    #[command(flatten)]
    remote: Remote,
}

impl Match {
    pub async fn run(self) -> Result<(), CliError> {
        let Self { claim, limit, filter, remote } = self;
        let request = MatchClaimRequest {
            namespace: remote.namespace.clone(),
            claim: claim.join(" "),
            limit,
            metadata: filter.pairs()?,
        };
        remote.print(remote.connect().await?.query.match_claim(request).await?.get_ref(), |reply| {
            let unchecked = format!("chance that none of these checks it: {:.0}%", 100.0 * reply.unchecked_probability);
            show::matches(&reply.matches).into_iter().chain([unchecked]).collect()
        })
    }
}
