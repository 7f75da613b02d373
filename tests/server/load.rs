//! `factmem bench`, and a server that has too much to do.

use std::{fs, time::Duration};

use factmem::api::*;
use futures_util::future::join_all;
use serde_json::Value;
use tonic::Code;

use crate::harness::*;

fn steps(report: &str) -> Vec<Value> {
    serde_json::from_str::<Value>(report).unwrap()["steps"].as_array().unwrap().clone()
}

#[tokio::test]
async fn a_load_test_counts_every_call_and_leaves_nothing_behind() {
    let server = Server::with_sample().await;
    let before = server.run(&["namespaces"]).unwrap();
    let flags = ["bench", "--facts", "20", "--mix", "ask=1,write=1", "--count", "60", "--seconds", "100", "--json"];
    let report = steps(&server.run(&[&flags[..], &["--clients", "1,8", "--plot", "load.svg"]].concat()).unwrap());
    assert_eq!(report.len(), 2);
    for step in report {
        assert_eq!(["ask", "write"].map(|call| step["calls"][call]["ok"].as_u64().unwrap()).iter().sum::<u64>(), 60);
        assert!(
            step["stale"] == 0
                && step["missed"].as_u64() < Some(6)
                && step["write_to_answer"]["count"].as_u64() > Some(0),
            "{step}"
        );
    }
    assert_mentions(&fs::read_to_string(server.path("load.svg")).unwrap(), &["<svg", "ask p99", "write p50"]);

    let requests = "\u{feff}Who owns checkout-api?\r\n\r\n{\"embed\": {\"texts\": [\"a\"]}}\r\n{\"ask\": {\"question\": \" \"}}\r\n";
    fs::write(server.path("requests.txt"), requests).unwrap();
    let flags = ["bench", "--requests", "requests.txt", "--mix", "file", "--rate", "60", "--seconds", "0.19", "--json"];
    let calls = &steps(&server.run(&flags).unwrap())[0]["calls"];
    assert_eq!([&calls["ask"]["ok"], &calls["embed"]["ok"], &calls["ask"]["errors"]["INVALID_ARGUMENT"]], [4; 3]);
    assert_eq!(server.run(&["namespaces"]).unwrap(), before);

    fs::write(server.path("requests.txt"), "Who?\n{\"aks\": {}}").unwrap();
    assert_mentions(&server.run(&flags).unwrap_err(), &["requests.txt", "2", "aks"]);
}

#[tokio::test]
async fn a_flood_is_turned_away_and_other_calls_go_on() {
    let mut server = Server::with_sample().await;
    let texts = vec!["The ferry leaves the harbour at dawn, weather permitting. ".repeat(4); 4];
    let client = server.client.clone();
    let embed = async |delay| {
        tokio::time::sleep(Duration::from_millis(delay)).await;
        client.clone().query.embed(EmbedRequest { texts: texts.clone() }).await.err()
    };
    let flood = join_all((0..1500).map(embed));
    let (refusals, answer) = tokio::join!(flood, async {
        tokio::time::sleep(Duration::from_millis(1200)).await;
        server.ask("What is checkout-api written in?").await
    });
    assert_eq!(answer, ["Rust"]);
    assert!(refusals[..100].iter().all(Option::is_none) && refusals.iter().any(Option::is_some));
    assert!(refusals.iter().flatten().all(|refusal| refusal.code() == Code::ResourceExhausted));
    assert!(embed(0).await.is_none());
}
