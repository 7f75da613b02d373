//! `factmem causes`

use std::path::{Path, PathBuf};

use indicatif::ProgressBar;
use itertools::Itertools;
use tonic::Code;

use super::{CliError, remote::Remote, show};
use crate::{
    api::*,
    formats::{Format, ReadOptions, Reader, read_text},
    memory::quote,
    tasks::causal::CAUSES,
    text::fold,
};

/// Finds what a text says causes what
#[derive(clap::Args)]
pub struct Causes {
    /// Text, Markdown, a folder of them, or any file of documents that `import` reads. `-` is text on standard input
    #[arg(value_name = "FILE", required_unless_present = "documents")]
    files: Vec<PathBuf>,
    /// Reads this stored document. It may be repeated
    #[arg(long = "document", value_name = "ID")]
    documents: Vec<String>,
    /// Stores the files as documents, and their confident links as `causes` facts that last as long as their sentences
    #[arg(long)]
    remember: bool,
    /// How sure a link must be to be remembered
    #[arg(long, default_value_t = 0.8, requires = "remember", value_name = "CHANCE", value_parser = chance)]
    min_probability: f32,
    /// Goes before each file's id, as in `import`
    #[arg(long, value_name = "PREFIX", default_value = "", hide_default_value = true)]
    id_prefix: String,
    #[command(flatten)]
    remote: Remote,
}

impl Causes {
    pub async fn run(self) -> Result<(), CliError> {
        let files: Vec<Document> = self.files.iter().map(|file| self.read(file)).flatten_ok().try_collect()?;
        let (mut client, namespace) = (self.remote.connect().await?, &self.remote.namespace);
        let mut stored = Vec::new();
        for id in &self.documents {
            let request = GetDocumentRequest { namespace: namespace.clone(), id: id.clone(), at_revision: None };
            stored.extend(client.memory.get_document(request).await?.into_inner().document);
        }
        let (mut facts, is_alone) = (Vec::new(), files.len() + stored.len() == 1);
        for Document { id, text, .. } in files.iter().chain(&stored) {
            let request = FindCausesRequest {
                namespace: namespace.clone(),
                text: text.clone(),
                without_knowledge: self.remember,
                ..Default::default()
            };
            let reply = client.query.find_causes(request).await?.into_inner();
            let heading = (!is_alone).then(|| format!("{}:", show::text(id)));
            self.remote.print(&reply, |reply| heading.into_iter().chain(show::links(text, &reply.links)).collect())?;
            facts.extend(
                reply
                    .links
                    .iter()
                    .filter(|link| link.probability >= self.min_probability)
                    .map(|link| fact(id, text, link)),
            );
        }
        facts.retain(|fact| fold(&fact.subject) != fold(&fact.object));
        if self.remember { self.store(client, files, facts).await } else { Ok(()) }
    }

    fn read(&self, file: &Path) -> Result<Vec<Document>, CliError> {
        if file == Path::new("-") {
            let refusal = "a remembered fact cites its document by the file's name. Save the text as a file";
            let text = if self.remember { Err(CliError::Usage(refusal.into())) } else { Ok(read_text(file)?) }?;
            return Ok(vec![Document { id: "standard input".into(), text, ..Document::default() }]);
        }
        let format = Format::of(file).or(Some(Format::Text));
        let (options, mut documents) =
            (ReadOptions { format, id_prefix: self.id_prefix.clone(), ..ReadOptions::default() }, Vec::new());
        Reader::read(&[file], &options, &ProgressBar::hidden(), &mut |_, record| {
            if let Some(record::Kind::Document(document)) = record.kind {
                documents.push(document);
            }
        })?;
        if documents.is_empty() {
            return Err(CliError::Usage(format!(
                "{} holds no documents. Give text, or a table with a text column",
                file.display()
            )));
        }
        Ok(documents)
    }

    /// As one revision.
    async fn store(&self, mut client: Client, documents: Vec<Document>, facts: Vec<Fact>) -> Result<(), CliError> {
        let namespace = &self.remote.namespace;
        let mut records = documents.into_iter().map(Record::from).collect_vec();
        // Where several entities bear a name, the text does not say which it means, so the event is a new one.
        for name in facts.iter().flat_map(|fact| [&fact.subject, &fact.object]).unique() {
            let request = GetEntityRequest { namespace: namespace.clone(), entity: name.clone(), ..Default::default() };
            if client.memory.get_entity(request).await.is_err_and(|status| status.code() == Code::InvalidArgument) {
                records.push(Entity { id: name.clone(), ..Entity::default() }.into());
            }
        }
        records.extend(facts.into_iter().map(Record::from));
        let first = ImportRequest { namespace: namespace.clone(), ..ImportRequest::default() };
        let reply = client
            .import_all(first, records)
            .await
            .map_err(|status| CliError::Refused(show::refusal(&status).into()))?;
        self.remote.print(&reply, |reply| show::changes(reply.revision, reply.changes))
    }
}

fn fact(document: &str, text: &str, link: &CausalLink) -> Fact {
    let [cause, effect] = [&link.cause, &link.effect].map(|span| show::held(text, span.as_ref()));
    Fact {
        sources: vec![quote(document, &show::held(text, link.sentence.as_ref()))],
        ..Fact::new(cause, CAUSES, effect)
    }
}

fn chance(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|chance| (0.0..=1.0).contains(chance)).ok_or("it must be a number from 0 to 1")
}
