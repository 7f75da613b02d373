//! Prometheus metrics. Those of namespaces come from a call, so a key shows only its own.

use axum::response::IntoResponse;
use http::header::CONTENT_TYPE;
use prometheus::{IntGaugeVec, Opts, Registry, TEXT_FORMAT, TextEncoder};
use tonic::Status;

use super::{Caller, HttpError};
use crate::api::{ListNamespacesRequest, Namespace};

pub async fn render(Caller(mut client): Caller) -> Result<impl IntoResponse, HttpError> {
    let namespaces = client.memory.list_namespaces(ListNamespacesRequest {}).await?.into_inner().namespaces;
    Ok(([(CONTENT_TYPE, TEXT_FORMAT)], text(namespaces).map_err(|cause| Status::from_error(cause.into()))?))
}

fn text(namespaces: Vec<Namespace>) -> prometheus::Result<String> {
    let registry = Registry::new();
    let gauge = |name, help, labels: &[&str]| {
        let gauge = IntGaugeVec::new(Opts::new(name, help), labels)?;
        registry.register(Box::new(gauge.clone())).map(|()| gauge)
    };
    let revisions = gauge("factmem_revision", "A namespace's present revision", &["namespace"])?;
    let stored = gauge("factmem_stored", "How many things a namespace holds", &["namespace", "kind"])?;
    for Namespace { name, revision, entities, relations, facts, documents, .. } in namespaces {
        revisions.with_label_values(&[&name]).set(revision as i64);
        for (kind, count) in
            [("entities", entities), ("relations", relations), ("facts", facts), ("documents", documents)]
        {
            stored.with_label_values(&[name.as_str(), kind]).set(count as i64);
        }
    }
    TextEncoder::new().encode_to_string(&[prometheus::gather(), registry.gather()].concat())
}
