//! The calls about whole entities and namespaces, and backup.

use std::sync::Arc;

use itertools::Itertools;

use super::{Invalid, MemoryService, Replies, ServiceError, replies, requests};
use crate::api::*;

impl MemoryService {
    pub async fn get_entity(&self, request: GetEntityRequest) -> Result<GetEntityResponse, ServiceError> {
        let memory = self.snapshot(&request.namespace, request.at_revision).await?;
        let id = memory.entities.require("entity", &requests::required("entity", request.entity)?)?;
        let fact_count = memory
            .facts
            .head_pairs(id)
            .map(|(edge, tails)| tails.len() - usize::from(edge.inverse && tails.contains(id)))
            .sum::<usize>();
        Ok(GetEntityResponse {
            entity: Some(replies::entity(&memory.entities[id])),
            fact_count: fact_count as u64,
            revision: memory.revision(),
        })
    }

    pub async fn search_entities(
        &self,
        request: SearchEntitiesRequest,
    ) -> Result<SearchEntitiesResponse, ServiceError> {
        let memory = self.snapshot(&request.namespace, None).await?;
        let found =
            memory.entities.search(&requests::required("query", request.query)?, requests::limit(request.limit)?);
        Ok(SearchEntitiesResponse {
            entities: found.into_iter().map(|id| replies::entity(&memory.entities[id])).collect(),
            revision: memory.revision(),
        })
    }

    pub async fn merge_entities(&self, request: MergeEntitiesRequest) -> Result<MergeEntitiesResponse, ServiceError> {
        let (into, others) =
            (requests::required("into", request.into)?, requests::texts("entities", request.entities)?);
        let writing = self.memory.write(requests::namespace(&request.namespace)?, move |draft| {
            draft.expect_revision(request.expected_revision)?;
            draft.merge(&into, &others)
        });
        let written = writing.await?;
        Ok(MergeEntitiesResponse { revision: written.revision, changes: Some(replies::changes(written.tally)) })
    }

    pub async fn list_namespaces(&self, _: ListNamespacesRequest) -> Result<ListNamespacesResponse, ServiceError> {
        let namespaces = self.memory.namespaces().into_iter().map(|(name, memory)| Namespace {
            name,
            revision: memory.revision(),
            oldest_revision: memory.journal.oldest(),
            entities: memory.entities.count() as u64,
            relations: memory.relations.count() as u64,
            facts: memory.facts.count() as u64,
            documents: memory.documents.count() as u64,
        });
        Ok(ListNamespacesResponse { namespaces: namespaces.sorted_by(|a, b| a.name.cmp(&b.name)).collect() })
    }

    pub async fn drop_namespace(&self, request: DropNamespaceRequest) -> Result<DropNamespaceResponse, ServiceError> {
        if request.namespace.is_empty() {
            return Err(
                Invalid::new("namespace", "it is not set. Name the one to drop, even if it is \"default\"").into()
            );
        }
        Ok(DropNamespaceResponse {
            revision: self.memory.drop_namespace(requests::namespace(&request.namespace)?).await?.revision(),
        })
    }

    pub async fn backup(&self, _: BackupRequest) -> Result<Replies<BackupResponse>, ServiceError> {
        let memory = Arc::clone(&self.memory);
        self.streams.open(async move |outlet| {
            let outlet = &outlet;
            let send = |piece: Vec<u8>| async move {
                for bytes in piece.chunks(FULL_MESSAGE_BYTES) {
                    outlet.send(BackupResponse { data: bytes.into() }).await;
                }
            };
            memory.backup(send).await;
            Ok(())
        })
    }
}
