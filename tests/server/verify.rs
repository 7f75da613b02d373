//! Verify, on the light entailment model.

use factmem::api::{Verdict::*, *};
use itertools::Itertools;

use crate::harness::*;

async fn checker() -> Server {
    Server::with(&["--entailment", "cross-encoder/nli-deberta-v3-xsmall"]).await.unwrap()
}

async fn check(server: &mut Server, claim: &str, passages: &[&str]) -> VerifyResponse {
    let passages = passages.iter().map(|&passage| passage.into()).collect();
    server
        .client
        .query
        .verify(VerifyRequest { claim: claim.into(), passages, ..Default::default() })
        .await
        .unwrap()
        .into_inner()
}

async fn assert_verdicts(server: &mut Server, expected: &[(&str, Verdict)]) {
    let mut given = Vec::new();
    for &(claim, _) in expected {
        given.push((claim, check(server, claim, &[]).await.verdict()));
    }
    assert_eq!(given, expected);
}

fn fact_check(id: &str, claim: &str, verdict: &str) -> Operation {
    let text = format!("{claim}\nWe looked into it, and asked three experts.");
    Operation::put(with_metadata(document(id, claim, &text), &[("claim", claim), ("verdict", verdict)]))
}

#[tokio::test]
async fn a_fact_supports_a_claim_until_it_is_replaced() {
    let mut server = checker().await;
    let claim = "Tarn is the capital of Velmora";
    assert_verdicts(&mut server, &[(claim, NotEnoughInfo)]).await;
    let facts = [
        put("Velmora", "capital", "Tarn"),
        put("Velmora", "borders", "Ostrava Minor"),
        put("Quell", "borders", "Drovia"),
    ];
    server.write([single_valued("capital")].into_iter().chain(facts)).await.unwrap();
    assert_verdicts(
        &mut server,
        &[
            (claim, Supports),
            ("Tarn is not the capital of Velmora.", Refutes),
            ("Velmora borders Ostrava Minor.", Supports),
            ("Velmora borders Drovia.", NotEnoughInfo),
            ("Tarn is the capital of Quell.", NotEnoughInfo),
            ("The largest port of Velmora is Brisa.", NotEnoughInfo),
        ],
    )
    .await;

    let values = [("date of birth", "1984-03-07"), ("place of birth", "Tarn"), ("salary", "4200000")];
    let values =
        values.into_iter().flat_map(|(relation, value)| [single_valued(relation), put("Ana Ruiz", relation, value)]);
    server.write(values.chain([put("Tarn", "located_in", "Ondria")])).await.unwrap();
    assert_verdicts(
        &mut server,
        &[
            ("Ana Ruiz was born on March 7, 1984.", Supports),
            ("Ana Ruiz was born in 1990.", Refutes),
            ("The salary of Ana Ruiz is 4.2 million.", Supports),
            ("The salary of Ana Ruiz is 9 million.", Refutes),
            ("Ana Ruiz is not a doctor.", NotEnoughInfo),
            ("Osk is the capital of Velmora", Refutes),
            ("Osk isn't the capital of Velmora.", Supports),
        ],
    )
    .await;

    assert_ne!(check(&mut server, "Ana Ruiz was born in Ondria.", &[]).await.verdict(), Refutes);

    server.write([put("Velmora", "capital", "Osk")]).await.unwrap();
    let reply = check(&mut server, claim, &[]).await;
    assert_eq!(
        (reply.verdict(), line(reply.evidence[0].fact.as_ref().unwrap())),
        (Refutes, "Velmora|capital|Osk".into())
    );

    server.write([Operation::put(document("atlas", "Velmora", "Tarn is the capital of Velmora."))]).await.unwrap();
    let disputed = check(&mut server, claim, &[]).await;
    assert!(disputed.verdict() == Refutes && disputed.probability < reply.probability);
    assert_eq!(disputed.evidence.iter().map(Evidence::stance).collect_vec(), [Refutes, Supports]);
    assert_mentions(&server.run(&["verify", claim]).unwrap(), &["REFUTES", "- Velmora | capital | Osk", "+ Tarn is"]);
}

#[tokio::test]
async fn a_value_supports_a_claim_with_its_signs_and_in_other_words() {
    let mut server = checker().await;
    let born = Operation::put(Relation { name: "date of birth".into(), literal: Some(true), ..Default::default() });
    server
        .write([born, put("Juniper", "date of birth", "2019-05-01"), put("Team Bedrock", "chat channel", "#bedrock")])
        .await
        .unwrap();
    let claims = [
        ("The chat channel of Team Bedrock is #bedrock", Supports),
        ("Juniper was born in 2019", Supports),
        ("Juniper was born in 2021", NotEnoughInfo),
    ];
    assert_verdicts(&mut server, &claims).await;
}

#[tokio::test]
async fn sentences_are_evidence_across_documents_and_within_a_filter() {
    let mut server = checker().await;
    let documents = [
        document(
            "oda",
            "Oda Brandt",
            "Oda Brandt is a drummer. She was born in Lisbon in 1971.\nShe plays in Grey Harbour.",
        ),
        document("band", "Grey Harbour", "Grey Harbour is a jazz band from Norway."),
        with_metadata(document("pump", "Pumps", "The pump must be oiled every month."), &[("shelf", "manuals")]),
    ];
    server.write(documents.map(Operation::put)).await.unwrap();
    assert_verdicts(
        &mut server,
        &[
            ("Oda Brandt was born in Lisbon.", Supports),
            ("Oda Brandt was born in 1985.", Refutes),
            ("Dimco was born in 1985.", NotEnoughInfo),
            ("Penguins can hold their breath for ten minutes.", NotEnoughInfo),
        ],
    )
    .await;
    let reply = check(&mut server, "Oda Brandt plays in a jazz band.", &[]).await;
    let shown = reply.evidence.iter().map(|evidence| evidence.sentence.clone().unwrap().text).join(" ");
    assert!(reply.verdict() == Supports && shown.matches("jazz").count() == 1, "{reply:?}");
    assert_mentions(&shown, &["She plays in Grey Harbour.", "is a jazz band"]);
    assert_mentions(
        &server.run(&["verify", "Oda Brandt is a drummer.", "--where", "shelf=manuals"]).unwrap(),
        &["NOT ENOUGH INFO"],
    );

    let given =
        check(&mut server, "Oda Brandt was born in Lisbon.", &["It rained.", "Fine. Oda Brandt was born in Oslo."])
            .await;
    assert_eq!(
        (given.verdict(), given.evidence[0].passage, given.evidence[0].sentence.as_ref().unwrap().start),
        (Refutes, Some(1), 6)
    );
    assert_eq!(check(&mut server, "Oda Brandt is a drummer.", &[""]).await.verdict(), NotEnoughInfo);
}

#[tokio::test]
async fn a_reported_claim_counts_only_through_a_verdict() {
    let mut server = checker().await;
    server
        .write([
            fact_check("moon", "The moon base opened in 2019.", "Pants on Fire"),
            fact_check("bridge", "The Osk bridge is four kilometres long.", "True"),
            fact_check("tax", "The salt tax doubled last year.", "Half true"),
            Operation::put(document("post", "", "A viral post claims that lemon juice cures measles in a day.")),
        ])
        .await
        .unwrap();
    assert_verdicts(
        &mut server,
        &[
            ("The moon base opened in 2019.", Refutes),
            ("In 2019, the moon base was opened.", Refutes),
            ("The Osk bridge is 4 kilometres long.", Supports),
            ("The salt tax doubled last year.", NotEnoughInfo),
            ("Lemon juice cures measles.", NotEnoughInfo),
            ("A post claims that lemon juice cures measles.", Supports),
        ],
    )
    .await;
}

#[tokio::test]
async fn a_blank_or_huge_claim_is_refused_and_a_long_one_is_never_supported() {
    let mut server = checker().await;
    for command in ["verify", "match"] {
        assert_mentions(&server.run(&[command, " "]).unwrap_err(), &["claim", "blank"]);
        assert_mentions(&server.run(&[command, &"a".repeat(16385)]).unwrap_err(), &["claim", "16384"]);
    }
    let long = format!("{}The pump is red.", "The pump is blue. ".repeat(60));
    assert_ne!(check(&mut server, &long, &["The pump is blue."]).await.verdict(), Supports);

    let wrong = Server::with(&["--entailment", "cross-encoder/ms-marco-MiniLM-L6-v2"]).await.unwrap();
    assert_mentions(&wrong.run(&["verify", "It is blue.", "--passage", "It is blue."]).unwrap_err(), &["--entailment"]);
}

#[tokio::test]
async fn the_judge_can_be_trained_and_measured() {
    let server = checker().await;
    let rows = ["blue", "green", "red", "grey"].map(|colour| {
        let claim = format!("The pump is {colour}.");
        serde_json::json!({ "claim": claim, "passages": [claim], "label": "REFUTES" }).to_string()
    });
    std::fs::write(server.path("train.jsonl"), rows.join("\n")).unwrap();
    assert_mentions(&server.run(&["eval", "verify", "train.jsonl"]).unwrap(), &["0.0000  FEVER score (of 4)"]);
    let model = ["--entailment", "cross-encoder/nli-deberta-v3-xsmall"];
    let flags = [
        "--device",
        "cpu",
        "--facts",
        SAMPLE,
        "--examples",
        "train.jsonl",
        "--epochs",
        "40",
        "--learning-rate",
        "0.05",
    ];
    server.run(&[&["train", "verify"][..], &model, &flags].concat()).unwrap();
    let weights = server.path("verify.safetensors");
    let trained = Server::with(&[&model[..], &["--verify-weights", weights.to_str().unwrap()]].concat()).await.unwrap();
    let report = trained.run(&["eval", "verify", server.path("train.jsonl").to_str().unwrap()]).unwrap();
    assert_mentions(&report, &["1.0000  FEVER score (of 4)"]);
}

#[tokio::test]
async fn a_dissenter_does_not_speak_for_the_best_sentence() {
    let mut server = checker().await;
    let claim = "The Tarn ferry leaves at dawn.";
    // Too long to be judged together with the first, and so judged after it.
    let dissent = format!("The Tarn ferry never leaves at dawn, {}", "whatever the weather or the season, ".repeat(14));
    assert_eq!(check(&mut server, claim, &[claim, &dissent]).await.verdict(), Supports);
}
