//! `factmem entity` and `entities`

use super::{
    CliError,
    remote::Remote,
    show,
    write::{Labelling, Writing},
};
use crate::api::{self, GetEntityRequest, Operation, SearchEntitiesRequest, label_removal};

/// Shows an entity, or changes what it is called
#[derive(clap::Args)]
pub struct Entity {
    /// Its id, name or alias
    entity: String,
    /// Renames it, or makes a new entity with this name and ENTITY as its id
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    labelling: Labelling,
    #[command(flatten)]
    writing: Writing,
}

impl Entity {
    pub async fn run(self) -> Result<(), CliError> {
        let Self { entity: reference, name, labelling, writing } = self;
        let request = GetEntityRequest {
            namespace: writing.remote.namespace.clone(),
            entity: reference.clone(),
            at_revision: None,
        };
        let found = writing.remote.connect().await?.memory.get_entity(request).await.map(tonic::Response::into_inner);
        let id = match &found {
            Err(status) if status.code() == tonic::Code::NotFound && name.is_some() => reference,
            found => found.clone()?.entity.unwrap_or_default().id,
        };
        let removal = labelling.removal(label_removal::From::Entity(id.clone()));
        let (aliases, description) = (labelling.aliases, labelling.description.unwrap_or_default());
        let update = api::Entity { id: id.clone(), name: name.unwrap_or_default(), aliases, description };
        if removal.is_some() || update != (api::Entity { id, ..Default::default() }) {
            return writing.send([Operation::put(update)].into_iter().chain(removal).collect()).await;
        }
        writing.remote.print(&found?, |reply| {
            reply.entity.iter().map(show::entity).chain([format!("facts: {}", reply.fact_count)]).collect()
        })
    }
}

/// Finds entities by name
#[derive(clap::Args)]
pub struct Entities {
    /// A name, some words of one, or a misspelling
    #[arg(required = true)]
    query: Vec<String>,
    /// The most entities to show
    #[arg(long, default_value_t = 10)]
    limit: u32,
    #[command(flatten)]
    remote: Remote,
}

impl Entities {
    pub async fn run(self) -> Result<(), CliError> {
        let Self { query, limit, remote } = self;
        let request = SearchEntitiesRequest { namespace: remote.namespace.clone(), query: query.join(" "), limit };
        let reply = remote.connect().await?.memory.search_entities(request).await?;
        remote.print(reply.get_ref(), |reply| reply.entities.iter().map(show::entity).collect())
    }
}
