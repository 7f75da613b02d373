//! Entities by name, merging, namespaces, and backups.

use std::fs;

use factmem::api::*;
use rand::{SeedableRng, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;
use tonic::Code;

use crate::harness::*;

#[tokio::test]
async fn survivors_are_found_by_their_new_names_alone() {
    let (mut server, mut rng) = (Server::start().await, ChaCha8Rng::seed_from_u64(3));
    let syllables = ["ka", "lo", "mi", "ner", "tov", "sul", "bra", "dek", "fin", "gor", "hul", "pes"];
    let mut word = || (0..4).map(|_| *syllables.choose(&mut rng).unwrap()).collect::<String>();
    let names: Vec<String> = (0..2300).map(|_| format!("{} {}", word(), word())).collect();
    let named = |number: usize, name: &str| Operation::put(entity(&format!("e{number}"), name));
    server
        .write((0..2000).flat_map(|number| [named(number, &names[number]), put(&names[number], "lives_in", "Tarn")]))
        .await
        .unwrap();
    server.write((1000..2000).map(|number| delete_entity(&names[number]))).await.unwrap();
    server.write((0..300).map(|number| named(number, &names[2000 + number]))).await.unwrap();

    for (number, name) in names.iter().enumerate() {
        let found =
            server.client.memory.get_entity(GetEntityRequest { entity: name.clone(), ..Default::default() }).await;
        let search = SearchEntitiesRequest { query: name.clone(), ..Default::default() };
        let hits = server.client.memory.search_entities(search).await.unwrap().into_inner().entities;
        if matches!(number, ..300 | 1000..2000) {
            assert_eq!(found.unwrap_err().code(), Code::NotFound);
            assert!(hits.iter().all(|hit| hit.name != *name));
        } else {
            let expected = entity(&format!("e{}", number % 2000), name);
            assert_eq!((&found.unwrap().into_inner().entity.unwrap(), &hits[0]), (&expected, &expected));
        }
    }
}

#[tokio::test]
async fn labels_can_be_added_and_removed() {
    let server = Server::with_sample().await;
    server
        .run(&["entity", "Team Harbour", "--alias", "Payments", "--alias", "Dockers", "--description", "runs checkout"])
        .unwrap();
    assert_eq!(
        server.run(&["entity", "payments"]).unwrap(),
        "Team Harbour; runs checkout; also Payments, Dockers\nfacts: 4\n"
    );
    server.run(&["entity", "Payments", "--remove-alias", "PAYMENTS", "--remove-description"]).unwrap();
    assert_eq!(server.run(&["entities", "harbuor", "--limit", "1"]).unwrap(), "#harbour\n");
    assert_eq!(server.run(&["entities", "dockers"]).unwrap(), "Team Harbour; also Dockers\n");

    server.run(&["relation", "ledBy", "--alias", "boss"]).unwrap();
    assert_eq!(server.run(&["facts", "--relation", "boss"]).unwrap().lines().count(), 3);
    server.run(&["relation", "led_by", "--remove-alias", "boss"]).unwrap();
    assert_eq!(server.run(&["facts", "--relation", "boss"]).unwrap(), "");
}

#[tokio::test]
async fn a_merge_moves_facts_and_keeps_names() {
    let mut server = Server::start().await;
    let facts = [
        put("Ines", "born_in", "Tarn"),
        put("I. Okafor", "born_in", "Umber"),
        put("Mei", "knows", "I. Okafor"),
        put("Ines", "same_as", "I. Okafor"),
    ];
    server.write([single_valued("born_in")].into_iter().chain(facts)).await.unwrap();
    assert_mentions(
        &server.run(&["merge", "I. Okafor", "--into", "Ines"]).unwrap_err(),
        &["single-valued \"born_in\""],
    );
    server.run(&["delete", "Ines", "born_in"]).unwrap();
    for _ in 0..2 {
        assert_mentions(&server.run(&["merge", "I. Okafor", "--into", "Ines"]).unwrap(), &["revision 3"]);
    }
    assert_eq!(server.facts().await, ["Ines|born_in|Umber", "Mei|knows|Ines"]);
    assert_eq!(server.ask("Where was I. Okafor born?").await, ["Umber"]);
}

#[tokio::test]
async fn a_dropped_namespace_is_gone_and_its_revisions_go_on() {
    let mut server = Server::with_sample().await;
    server.within("scratch").write([put("Velmora", "capital", "Tarn")]).await.unwrap();
    assert_mentions(
        &server.run(&["namespaces"]).unwrap(),
        &["default: facts 23", "scratch: facts 1, entities 2, relations 1"],
    );
    server.run(&["drop-namespace", "scratch"]).unwrap();
    server.restart().await;
    assert!(!server.run(&["namespaces"]).unwrap().contains("scratch"));
    assert_mentions(&server.run(&["drop-namespace", "scratch"]).unwrap_err(), &["none named"]);
    assert!(server.facts().await.is_empty() && server.facts_at(Some(1)).await.is_err());
    assert_eq!(server.write([put("Mei", "likes", "tea")]).await.unwrap().revision, 3);
    assert_eq!(server.within("default").facts().await.len(), 23);
}

#[tokio::test]
async fn a_restored_backup_gives_the_same_answers() {
    let mut server = Server::with_sample().await;
    server.run(&["replace", "checkout-api", "owned_by", "Team Lantern"]).unwrap();
    server.run(&["backup", "backup"]).unwrap();
    let reads = |server: &Server| {
        [&["ask", "--json", "Who owns checkout-api?"][..], &["history", "checkout-api"], &["export"]]
            .map(|command| server.run(command).unwrap())
    };
    let expected = reads(&server);

    let whole = fs::read(server.path("backup")).unwrap();
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 1;
    for damaged in [&whole[..whole.len() - 1], &flipped, b"subject,relation,object\n"] {
        fs::write(server.path("damaged"), damaged).unwrap();
        assert_mentions(
            &server.run(&["restore", "damaged", "--data", "restored"]).unwrap_err(),
            &["not a whole backup"],
        );
    }
    assert_mentions(&server.run(&["restore", "backup", "--data", "data"]).unwrap_err(), &["already holds a memory"]);
    server.run(&["restore", "backup", "--data", "restored"]).unwrap();
    (server.process, server.address) = Process::serve(&server.path("restored"), &[]).unwrap();
    assert_eq!(reads(&server), expected);
}
