//! `factmem history`, `watch`, `rollback`, `compact` and `purge`

use super::{CliError, remote::Remote, show, write::Writing};
use crate::api::{CompactRequest, HistoryRequest, HistoryResponse, PurgeRequest, RollbackRequest, WatchRequest};

/// Lists what an entity, one of its head pairs or a document has been, and when
#[derive(clap::Args)]
pub struct History {
    /// An entity, which may have been deleted since
    #[arg(required_unless_present = "document")]
    subject: Option<String>,
    /// [default: its labels, and every fact that it takes part in]
    relation: Option<String>,
    /// A document, in place of an entity
    #[arg(long, value_name = "ID", conflicts_with = "subject")]
    document: Option<String>,
    #[command(flatten)]
    remote: Remote,
}

impl History {
    pub async fn run(self) -> Result<(), CliError> {
        let Self { subject, relation, document, remote } = self;
        let request = HistoryRequest {
            namespace: remote.namespace.clone(),
            subject: subject.unwrap_or_default(),
            document: document.unwrap_or_default(),
            relation,
            ..HistoryRequest::default()
        };
        let print =
            |page| remote.print(&page, |page: &HistoryResponse| page.periods.iter().map(show::period).collect());
        remote.connect().await?.each_page(request, print).await
    }
}

/// Prints each change as it is made
#[derive(clap::Args)]
pub struct Watch {
    /// Starts with the revision after this one [default: the present one]
    #[arg(long, value_name = "REVISION")]
    after_revision: Option<u64>,
    #[command(flatten)]
    remote: Remote,
}

impl Watch {
    pub async fn run(self) -> Result<(), CliError> {
        let Self { after_revision, remote } = self;
        let request = WatchRequest { namespace: remote.namespace.clone(), after_revision };
        let mut events = remote.connect().await?.memory.watch(request).await?.into_inner();
        while let Some(event) = events.message().await? {
            remote.print(&event, show::event)?;
        }
        Ok(())
    }
}

/// Returns to an earlier revision's state, as a new revision
#[derive(clap::Args)]
pub struct Rollback {
    revision: u64,
    #[command(flatten)]
    writing: Writing,
}

impl Rollback {
    pub async fn run(self) -> Result<(), CliError> {
        let Self { revision, writing: Writing { expected_revision, remote } } = self;
        let request =
            RollbackRequest { namespace: remote.namespace.clone(), revision: Some(revision), expected_revision };
        let reply = remote.connect().await?.memory.rollback(request).await?;
        remote.print(reply.get_ref(), |reply| show::changes(reply.revision, reply.changes))
    }
}

/// Drops the history before a revision, for good
#[derive(clap::Args)]
pub struct Compact {
    /// The oldest revision that stays readable
    revision: u64,
    #[command(flatten)]
    remote: Remote,
}

impl Compact {
    pub async fn run(self) -> Result<(), CliError> {
        let Self { revision, remote } = self;
        let request = CompactRequest { namespace: remote.namespace.clone(), before_revision: revision };
        let reply = remote.connect().await?.memory.compact(request).await?;
        remote.print(reply.get_ref(), |reply| {
            vec![format!("revisions {} to {} can be read", reply.oldest_revision, reply.revision)]
        })
    }
}

/// Erases a document, or an entity and its facts, from every revision and from the disk, for good
#[derive(clap::Args)]
pub struct Purge {
    /// Its id, name or alias. It may have been deleted already
    #[arg(required_unless_present = "document")]
    entity: Option<String>,
    /// A document, in place of an entity
    #[arg(long, value_name = "ID", conflicts_with = "entity")]
    document: Option<String>,
    #[command(flatten)]
    remote: Remote,
}

impl Purge {
    pub async fn run(self) -> Result<(), CliError> {
        let Self { entity, document, remote } = self;
        let [entity, document] = [entity, document].map(Option::unwrap_or_default);
        let request = PurgeRequest { namespace: remote.namespace.clone(), entity, document };
        let reply = remote.connect().await?.memory.purge(request).await?;
        remote.print(reply.get_ref(), |reply| vec![format!("revision {}: purged", reply.revision)])
    }
}
