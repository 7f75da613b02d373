//! Requests that are wrong or odd get a status that names the field, and harm nothing.

use factmem::api::*;
use rand::{RngExt, SeedableRng, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;
use tonic::Code;

use crate::harness::*;

#[tokio::test]
async fn a_refusal_names_its_field() {
    let mut server = Server::with_sample().await;
    let ask = |question: &str, limit| AskRequest { question: question.into(), limit, ..Default::default() };
    let everything = operation::Kind::DeleteFacts(FactFilter::default()).into();
    let blank = operation::Kind::DeleteFacts(FactFilter { subject: Some(String::new()), ..Default::default() }).into();
    let forged = ListFactsRequest { page_token: "1.x".into(), ..Default::default() };
    let refusals = [
        ("question", server.asking(ask(" ", 0)).await.unwrap_err()),
        ("question", server.asking(ask(&"why ".repeat(200), 0)).await.unwrap_err()),
        ("limit", server.asking(ask("who", u32::MAX)).await.unwrap_err()),
        ("operations[0].kind", server.write([Operation::default()]).await.unwrap_err()),
        ("operations[0].delete_facts", server.write([everything]).await.unwrap_err()),
        ("operations[0].subject", server.write([blank]).await.unwrap_err()),
        ("operations[0].object", server.write([put("a", "b", &"c".repeat(20_000))]).await.unwrap_err()),
        ("page_token", server.client.memory.list_facts(forged).await.unwrap_err()),
        ("revision", server.client.memory.rollback(RollbackRequest::default()).await.unwrap_err()),
        ("namespace", server.client.memory.drop_namespace(DropNamespaceRequest::default()).await.unwrap_err()),
        ("namespace", server.within("a\nb").write([]).await.unwrap_err()),
    ];
    for (field, status) in refusals {
        assert_eq!(status.code(), Code::InvalidArgument, "{status}");
        assert!(status.message().starts_with(field), "{field}: {status}");
    }
    assert_eq!(server.within("default").revision().await, 1);
}

#[tokio::test]
async fn odd_texts_get_finite_answers() {
    let pieces = [
        "[MASK]",
        "[SEP]",
        "Team",
        "Harbour",
        "ledger-db",
        " ",
        "-",
        "_",
        "#",
        "+",
        "é",
        "\u{301}",
        "ß",
        "İ",
        "ﬃ",
        "北",
        "서",
        "🙂",
        "\0",
        "\u{200b}",
        "?",
        "7",
        "½",
    ];
    let (mut server, mut rng) = (Server::with_sample().await, ChaCha8Rng::seed_from_u64(1));
    let mut text = || {
        (0..rng.random_range(1..7)).map(|_| *pieces.choose(&mut rng).unwrap()).collect::<String>()
            + pieces[..5].choose(&mut rng).unwrap()
    };
    for _ in 0..300 {
        let [subject, relation, object] = [text(), text(), text()];
        let code = server.write([put(&subject, &relation, &object)]).await.err().map(|status| status.code());
        assert!(matches!(code, None | Some(Code::InvalidArgument)), "{code:?} for {subject:?} {relation:?} {object:?}");
        for question in [text(), format!("{relation} of {subject}")] {
            let reply = server
                .asking(AskRequest { question: question.clone(), always_answer: true, ..Default::default() })
                .await
                .expect(&question);
            let probabilities =
                reply.answers.iter().map(|answer| answer.probability).chain([reply.unknown_probability]);
            assert!(probabilities.into_iter().all(|probability| (0.0..=1.0).contains(&probability)), "{question:?}");
        }
    }
    for signs in ["?", "🙂", "\0"] {
        server.write([put(signs, signs, signs)]).await.unwrap();
        assert!(server.ask(signs).await.is_empty());
    }
}

#[tokio::test]
async fn stored_text_cannot_drive_a_terminal() {
    let mut server = Server::start().await;
    server.write([put("Velmora", "motto", "\u{1b}[2Jonward")]).await.unwrap();
    assert_eq!(server.run(&["facts"]).unwrap(), "Velmora | motto | \\u{1b}[2Jonward\n");
}
