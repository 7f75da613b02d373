//! What surrounds every call: the check of its key before its body is read, its metrics, and a net for panics.

use std::{
    collections::HashMap,
    panic::AssertUnwindSafe,
    sync::{Arc, LazyLock},
    time::Instant,
};

use axum::{
    extract::{Request, State},
    middleware::Next,
    response::Response,
};
use futures_util::FutureExt;
use http::{
    HeaderMap,
    header::{AUTHORIZATION, ORIGIN},
};
use prometheus::{HistogramVec, exponential_buckets, register_histogram_vec};
use prost_reflect::{DescriptorError, DescriptorPool, MethodDescriptor};
use tonic::{Code, Status};

use super::status;
use crate::{
    api,
    service::{Grant, Keys, ServiceError},
};

/// Probes carry no key.
const HEALTH: &str = "/grpc.health.v1.Health/";

static CALL_SECONDS: LazyLock<HistogramVec> = LazyLock::new(|| {
    let help = "From a call's arrival to its reply, or to the start of its stream";
    exponential_buckets(0.000_25, 2.0, 20)
        .and_then(|buckets| register_histogram_vec!("factmem_call_seconds", help, &["method", "code"], buckets))
        .expect("the metric is well formed, and registered once")
});

pub struct Calls {
    keys: Arc<Keys>,
    methods: HashMap<String, MethodDescriptor>,
}

impl Calls {
    pub fn new(keys: Arc<Keys>) -> Result<Self, DescriptorError> {
        Ok(Self { keys, methods: methods()? })
    }

    fn authenticate(&self, request: &mut Request) -> Result<(), Status> {
        // Only browsers send it, and they have no business on this port.
        if self.keys.is_empty() && request.headers().contains_key(ORIGIN) {
            return Err(status::cross_site("a web page may not call this port. Use the one of --http"));
        }
        if !request.uri().path().starts_with(HEALTH) {
            let grant = grant(&self.keys, request.headers())?;
            request.extensions_mut().insert(grant);
        }
        Ok(())
    }
}

/// Every method of the API, by its path.
pub fn methods() -> Result<HashMap<String, MethodDescriptor>, DescriptorError> {
    let pool = DescriptorPool::decode(api::DESCRIPTORS)?;
    let methods = pool.services().flat_map(|service| service.methods().collect::<Vec<_>>());
    Ok(methods.map(|method| (format!("/{}/{}", method.parent_service().full_name(), method.name()), method)).collect())
}

/// What the key in `authorization: Bearer KEY` grants.
pub fn grant(keys: &Keys, headers: &HeaderMap) -> Result<Grant, ServiceError> {
    let parts = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    keys.grant(parts.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, key)| key.trim().as_bytes()))
}

pub async fn attend(State(calls): State<Arc<Calls>>, mut request: Request, next: Next) -> Response {
    let method = calls.methods.get(request.uri().path()).map(MethodDescriptor::name);
    let mut timing = Timing { method, start: Instant::now(), code: Code::Cancelled };
    let answering = async {
        calls.authenticate(&mut request)?;
        AssertUnwindSafe(next.run(request)).catch_unwind().await.map_err(|_| Status::from(ServiceError::Panicked))
    };
    let response = answering.await.unwrap_or_else(Status::into_http);
    // A call that fails at once has its status among its headers.
    timing.code =
        response.headers().get(Status::GRPC_STATUS).map_or(Code::Ok, |code| Code::from_bytes(code.as_bytes()));
    response
}

/// Records a call when it is dropped, so that a cancelled one counts too.
struct Timing<'a> {
    /// `None` for health, reflection and unknown paths.
    method: Option<&'a str>,
    start: Instant,
    code: Code,
}

impl Drop for Timing<'_> {
    fn drop(&mut self) {
        let Some(method) = self.method else { return };
        let (code, seconds) = (status::name(self.code), self.start.elapsed().as_secs_f64());
        CALL_SECONDS.with_label_values(&[method, &code]).observe(seconds);
        match self.code {
            Code::Internal | Code::DataLoss => tracing::error!(method, code, seconds, "call"),
            _ => tracing::debug!(method, code, seconds, "call"),
        }
    }
}
