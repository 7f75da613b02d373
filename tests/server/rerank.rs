//! Rerank: the plain cross-encoder, and what stored facts add.

use std::fs;

use factmem::api::*;
use itertools::Itertools;
use tonic::{Code, Status};

use crate::harness::*;

const QUERY: &str = "who do I page about billing-api";
const PAGERS: [&str; 2] = [
    "Our rota changed in May. Team Quill's pager is answered around the clock, on extension 4410.",
    "Our rota changed in May. Team Ledger's pager is answered around the clock, on extension 4471.",
];

async fn rerank(
    server: &mut Server,
    query: &str,
    passages: &[&str],
    without_knowledge: bool,
) -> Result<Vec<RankedPassage>, Status> {
    let passages = passages.iter().map(|&passage| passage.into()).collect();
    let request = RerankRequest { query: query.into(), passages, without_knowledge, ..Default::default() };
    Ok(server.client.query.rerank(request).await?.into_inner().results)
}

fn order(results: &[RankedPassage]) -> Vec<u32> {
    results.iter().map(|result| result.index).collect()
}

#[tokio::test]
async fn a_fact_lifts_its_passage_and_replacing_it_flips_the_order() {
    let mut server = Server::with_sample().await;
    server
        .write([put("Team Ledger", "led_by", "Oda Brandt"), put("Team Quill", "led_by", "Ravi Unger")])
        .await
        .unwrap();
    let plain = rerank(&mut server, QUERY, &PAGERS, true).await.unwrap();
    assert_eq!(rerank(&mut server, QUERY, &PAGERS, false).await.unwrap(), plain);

    let writes =
        [put("billing-api", "owned_by", "Team Ledger"), Operation::replace("billing-api", "owned_by", ["Team Quill"])];
    for (write, (team, first)) in writes.into_iter().zip([("Team Ledger", 1), ("Team Quill", 0)]) {
        server.write([write]).await.unwrap();
        let results = rerank(&mut server, QUERY, &PAGERS, false).await.unwrap();
        assert_eq!(order(&results), [first, 1 - first]);
        assert_eq!(results[0].facts.iter().map(line).collect_vec(), [format!("billing-api|owned_by|{team}")]);
        assert!(results[0].key_sentence.as_ref().unwrap().text.starts_with(team));
        assert!(plain.contains(&results[1]), "a passage with no path keeps its plain score");
        assert_eq!(rerank(&mut server, QUERY, &PAGERS, true).await.unwrap(), plain);
    }
    let shown = server.pipe(&["rerank", QUERY, "--top-n", "1"], PAGERS.join("\r\n").as_bytes()).unwrap();
    assert!(shown.contains("billing-api | owned_by | Team Quill") && !shown.contains("Ledger"), "{shown}");
}

#[tokio::test]
async fn a_path_may_have_two_facts_or_start_at_a_hub() {
    let mut server = Server::with_sample().await;
    let passages = ["Mei Castellanos is away until Monday.", "Ines Okafor is away until Monday."];
    let best =
        rerank(&mut server, "Who leads the team that owns checkout-api?", &passages, false).await.unwrap().remove(0);
    assert_eq!(
        best.facts.iter().map(line).collect_vec(),
        ["checkout-api|owned_by|Team Harbour", "Team Harbour|led_by|Ines Okafor"]
    );

    let sensors = (0..1000).map(|number| put(&format!("sensor {number}"), "located_in", "Umber Depot"));
    server.write(sensors.chain([put("Vole Pump", "located_in", "Umber Depot")])).await.unwrap();
    let passages = ["The Wren Pump was serviced in May.", "The Vole Pump was serviced in May."];
    let best = rerank(&mut server, "recent servicing at Umber Depot", &passages, false).await.unwrap().remove(0);
    assert_eq!((best.index, best.facts.len()), (1, 1));
}

#[tokio::test]
async fn both_cpu_paths_match_the_reference() {
    let reference: Vec<serde_json::Value> =
        serde_json::from_str(include_str!("../fixtures/reference-scores.json")).unwrap();
    let logit = |score: f64| (score / (1.0 - score)).ln();
    for (precision, tolerance) in [("int8", 0.5), ("f32", 0.02)] {
        let mut server = Server::with(&["--precision", precision]).await.unwrap();
        for row in &reference {
            let [query, passage] = ["query", "passage"].map(|key| row[key].as_str().unwrap());
            let score = rerank(&mut server, query, &[passage], true).await.unwrap()[0].score;
            assert!(
                (logit(score.into()) - logit(row["score"].as_f64().unwrap())).abs() < tolerance,
                "{precision}: {score} for {row}"
            );
        }
    }
}

#[tokio::test]
async fn long_odd_and_missing_passages_are_all_scored() {
    let mut server = Server::with_sample().await;
    let query = "How tall is the Eiffel Tower, checkout-api?";
    let filler = "The committee met again and read the minutes. ".repeat(200);
    let long = format!("{filler}The Eiffel Tower is 330 metres tall.");
    let results = rerank(&mut server, query, &[&filler, &long], false).await.unwrap();
    assert!(order(&results) == [1, 0] && results[0].score > 100.0 * results[1].score, "{results:?}");
    assert_eq!(results[0].key_sentence.as_ref().unwrap().start as usize, filler.len());

    let odd = ["", " \n", "\0", "🦀🦀", "[SEP] [CLS]", &"x".repeat(5000), "Rust\u{200b}", "Rust", "Rust"];
    let results = rerank(&mut server, query, &odd, false).await.unwrap();
    assert!(results.len() == odd.len() && results.iter().all(|result| (0.0..=1.0).contains(&result.score)));
    assert!(results.is_sorted_by(|a, b| a.score > b.score || a.score == b.score && a.index < b.index));
    assert_eq!(rerank(&mut server, query, &[], false).await.unwrap(), []);

    for (query, hint) in [("ᏣᎳᎩ ᎦᏬᏂᎯᏍᏗ?", "--reranker"), (&"word ".repeat(300), "Shorten"), (" ", "blank")]
    {
        let refusal = rerank(&mut server, query, &["text"], false).await.unwrap_err();
        assert_eq!(refusal.code(), Code::InvalidArgument);
        assert_mentions(refusal.message(), &["query", hint]);
    }
}

#[tokio::test]
async fn a_wrong_reranker_fails_only_the_calls_that_need_it() {
    let mut server = Server::with(&["--reranker", "./no-such-folder"]).await.unwrap();
    assert_eq!(server.search("pump").await, []);
    assert_mentions(
        rerank(&mut server, "pump", &["text"], false).await.unwrap_err().message(),
        &["no-such-folder", "--reranker"],
    );
}

#[tokio::test]
async fn training_teaches_which_relation_a_users_queries_mean() {
    let server = Server::start().await;
    let (mut facts, mut rows) = (String::from("subject,relation,object\n"), Vec::new());
    for (number, ship) in
        ["Albatross", "Brigand", "Cormorant", "Dauntless", "Egret", "Firefly", "Gannet", "Heron"].iter().enumerate()
    {
        facts += &format!("{ship},built_at,Port Ardle {number}\n{ship},fld_42,Port Brume {number}\n");
        let passages = ["Ardle", "Brume"].map(|port| format!("Port {port} {number} has a deep harbour."));
        rows.push(
            serde_json::json!({ "query": format!("Where was {ship} built?"), "passages": passages, "grades": [0, 1] })
                .to_string(),
        );
    }
    server.import_file("facts.csv", facts, &[]).unwrap();
    fs::write(server.path("train.jsonl"), rows[2..].join("\n")).unwrap();
    fs::write(server.path("dev.jsonl"), rows[..2].join("\n")).unwrap();
    assert_mentions(&server.run(&["eval", "rerank", "dev.jsonl"]).unwrap(), &["0.5000  MRR (of 2)"]);

    let flags = [
        "--device",
        "cpu",
        "--facts",
        "facts.csv",
        "--examples",
        "train.jsonl",
        "--epochs",
        "48",
        "--learning-rate",
        "0.003",
    ];
    server.run(&[&["train", "rerank"][..], &flags].concat()).unwrap();
    let trained =
        Server::with(&["--rerank-weights", server.path("rerank.safetensors").to_str().unwrap()]).await.unwrap();
    trained.run(&["import", server.path("facts.csv").to_str().unwrap()]).unwrap();
    let report = trained.run(&["eval", "rerank", server.path("dev.jsonl").to_str().unwrap()]).unwrap();
    assert_mentions(&report, &["1.0000  MRR (of 2)"]);
}
