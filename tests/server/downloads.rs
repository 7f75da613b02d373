//! Fetching the default encoder from a hub that misbehaves.

use std::{
    fs,
    path::Path,
    sync::{Arc, Mutex},
};

use axum::{Router, extract, http::StatusCode, routing::get};
use factmem::encoder::{Checkpoint, DEFAULT_ENCODER};
use tokio::net::TcpListener;

use crate::harness::*;

/// What the hub does to the next requests, last first. After those it behaves.
type Faults = Arc<Mutex<Vec<Fault>>>;

enum Fault {
    Busy,
    OtherFile,
}

async fn start_hub(faults: Faults) -> String {
    let real = Checkpoint::fetch(DEFAULT_ENCODER, "").await.unwrap().folder().to_owned();
    let serve = async move |extract::Path(path): extract::Path<String>| match faults.lock().unwrap().pop() {
        Some(Fault::Busy) => Err(StatusCode::SERVICE_UNAVAILABLE),
        Some(Fault::OtherFile) => Ok(b"{}".to_vec()),
        None => Ok(fs::read(real.join(Path::new(&path).file_name().unwrap())).unwrap()),
    };
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, Router::new().route("/{*path}", get(serve))).into_future());
    url
}

#[tokio::test(flavor = "multi_thread")]
async fn only_the_pinned_files_reach_the_cache_or_are_used_from_it() {
    let (cache, faults) = (tempfile::tempdir().unwrap(), Faults::default());
    let hub = start_hub(Arc::clone(&faults)).await;
    let pull = |offline| {
        let mut pull = factmem();
        pull.args(["models", "pull"])
            .env("HF_HUB_CACHE", cache.path())
            .env("HF_ENDPOINT", &hub)
            .env("HF_HUB_OFFLINE", offline);
        for model in ["--reranker", "--entailment", "--causal-model"] {
            pull.args([model, DEFAULT_ENCODER]);
        }
        outcome(pull.output().unwrap())
    };

    faults.lock().unwrap().push(Fault::OtherFile);
    assert_mentions(&pull("0").unwrap_err(), &["config.json", "SHA-256"]);
    assert!(walkdir::WalkDir::new(&cache).into_iter().all(|entry| entry.unwrap().file_type().is_dir()));

    faults.lock().unwrap().extend([Fault::Busy, Fault::Busy]);
    let said = pull("0").unwrap();
    let folder = Path::new(said.trim().split_once(" is in ").unwrap().1);
    fs::write(folder.join(".tmpAbandoned"), "half a download").unwrap();
    pull("1").unwrap();

    let whole = fs::read(folder.join("tokenizer.json")).unwrap();
    fs::write(folder.join("tokenizer.json"), &whole[..whole.len() / 2]).unwrap();
    assert_mentions(&pull("1").unwrap_err(), &["tokenizer.json", "HF_HUB_OFFLINE"]);
    pull("0").unwrap();
    assert!(fs::read(folder.join("tokenizer.json")).unwrap() == whole);
}
