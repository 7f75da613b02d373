//! Training heads: for a user's memory, and for another encoder, which is then served on wgpu.

use std::{fs, path::Path};

use factmem::api::*;

use crate::{
    encoder::{embed, least_cosine},
    harness::*,
    tiny_models,
};

fn train(folder: &Path, flags: &[&str]) -> Vec<u8> {
    let mut command = factmem();
    command.current_dir(folder).args(["train", "answer", "--device", "cpu", "--out", "heads"]).args(flags);
    outcome(command.output().unwrap()).unwrap();
    fs::read(folder.join("heads")).unwrap()
}

/// Writes, asks, replaces and asks. Returns each best answer with its probability.
async fn write_ask_replace_ask(server: &mut Server) -> Vec<(String, f32)> {
    let mut best = Vec::new();
    for operation in
        [put("refund-worker", "written_in", "Python"), Operation::replace("refund-worker", "written_in", ["Zig"])]
    {
        server.write([operation]).await.unwrap();
        let request = AskRequest {
            question: "refund-worker written in [MASK]".into(),
            always_answer: true,
            ..Default::default()
        };
        let answer = server.asking(request).await.unwrap().answers.remove(0);
        best.push((answer.entity.unwrap().name, answer.probability));
    }
    best
}

/// Two passages' scores, and a verdict's probability.
async fn cross_encoded(server: &mut Server) -> Vec<f32> {
    let (query, passages) = (
        "The ferry is late.",
        vec!["Tarn.".into(), "The ferry leaves at dawn, and calls at three islands before noon.".into()],
    );
    let request = RerankRequest {
        query: query.into(),
        passages: passages.clone(),
        without_knowledge: true,
        ..Default::default()
    };
    let results = server.client.query.rerank(request).await.unwrap().into_inner().results;
    let verdict = server
        .client
        .query
        .verify(VerifyRequest { claim: query.into(), passages, ..Default::default() })
        .await
        .unwrap();
    results.iter().map(|result| result.score).chain([verdict.get_ref().probability]).collect()
}

/// Without an adapter it checks the refusal instead, unless `REQUIRE_WGPU` is set, as it is in CI.
#[tokio::test]
async fn another_encoder_gets_its_own_heads_and_the_same_results_on_wgpu() {
    let folder = tempfile::tempdir().unwrap();
    let entailment = folder.path().join("entailment");
    tiny_models::write_bert(folder.path()).await;
    tiny_models::write_deberta(&entailment).await;
    let (model, heads) = (folder.path().to_str().unwrap(), folder.path().join("heads"));
    assert_mentions(
        &Server::with(&["--encoder", model]).await.err().unwrap(),
        &["trained on the encoder", "factmem train answer"],
    );

    train(folder.path(), &["--encoder", model, "--facts", SAMPLE, "--epochs", "10"]);
    let flags = |device, precision| {
        [
            "--encoder",
            model,
            "--weights",
            heads.to_str().unwrap(),
            "--reranker",
            model,
            "--entailment",
            entailment.to_str().unwrap(),
            "--precision",
            precision,
            "--device",
            device,
        ]
    };
    let mut cpu = Server::with(&flags("cpu", "f32")).await.unwrap();
    let expected = write_ask_replace_ask(&mut cpu).await;
    assert_eq!([&expected[0].0, &expected[1].0], ["Python", "Zig"]);

    let mut gpu = match Server::with(&flags("gpu", "f32")).await {
        Err(refusal) if std::env::var_os("REQUIRE_WGPU").is_none() => {
            return assert_mentions(&refusal, &["no GPU was found"]);
        }
        started => started.unwrap(),
    };
    for ((name, probability), expected) in write_ask_replace_ask(&mut gpu).await.into_iter().zip(expected) {
        assert!(
            name == expected.0 && (probability - expected.1).abs() < 0.01,
            "{name} at {probability}, not {expected:?}"
        );
    }
    let texts = ["", "Who founded Tarn?", &"The ferry leaves at dawn. ".repeat(5), "Ines", "Five are padded to six."]
        .map(String::from);
    let exact = embed(&mut cpu, &texts).await;
    assert!(least_cosine(&embed(&mut gpu, &texts).await, &exact) > 0.9999);
    let mut halved = Server::with(&flags("gpu", "int8")).await.unwrap();
    assert!(least_cosine(&embed(&mut halved, &texts).await, &exact) > 0.999);
    for (got, expected) in cross_encoded(&mut gpu).await.into_iter().zip(cross_encoded(&mut cpu).await) {
        assert!((got - expected).abs() < 1e-4, "{got}, not {expected}");
    }
    assert_mentions(
        &cpu.run(&["rerank", "refund-worker", "Zig"]).unwrap_err(),
        &["factmem train rerank", "--rerank-weights"],
    );
}

#[tokio::test]
async fn heads_learn_a_users_own_words_from_text_and_load_while_serving() {
    let mut server = Server::start().await;
    let ships = [
        "Albatross",
        "Brigand",
        "Cormorant",
        "Dauntless",
        "Egret",
        "Firefly",
        "Gannet",
        "Heron",
        "Ibis",
        "Jackdaw",
        "Kestrel",
        "Lapwing",
    ];
    let (mut facts, mut text) = (String::from("subject,relation,object\n"), String::new());
    for (number, ship) in ships.iter().enumerate() {
        facts += &format!("{ship},fld_17,Port Ardle {number}\n{ship},fld_42,Port Brume {number}\n");
        if number > 0 {
            text += &format!("{ship} was built at Port Ardle {number}. {ship} was wrecked at Port Brume {number}.\n");
        }
    }
    server.import_file("facts.csv", facts, &[]).unwrap();
    fs::write(server.path("log.txt"), text).unwrap();
    let questions = ["Albatross was built at [MASK].", "Albatross was wrecked at [MASK]."];
    let expected = [["Port Ardle 0"], ["Port Brume 0"]];
    assert_ne!([server.ask(questions[0]).await, server.ask(questions[1]).await], expected);

    let flags = ["--facts", "facts.csv", "--text", "log.txt", "--epochs", "40", "--learning-rate", "0.001"];
    assert!(train(&server.path(""), &flags) == train(&server.path(""), &flags), "the same seed gave other heads");
    assert_mentions(&server.run(&["load-heads", "log.txt"]).unwrap_err(), &["weights cannot be read"]);
    server.run(&["load-heads", "heads"]).unwrap();
    assert_eq!([server.ask(questions[0]).await, server.ask(questions[1]).await], expected);
}

#[tokio::test]
async fn an_evaluation_counts_wrong_answers_and_undoes_its_edits() {
    let server = Server::with_sample().await;
    let row = |subject: &str, answer: &str| {
        let route = serde_json::json!({ "subject": subject, "path": ["written_in"] });
        serde_json::json!({ "question": format!("What is {subject} written in?"), "answers": [answer], "routes": [route] })
    };
    fs::write(
        server.path("dev.jsonl"),
        format!("{}\n{}\n", row("checkout-api", "Rust"), row("price-engine", "Python")),
    )
    .unwrap();
    let before = server.export();
    assert_mentions(&server.run(&["eval", "answer", "dev.jsonl"]).unwrap(), &["0.5000  Hits@1 (of 2)"]);
    assert_mentions(
        &server.run(&["eval", "update", "dev.jsonl", "--allow-writes"]).unwrap(),
        &["1.0000  gives the new answer (of 2)"],
    );
    assert_mentions(
        &server.run(&["eval", "injection", "dev.jsonl", "--allow-writes"]).unwrap(),
        &["0.5000  Hits@1 with them back"],
    );
    assert_eq!(server.export(), before);
}
