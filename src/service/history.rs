//! The calls that read, revisit or erase the past.

use super::{
    Invalid, MemoryService, ServiceError, replies,
    requests::{self, Subject},
};
use crate::{api::*, memory::blocking};

impl MemoryService {
    pub async fn history(&self, request: HistoryRequest) -> Result<HistoryResponse, ServiceError> {
        let subject = requests::subject("subject", request.subject, request.document)?;
        let relation = request.relation.map(|relation| requests::required("relation", relation)).transpose()?;
        let token = Some(request.page_token)
            .filter(|token| !token.is_empty())
            .map(|token| requests::page_token(&token))
            .transpose()?;
        let memory = self.snapshot(&request.namespace, token.map(|(revision, _)| revision)).await?;
        let (sent, size) = (token.map_or(0, |(_, [sent])| sent as usize), requests::page_size(request.page_size));
        let page = blocking(move || {
            let all = match &subject {
                Subject::Entity(entity) => memory.history(entity, relation.as_deref()),
                Subject::Document(id) => memory.document_history(id),
            };
            let (all, revision) = (all?, memory.revision());
            let periods = all.iter().skip(sent).take(size).map(|period| Period {
                record: replies::state(&memory, period.state),
                began: Some(replies::moment(period.began)),
                ended: period.ended.map(replies::moment),
            });
            let periods = in_messages(periods).next().unwrap_or_default();
            let sent = sent + periods.len();
            let next_page_token = if sent < all.len() { format!("{revision}.{sent}") } else { String::new() };
            Ok(HistoryResponse { periods, next_page_token, revision })
        });
        Ok(page.await?)
    }

    pub async fn rollback(&self, request: RollbackRequest) -> Result<RollbackResponse, ServiceError> {
        let revision = request
            .revision
            .ok_or_else(|| Invalid::new("revision", "it is not set. Give the revision to return to"))?;
        let writing = self.memory.write(requests::namespace(&request.namespace)?, move |draft| {
            draft.expect_revision(request.expected_revision)?;
            draft.roll_back(revision)
        });
        let written = writing.await?;
        Ok(RollbackResponse { revision: written.revision, changes: Some(replies::changes(written.tally)) })
    }

    pub async fn compact(&self, request: CompactRequest) -> Result<CompactResponse, ServiceError> {
        let memory = self.memory.compact(requests::namespace(&request.namespace)?, request.before_revision).await?;
        Ok(CompactResponse { revision: memory.revision(), oldest_revision: memory.journal.oldest() })
    }

    pub async fn purge(&self, request: PurgeRequest) -> Result<PurgeResponse, ServiceError> {
        let namespace = requests::namespace(&request.namespace)?;
        let purged = match requests::subject("entity", request.entity, request.document)? {
            Subject::Entity(entity) => self.memory.purge(namespace, entity).await,
            Subject::Document(id) => self.memory.purge_document(namespace, id).await,
        };
        Ok(PurgeResponse { revision: purged?.revision() })
    }
}
