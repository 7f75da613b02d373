//! Documents from files and folders, and back into exports.

use std::fs;

use factmem::api::*;

use crate::harness::*;

#[tokio::test]
async fn every_format_gives_the_same_document() {
    let mut server = Server::start().await;
    let expected = with_metadata(document("kb/7.md", "Pump, care", "Oil it.\nDrain it."), &[("year", "2024")]);
    let files = [
        (
            "a.jsonl",
            r#"{"document": {"id": "7.md", "title": "Pump, care", "text": "Oil it.\nDrain it.", "metadata": {"year": "2024"}}}"#,
        ),
        (
            "corpus.jsonl",
            r#"{"_id": "7.md", "title": "Pump, care", "text": "Oil it.\nDrain it.", "metadata": {"year": 2024, "gap": null}}"#,
        ),
        ("a.csv", "\u{feff}ID;Title;Body;year\r\n7.md;Pump, care;\"Oil it.\r\nDrain it.\";2024\r\n"),
        ("a.txt", "id\ttitle\ttext\tyear\n7.md\tPump, care\t\"Oil it.\nDrain it.\"\t2024\n"),
        ("7.md", "\u{feff}---\r\ntitle: \"Pump, care\"\r\nyear: 2024\r\n---\r\n\r\nOil it.\r\nDrain it.\r\n"),
    ];
    for (name, contents) in files {
        server.within(name).import_file(name, contents, &["--id-prefix", "kb/"]).unwrap();
        assert_eq!(server.documents().await, std::slice::from_ref(&expected), "{name}");
    }
    server
        .import_file("notes.txt", "Meeting notes, March\nThe pump is down, said Anna.\nUse the spare, please.\n", &[])
        .unwrap();
    assert_eq!((server.documents().await[1].id.as_str(), server.facts().await), ("notes.txt", vec![]));
}

#[tokio::test]
async fn a_folder_gives_its_texts_by_relative_path_and_can_be_synced() {
    let mut server = Server::start().await;
    let files = [
        ("wiki/ops/pump.md", "```\n# not this\n```\n# The `P2` pump\nOil it."),
        ("wiki/a,b.txt", "a,b\nc,d"),
        ("wiki/.git/x.md", "hidden"),
        ("wiki/logo.png", ""),
    ];
    for (name, text) in files {
        fs::create_dir_all(server.path(name).parent().unwrap()).unwrap();
        fs::write(server.path(name), text).unwrap();
    }
    server.run(&["import", "wiki", "--sync", "wiki"]).unwrap();
    assert_eq!(
        server.documents().await,
        [document("a,b.txt", "a,b", files[1].1), document("ops/pump.md", "The P2 pump", files[0].1)]
    );
    assert_eq!(server.run(&["documents", "ops/"]).unwrap(), "The P2 pump (ops/pump.md)\n");

    fs::remove_file(server.path("wiki/a,b.txt")).unwrap();
    assert_mentions(&server.run(&["import", "wiki/", "--sync", "wiki"]).unwrap(), &["0 added, 1 removed, 1 unchanged"]);
    fs::write(server.path("wiki/old.txt"), b"caf\xe9").unwrap();
    assert_mentions(&server.run(&["import", "wiki"]).unwrap_err(), &["old.txt, line 1", "UTF-8"]);
}

#[tokio::test]
async fn metadata_stays_as_typed_and_does_not_change_the_format() {
    let mut server = Server::start().await;
    server.import_file("a.md", "---\ntitle:\nzip: &z 01234\ntags: [a, b]\nsame: *z\n---\n# Depot", &[]).unwrap();
    server.import_file("b.jsonl", r#"{"document": {"id": "b", "metadata": {"@type": "ClaimReview"}}}"#, &[]).unwrap();
    let depot = with_metadata(document("a.md", "Depot", "# Depot"), &[("zip", "01234"), ("tags", "a, b")]);
    assert_eq!(server.documents().await, [depot, with_metadata(document("b", "", ""), &[("@type", "ClaimReview")])]);
    assert_mentions(&server.import_file("c.json", r#"{"@type": "WebPage"}"#, &[]).unwrap_err(), &["no ClaimReview"]);
}

#[tokio::test]
async fn documents_that_would_be_lost_are_refused() {
    let mut server = Server::start().await;
    let refusal = |contents| server.import_file("a.csv", contents, &[]).unwrap_err();
    assert_mentions(&refusal("id,text\n1,one\n1,two\n"), &["line 2 and a.csv, line 3", "--id-prefix"]);
    assert_mentions(&refusal("text,year\none,2024\n"), &["no id", "--id"]);
    assert_eq!(server.revision().await, 0);
}

#[tokio::test]
async fn every_export_keeps_documents() {
    let mut server = Server::with_sample().await;
    let odd = with_metadata(document("=a b", "\"x\"", " 서울\r\n\t,;\\ "), &[("", "@"), ("k", "")]);
    server.write([Operation::put(odd), Operation::put(document("empty", "", ""))]).await.unwrap();
    let expected = server.export();
    for name in ["all.jsonl", "all.csv", "all.tsv", "all.nt", "all.ttl"] {
        server.within("default").run(&["export", name]).unwrap();
        server.within(name).run(&["import", name]).unwrap();
        assert_eq!(server.export(), expected, "{name}");
    }
}
