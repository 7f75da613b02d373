//! The calls that read documents as they are stored.

use itertools::Itertools;

use super::{Invalid, MemoryService, ServiceError, replies, requests};
use crate::{api::*, memory::Refusal};

impl MemoryService {
    pub async fn get_document(&self, request: GetDocumentRequest) -> Result<GetDocumentResponse, ServiceError> {
        let id = requests::required("id", request.id)?;
        let memory = self.snapshot(&request.namespace, request.at_revision).await?;
        let document = memory.documents.get(&id).ok_or(Refusal::NoSuchDocument { field: "id", id })?;
        Ok(GetDocumentResponse { document: Some(replies::document(document)), revision: memory.revision() })
    }

    pub async fn list_documents(&self, request: ListDocumentsRequest) -> Result<ListDocumentsResponse, ServiceError> {
        let (revision, after) = match request.page_token.as_str() {
            "" => (request.at_revision, ""),
            token => {
                let (revision, after) = token.split_once('.').ok_or_else(Invalid::page_token)?;
                (Some(revision.parse().map_err(|_| Invalid::page_token())?), after)
            }
        };
        let (wanted, memory) =
            (requests::metadata(request.metadata)?, self.snapshot(&request.namespace, revision).await?);
        let fitting = memory
            .documents
            .after(after)
            .filter(|document| document.id.starts_with(&request.id_prefix) && document.has(&wanted));
        let size = requests::page_size(request.page_size);
        let listed = fitting.take(size + 1).collect_vec();
        let shown = listed.iter().take(size).map(|document| match request.without_text {
            true => replies::heading(document),
            false => replies::document(document),
        });
        let (documents, revision) = (in_messages(shown).next().unwrap_or_default(), memory.revision());
        let last = documents.last().filter(|_| documents.len() < listed.len());
        let next_page_token = last.map(|last| format!("{revision}.{}", last.id)).unwrap_or_default();
        Ok(ListDocumentsResponse { documents, next_page_token, revision })
    }
}
