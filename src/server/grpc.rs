//! Joins each gRPC method to the service function of the same name.

use std::pin::Pin;

use tokio_stream::{Stream, StreamExt};
use tonic::{Request, Response, Status, Streaming};

use crate::{api::*, service};

type Reply<T> = Result<Response<T>, Status>;
type Replies<T> = Pin<Box<dyn Stream<Item = Result<T, Status>> + Send>>;

#[tonic::async_trait]
impl memory_service_server::MemoryService for service::MemoryService {
    type ExportStream = Replies<ExportResponse>;
    type WatchStream = Replies<WatchResponse>;
    type BackupStream = Replies<BackupResponse>;

    async fn write(&self, request: Request<WriteRequest>) -> Reply<WriteResponse> {
        Ok(self.write(request.into_inner()).await?.into())
    }

    async fn import(&self, request: Request<Streaming<ImportRequest>>) -> Reply<ImportResponse> {
        Ok(self.import(request.into_inner()).await?.into())
    }

    async fn export(&self, request: Request<ExportRequest>) -> Reply<Self::ExportStream> {
        Ok(streamed(self.export(request.into_inner()).await?.map(Ok)))
    }

    async fn list_facts(&self, request: Request<ListFactsRequest>) -> Reply<ListFactsResponse> {
        Ok(self.list_facts(request.into_inner()).await?.into())
    }

    async fn get_document(&self, request: Request<GetDocumentRequest>) -> Reply<GetDocumentResponse> {
        Ok(self.get_document(request.into_inner()).await?.into())
    }

    async fn list_documents(&self, request: Request<ListDocumentsRequest>) -> Reply<ListDocumentsResponse> {
        Ok(self.list_documents(request.into_inner()).await?.into())
    }

    async fn history(&self, request: Request<HistoryRequest>) -> Reply<HistoryResponse> {
        Ok(self.history(request.into_inner()).await?.into())
    }

    async fn watch(&self, request: Request<WatchRequest>) -> Reply<Self::WatchStream> {
        Ok(streamed(self.watch(request.into_inner()).await?))
    }

    async fn rollback(&self, request: Request<RollbackRequest>) -> Reply<RollbackResponse> {
        Ok(self.rollback(request.into_inner()).await?.into())
    }

    async fn compact(&self, request: Request<CompactRequest>) -> Reply<CompactResponse> {
        Ok(self.compact(request.into_inner()).await?.into())
    }

    async fn purge(&self, request: Request<PurgeRequest>) -> Reply<PurgeResponse> {
        Ok(self.purge(request.into_inner()).await?.into())
    }

    async fn get_entity(&self, request: Request<GetEntityRequest>) -> Reply<GetEntityResponse> {
        Ok(self.get_entity(request.into_inner()).await?.into())
    }

    async fn search_entities(&self, request: Request<SearchEntitiesRequest>) -> Reply<SearchEntitiesResponse> {
        Ok(self.search_entities(request.into_inner()).await?.into())
    }

    async fn merge_entities(&self, request: Request<MergeEntitiesRequest>) -> Reply<MergeEntitiesResponse> {
        Ok(self.merge_entities(request.into_inner()).await?.into())
    }

    async fn list_namespaces(&self, request: Request<ListNamespacesRequest>) -> Reply<ListNamespacesResponse> {
        Ok(self.list_namespaces(request.into_inner()).await?.into())
    }

    async fn drop_namespace(&self, request: Request<DropNamespaceRequest>) -> Reply<DropNamespaceResponse> {
        Ok(self.drop_namespace(request.into_inner()).await?.into())
    }

    async fn backup(&self, request: Request<BackupRequest>) -> Reply<Self::BackupStream> {
        Ok(streamed(self.backup(request.into_inner()).await?))
    }
}

#[tonic::async_trait]
impl query_service_server::QueryService for service::QueryService {
    async fn ask(&self, request: Request<AskRequest>) -> Reply<AskResponse> {
        Ok(self.ask(request.into_inner()).await?.into())
    }

    async fn search_head_pairs(&self, request: Request<SearchHeadPairsRequest>) -> Reply<SearchHeadPairsResponse> {
        Ok(self.search_head_pairs(request.into_inner()).await?.into())
    }

    async fn search(&self, request: Request<SearchRequest>) -> Reply<SearchResponse> {
        Ok(self.search(request.into_inner()).await?.into())
    }

    async fn rerank(&self, request: Request<RerankRequest>) -> Reply<RerankResponse> {
        Ok(self.rerank(request.into_inner()).await?.into())
    }

    async fn verify(&self, request: Request<VerifyRequest>) -> Reply<VerifyResponse> {
        Ok(self.verify(request.into_inner()).await?.into())
    }

    async fn match_claim(&self, request: Request<MatchClaimRequest>) -> Reply<MatchClaimResponse> {
        Ok(self.match_claim(request.into_inner()).await?.into())
    }

    async fn find_causes(&self, request: Request<FindCausesRequest>) -> Reply<FindCausesResponse> {
        Ok(self.find_causes(request.into_inner()).await?.into())
    }

    async fn embed(&self, request: Request<EmbedRequest>) -> Reply<EmbedResponse> {
        Ok(self.embed(request.into_inner()).await?.into())
    }

    async fn load_heads(&self, request: Request<LoadHeadsRequest>) -> Reply<LoadHeadsResponse> {
        Ok(self.load_heads(request.into_inner()).await?.into())
    }
}

fn streamed<T>(replies: impl Stream<Item = Result<T, service::ServiceError>> + Send + 'static) -> Response<Replies<T>> {
    Response::new(Box::pin(replies.map(|reply| Ok(reply?))))
}
