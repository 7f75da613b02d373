//! A typed client, of a server or of services in this process.

use http::{HeaderMap, Request, Response};
use tonic::{Status, body::Body, codegen::StdError};
use tower::{Service, ServiceExt, util::BoxCloneSyncService};

use super::{
    ClientOptions, ConnectError, HistoryRequest, HistoryResponse, ImportRequest, ImportResponse, ListDocumentsRequest,
    ListDocumentsResponse, ListFactsRequest, ListFactsResponse, MOST_MESSAGE_BYTES, Record, in_messages,
    memory_service_client::MemoryServiceClient, query_service_client::QueryServiceClient,
};

/// What carries a client's calls.
pub type Transport = BoxCloneSyncService<Request<Body>, Response<Body>, Status>;

/// Both services over one connection. Clones share it.
#[derive(Debug, Clone)]
pub struct Client {
    pub memory: MemoryServiceClient<Transport>,
    pub query: QueryServiceClient<Transport>,
    transport: Transport,
}

impl Client {
    /// `address` is `host:port` or a URL.
    pub async fn connect(address: &str) -> Result<Self, ConnectError> {
        ClientOptions::default().connect(address).await
    }

    /// Calls any tower service that speaks gRPC.
    pub fn over<S>(service: S) -> Self
    where
        S: Service<Request<Body>, Response = Response<Body>> + Clone + Send + Sync + 'static,
        S::Error: Into<StdError>,
        S::Future: Send,
    {
        let transport = Transport::new(service.map_err(|error| Status::from_error(error.into())));
        Self {
            memory: MemoryServiceClient::new(transport.clone()).max_decoding_message_size(MOST_MESSAGE_BYTES),
            query: QueryServiceClient::new(transport.clone()).max_decoding_message_size(MOST_MESSAGE_BYTES),
            transport,
        }
    }

    /// A client on the same connection that sends these with each call.
    pub fn with_headers(&self, headers: HeaderMap) -> Self {
        Self::over(self.transport().map_request(move |mut request: Request<Body>| {
            request.headers_mut().extend(headers.clone());
            request
        }))
    }

    /// For calls that the typed clients cannot make.
    pub fn transport(&self) -> Transport {
        self.transport.clone()
    }

    /// Imports records that are all at hand. `first` says where and how.
    pub async fn import_all(&mut self, first: ImportRequest, records: Vec<Record>) -> Result<ImportResponse, Status> {
        let rest =
            in_messages(records.into_iter()).map(|records| ImportRequest { records, ..ImportRequest::default() });
        Ok(self.memory.import(tokio_stream::iter([first].into_iter().chain(rest))).await?.into_inner())
    }

    /// Hands `receive` every page of a listing, each as large as the server allows.
    pub async fn each_page<R: Paged, E: From<Status>>(
        &mut self,
        request: R,
        mut receive: impl FnMut(R::Page) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut token = String::new();
        loop {
            let page;
            (page, token) = request.page(self, token).await?;
            receive(page)?;
            if token.is_empty() {
                return Ok(());
            }
        }
    }
}

/// A request whose reply comes in pages.
pub trait Paged {
    type Page;

    /// The page that a token stands for, and the next one's token.
    fn page(
        &self,
        client: &mut Client,
        token: String,
    ) -> impl Future<Output = Result<(Self::Page, String), Status>> + Send;
}

macro_rules! paged {
    ($method:ident, $request:ty, $page:ty) => {
        impl Paged for $request {
            type Page = $page;

            async fn page(&self, client: &mut Client, page_token: String) -> Result<($page, String), Status> {
                let page =
                    client.memory.$method(Self { page_size: u32::MAX, page_token, ..self.clone() }).await?.into_inner();
                let next = page.next_page_token.clone();
                Ok((page, next))
            }
        }
    };
}

paged!(history, HistoryRequest, HistoryResponse);
paged!(list_documents, ListDocumentsRequest, ListDocumentsResponse);
paged!(list_facts, ListFactsRequest, ListFactsResponse);
