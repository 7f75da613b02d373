//! Documents have the guarantees that facts have.

use std::collections::BTreeMap;

use factmem::api::*;
use itertools::Itertools;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tonic::Code;

use crate::harness::*;

fn cited(object: &str, sources: &[&str]) -> Operation {
    Operation::put(Fact {
        sources: sources.iter().map(|&source| source.into()).collect(),
        ..Fact::new("pump", "has", object)
    })
}

fn counts(changes: Option<Changes>) -> [u64; 4] {
    let Changes { added, removed, unchanged, updated, .. } = changes.unwrap();
    [added, removed, unchanged, updated]
}

#[tokio::test]
async fn any_sequence_of_writes_reads_back_at_every_revision() {
    let mut server = Server::start().await;
    let (mut rng, mut states) = (ChaCha8Rng::seed_from_u64(5), vec![BTreeMap::new()]);
    for _ in 0..60 {
        let mut state = states.last().unwrap().clone();
        if rng.random_bool(0.15) {
            let revision = rng.random_range(0..states.len());
            server.run(&["rollback", &revision.to_string()]).unwrap();
            state = states[revision].clone();
        } else {
            let operations = (0..3).map(|_| {
                let id = format!("d.{}", rng.random_range(0..6));
                if rng.random_bool(0.3) {
                    state.remove(&id);
                    return delete_document(&id);
                }
                let put = document(&id, "", ["amber", "basalt", "cobalt"][rng.random_range(0..3)]);
                state.insert(id, put.clone());
                Operation::put(put)
            });
            server.write(operations.collect_vec()).await.unwrap();
        }
        let found = server.search("amber").await.into_iter().map(|found| (found.document, found.score > 0.9));
        let expected = state.values().map(|document| (document.id.clone(), document.text == "amber"));
        assert_eq!(found.sorted().collect_vec(), expected.collect_vec());
        states.extend((states.last() != Some(&state)).then_some(state));
    }
    server.run(&["compact", "20"]).unwrap();
    server.restart().await;
    for (revision, state) in states.iter().enumerate().skip(20) {
        assert_eq!(server.documents_at(Some(revision as u64)).await, state.values().cloned().collect_vec());
    }
}

#[tokio::test]
async fn writes_are_counted_watched_and_kept_in_history() {
    let mut server = Server::start().await;
    let versions = ["Open at nine.", "Open at ten."].map(|text| document("hours", "Hours", text));
    let mut changes = Vec::new();
    for operation in
        [0, 0, 1].map(|version| Operation::put(versions[version].clone())).into_iter().chain([delete_document("hours")])
    {
        changes.push(counts(server.write([operation]).await.unwrap().changes));
    }
    assert_eq!(changes, [[1, 0, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1], [0, 1, 0, 0]]);

    let mut events = server
        .client
        .memory
        .watch(WatchRequest { after_revision: Some(1), ..Default::default() })
        .await
        .unwrap()
        .into_inner();
    let event = events.message().await.unwrap().unwrap();
    assert_eq!([event.removed, event.added], versions.clone().map(|version| vec![Record::from(version)]));
    let history =
        server.client.memory.history(HistoryRequest { document: "hours".into(), ..Default::default() }).await.unwrap();
    let periods =
        history.into_inner().periods.into_iter().map(|period| (period.record.unwrap(), period.ended.unwrap().revision));
    assert_eq!(periods.collect_vec(), [(versions[0].clone().into(), 2), (versions[1].clone().into(), 3)]);
    assert_mentions(&server.run(&["document", "hours", "--at-revision", "2"]).unwrap(), &["Open at ten."]);
    assert_mentions(&server.run(&["document", "hours"]).unwrap_err(), &["no document has the id"]);
}

#[tokio::test]
async fn a_bad_document_fails_its_whole_write() {
    let mut server = Server::start().await;
    for (bad, field) in [(document(" ", "", "text"), "id"), (document("big", "", &"x".repeat((2 << 20) + 1)), "text")] {
        let refusal = server.write([put("a", "b", "c"), Operation::put(bad)]).await.unwrap_err();
        assert_eq!(refusal.code(), Code::InvalidArgument);
        assert_mentions(refusal.message(), &[&format!("operations[1].{field}")]);
    }
    assert_eq!(server.revision().await, 0);
}

#[tokio::test]
async fn a_fact_goes_with_the_last_document_that_it_cites() {
    let mut server = Server::start().await;
    let manuals = ["old", "new"].map(|id| Operation::put(document(id, "", "A manual.")));
    let facts = [
        cited("valve", &["old"]),
        cited("seal", &["old", "new"]),
        cited("motor", &["old", "Ines"]),
        cited("hose", &[]),
    ];
    server.write(manuals.into_iter().chain(facts)).await.unwrap();
    server.write([Operation::put(document("old", "", "Reworded.")), delete_document("Ines")]).await.unwrap();
    assert_eq!(server.facts().await.len(), 4);

    assert_eq!(counts(server.write([delete_document("old")]).await.unwrap().changes), [0, 2, 0, 2]);
    assert_eq!(server.facts().await, ["pump|has|hose", "pump|has|motor", "pump|has|seal"]);
    server.run(&["delete", "--document", "new"]).unwrap();
    assert_eq!(server.facts().await, ["pump|has|hose", "pump|has|motor"]);
    server.run(&["rollback", "2"]).unwrap();
    assert_eq!(server.facts().await.len(), 4);
}

#[tokio::test]
async fn a_fact_that_was_put_bare_outlasts_a_document_that_came_after_its_citation() {
    let mut server = Server::start().await;
    let (bare, citing) = (|part| cited(part, &[]), |part| cited(part, &["manual"]));
    server.write([bare("hose"), citing("hose"), citing("seal"), bare("seal"), citing("valve")]).await.unwrap();
    server.write([Operation::put(document("manual", "", "A manual.")), delete_document("manual")]).await.unwrap();
    assert_eq!(server.facts().await, ["pump|has|hose", "pump|has|seal"]);
}

#[tokio::test]
async fn a_fact_goes_with_the_sentence_that_it_quotes() {
    let mut server = Server::start().await;
    let manual = |text| Operation::put(document("manual", "", text));
    let [valve, seal] = ["valve", "seal"].map(|part| format!("manual#\"The pump has a {part}.\""));
    let facts = [cited("hose", &[]), cited("valve", &[&valve]), cited("seal", &[&seal]), cited("hose", &[&valve])];
    server.write([manual("The pump has a valve. The pump has a seal.")].into_iter().chain(facts)).await.unwrap();
    server.write([manual("Read this first.\n\nThe pump has a seal. The pump  has a valve.")]).await.unwrap();
    assert_eq!(server.facts().await.len(), 3);

    server.restart().await;
    server.write([manual("Some say: The pump has a valve. The pump has a seal.")]).await.unwrap();
    assert_eq!(server.facts().await, ["pump|has|hose", "pump|has|seal"]);
    server.run(&["purge", "--document", "manual"]).unwrap();
    assert_eq!(server.facts().await, ["pump|has|hose"]);
    assert!(!server.has_on_disk("The pump has a"));
}

#[tokio::test]
async fn a_sync_applies_what_changed_and_leaves_other_documents_alone() {
    let mut server = Server::start().await;
    let sync = |texts: &[(&str, &str)]| ImportRequest {
        sync_source: "wiki".into(),
        records: texts.iter().map(|(id, text)| document(id, "", text).into()).collect(),
        ..Default::default()
    };
    server.import(sync(&[("a", "one"), ("b", "two"), ("c", "three")])).await.unwrap();
    let live = [document("a", "", "corrected"), document("z", "", "mine")].map(Operation::put);
    server.write(live.into_iter().chain([cited("valve", &["c"])])).await.unwrap();
    assert_eq!(counts(server.import(sync(&[("a", "one"), ("b", "2")])).await.unwrap().changes), [0, 2, 1, 1]);
    let texts = server.documents().await.into_iter().map(|document| document.text).collect_vec();
    assert_eq!((texts, server.facts().await), (["corrected", "2", "mine"].map(String::from).to_vec(), vec![]));

    let rival =
        server.import(ImportRequest { sync_source: "blog".into(), ..sync(&[("b", "other")]) }).await.unwrap_err();
    assert_mentions(rival.message(), &["wiki", "--id-prefix"]);

    server
        .import(ImportRequest { replace_all: true, sync_source: String::new(), ..sync(&[("b", "2")]) })
        .await
        .unwrap();
    assert_eq!(server.documents().await, [document("b", "", "2")]);
}

#[tokio::test]
async fn a_purge_erases_a_document_from_the_log_and_the_saved_index() {
    let mut server = Server::start().await;
    let records =
        (0..512).map(|number| document(&number.to_string(), "", if number == 7 { "zyxwvq" } else { "plain" }).into());
    server.import(ImportRequest { records: records.collect(), ..Default::default() }).await.unwrap();
    server.write([cited("valve", &["7"])]).await.unwrap();
    let saved = server.path("data/keywords");
    while std::fs::read_dir(&saved).map_or(0, Iterator::count) == 0 {
        tokio::time::sleep(std::time::Duration::from_millis(20)).await;
    }
    server.restart().await;
    assert!(server.search("zyxwvq").await[0].document == "7" && server.has_on_disk("zyxwvq"));

    server.run(&["purge", "--document", "7"]).unwrap();
    assert!(!server.has_on_disk("zyxwvq") && std::fs::read_dir(&saved).unwrap().count() == 0);
    assert_eq!((server.documents_at(Some(1)).await.len(), server.facts().await), (511, vec![]));
    assert_mentions(&server.run(&["purge", "--document", "7"]).unwrap_err(), &["no document"]);
}
