//! `Import`, and the formats that are not tables.

use std::{io::Write, time::Duration};

use factmem::api::*;
use prost::Message;
use tokio::{net::TcpStream, sync::mpsc};
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Code, codegen::http};

use crate::harness::*;

fn exports(goods: &[&str]) -> ImportRequest {
    ImportRequest {
        records: goods.iter().map(|&good| Fact::new("Velmora", "exports", good).into()).collect(),
        ..Default::default()
    }
}

#[tokio::test]
async fn an_import_counts_what_it_changes() {
    let mut server = Server::start().await;
    server.import(exports(&["salt", "wool"])).await.unwrap();
    let expected = Some(Changes { added: 1, unchanged: 2, new_entities: 1, ..Default::default() });
    let rehearsed = server.import(ImportRequest { dry_run: true, ..exports(&["salt", "wool", "tin"]) }).await.unwrap();
    assert_eq!((rehearsed.changes, server.revision().await), (expected, 1));
    assert_eq!(server.import(exports(&["salt", "wool", "tin"])).await.unwrap().changes, expected);
    assert_eq!(server.import(exports(&[])).await.unwrap().revision, 2);
    assert_mentions(&server.import_file("empty.csv", "", &[]).unwrap(), &["revision 2: 0 added"]);
}

#[tokio::test]
async fn a_bad_line_is_named_and_nothing_is_imported() {
    let mut server = Server::start().await;
    let good =
        format!("{}\n", r#"{"fact": {"subject": "Velmora", "relation": "exports", "object": "salt"}}"#).repeat(60_000);
    let bad_lines = [
        (r#"{"fact": {"subject": "", "relation": "r", "object": "o"}}"#, "subject"),
        (r#"{"fact": {"subjcet": "s"}}"#, "subjcet"),
        (r#"{"fact": {"subject": "cut of"#, "JSON"),
    ];
    for (bad, cause) in bad_lines {
        assert_mentions(
            &server.import_file("kb.jsonl", format!("{good}\n{bad}"), &[]).unwrap_err(),
            &["kb.jsonl, line 60002", cause],
        );
    }
    let mut zipped = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    zipped.write_all(good.as_bytes()).unwrap();
    let zipped = zipped.finish().unwrap();
    assert_mentions(
        &server.import_file("kb.jsonl.gz", &zipped[..zipped.len() - 100], &[]).unwrap_err(),
        &["kb.jsonl.gz", "whole"],
    );
    assert_eq!(server.revision().await, 0);
    server.pipe(&["import", "-"], &zipped).unwrap();
    assert_eq!(server.facts().await, ["Velmora|exports|salt"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_import_that_is_cut_off_changes_nothing() {
    let mut server = Server::start().await;
    let mut importer = factmem();
    importer.args(["import", "-", "--server", &server.address]).stdin(std::process::Stdio::piped());
    let mut importer = Process(importer.spawn().unwrap());
    let mut input = importer.0.stdin.take().unwrap();
    // Far more than the pipe and the client hold back, so the server has some of it.
    write!(input, "subject,relation,object\n{}", "Velmora,exports,salt\n".repeat(500_000)).unwrap();
    drop(importer);
    tokio::time::sleep(Duration::from_secs(3)).await;
    assert_eq!(server.revision().await, 0);
}

/// tonic shows the service a cancelled stream as one that ended, and its own client cannot cancel one.
#[tokio::test]
async fn an_import_that_is_cancelled_changes_nothing() {
    let mut server = Server::start().await;
    let (mut client, connection) =
        h2::client::handshake(TcpStream::connect(&server.address).await.unwrap()).await.unwrap();
    tokio::spawn(connection);
    let message = exports(&["salt"]).encode_to_vec();
    let frame = [&[0][..], &(message.len() as u32).to_be_bytes(), &message].concat();
    for is_cancelled in [true, true, true, false] {
        let request = http::Request::post(format!("http://{}/factmem.v1.MemoryService/Import", server.address));
        let (reply, mut stream) =
            client.send_request(request.header("content-type", "application/grpc").body(()).unwrap(), false).unwrap();
        stream.send_data(frame.clone().into(), !is_cancelled).unwrap();
        if is_cancelled {
            tokio::time::sleep(Duration::from_millis(100)).await;
            stream.send_reset(h2::Reason::CANCEL);
            tokio::time::sleep(Duration::from_millis(500)).await;
        } else {
            reply.await.unwrap();
        }
        assert_eq!(server.revision().await, u64::from(!is_cancelled));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn no_reader_sees_a_mixture_while_a_memory_is_swapped() {
    let mut server = Server::start().await;
    let generation = |number: usize| ImportRequest {
        records: (0..50)
            .map(|town| Fact::new(format!("town {town}"), "mayor", format!("mayor {number}")).into())
            .collect(),
        replace_all: true,
        ..Default::default()
    };
    server.import(generation(0)).await.unwrap();
    let mut memory = server.client.memory.clone();
    let swaps = tokio::spawn(async move {
        for number in 1..=20 {
            memory.import(tokio_stream::once(generation(number))).await.unwrap();
        }
    });
    while !swaps.is_finished() {
        let facts = server.client.memory.list_facts(ListFactsRequest::default()).await.unwrap().into_inner();
        assert!(
            facts.facts.len() == 50
                && facts.facts.iter().all(|fact| fact.object == format!("mayor {}", facts.revision - 1))
        );
        let reply = server
            .asking(AskRequest { question: "Who is the mayor of town 7?".into(), ..Default::default() })
            .await
            .unwrap();
        assert_eq!(reply.answers[0].facts[0].object, format!("mayor {}", reply.revision - 1));
    }
    swaps.await.unwrap();
    assert_mentions(&server.run(&["namespaces"]).unwrap(), &["facts 50, entities 51"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_swap_is_refused_if_it_is_empty_or_would_undo_a_write() {
    let mut server = Server::with_sample().await;
    let (sender, receiver) = mpsc::channel(1);
    let mut memory = server.client.memory.clone();
    let swap = tokio::spawn(async move { memory.import(ReceiverStream::new(receiver)).await });
    // More than HTTP/2 lets through unread, so the server has begun.
    for _ in 0..12 {
        sender.send(ImportRequest { replace_all: true, ..exports(&["salt"; 40_000]) }).await.unwrap();
    }
    server.write([put("Velmora", "capital", "Tarn")]).await.unwrap();
    drop(sender);
    assert_eq!(swap.await.unwrap().unwrap_err().code(), Code::Aborted);

    for manner in [&["--replace"][..], &["--sync", "wiki", "--single", "town"]] {
        assert_mentions(&server.import_file("empty.csv", "name,town\n", manner).unwrap_err(), &["--allow-empty"]);
    }
    assert_eq!(server.revision().await, 2);
    server.run(&["import", "empty.csv", "--replace", "--allow-empty"]).unwrap();
    assert!(server.export().is_empty());
}

#[tokio::test]
async fn rdf_labels_give_names() {
    let mut server = Server::start().await;
    let turtle = r#"
        @prefix : <http://example.org/> .
        @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
        @prefix skos: <http://www.w3.org/2004/02/skos/core#> .
        :Q1 :capitalCity :Tarn ; :area "007" ; :anthem [ :title "Salt and Stone" ] .
        :Q1 rdfs:label "Welmora"@de, "Velmora"@en ; skos:altLabel "the Salt Republic" .
    "#;
    assert_mentions(&server.import_file("a.ttl", turtle, &[]).unwrap(), &["4 added"]);
    assert_mentions(&server.run(&["import", "a.ttl"]).unwrap(), &["revision 1: 0 added"]);
    assert_eq!(server.ask("What is the capital of the Salt Republic?").await, ["Tarn"]);

    let another = format!("{turtle} :Q1 :flag [ :colour \"grey\" ] .");
    assert_mentions(
        &server.import_file("a.ttl", another, &["--dry-run"]).unwrap(),
        &["2 added, 0 removed, 4 unchanged"],
    );

    let triple = "<http://example.org/Q1> <http://example.org/area> \"8\" .\n";
    server.import_file("b.nt", triple, &[]).unwrap();
    assert_mentions(&server.run(&["entity", "Welmora"]).unwrap(), &["Velmora (http://example.org/Q1)", "facts: 4"]);
    assert_mentions(&server.import_file("c.nt", format!("{triple}\n<a> <b> .\n"), &[]).unwrap_err(), &["c.nt, line 3"]);
}

#[tokio::test]
async fn the_mcp_memory_servers_file_is_read() {
    let mut server = Server::start().await;
    let lines = r#"{"type":"relation","from":"Ines_Okafor","to":"Umber Labs","relationType":"works_at"}
        {"type":"entity","name":"Ines_Okafor","entityType":"person","observations":["Speaks Portuguese",""]}"#;
    server.import_file("memory.jsonl", lines, &[]).unwrap();
    let expected = [
        "Ines_Okafor|entity type|person",
        "Ines_Okafor|observation|Speaks Portuguese",
        "Ines_Okafor|works_at|Umber Labs",
    ];
    assert_eq!(server.facts().await, expected);
    assert_eq!(server.ask("Where does Ines Okafor work?").await, ["Umber Labs"]);
}
