//! FindCauses and `causes`, on the default model.

use std::fs;

use factmem::api::*;
use itertools::Itertools;
use serde_json::json;
use tonic::{Code, Status};

use crate::harness::*;

fn span(text: &str, part: &str) -> Span {
    let start = text.find(part).unwrap();
    Span { start: start as u32, end: (start + part.len()) as u32, text: String::new() }
}

async fn links(server: &mut Server, text: &str, events: Vec<Span>) -> Result<Vec<CausalLink>, Status> {
    let request = FindCausesRequest { text: text.into(), events, ..Default::default() };
    Ok(server.client.query.find_causes(request).await?.into_inner().links)
}

/// As `cause>effect`.
async fn found(server: &mut Server, text: &str, events: &[&str]) -> Vec<String> {
    let links = links(server, text, events.iter().map(|event| span(text, event)).collect()).await.unwrap();
    links.into_iter().map(|link| format!("{}>{}", link.cause.unwrap().text, link.effect.unwrap().text)).collect()
}

#[tokio::test]
async fn links_run_from_cause_to_effect_and_only_where_the_text_claims_them() {
    let mut server = Server::start().await;
    let text = "Zoë wrote this. The crash was caused by ice. The frost killed the vines. Lunch is at noon.";
    assert_eq!(found(&mut server, text, &["ice", "crash", "Lunch"]).await, ["ice>crash"]);
    assert_eq!(
        found(&mut server, "Heavy snow led to the closure of the pass.", &[]).await,
        ["Heavy snow>closure of the pass"]
    );
    assert_eq!(
        found(&mut server, "The dam burst. As a result, the valley flooded.", &[]).await,
        ["dam burst>valley flooded"]
    );
    assert_eq!(found(&mut server, "Hello there. Ice caused the crash.", &[". Ice", "crash"]).await, [". Ice>crash"]);
    let no_claims = "The concert and the dinner are both on Friday. The fire was not caused by lightning. Did the strike cause the delay?";
    for text in [no_claims, "", "?!", "北京是首都。"] {
        assert_eq!(found(&mut server, text, &[]).await, [""; 0], "{text}");
    }
    let long = "The museum opens at nine. ".repeat(60) + "The crash was caused by ice.";
    assert_eq!(found(&mut server, &long, &[]).await, ["ice>crash"]);

    let text = "Zoë fell because of ice.";
    let at = |start, end| Span { start, end, text: String::new() };
    let refusals = [
        (at(20, 99), "has 25 bytes"),
        (at(3, 9), "inside a character"),
        (at(9, 5), "holds nothing"),
        (at(6, 12), "overlaps events[0]"),
        (Span { text: "ice".into(), ..at(20, 23) }, "those bytes hold \" ic\""),
    ];
    for (event, reason) in refusals {
        let refusal = links(&mut server, text, vec![span(text, "fell"), event]).await.unwrap_err();
        assert_eq!(refusal.code(), Code::InvalidArgument);
        assert_mentions(refusal.message(), &["events[1]", reason]);
    }

    let text = "The rash followed the injection.";
    let mut chance = async |fact: Option<Operation>| {
        server.write(fact).await.unwrap();
        let links = links(&mut server, text, vec![span(text, "rash"), span(text, "injection")]).await.unwrap();
        links.first().map_or(0.0, |link| link.probability)
    };
    let before = chance(None).await;
    assert_eq!(chance(Some(put("injection", "causes", "fever"))).await, before);
    assert!(chance(Some(put("injections", "causes", "a rash"))).await > before);
    assert_eq!(
        found(&mut server, "The leaflet lists every rash and every injection.", &["rash", "injection"]).await,
        [""; 0]
    );
}

#[tokio::test]
async fn a_remembered_cause_is_answered_and_cited_until_its_sentence_goes() {
    let mut server = Server::start().await;
    let sentence = "The outage was caused by an expired certificate.";
    let others = "The review is on Monday. A blocked drain led to the flood.";
    fs::write(server.path("report.md"), format!("# Report\n\n{sentence} {others}\n")).unwrap();
    assert_mentions(&server.run(&["causes", "report.md"]).unwrap(), &["expired certificate -> outage"]);
    assert_mentions(&server.pipe(&["causes", "-"], sentence.as_bytes()).unwrap(), &["expired certificate -> outage"]);
    assert_eq!(server.revision().await, 0);

    server.run(&["causes", "report.md", "--remember"]).unwrap();
    assert_eq!(server.facts().await, ["blocked drain|causes|flood", "expired certificate|causes|outage"]);
    assert_eq!(server.ask("what caused the outage?").await, ["expired certificate"]);
    let verdict = server.run(&["verify", "An expired certificate caused the outage."]).unwrap();
    assert_mentions(
        &verdict,
        &["SUPPORTS", &format!("expired certificate | causes | outage  [report.md#\"{sentence}\"]")],
    );
    server.run(&["causes", "--document", "report.md", "--remember"]).unwrap();
    assert_eq!(server.revision().await, 1);

    let corrected = "The outage was caused by a bad deploy rather than an expired certificate.";
    let code = "```\nraise Error(\"failure due to overload\")\n```";
    fs::write(server.path("report.md"), format!("{corrected} {others}\n\n{code}\n")).unwrap();
    server.run(&["causes", "report.md", "--remember"]).unwrap();
    assert_eq!(server.facts().await, ["bad deploy|causes|outage", "blocked drain|causes|flood"]);
    server.import_file("report.md", format!("# Report\n\nThe outage is over. {others}\n"), &[]).unwrap();
    assert_eq!(server.facts().await, ["blocked drain|causes|flood"]);
    assert_eq!(server.ask("what caused the outage?").await, [""; 0]);
}

/// Sentences in which "zorped" says that the second event causes the first, in four topics.
fn write_examples(server: &Server) {
    let events = ["storm", "fire", "crash", "strike", "flood", "attack", "protest", "delay"];
    let rows = events.into_iter().array_combinations().enumerate().map(|(number, [first, last])| {
        let (joint, causal) = if number % 3 == 0 { ("and", json!([])) } else { ("zorped", json!([[1, 0]])) };
        let text = format!("We saw that the {first} {joint} the {last} on that day.");
        let events = [first, last].map(|event| span(&text, event)).map(|span| [span.start, span.end]);
        json!({ "topic": (number % 4).to_string(), "text": text, "events": events, "causal": causal })
    });
    fs::write(server.path("train.jsonl"), rows.format("\n").to_string()).unwrap();
    let synset =
        |offset, words: [&str; 2]| format!("{offset} 11 n 02 {} 0 {} 0 001 @ 1 n 0000 | a gloss\n", words[0], words[1]);
    let synsets = [
        ["event", "incident"],
        ["storm", "hurricane"],
        ["fire", "blaze"],
        ["crash", "collision"],
        ["attack", "assault"],
    ];
    fs::create_dir(server.path("wordnet")).unwrap();
    fs::write(
        server.path("wordnet/data.noun"),
        (1..).zip(synsets).map(|(offset, words)| synset(offset, words)).join(""),
    )
    .unwrap();
    fs::write(server.path("wordnet/data.verb"), "  A licence.\n").unwrap();
}

#[tokio::test]
async fn heads_are_trained_on_given_and_generated_sentences() {
    let server = Server::start().await;
    write_examples(&server);
    fs::write(server.path("known.csv"), "subject,relation,object\nhurricane,causes,blaze\n").unwrap();
    let small =
        ["train.jsonl", "--device", "cpu", "--causal-model", "cross-encoder/nli-deberta-v3-xsmall", "--epochs", "20"];
    let sources = ["--wordnet", "wordnet", "--knowledge", "known.csv"];
    let refusal = server.run(&[&["augment"], &small[..], &["--wordnet", "nowhere"]].concat()).unwrap_err();
    assert_mentions(&refusal, &["wordnet-base", "--wordnet"]);

    let (written, given) = (
        server.run(&[&["augment"], &small[..], &sources].concat()).unwrap(),
        fs::read_to_string(server.path("train.jsonl")).unwrap(),
    );
    let mut new_events = Vec::new();
    for row in written.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap()) {
        let (text, events): (_, [[usize; 2]; 2]) =
            (row["text"].as_str().unwrap(), serde_json::from_value(row["events"].clone()).unwrap());
        assert!(!given.contains(text) && [json!([]), json!([[1, 0]])].contains(&row["causal"]), "{row}");
        new_events.extend(events.map(|[start, end]| text[start..end].to_owned()));
        assert!(
            events.iter().all(|&[start, end]| text[..start].ends_with(' ') && text[end..].starts_with(' ')),
            "{row}"
        );
    }
    assert!(new_events.iter().any(|event| event == "hurricane"), "{new_events:?}");

    let folds =
        server.run(&[&["train", "causal"], &small[..], &["--augment", "none", "--folds", "2"]].concat()).unwrap();
    assert_mentions(&folds.split_whitespace().join(" "), &["none 100.0 100.0"]);
    server.run(&[&["train", "causal"], &small[..], &sources].concat()).unwrap();
    let heads = server.path("causal.safetensors");
    let mut trained =
        Server::with(&[&small[3..5], &["--causal-weights", heads.to_str().unwrap()]].concat()).await.unwrap();
    assert_eq!(
        found(&mut trained, "We saw that the riot zorped the election.", &["riot", "election"]).await,
        ["election>riot"]
    );
    assert_mentions(
        &trained.run(&["eval", "causal", server.path("train.jsonl").to_str().unwrap()]).unwrap(),
        &["1.0000  directed F1, events given"],
    );
    let mut unfit = Server::with(&small[3..5]).await.unwrap();
    assert_eq!(links(&mut unfit, "Ice.", Vec::new()).await.unwrap_err().code(), Code::FailedPrecondition);
}
