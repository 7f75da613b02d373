//! A connection to a server.

use std::{error::Error, time::Duration};

use tonic::transport::{Channel, Endpoint};

use super::{
    ImportRequest, ImportResponse, ListFactsRequest, ListFactsResponse, MOST_MESSAGE_BYTES, Record, in_messages,
    memory_service_client::MemoryServiceClient, query_service_client::QueryServiceClient,
};

/// Both services over one connection. Clones share it.
#[derive(Debug, Clone)]
pub struct Client {
    pub memory: MemoryServiceClient<Channel>,
    pub query: QueryServiceClient<Channel>,
}

#[derive(Debug, thiserror::Error)]
#[error("cannot reach a server at {address}: {cause}. Start one with `factmem serve`, or pass --server HOST:PORT")]
pub struct ConnectError {
    address: String,
    cause: String,
}

impl Client {
    /// `address` is `host:port` or a URL.
    pub async fn connect(address: &str) -> Result<Self, ConnectError> {
        let url = if address.contains("://") { address.into() } else { format!("http://{address}") };
        let connecting = async { Endpoint::from_shared(url)?.connect_timeout(Duration::from_secs(10)).connect().await };
        let channel = connecting.await.map_err(|error| {
            let causes = std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
            ConnectError { address: address.into(), cause: causes.last().unwrap_or(&error).to_string() }
        })?;
        Ok(Self {
            memory: MemoryServiceClient::new(channel.clone()).max_decoding_message_size(MOST_MESSAGE_BYTES),
            query: QueryServiceClient::new(channel).max_decoding_message_size(MOST_MESSAGE_BYTES),
        })
    }

    /// Imports records that are all at hand. `first` says where and how.
    pub async fn import_all(
        &mut self,
        first: ImportRequest,
        records: Vec<Record>,
    ) -> Result<ImportResponse, tonic::Status> {
        let rest =
            in_messages(records.into_iter()).map(|records| ImportRequest { records, ..ImportRequest::default() });
        Ok(self.memory.import(tokio_stream::iter([first].into_iter().chain(rest))).await?.into_inner())
    }

    /// Hands `receive` every page of a listing, each as large as the server allows.
    pub async fn each_page<E: From<tonic::Status>>(
        &mut self,
        request: ListFactsRequest,
        mut receive: impl FnMut(ListFactsResponse) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut request = ListFactsRequest { page_size: u32::MAX, ..request };
        loop {
            let page = self.memory.list_facts(request.clone()).await?.into_inner();
            request.page_token.clone_from(&page.next_page_token);
            receive(page)?;
            if request.page_token.is_empty() {
                return Ok(());
            }
        }
    }
}
