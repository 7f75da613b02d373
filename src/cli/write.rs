//! `factmem put`, `replace`, `delete`, `relation` and `merge`

use clap::ArgGroup;

use super::{CliError, facts::Filter, remote::Remote, show};
use crate::api::{
    Fact, LabelRemoval, MergeEntitiesRequest, Operation, Relation, WriteRequest, label_removal, operation::Kind,
};

/// The flags of every command that writes.
#[derive(clap::Args)]
pub struct Writing {
    /// Fails unless the namespace is at this revision
    #[arg(long, value_name = "REVISION")]
    pub expected_revision: Option<u64>,
    #[command(flatten)]
    pub remote: Remote,
}

impl Writing {
    pub async fn send(self, operations: Vec<Operation>) -> Result<(), CliError> {
        let Self { expected_revision, remote } = self;
        let request = WriteRequest { namespace: remote.namespace.clone(), operations, expected_revision };
        let reply = remote
            .connect()
            .await?
            .memory
            .write(request)
            .await
            .map_err(|status| CliError::Refused(show::refusal(&status).into()))?;
        remote.print(reply.get_ref(), |reply| show::changes(reply.revision, reply.changes))
    }
}

/// Adds a fact. New entities and relations are made as needed
#[derive(clap::Args)]
pub struct Put {
    subject: String,
    relation: String,
    /// A fact is added for each
    #[arg(required = true, value_name = "OBJECT", allow_negative_numbers = true)]
    objects: Vec<String>,
    /// Where the fact came from
    #[arg(long = "source", value_name = "TEXT")]
    sources: Vec<String>,
    #[command(flatten)]
    writing: Writing,
}

impl Put {
    pub async fn run(self) -> Result<(), CliError> {
        let put = |object| {
            Operation::put(Fact { sources: self.sources.clone(), ..Fact::new(&self.subject, &self.relation, object) })
        };
        self.writing.send(self.objects.iter().map(put).collect()).await
    }
}

/// Makes these the only objects of a subject and relation
#[derive(clap::Args)]
pub struct Replace {
    subject: String,
    relation: String,
    #[arg(required = true, value_name = "OBJECT", allow_negative_numbers = true)]
    objects: Vec<String>,
    #[command(flatten)]
    writing: Writing,
}

impl Replace {
    pub async fn run(self) -> Result<(), CliError> {
        self.writing.send(vec![Operation::replace(self.subject, self.relation, self.objects)]).await
    }
}

/// Deletes the facts that fit, an entity or a document
#[derive(clap::Args)]
pub struct Delete {
    #[command(flatten)]
    filter: Filter,
    /// Deletes this entity, with every fact that it takes part in
    #[arg(long, conflicts_with = "Filter")]
    entity: Option<String>,
    /// Deletes this document, with the facts that have no other source
    #[arg(long, value_name = "ID", conflicts_with_all = ["Filter", "entity"])]
    document: Option<String>,
    #[command(flatten)]
    writing: Writing,
}

impl Delete {
    pub async fn run(self) -> Result<(), CliError> {
        let deletion = self.entity.map(Kind::DeleteEntity).or(self.document.map(Kind::DeleteDocument));
        self.writing.send(vec![deletion.unwrap_or(Kind::DeleteFacts(self.filter.into())).into()]).await
    }
}

/// Changes to what an entity or a relation is called.
#[derive(clap::Args)]
pub struct Labelling {
    /// Another name for it, such as a word that questions use
    #[arg(long = "alias", value_name = "NAME")]
    pub aliases: Vec<String>,
    /// A few words on what it is
    #[arg(long, value_name = "TEXT")]
    pub description: Option<String>,
    /// An alias that it is to lose
    #[arg(long, value_name = "NAME")]
    remove_alias: Vec<String>,
    /// Leaves it with no description
    #[arg(long, conflicts_with = "description")]
    remove_description: bool,
}

impl Labelling {
    pub fn removal(&self, from: label_removal::From) -> Option<Operation> {
        let removal =
            LabelRemoval { from: Some(from), aliases: self.remove_alias.clone(), description: self.remove_description };
        (removal.description || !removal.aliases.is_empty()).then(|| Kind::RemoveLabels(removal).into())
    }
}

/// Declares a relation, or changes one
#[derive(clap::Args)]
#[command(group = ArgGroup::new("change").required(true).multiple(true).args(
    ["single_valued", "literal", "aliases", "description", "remove_alias", "remove_description"]
))]
pub struct SetRelation {
    /// Its id, name or alias
    relation: String,
    /// A subject has one object, so a put replaces it
    #[arg(long, visible_alias = "single", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    single_valued: Option<bool>,
    /// Its objects are values (numbers, dates, URLs), kept as typed
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    literal: Option<bool>,
    #[command(flatten)]
    labelling: Labelling,
    #[command(flatten)]
    writing: Writing,
}

impl SetRelation {
    pub async fn run(self) -> Result<(), CliError> {
        let Self { relation: name, single_valued, literal, labelling, writing } = self;
        let removal = labelling.removal(label_removal::From::Relation(name.clone()));
        let (aliases, description) = (labelling.aliases, labelling.description.unwrap_or_default());
        let relation = Relation { id: String::new(), name, aliases, description, single_valued, literal };
        writing.send([Operation::put(relation)].into_iter().chain(removal).collect()).await
    }
}

/// Makes several entities one
#[derive(clap::Args)]
pub struct Merge {
    /// The entities that go. Their names become aliases
    #[arg(required = true, value_name = "ENTITY")]
    entities: Vec<String>,
    /// The entity that stays, and gains their facts
    #[arg(long, value_name = "ENTITY")]
    into: String,
    #[command(flatten)]
    writing: Writing,
}

impl Merge {
    pub async fn run(self) -> Result<(), CliError> {
        let Self { entities, into, writing: Writing { expected_revision, remote } } = self;
        let request = MergeEntitiesRequest { namespace: remote.namespace.clone(), into, entities, expected_revision };
        let reply = remote.connect().await?.memory.merge_entities(request).await?;
        remote.print(reply.get_ref(), |reply| show::changes(reply.revision, reply.changes))
    }
}
