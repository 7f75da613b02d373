//! History, old revisions, watch, rollback, compact and purge.

use factmem::api::*;
use tokio_stream::StreamExt;
use tonic::Code;

use crate::harness::*;

const QUESTION: &str = "What is the capital of Velmora?";

/// Tarn at revision 1, Oskeld at 2, and Umber from 3 on.
async fn three_capitals() -> Server {
    let mut server = Server::start().await;
    let atlas = Fact { sources: vec!["atlas".into()], ..Fact::new("Velmora", "capital", "Tarn") };
    server.write([single_valued("capital"), Operation::put(atlas), put("Velmora", "exports", "salt")]).await.unwrap();
    for town in ["Oskeld", "Umber"] {
        server.write([put("Velmora", "capital", town)]).await.unwrap();
    }
    server
}

/// Each fact's object and sources, and the revisions at which it began and ended. A page for each.
async fn periods(server: &mut Server, subject: &str, relation: Option<&str>) -> Vec<(String, u64, Option<u64>)> {
    let mut request = HistoryRequest {
        subject: subject.into(),
        relation: relation.map(String::from),
        page_size: 1,
        ..Default::default()
    };
    let mut periods = Vec::new();
    loop {
        let page = server.client.memory.history(request.clone()).await.unwrap().into_inner();
        for Period { record, began, ended } in page.periods {
            let began = began.unwrap();
            assert!(began.time.starts_with("20") && ended.iter().all(|ended| ended.time >= began.time));
            if let Some(record::Kind::Fact(fact)) = record.unwrap().kind {
                periods.push((
                    [vec![fact.object], fact.sources].concat().join(" by "),
                    began.revision,
                    ended.map(|ended| ended.revision),
                ));
            }
        }
        request.page_token = page.next_page_token;
        if request.page_token.is_empty() {
            return periods;
        }
    }
}

#[tokio::test]
async fn the_past_can_be_listed_and_asked() {
    let mut server = three_capitals().await;
    server.write([delete_entity("Tarn")]).await.unwrap();
    server.restart().await;
    let tarn = ("Tarn by atlas".to_string(), 1, Some(2));
    assert_eq!(
        periods(&mut server, "velmora", Some("capital")).await,
        [tarn.clone(), ("Oskeld".into(), 2, Some(3)), ("Umber".into(), 3, None)]
    );
    assert_eq!(periods(&mut server, "tarn", None).await, [tarn]);

    assert_mentions(&server.run(&["ask", QUESTION, "--at-revision", "1"]).unwrap(), &["Tarn  ("]);
    assert_eq!(server.facts_at(Some(2)).await.unwrap(), ["Velmora|capital|Oskeld", "Velmora|exports|salt"]);
    assert_eq!(server.facts_at(Some(5)).await.unwrap_err().code(), Code::OutOfRange);
    assert_eq!(server.ask(QUESTION).await, ["Umber"]);
}

#[tokio::test]
async fn a_rollback_is_a_new_revision() {
    let mut server = three_capitals().await;
    let before = server.export();
    server.import_file("other.csv", "subject,relation,object\nMei,likes,tea\n", &["--replace"]).unwrap();
    assert_mentions(&server.run(&["rollback", "3"]).unwrap(), &["revision 5: 2 added, 1 removed"]);
    server.restart().await;
    assert_eq!((server.export(), server.ask(QUESTION).await), (before, vec!["Umber".into()]));
    assert_eq!(server.facts_at(Some(4)).await.unwrap(), ["Mei|likes|tea"]);
}

#[tokio::test]
async fn a_watch_resumes_and_then_follows() {
    let mut server = three_capitals().await;
    let watch = |after_revision| WatchRequest { after_revision, ..Default::default() };
    let resumed = server.client.memory.watch(watch(Some(2))).await.unwrap().into_inner();
    let mut live = server.client.memory.watch(watch(None)).await.unwrap().into_inner();
    server.within("other").write([put("Mei", "likes", "tea")]).await.unwrap();
    server.within("default").write([delete_entity("Umber")]).await.unwrap();

    let shown = |records: &[Record]| {
        let shown = records.iter().map(|record| match record.kind.as_ref().unwrap() {
            record::Kind::Fact(fact) => line(fact),
            record::Kind::Entity(Entity { id, .. })
            | record::Kind::Relation(Relation { id, .. })
            | record::Kind::Document(Document { id, .. }) => id.clone(),
        });
        shown.collect::<Vec<_>>().join(" ")
    };
    let events: Vec<_> = resumed
        .take(2)
        .map(Result::unwrap)
        .map(|event| (event.revision, shown(&event.removed), shown(&event.added)))
        .collect()
        .await;
    assert_eq!(
        events,
        [
            (3, "Velmora|capital|Oskeld".into(), "Umber Velmora|capital|Umber".into()),
            (4, "Velmora|capital|Umber Umber".into(), String::new())
        ]
    );
    assert_eq!(live.next().await.unwrap().unwrap().revision, 4);
}

#[tokio::test]
async fn a_large_revision_is_watched_in_parts_and_a_stalled_reader_is_told_where_to_resume() {
    let mut server = Server::start().await;
    let mut reader = Client::connect(&server.address).await.unwrap();
    let mut events = reader.memory.watch(WatchRequest::default()).await.unwrap().into_inner();
    // Enough bytes to fill every buffer between the server and the reader.
    let bulky = |number: usize| Fact {
        sources: vec!["s".repeat(16_000)],
        ..Fact::new(format!("a{}", number % 40), "r", format!("b{}", number / 40))
    };
    server
        .import(ImportRequest { records: (0..1000).map(|number| bulky(number).into()).collect(), ..Default::default() })
        .await
        .unwrap();
    for number in 0..4200 {
        server.write([Operation::replace("a0", "r", [format!("b{}", number % 2)])]).await.unwrap();
    }

    let (mut added, mut whole) = (0, 0);
    let status = loop {
        match events.message().await {
            Ok(event) => {
                let event = event.unwrap();
                assert_eq!(event.revision, whole + 1);
                (added, whole) = (added + event.added.len(), whole + u64::from(!event.more));
            }
            Err(status) => break status,
        }
    };
    assert_eq!((status.code(), added), (Code::ResourceExhausted, 1000 + 40 + 25 + 1));
    assert_mentions(status.message(), &[&format!("after_revision {whole}")]);
}

#[tokio::test]
async fn compacting_drops_only_what_had_ended() {
    let mut server = three_capitals().await;
    let before = server.export();
    assert!(server.has_on_disk("atlas"));
    assert_eq!(server.run(&["compact", "2"]).unwrap(), "revisions 2 to 3 can be read\n");
    assert!(!server.has_on_disk("atlas"));
    server.restart().await;
    assert_eq!(server.export(), before);
    assert_eq!(
        periods(&mut server, "Velmora", None).await,
        [("salt".into(), 1, None), ("Oskeld".into(), 2, Some(3)), ("Umber".into(), 3, None)]
    );
    assert_eq!(server.facts_at(Some(1)).await.unwrap_err().code(), Code::OutOfRange);
    assert_mentions(&server.run(&["watch", "--after-revision", "1"]).unwrap_err(), &["revisions 2 to 3"]);
}

#[tokio::test]
async fn a_purge_leaves_no_trace_in_history_or_on_disk() {
    let mut server = Server::start().await;
    let secrets = ["Quillfeather", "Odalind", "555-0100", "555-0199"];
    let staff =
        |phone| format!("id,name,aliases,phone,desk\ne1,Oda Quillfeather,Odalind,{phone},12\ne2,Mei,,555-0123,12\n");
    for phone in &secrets[2..] {
        server.import_file("staff.csv", staff(phone), &["--sync", "hr"]).unwrap();
    }
    server.write([put("Mei", "mentor", "Odalind")]).await.unwrap();
    assert_mentions(&server.run(&["facts", "--at-revision", "1"]).unwrap(), &["Quillfeather"]);
    assert!(secrets.iter().all(|secret| server.has_on_disk(secret)));

    let mut watch = server.client.memory.watch(WatchRequest::default()).await.unwrap().into_inner();
    server.run(&["purge", "Oda Quillfeather"]).unwrap();
    assert!(watch.next().await.unwrap().unwrap().purged);
    for _ in 0..2 {
        for revision in 1..=4 {
            assert_eq!(server.facts_at(Some(revision)).await.unwrap(), ["e2|desk|12", "e2|phone|555-0123"]);
        }
        assert!(server.run(&["history", "e1"]).is_err() && server.run(&["entities", "Odalind"]).unwrap().is_empty());
        assert_eq!(secrets.iter().find(|secret| server.has_on_disk(secret)), None);
        server.restart().await;
    }
}

#[tokio::test]
async fn a_purge_reaches_what_was_merged_and_refuses_a_shared_name() {
    let mut server = Server::start().await;
    server
        .write([put("Jon", "email", "jon@private.example"), put("John", "town", "Tarn"), put("Mei", "town", "Tarn")])
        .await
        .unwrap();
    server.run(&["merge", "Jon", "--into", "John"]).unwrap();
    server.run(&["purge", "John"]).unwrap();
    assert_eq!(server.facts_at(Some(1)).await.unwrap(), ["Mei|town|Tarn"]);
    assert!(!server.has_on_disk("private.example"));

    server.write([Operation::put(entity("p1", "Ann"))]).await.unwrap();
    server.write([delete_entity("p1"), Operation::put(entity("p2", "Ann"))]).await.unwrap();
    assert_mentions(&server.run(&["purge", "Ann"]).unwrap_err(), &["p2, p1"]);
}
