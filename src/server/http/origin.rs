//! Keeps other sites that are open in the same browser from the memory.

use std::net::IpAddr;

use axum::{
    extract::{Request, State},
    middleware::Next,
    response::Response,
};
use http::{
    HeaderName, HeaderValue,
    header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE, HOST, ORIGIN, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS},
    uri::Authority,
};
use tonic::Status;

use super::{Backend, HttpError};
use crate::{api, server::status::cross_site};

/// The console loads nothing from outside, and no other site may frame or embed a reply.
const SAFEGUARDS: [(HeaderName, &str); 4] = [
    (CONTENT_SECURITY_POLICY, "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"),
    (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
    (REFERRER_POLICY, "same-origin"),
    (X_CONTENT_TYPE_OPTIONS, "nosniff"),
];

pub async fn guard(State(backend): State<Backend>, request: Request, next: Next) -> Result<Response, HttpError> {
    if request.headers().get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"application/grpc")) {
        return Ok(api::malformed(
            "this is the server's HTTP port. Call the one of --listen, which is 50051 by default",
        )
        .into_http());
    }
    check(&request, !backend.keys.is_empty()).map_err(HttpError::unread)?;
    let mut response = next.run(request).await;
    response.headers_mut().extend(SAFEGUARDS.map(|(name, value)| (name, HeaderValue::from_static(value))));
    Ok(response)
}

fn check(request: &Request, needs_key: bool) -> Result<(), Status> {
    let header = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
    let host = request.uri().authority().map(Authority::as_str).or(header(HOST)).unwrap_or_default();
    // A site can point its own name at this machine, and so share the console's origin. It has no key, though.
    if !needs_key && !is_loopback(host) {
        return Err(cross_site(
            "the Host header is not this machine's. Use localhost or 127.0.0.1, or give the server a key",
        ));
    }
    let is_own = |origin: &str| origin.split_once("://").is_some_and(|(_, site)| site.eq_ignore_ascii_case(host));
    if !header(ORIGIN).is_none_or(is_own) {
        return Err(cross_site("the Origin header is another site's, and only the console may call from a browser"));
    }
    Ok(())
}

fn is_loopback(host: &str) -> bool {
    let Ok(authority) = host.parse::<Authority>() else { return false };
    let name = authority.host().trim_matches(['[', ']']);
    name.eq_ignore_ascii_case("localhost")
        || name.parse::<IpAddr>().is_ok_and(|address| address.to_canonical().is_loopback())
}
