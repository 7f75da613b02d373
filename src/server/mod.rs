//! The transports over the service: gRPC, HTTP and MCP.
//!
//! HTTP and MCP are clients of the gRPC routes, within this process. So all three have the same
//! keys, limits, errors and metrics.

mod calls;
mod grpc;
mod health;
mod http;
mod listener;
pub mod mcp;
mod status;

use std::{io, path::PathBuf, sync::Arc, time::Duration};

use axum::{Router, middleware};
use tokio::sync::watch;
use tonic::{body::Body, service::Routes, transport};
use tonic_health::server::HealthReporter;
use tower::ServiceExt;

pub use listener::{Listener, Security, TlsFiles};

use crate::{
    api::{self, Client, memory_service_server::MemoryServiceServer, query_service_server::QueryServiceServer},
    service::{Keys, MOST_CALLS, Services},
};

/// How long calls that are under way may take to finish once the server is told to stop.
const DRAIN: Duration = Duration::from_secs(25);
/// Without pings, a peer that has vanished would hold its streams for ever.
const PING_INTERVAL: Duration = Duration::from_secs(120);

#[derive(Debug, thiserror::Error)]
pub enum ServerError {
    #[error("cannot listen on {address}: {cause}. Pass another address with {flag}")]
    Listen { address: String, flag: &'static str, cause: io::Error },
    #[error(
        "{flag} {address} can be reached from other machines, and no key is set. Set FACTMEM_API_KEY or pass --keys, \
         or listen on 127.0.0.1"
    )]
    Exposed { address: String, flag: &'static str },
    #[error("cannot use {} for TLS: {cause}. It must be PEM, and the key must be the certificate's", path.display())]
    Tls { path: PathBuf, cause: String },
    #[error("the server failed: {0}")]
    Transport(#[from] transport::Error),
    #[error("the MCP session failed: {0}")]
    Mcp(String),
    #[error("the server's descriptors are damaged: {0}. Build it again")]
    Reflection(#[from] tonic_reflection::server::Error),
    #[error("the server's descriptors are damaged: {0}. Build it again")]
    Descriptors(#[from] prost_reflect::DescriptorError),
}

/// The services behind their gRPC routes.
pub struct Server {
    services: Services,
    keys: Arc<Keys>,
    health: HealthReporter,
    routes: Router,
}

impl Server {
    pub fn new(services: Services, keys: Keys) -> Result<Self, ServerError> {
        let (keys, (health, health_service)) = (Arc::new(keys), tonic_health::server::health_reporter());
        let reflection = || {
            tonic_reflection::server::Builder::configure()
                .register_encoded_file_descriptor_set(api::DESCRIPTORS)
                .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
                .register_encoded_file_descriptor_set(tonic_types::pb::FILE_DESCRIPTOR_SET)
        };
        let routes = Routes::new(health_service)
            .add_service(reflection().build_v1()?)
            .add_service(reflection().build_v1alpha()?)
            .add_service(MemoryServiceServer::new(services.clone()).max_decoding_message_size(api::MOST_MESSAGE_BYTES))
            .add_service(QueryServiceServer::new(services.clone()).max_decoding_message_size(api::MOST_MESSAGE_BYTES));
        let calls = Arc::new(calls::Calls::new(Arc::clone(&keys))?);
        let routes = routes.into_axum_router().layer(middleware::from_fn_with_state(calls, calls::attend));
        Ok(Self { services, keys, health, routes: routes.with_state(()) })
    }

    /// A client within this process. It needs a key as any other does.
    pub fn client(&self) -> Client {
        Client::over(ServiceExt::<::http::Request<Body>>::map_response(
            self.routes.clone(),
            |reply: axum::response::Response| reply.map(Body::new),
        ))
    }

    /// Serves until `stop` resolves, then takes no new calls and finishes those under way.
    pub async fn serve(self, grpc: Listener, http: Option<Listener>, stop: impl Future) -> Result<(), ServerError> {
        let stopping = watch::Sender::new(false);
        let serve = async |listener: Listener, routes: Router, is_http| {
            let mut stopping = stopping.subscribe();
            let server = transport::Server::builder()
                .accept_http1(is_http)
                .max_concurrent_streams(MOST_CALLS)
                .http2_max_pending_accept_reset_streams(Some(MOST_CALLS as usize))
                .http2_keepalive_interval(Some(PING_INTERVAL));
            listener.serve(server, routes, async { drop(stopping.wait_for(|&is_stopping| is_stopping).await) }).await
        };
        let web = http::routes(self.client(), Arc::clone(&self.keys))?;
        let serving_http = async {
            let Some(listener) = http else { return Ok(()) };
            serve(listener, web, true).await
        };
        let deadline = async {
            tokio::select! {
                () = health::follow(&self.health, self.services.memory.health()) => {}
                _ = stop => {}
            }
            health::withdraw(self.health.clone()).await;
            self.services.memory.close_watches();
            stopping.send_replace(true);
            tokio::time::sleep(DRAIN).await;
        };
        tokio::select! {
            // So that health is reported before the first call is taken.
            biased;
            () = deadline => tracing::warn!("calls that were still open after {DRAIN:?} are cut off"),
            served = futures_util::future::try_join(serve(grpc, self.routes.clone(), false), serving_http) => { served?; }
        }
        Ok(())
    }
}
