//! What `Ask` and `SearchHeadPairs` say, with the shipped heads.

use factmem::api::*;

use crate::harness::*;

const NONE: [&str; 0] = [];

#[tokio::test]
async fn an_answer_changes_with_its_fact() {
    let mut server = Server::start().await;
    let question = "What is the capital of Velmora?";
    let empty = server
        .asking(AskRequest { question: question.into(), always_answer: true, ..Default::default() })
        .await
        .unwrap();
    assert_eq!((empty.answers.len(), empty.unknown_probability), (0, 1.0));

    server.write([put("Velmora", "capital", "Tarn"), put("Velmora", "currency", "Velmoran mark")]).await.unwrap();
    assert_eq!(server.ask(question).await, ["Tarn"]);
    server.write([Operation::replace("Velmora", "capital", ["Oskeld"])]).await.unwrap();
    assert_eq!(server.ask(question).await, ["Oskeld"]);
    server.write([Operation::delete(Fact::new("Velmora", "capital", "Oskeld"))]).await.unwrap();
    assert_eq!(server.ask(question).await, NONE);
}

#[tokio::test]
async fn bare_relations_are_read_in_both_directions() {
    let mut server = Server::with_sample().await;
    assert_eq!(server.ask("What does price-engine depend on?").await, ["catalog-db"]);
    assert_eq!(server.ask("What depends on price-engine?").await, ["checkout-api"]);
    assert_eq!(server.ask("Which services does Team Harbour own?").await, ["checkout-api", "refund-worker"]);
    assert_eq!(server.ask("refund-worker is written in [MASK].").await, ["Python"]);
}

#[tokio::test]
async fn an_answer_lists_its_whole_chain() {
    let mut server = Server::with_sample().await;
    let question = "Where is the leader of the team that owns price-engine based?".into();
    let reply = server.asking(AskRequest { question, ..Default::default() }).await.unwrap();
    let chain: Vec<_> = reply.answers[0].facts.iter().map(line).collect();
    assert_eq!(
        chain,
        [
            "price-engine|owned_by|Team Lantern",
            "Team Lantern|led_by|Tomás Lindqvist",
            "Tomás Lindqvist|based_in|Gothenburg"
        ]
    );
}

#[tokio::test]
async fn what_the_memory_lacks_is_unknown() {
    let mut server = Server::with_sample().await;
    for question in ["When was Team Lantern founded?", "Who owns invoice-printer?", "How tall is Mount Everest?"] {
        assert_eq!(server.ask(question).await, NONE, "{question}");
    }
    assert_eq!(server.run(&["ask", "Who owns invoice-printer?"]).unwrap(), "unknown\n");
}

#[tokio::test]
async fn inexact_names_are_found() {
    let mut server = Server::with_sample().await;
    for name in ["tomas lindqvist", "Tomás Lindqvsit", "Lindqvist"] {
        assert_eq!(server.ask(&format!("Where is {name} based?")).await, ["Gothenburg"], "{name}");
    }
    for name in ["refund_worker", "RefundWorker", "refund worker"] {
        assert_eq!(server.ask(&format!("Who owns {name}?")).await, ["Team Harbour"], "{name}");
    }
    server.write([put("北京", "市长", "林岚"), put("上海", "市长", "周远")]).await.unwrap();
    let unspaced = AskRequest { question: "上海的市长是谁".into(), always_answer: true, ..Default::default() };
    assert_eq!(server.asking(unspaced).await.unwrap().answers[0].facts[0].object, "周远");
}

#[tokio::test]
async fn a_digit_or_a_sign_makes_another_name() {
    let mut server = Server::with_sample().await;
    server
        .write([put("pg-eu-2", "owned_by", "Team Bedrock"), put("C++", "designed_by", "Bjarne Stroustrup")])
        .await
        .unwrap();
    assert_eq!(server.ask("Who owns pg-eu-2?").await, ["Team Bedrock"]);
    assert_eq!(server.ask("Who owns pg-eu-7?").await, NONE);
    assert_eq!(server.ask("Who designed C++?").await, ["Bjarne Stroustrup"]);
    assert_eq!(server.ask("Who designed C#?").await, NONE);
    assert_eq!(server.ask("Who owns ledger-db-replica?").await, NONE);
    server.write([put("Iran", "capital", "Tehran"), put("Austria", "capital", "Vienna")]).await.unwrap();
    assert_eq!(server.ask("What is the capital of Iraq?").await, NONE);
    assert_eq!(server.ask("What is the capital of Australia?").await, NONE);
}

#[tokio::test]
async fn an_entity_is_found_by_its_id() {
    let mut server = Server::start().await;
    server
        .import_file("stock.csv", "id,name,supplier\nSKU-4411,Blue kettle,Umber Ltd\nSKU-4412,Red pan,Tarn Ltd\n", &[])
        .unwrap();
    assert_eq!(server.ask("Who is the supplier of sku-4411?").await, ["Umber Ltd"]);
}

#[tokio::test]
async fn a_chain_passes_whole_through_a_large_set() {
    let server = Server::start().await;
    let staff =
        (0..600).map(|number| format!("clerk {number},Umber Labs,{}\n", if number < 500 { "Oslo" } else { "Bergen" }));
    server.import_file("staff.csv", format!("name,works_at,lives_in\n{}", staff.collect::<String>()), &[]).unwrap();
    let answers = server.run(&["ask", "--always-answer", "Where do the people who work at Umber Labs live?"]).unwrap();
    assert_mentions(&answers, &["Bergen  (", "Oslo  ("]);
}

#[tokio::test]
async fn namesakes_are_told_apart() {
    let mut server = Server::start().await;
    let described =
        |id, description: &str| Operation::put(Entity { description: description.into(), ..entity(id, "Tarn") });
    let operations = [
        described("e1", "river"),
        described("e2", "town"),
        put("e1", "country", "Velmora"),
        put("e2", "country", "Ostrava Minor"),
        put("e1", "flows_into", "Lake Umber"),
        put("e2", "mayor", "Ilse Marrow"),
    ];
    server.write(operations).await.unwrap();
    assert_eq!(server.ask("Who is the mayor of Tarn?").await, ["Ilse Marrow"]);
    assert_eq!(server.ask("Which country is the river Tarn in?").await, ["Velmora"]);
    assert_eq!(server.ask("Which country is the town of Tarn in?").await, ["Ostrava Minor"]);
}

#[tokio::test]
async fn tail_attention_picks_the_member_that_is_described() {
    let mut server = Server::start().await;
    for (title, year) in [("Salt Hours", 1994), ("The Glass Weir", 1999), ("Northern Errand", 2006)] {
        let film = Entity { description: format!("{year} film"), ..entity(title, title) };
        server.write([Operation::put(film), put(title, "director", "Oda Quillfeather")]).await.unwrap();
    }
    assert_eq!(server.ask("Which 1999 film did Oda Quillfeather direct?").await, ["The Glass Weir"]);
    assert_eq!(server.ask("Which films did Oda Quillfeather direct?").await.len(), 3);
}

#[tokio::test]
async fn a_hub_gives_its_best_members_and_its_size() {
    let mut server = Server::start().await;
    let records =
        (0..1500).map(|number| Fact::new(format!("sensor-{number}"), "located_in", "Umber Depot").into()).collect();
    server.import(ImportRequest { records, ..Default::default() }).await.unwrap();
    let reply = server
        .asking(AskRequest { question: "What is located in Umber Depot?".into(), ..Default::default() })
        .await
        .unwrap();
    assert_eq!((reply.answers.len(), reply.total_answers), (10, 1500));

    let request = SearchHeadPairsRequest { query: "what is located in Umber Depot".into(), ..Default::default() };
    let best = server.client.query.search_head_pairs(request).await.unwrap().into_inner().head_pairs.remove(0);
    assert_eq!(
        (&*best.entity, &*best.relation, best.inverse, best.tail_count),
        ("Umber Depot", "located_in", true, 1500)
    );
}

#[tokio::test]
async fn each_of_5000_replacements_gives_its_new_answer() {
    let mut server = Server::start().await;
    server.write([put("Velmora", "capital", "Tarn")]).await.unwrap();
    for number in 0..5000 {
        let town = format!("Oskeld {number}");
        server.write([Operation::replace("Velmora", "capital", [&town])]).await.unwrap();
        assert_eq!(server.ask("What is the capital of Velmora?").await, [town]);
    }
}
