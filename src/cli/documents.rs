//! `factmem document` and `documents`

use std::collections::BTreeMap;

use super::{CliError, remote::Remote, show};
use crate::api::{GetDocumentRequest, ListDocumentsRequest, ListDocumentsResponse};

/// Shows a document
#[derive(clap::Args)]
pub struct Document {
    id: String,
    /// Shows it as it was at this revision
    #[arg(long, value_name = "REVISION")]
    at_revision: Option<u64>,
    #[command(flatten)]
    remote: Remote,
}

impl Document {
    pub async fn run(self) -> Result<(), CliError> {
        let Self { id, at_revision, remote } = self;
        let request = GetDocumentRequest { namespace: remote.namespace.clone(), id, at_revision };
        let reply = remote.connect().await?.memory.get_document(request).await?;
        remote.print(reply.get_ref(), |reply| reply.document.iter().flat_map(show::whole_document).collect())
    }
}

/// Lists the documents that fit, or all of them, without their texts
#[derive(clap::Args)]
pub struct Documents {
    /// Only those whose ids start with this
    id_prefix: Option<String>,
    #[command(flatten)]
    filter: MetadataFilter,
    /// Lists the memory as it was at this revision
    #[arg(long, value_name = "REVISION")]
    at_revision: Option<u64>,
    #[command(flatten)]
    remote: Remote,
}

impl Documents {
    pub async fn run(self) -> Result<(), CliError> {
        let Self { id_prefix, filter, at_revision, remote } = self;
        let request = ListDocumentsRequest {
            namespace: remote.namespace.clone(),
            id_prefix: id_prefix.unwrap_or_default(),
            metadata: filter.pairs()?,
            at_revision,
            without_text: true,
            ..ListDocumentsRequest::default()
        };
        let print = |page| {
            remote.print(&page, |page: &ListDocumentsResponse| page.documents.iter().map(show::document).collect())
        };
        remote.connect().await?.each_page(request, print).await
    }
}

#[derive(clap::Args)]
pub struct MetadataFilter {
    /// Only documents with this metadata. Repeat it to ask for several keys
    #[arg(long = "where", value_name = "KEY=VALUE")]
    conditions: Vec<String>,
}

impl MetadataFilter {
    pub fn pairs(&self) -> Result<BTreeMap<String, String>, CliError> {
        let mut pairs = BTreeMap::new();
        for condition in &self.conditions {
            let refused = |problem| CliError::Usage(format!("--where {condition:?}: {problem}"));
            let (key, value) = condition.split_once('=').ok_or_else(|| refused("write it as KEY=VALUE"))?;
            if pairs.insert(key.into(), value.into()).is_some() {
                return Err(refused("a key has one value. Give each key once"));
            }
        }
        Ok(pairs)
    }
}
