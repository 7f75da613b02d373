//! The transports over the service: gRPC, with health and reflection.

mod grpc;
mod status;

use std::{future::Future, time::Duration};

use tokio::{net::TcpListener, sync::Notify};
use tonic::transport::{Server, server::TcpIncoming};
use tonic_health::ServingStatus;

use crate::{
    api::{
        self,
        memory_service_server::{self, MemoryServiceServer},
        query_service_server::{self, QueryServiceServer},
    },
    service::{MOST_CALLS, MemoryService, QueryService},
};

/// How long calls that are under way may take to finish once the server is told to stop.
const DRAIN: Duration = Duration::from_secs(25);

#[derive(Debug, thiserror::Error)]
pub enum ServerError {
    #[error("the server failed: {0}")]
    Transport(#[from] tonic::transport::Error),
    #[error("the server's descriptors are damaged: {0}. Build it again")]
    Reflection(#[from] tonic_reflection::server::Error),
}

/// Serves until `stop` resolves, then takes no new calls and finishes those under way.
pub async fn serve(
    listener: TcpListener,
    memory: MemoryService,
    query: QueryService,
    stop: impl Future<Output = ()>,
) -> Result<(), ServerError> {
    let (health, health_service) = tonic_health::server::health_reporter();
    let report = async |status| {
        for service in ["", memory_service_server::SERVICE_NAME, query_service_server::SERVICE_NAME] {
            health.set_service_status(service, status).await;
        }
    };
    report(ServingStatus::Serving).await;
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(api::DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
    };
    let router = Server::builder()
        // With the default of 200, an overload would queue unseen in the client.
        .max_concurrent_streams(MOST_CALLS)
        .add_service(health_service)
        .add_service(reflection().build_v1()?)
        .add_service(reflection().build_v1alpha()?)
        .add_service(MemoryServiceServer::new(memory.clone()).max_decoding_message_size(api::MOST_MESSAGE_BYTES))
        .add_service(QueryServiceServer::new(query).max_decoding_message_size(api::MOST_MESSAGE_BYTES));

    let stopping = Notify::new();
    let incoming = TcpIncoming::from(listener).with_nodelay(Some(true));
    let deadline = async {
        stop.await;
        report(ServingStatus::NotServing).await;
        memory.close_watches();
        stopping.notify_one();
        tokio::time::sleep(DRAIN).await;
    };
    tokio::select! {
        served = router.serve_with_incoming_shutdown(incoming, stopping.notified()) => served?,
        () = deadline => tracing::warn!("calls that were still open after {DRAIN:?} are cut off"),
    }
    Ok(())
}
