//! The HTTP port: every call as JSON, other servers' routes, metrics, health and the console.

mod console;
mod drop_ins;
mod error;
mod gateway;
mod metrics;
mod origin;

use std::sync::Arc;

use axum::{
    Router,
    body::{Body, Bytes, to_bytes},
    extract::{FromRequestParts, State},
    middleware,
    routing::{get, post},
};
use http::{StatusCode, header::AUTHORIZATION, request::Parts};
use tonic::{Code, Status};
use tonic_health::pb::{HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient};
use tonic_types::ErrorDetails;

use super::{ServerError, calls};
use crate::{
    api::{self, Client, MOST_MESSAGE_BYTES},
    service::Keys,
};
use error::HttpError;

/// Headers with such names are the gRPC call's too.
const OWN_HEADERS: &str = "factmem-";

#[derive(Clone)]
struct Backend {
    client: Client,
    keys: Arc<Keys>,
}

/// A client that calls with the request's own key.
struct Caller(Client);

pub fn routes(client: Client, keys: Arc<Keys>) -> Result<Router, ServerError> {
    let backend = Backend { client, keys };
    let calls = calls::methods()?.into_iter().fold(Router::new(), |router, (path, method)| {
        router.route(&path, post(move |caller, uri, body| gateway::call(method, caller, uri, body)))
    });
    let routes = calls
        .merge(drop_ins::routes())
        .merge(console::routes())
        .route("/metrics", get(metrics::render))
        .fallback(no_such_route)
        .method_not_allowed_fallback(no_such_route)
        .layer(middleware::from_fn_with_state(backend.clone(), origin::guard))
        // It tells nothing of the memory, and probes name the host as they please.
        .route("/health", get(health));
    Ok(routes.with_state(backend))
}

impl FromRequestParts<Backend> for Caller {
    type Rejection = HttpError;

    async fn from_request_parts(request: &mut Parts, backend: &Backend) -> Result<Self, HttpError> {
        // The call checks it too, but by then a stranger's body would have been read.
        calls::grant(&backend.keys, &request.headers).map_err(HttpError::unread)?;
        let passed =
            request.headers.iter().filter(|(name, _)| *name == AUTHORIZATION || name.as_str().starts_with(OWN_HEADERS));
        Ok(Self(backend.client.with_headers(passed.map(|(name, value)| (name.clone(), value.clone())).collect())))
    }
}

async fn read(body: Body) -> Result<Bytes, HttpError> {
    to_bytes(body, MOST_MESSAGE_BYTES).await.map_err(|cause| {
        let problem = format!("cannot read the body: {cause}. It may have {MOST_MESSAGE_BYTES} bytes");
        HttpError::unread(api::failure(Code::OutOfRange, "TOO_LARGE", problem, ErrorDetails::new()))
    })
}

fn malformed(cause: serde_json::Error) -> Status {
    api::malformed(format!("the body is not this route's JSON: {cause}"))
}

async fn no_such_route() -> HttpError {
    let problem = "there is no such route. A call is a POST to one like /factmem.v1.QueryService/Ask";
    HttpError::unread(api::failure(Code::NotFound, "UNKNOWN_ROUTE", problem, ErrorDetails::new()))
}

async fn health(backend: State<Backend>) -> (StatusCode, &'static str) {
    match HealthClient::new(backend.client.transport()).check(HealthCheckRequest::default()).await {
        Ok(reply) if reply.get_ref().status() == ServingStatus::Serving => (StatusCode::OK, "SERVING\n"),
        _ => (StatusCode::SERVICE_UNAVAILABLE, "NOT_SERVING\n"),
    }
}
