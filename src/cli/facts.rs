//! `factmem facts`

use super::{CliError, remote::Remote, show};
use crate::api::{FactFilter, ListFactsRequest};

/// Lists the facts that fit, or all of them
#[derive(clap::Args)]
pub struct Facts {
    #[command(flatten)]
    filter: Filter,
    /// Lists the memory as it was at this revision
    #[arg(long, value_name = "REVISION")]
    at_revision: Option<u64>,
    #[command(flatten)]
    remote: Remote,
}

/// The parts of a fact, in order or by flag. One that is left out matches anything.
#[derive(clap::Args)]
pub struct Filter {
    /// Only facts about this entity
    #[arg(value_name = "SUBJECT", conflicts_with = "subject")]
    first: Option<String>,
    /// Only facts with this relation
    #[arg(value_name = "RELATION", conflicts_with = "relation")]
    second: Option<String>,
    /// Only facts with this entity or value as their object
    #[arg(value_name = "OBJECT", conflicts_with = "object", allow_negative_numbers = true)]
    third: Option<String>,
    /// The same, by flag
    #[arg(long)]
    subject: Option<String>,
    /// The same, for any subject
    #[arg(long)]
    relation: Option<String>,
    /// The same, for any subject or relation
    #[arg(long, allow_negative_numbers = true)]
    object: Option<String>,
}

impl From<Filter> for FactFilter {
    fn from(Filter { first, second, third, subject, relation, object }: Filter) -> Self {
        Self { subject: first.or(subject), relation: second.or(relation), object: third.or(object) }
    }
}

impl Facts {
    pub async fn run(self) -> Result<(), CliError> {
        let Self { filter, at_revision, remote } = self;
        let request = ListFactsRequest {
            namespace: remote.namespace.clone(),
            filter: Some(filter.into()),
            at_revision,
            ..Default::default()
        };
        let mut client = remote.connect().await?;
        client.each_page(request, |page| remote.print(&page, |page| page.facts.iter().map(show::fact).collect())).await
    }
}
