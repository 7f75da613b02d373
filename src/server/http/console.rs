//! The web console's files. They hold nothing of the memory, and so need no key.

use axum::{Router, routing::get};
use http::header::{CACHE_CONTROL, CONTENT_TYPE};

use super::Backend;

/// The name and the text of each file in `src/server/console`.
const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/console.rs"));

pub fn routes() -> Router<Backend> {
    FILES.iter().fold(Router::new(), |router, &(name, text)| {
        let path = if name == "index.html" { "/".into() } else { format!("/console/{name}") };
        router.route(&path, get(async move || ([(CONTENT_TYPE, media_type(name)), (CACHE_CONTROL, "no-cache")], text)))
    })
}

fn media_type(name: &str) -> &'static str {
    match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/plain; charset=utf-8",
    }
}
