//! The rules of `Write`.

use factmem::api::*;
use tonic::Code;

use crate::harness::*;

#[tokio::test]
async fn put_adds_unless_the_relation_is_single_valued() {
    let mut server = Server::start().await;
    server
        .write([single_valued("capital"), put("Velmora", "capital", "Tarn"), put("Velmora", "exports", "salt")])
        .await
        .unwrap();
    server.write([put("Velmora", "exports", "wool")]).await.unwrap();
    assert_eq!(server.facts().await, ["Velmora|capital|Tarn", "Velmora|exports|salt", "Velmora|exports|wool"]);

    let reply = server
        .write([put("velmora ", "Capital", "Oskeld"), Operation::replace("VELMORA", "exports", ["wool", "tin"])])
        .await
        .unwrap();
    assert_eq!(
        reply.changes,
        Some(Changes { added: 2, removed: 2, unchanged: 1, new_entities: 2, ..Default::default() })
    );
    assert_eq!(server.facts().await, ["Velmora|capital|Oskeld", "Velmora|exports|tin", "Velmora|exports|wool"]);
}

#[tokio::test]
async fn repeating_a_write_changes_nothing() {
    let mut server = Server::start().await;
    let write = || {
        [put("Velmora", "exports", "salt"), Operation::replace("Velmora", "exports", ["wool"]), delete_entity("salt")]
    };
    assert_eq!(server.write(write()).await.unwrap().revision, 1);
    assert_eq!(server.write(write()).await.unwrap().revision, 1);
}

#[tokio::test]
async fn one_bad_operation_fails_the_whole_write() {
    let mut server = Server::start().await;
    server.write([put("Velmora", "capital", "Tarn")]).await.unwrap();
    let status = server
        .write([Operation::replace("Velmora", "capital", ["Oskeld"]), put(" ", "capital", "Umber")])
        .await
        .unwrap_err();
    assert_eq!(status.code(), Code::InvalidArgument);
    assert_mentions(status.message(), &["operations[1].subject"]);

    let status = server
        .write([put("Velmora", "capital", "Umber"), Operation::replace("Velmorra", "capital", ["Oskeld"])])
        .await
        .unwrap_err();
    assert_eq!(status.code(), Code::NotFound);
    assert_mentions(status.message(), &["operations[1].subject", "\"Velmora\""]);
    assert_eq!((server.revision().await, server.facts().await), (1, vec!["Velmora|capital|Tarn".into()]));
}

#[tokio::test]
async fn namesakes_stay_apart_and_an_alias_finds_its_entity() {
    let mut server = Server::start().await;
    let river = Entity { aliases: vec!["the Grey Water".into()], ..entity("river", "Tarn") };
    server.write([Operation::put(river), Operation::put(entity("town", "Tarn"))]).await.unwrap();
    let status = server.write([put("Tarn", "country", "Velmora")]).await.unwrap_err();
    assert_eq!(status.code(), Code::InvalidArgument);
    assert_mentions(status.message(), &["subject", "river, town"]);

    server.write([put("The Grey Water", "flows_into", "Umber"), put("town", "mayor", "Ilse")]).await.unwrap();
    assert_eq!(server.facts().await, ["river|flows_into|Umber", "town|mayor|Ilse"]);
}

#[tokio::test]
async fn values_are_kept_as_typed_and_are_not_entities() {
    let mut server = Server::start().await;
    server.run(&["relation", "code", "--literal"]).unwrap();
    server
        .write([Operation::put(entity("agent", "007")), put("locker", "code", "007"), put("locker", "code", "7")])
        .await
        .unwrap();
    assert_eq!(server.facts().await, ["locker|code|007", "locker|code|7"]);
    server.write([delete_entity("007")]).await.unwrap();
    assert_eq!(server.facts().await.len(), 2);
}

#[tokio::test]
async fn a_write_may_expect_a_revision() {
    let server = Server::start().await;
    server.run(&["put", "Velmora", "capital", "Tarn", "--expected-revision", "0"]).unwrap();
    let refusal = server.run(&["replace", "Velmora", "capital", "Oskeld", "--expected-revision", "0"]).unwrap_err();
    assert_mentions(&refusal, &["at revision 1, not 0"]);
    assert_eq!(server.run(&["facts"]).unwrap(), "Velmora | capital | Tarn\n");
}

#[tokio::test]
async fn a_deleted_fact_is_gone_from_every_read_also_after_a_restart() {
    let mut server = Server::with_sample().await;
    let question = "What is refund-worker written in?";
    assert_mentions(&server.everything_about("refund-worker", question).await, &["Python"]);
    server.run(&["delete", "refund-worker", "written_in"]).unwrap();
    for _ in 0..2 {
        assert!(!server.everything_about("refund-worker", question).await.contains("Python"));
        assert!(!server.export().iter().any(|line| line.contains("\"object\":\"Python\"")));
        server.restart().await;
    }
}

#[tokio::test]
async fn namespaces_are_wholly_apart() {
    let mut server = Server::start().await;
    server.within("a").write([put("Velmora", "capital", "Tarn")]).await.unwrap();
    server.within("b").write([put("Velmora", "capital", "Oskeld")]).await.unwrap();
    let seen = server.within("a").everything_about("Velmora", "What is the capital of Velmora?").await;
    let seen = format!(
        "{seen} {:?}",
        [&["export"][..], &["history", "Velmora"], &["entities", "Oskeld"]].map(|command| server.run(command))
    );
    assert!(seen.contains("Tarn") && !seen.contains("Oskeld"), "{seen}");
}

#[tokio::test]
async fn concurrent_writes_all_land() {
    let mut server = Server::start().await;
    let writes =
        (0..64).map(|number| {
            let (mut memory, operations) =
                (server.client.memory.clone(), vec![put("Velmora", "exports", &format!("good {number}"))]);
            async move {
                memory.write(WriteRequest { operations, ..Default::default() }).await.unwrap().into_inner().revision
            }
        });
    let mut revisions = tokio::task::JoinSet::from_iter(writes).join_all().await;
    revisions.sort_unstable();
    assert_eq!(revisions, Vec::from_iter(1..=64));
    server.restart().await;
    assert_eq!(server.facts().await.len(), 64);
}

#[tokio::test]
async fn all_pages_of_a_listing_show_one_revision() {
    let mut server = Server::with_sample().await;
    let (all, mut listed) = (server.facts().await, Vec::new());
    let mut request = ListFactsRequest { page_size: 5, ..Default::default() };
    while listed.is_empty() || !request.page_token.is_empty() {
        let page = server.client.memory.list_facts(request.clone()).await.unwrap().into_inner();
        listed.extend(page.facts.iter().map(line));
        request.page_token = page.next_page_token;
        server.write([delete_entity("Team Bedrock")]).await.unwrap();
    }
    listed.sort();
    assert_eq!(listed, all);
}
