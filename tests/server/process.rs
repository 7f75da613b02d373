//! Starting, stopping, health and reflection.

use std::{process::Command, time::Duration};

use factmem::api::*;
use tokio_stream::{StreamExt, wrappers::ReceiverStream};
use tonic::{Code, transport::Endpoint};
use tonic_health::pb::{HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient};

use crate::harness::*;

#[test]
fn the_demo_shows_an_answer_change() {
    let shown = outcome(
        factmem()
            .args(["demo", "--device", "cpu", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"])
            .output()
            .unwrap(),
    )
    .unwrap();
    let (before, after) = shown.split_once("$ factmem replace").unwrap();
    assert_mentions(before, &["\nInes Okafor  ("]);
    assert_mentions(after, &["\nTomás Lindqvist  (", "\nunknown\n", "grpcurl -plaintext"]);
}

#[tokio::test]
async fn health_and_both_reflections_answer() {
    let server = Server::start().await;
    let channel = Endpoint::new(format!("http://{}", server.address)).unwrap().connect().await.unwrap();
    let health = HealthClient::new(channel.clone()).check(HealthCheckRequest::default()).await.unwrap();
    assert_eq!(health.get_ref().status(), ServingStatus::Serving);

    macro_rules! list_services {
        ($version:ident) => {{
            use tonic_reflection::pb::$version::{server_reflection_client::*, server_reflection_request::*, *};
            let request = ServerReflectionRequest {
                message_request: Some(MessageRequest::ListServices(String::new())),
                ..Default::default()
            };
            let replies =
                ServerReflectionClient::new(channel.clone()).server_reflection_info(tokio_stream::once(request)).await;
            format!("{:?}", replies.unwrap().into_inner().message().await)
        }};
    }
    for listed in [list_services!(v1), list_services!(v1alpha)] {
        assert_mentions(&listed, &["factmem.v1.MemoryService", "factmem.v1.QueryService"]);
    }
}

#[tokio::test]
async fn a_second_server_on_a_folder_is_refused() {
    let mut server = Server::with_sample().await;
    assert_mentions(&Process::serve(&server.path("data"), &[]).err().unwrap(), &["in use by another factmem"]);
    // A purge puts another file in the log's place.
    server.run(&["purge", "Lisbon"]).unwrap();
    assert_mentions(&Process::serve(&server.path("data"), &[]).err().unwrap(), &["in use by another factmem"]);
    assert_eq!(server.revision().await, 2);
}

#[cfg(unix)]
#[tokio::test(flavor = "multi_thread")]
async fn sigterm_finishes_open_calls_and_ends_watches() {
    let mut server = Server::start().await;
    let (sender, receiver) = tokio::sync::mpsc::channel(1);
    let mut memory = server.client.memory.clone();
    let import = tokio::spawn(async move { memory.import(ReceiverStream::new(receiver)).await });
    for records in [Vec::new(), vec![Fact::new("Velmora", "capital", "Tarn").into()]] {
        sender.send(ImportRequest { records, ..Default::default() }).await.unwrap();
    }
    let mut watch = server.client.memory.watch(WatchRequest::default()).await.unwrap().into_inner();

    assert!(Command::new("kill").arg(server.process.0.id().to_string()).status().unwrap().success());
    assert_eq!(watch.next().await.unwrap().unwrap_err().code(), Code::Unavailable);
    drop(sender);
    assert_eq!(import.await.unwrap().unwrap().get_ref().revision, 1);
    while server.process.0.try_wait().unwrap().is_none() {
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    assert!(server.process.0.wait().unwrap().success());
    server.restart().await;
    assert_eq!(server.facts().await, ["Velmora|capital|Tarn"]);
}

#[test]
fn a_missing_model_says_what_to_download() {
    let (home, closed) =
        (tempfile::tempdir().unwrap(), std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap());
    let mut serve = factmem();
    serve
        .current_dir(&home)
        .args(["serve", "--listen", "127.0.0.1:0"])
        .env("HF_HOME", home.path())
        .env("HF_ENDPOINT", format!("http://{closed}"));
    assert_mentions(
        &outcome(serve.output().unwrap()).unwrap_err(),
        &["all-MiniLM-L6-v2", "model.safetensors", "--encoder FOLDER"],
    );
}
