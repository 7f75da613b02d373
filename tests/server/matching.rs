//! MatchClaim, and the ClaimReview files that it is fed from.

use factmem::api::*;
use itertools::Itertools;
use serde_json::json;

use crate::harness::*;

const CLAIMS: [&str; 6] = [
    "Hot lemon water kills cancer cells.",
    "Drinking lemon water causes cancer.",
    "The mayor of Tarn banned bicycles.",
    "A shark swam down the motorway during the flood.",
    "The salt tax doubled last year.",
    "Wind turbines are switched off at night.",
];

fn review(claim: &str, url: &str) -> serde_json::Value {
    json!({
        "@type": "ClaimReview", "url": url, "claimReviewed": claim, "author": { "@type": "Organization", "name": "Checkers" },
        "reviewBody": format!("Spring came late. A post that says \"{claim}\" has spread widely. We found no evidence."),
        "reviewRating": { "@type": "Rating", "ratingValue": "1", "bestRating": 5 },
    })
}

async fn matches(server: &mut Server, claim: &str) -> MatchClaimResponse {
    let request = MatchClaimRequest { namespace: server.namespace.clone(), claim: claim.into(), ..Default::default() };
    server.client.query.match_claim(request).await.unwrap().into_inner()
}

async fn archive() -> Server {
    let server = Server::start().await;
    let reviews = CLAIMS.map(|claim| review(claim, "https://checkers.example/week-1"));
    server.import_file("reviews.json", format!("{:#}", json!(reviews)), &[]).unwrap();
    server
}

#[tokio::test]
async fn a_claim_is_unchecked_until_its_article_is_written() {
    let mut server = archive().await;
    let known =
        matches(&mut server, "my aunt swears that #LemonWater, taken hot, will kill cancer cells https://t.co/x").await;
    let DocumentMatch { metadata, key_sentences, .. } = &known.matches[0];
    assert_eq!(
        [&metadata["claim"], &metadata["verdict"], &metadata["url"]],
        [CLAIMS[0], "false", "https://checkers.example/week-1"]
    );
    assert!(key_sentences[0].text.contains(CLAIMS[0]) && known.unchecked_probability < 0.5, "{known:?}");

    let claim = "Honey from Velmora is made of plastic";
    assert!(matches(&mut server, claim).await.unchecked_probability > 0.8);
    let article = document(
        "honey",
        "No, Velmora's honey is not made of plastic",
        "Rumour has it that honey from Velmora is made of plastic. It is not.",
    );
    server.write([Operation::put(article)]).await.unwrap();
    let now = matches(&mut server, claim).await;
    assert!(now.matches[0].document == "honey" && now.unchecked_probability < 0.5, "{now:?}");
    assert!(!server.run(&["match", claim, "--where", "publisher=Checkers"]).unwrap().contains("honey"));
    assert_eq!(matches(server.within("empty"), claim).await.unchecked_probability, 1.0);
}

#[tokio::test]
async fn every_shape_of_claim_review_gives_the_same_documents() {
    let mut server = archive().await;
    let (expected, reviews) =
        (server.documents().await, CLAIMS.map(|claim| review(claim, "https://checkers.example/week-1")));
    assert_eq!(expected.len(), CLAIMS.len());
    let shapes = [
        ("lines.jsonl", reviews.iter().join("\r\n")),
        ("page.jsonld", json!({ "@graph": [{ "@type": "WebPage" }, reviews] }).to_string()),
        (
            "feed.json",
            format!(
                "\u{feff}{:#}",
                json!({ "@type": "DataFeed", "dataFeedElement": [{ "item": reviews }, { "item": reviews[0] }] })
            ),
        ),
    ];
    for (name, contents) in shapes {
        server.within(name).import_file(name, contents, &[]).unwrap();
        assert_eq!(server.documents().await, expected, "{name}");
    }
    let refusal =
        server.import_file("bad.json", review("", "https://checkers.example/2").to_string(), &[]).unwrap_err();
    assert_mentions(&refusal, &["checkers.example/2", "claimReviewed"]);
}

#[tokio::test]
async fn heads_can_be_trained_and_an_evaluation_undoes_its_deletions() {
    let mut server = archive().await;
    let documents = server.documents().await;
    let rows = documents
        .iter()
        .map(|one| json!({ "claim": format!("I read that {}", one.metadata["claim"]), "relevant": [one.id] }));
    std::fs::write(server.path("train.jsonl"), rows.format("\n").to_string()).unwrap();
    let report = server.run(&["eval", "match", "train.jsonl", "--allow-writes"]).unwrap();
    assert_mentions(&report, &["1.0000  MAP@5 (of 6)", "AUC of unchecked_probability (of 36)"]);
    assert_eq!(server.documents().await, documents);

    let flags =
        ["--device", "cpu", "--from-scratch", "--facts", "reviews.json", "--examples", "train.jsonl", "--epochs", "30"];
    server.run(&[&["train", "match"][..], &flags].concat()).unwrap();
    let mut trained =
        Server::with(&["--match-weights", server.path("match.safetensors").to_str().unwrap()]).await.unwrap();
    trained.run(&["import", server.path("reviews.json").to_str().unwrap()]).unwrap();
    let (shipped, own) = (matches(&mut server, CLAIMS[3]).await, matches(&mut trained, CLAIMS[3]).await);
    assert!(own.matches[0].metadata["claim"] == CLAIMS[3] && own != shipped);
}
