//! Joins each gRPC method to the service function of the same name.

use std::{pin::Pin, str::FromStr};

use tokio_stream::{Stream, StreamExt};
use tonic::{Code, Request, Response, Status, Streaming, metadata::MetadataMap};

use crate::{
    api::*,
    memory::Freshness,
    service::{self, Call, Grant, Invalid, ServiceError, Services},
};

type Reply<T> = Result<Response<T>, Status>;
type Replies<T> = Pin<Box<dyn Stream<Item = Result<T, Status>> + Send>>;

#[tonic::async_trait]
impl memory_service_server::MemoryService for Services {
    type ExportStream = Replies<ExportResponse>;
    type WatchStream = Replies<WatchResponse>;
    type BackupStream = Replies<BackupResponse>;

    async fn write(&self, request: Request<WriteRequest>) -> Reply<WriteResponse> {
        Ok(self.memory.write(self.admit(request).await?).await?.into())
    }

    async fn import(&self, request: Request<Streaming<ImportRequest>>) -> Reply<ImportResponse> {
        let (metadata, extensions, mut messages) = request.into_parts();
        // Only the first message names the namespace.
        let first = Request::from_parts(metadata, extensions, messages.message().await?.unwrap_or_default());
        let messages =
            tokio_stream::once(Ok(self.admit(first).await?)).chain(messages.map(|next| next.map_err(cut_off)));
        Ok(self.memory.import(messages).await?.into())
    }

    async fn export(&self, request: Request<ExportRequest>) -> Reply<Self::ExportStream> {
        Ok(streamed(self.memory.export(self.admit(request).await?).await?))
    }

    async fn list_facts(&self, request: Request<ListFactsRequest>) -> Reply<ListFactsResponse> {
        Ok(self.memory.list_facts(self.admit(request).await?).await?.into())
    }

    async fn get_document(&self, request: Request<GetDocumentRequest>) -> Reply<GetDocumentResponse> {
        Ok(self.memory.get_document(self.admit(request).await?).await?.into())
    }

    async fn list_documents(&self, request: Request<ListDocumentsRequest>) -> Reply<ListDocumentsResponse> {
        Ok(self.memory.list_documents(self.admit(request).await?).await?.into())
    }

    async fn history(&self, request: Request<HistoryRequest>) -> Reply<HistoryResponse> {
        Ok(self.memory.history(self.admit(request).await?).await?.into())
    }

    async fn watch(&self, request: Request<WatchRequest>) -> Reply<Self::WatchStream> {
        Ok(streamed(self.memory.watch(self.admit(request).await?).await?))
    }

    async fn rollback(&self, request: Request<RollbackRequest>) -> Reply<RollbackResponse> {
        Ok(self.memory.rollback(self.admit(request).await?).await?.into())
    }

    async fn compact(&self, request: Request<CompactRequest>) -> Reply<CompactResponse> {
        Ok(self.memory.compact(self.admit(request).await?).await?.into())
    }

    async fn purge(&self, request: Request<PurgeRequest>) -> Reply<PurgeResponse> {
        Ok(self.memory.purge(self.admit(request).await?).await?.into())
    }

    async fn get_entity(&self, request: Request<GetEntityRequest>) -> Reply<GetEntityResponse> {
        Ok(self.memory.get_entity(self.admit(request).await?).await?.into())
    }

    async fn search_entities(&self, request: Request<SearchEntitiesRequest>) -> Reply<SearchEntitiesResponse> {
        Ok(self.memory.search_entities(self.admit(request).await?).await?.into())
    }

    async fn merge_entities(&self, request: Request<MergeEntitiesRequest>) -> Reply<MergeEntitiesResponse> {
        Ok(self.memory.merge_entities(self.admit(request).await?).await?.into())
    }

    async fn list_namespaces(&self, request: Request<ListNamespacesRequest>) -> Reply<ListNamespacesResponse> {
        let grant = grant(&request)?.clone();
        let mut reply = self.memory.list_namespaces(self.admit(request).await?).await?;
        reply.namespaces.retain(|namespace| grant.covers(&namespace.name));
        Ok(reply.into())
    }

    async fn drop_namespace(&self, request: Request<DropNamespaceRequest>) -> Reply<DropNamespaceResponse> {
        Ok(self.memory.drop_namespace(self.admit(request).await?).await?.into())
    }

    async fn backup(&self, request: Request<BackupRequest>) -> Reply<Self::BackupStream> {
        Ok(streamed(self.memory.backup(self.admit(request).await?).await?))
    }
}

#[tonic::async_trait]
impl query_service_server::QueryService for Services {
    async fn ask(&self, request: Request<AskRequest>) -> Reply<AskResponse> {
        Ok(self.query.ask(self.admit(request).await?).await?.into())
    }

    async fn search_head_pairs(&self, request: Request<SearchHeadPairsRequest>) -> Reply<SearchHeadPairsResponse> {
        Ok(self.query.search_head_pairs(self.admit(request).await?).await?.into())
    }

    async fn search(&self, request: Request<SearchRequest>) -> Reply<SearchResponse> {
        Ok(self.query.search(self.admit(request).await?).await?.into())
    }

    async fn rerank(&self, request: Request<RerankRequest>) -> Reply<RerankResponse> {
        Ok(self.query.rerank(self.admit(request).await?).await?.into())
    }

    async fn verify(&self, request: Request<VerifyRequest>) -> Reply<VerifyResponse> {
        Ok(self.query.verify(self.admit(request).await?).await?.into())
    }

    async fn match_claim(&self, request: Request<MatchClaimRequest>) -> Reply<MatchClaimResponse> {
        Ok(self.query.match_claim(self.admit(request).await?).await?.into())
    }

    async fn find_causes(&self, request: Request<FindCausesRequest>) -> Reply<FindCausesResponse> {
        Ok(self.query.find_causes(self.admit(request).await?).await?.into())
    }

    async fn embed(&self, request: Request<EmbedRequest>) -> Reply<EmbedResponse> {
        Ok(self.query.embed(self.admit(request).await?).await?.into())
    }

    async fn load_heads(&self, request: Request<LoadHeadsRequest>) -> Reply<LoadHeadsResponse> {
        Ok(self.query.load_heads(self.admit(request).await?).await?.into())
    }

    async fn info(&self, request: Request<InfoRequest>) -> Reply<InfoResponse> {
        Ok(self.query.info(self.admit(request).await?).await?.into())
    }
}

impl Services {
    /// The request's message, once the call may go ahead.
    async fn admit<C: Call>(&self, request: Request<C>) -> Result<C, ServiceError> {
        self.memory.admit(request.get_ref(), grant(&request)?, freshness(request.metadata())?).await?;
        Ok(request.into_inner())
    }
}

fn freshness(metadata: &MetadataMap) -> Result<Freshness, Invalid> {
    let otherwise =
        if header(metadata, STALE, "true or false")? == Some(true) { Freshness::STALE } else { Freshness::Latest };
    Ok(header(metadata, MIN_REVISION, "a revision")?.map_or(otherwise, Freshness::AtLeast))
}

fn header<T: FromStr>(metadata: &MetadataMap, field: &'static str, form: &str) -> Result<Option<T>, Invalid> {
    let parsed = metadata.get(field).map(|value| value.to_str().ok()?.parse().ok());
    parsed.map(|value| value.ok_or_else(|| Invalid { field, problem: format!("it must be {form}") })).transpose()
}

fn grant<C>(request: &Request<C>) -> Result<&Grant, ServiceError> {
    request.extensions().get().ok_or(ServiceError::Unauthenticated)
}

/// A message that is too large or malformed would be so again, so it must not look worth a retry.
fn cut_off(status: Status) -> ServiceError {
    match status.code() {
        Code::OutOfRange | Code::InvalidArgument => {
            Invalid { field: "records", problem: status.message().into() }.into()
        }
        _ => ServiceError::CutOff(status.message().into()),
    }
}

fn streamed<T: Send + 'static>(replies: service::Replies<T>) -> Response<Replies<T>> {
    Response::new(Box::pin(replies.map(|reply| Ok(reply?))))
}
