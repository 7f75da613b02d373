//! Search, by keywords and by meaning.

use factmem::api::*;

use crate::harness::*;

async fn library() -> Server {
    let mut server = Server::start().await;
    let filler = "The committee met again and read the minutes. ".repeat(60);
    let documents = [
        document("dogs", "Dogs", "A puppy should see the vet twice in its first year."),
        with_metadata(document("tax", "Taxes", "Returns are due in April."), &[("team", "finance")]),
        document("minutes", "Minutes", &format!("{filler}Café valve QX-4471 was found leaking. {filler}")),
        document("beijing", "", "上海是一个港口。北京是中国的首都。"),
        document("tokyo", "", "东京的北部有很多公园。"),
        document("seoul", "", "부산은 항구 도시이다. 서울은 대한민국의 수도이다."),
        document("jeju", "", "제주도는 울창한 숲과 서쪽 해변으로 유명하다."),
    ];
    server.write(documents.map(Operation::put)).await.unwrap();
    server
}

#[tokio::test]
async fn meaning_and_keywords_each_find_a_document_and_its_key_sentence() {
    let mut server = library().await;
    for (query, id, sentence) in [
        ("animal doctor appointments", "dogs", "A puppy should see the vet twice in its first year."),
        ("qx-4471 leaks", "minutes", "Café valve QX-4471 was found leaking."),
        ("title:\"cafe AND (", "minutes", "Café valve QX-4471 was found leaking."),
        ("北京", "beijing", "北京是中国的首都。"),
        ("서울의 수도", "seoul", "서울은 대한민국의 수도이다."),
    ] {
        let found = server.search(query).await.remove(0);
        let Span { start, end, text } = &found.key_sentences[0];
        assert_eq!((found.document.as_str(), text.as_str()), (id, sentence), "{query}");
        let stored = server.documents().await.into_iter().find(|document| document.id == id).unwrap();
        assert_eq!(stored.text[*start as usize..*end as usize], *text);
    }
}

#[tokio::test]
async fn a_filter_holds_back_better_documents() {
    let mut server = library().await;
    let shown = server.run(&["search", "puppy", "--where", "team=finance"]).unwrap();
    assert!(shown.contains("Taxes (tax)") && !shown.contains("dogs"), "{shown}");
    assert_eq!(server.run(&["search", "puppy", "--where", "team=legal"]).unwrap(), "no documents\n");
    assert_eq!(server.run(&["documents", "--where", "team=finance"]).unwrap(), "Taxes (tax)\n");
    assert_mentions(&server.run(&["search", " "]).unwrap_err(), &["query", "blank"]);
    assert_eq!(server.within("other").search("puppy").await, []);
}

#[tokio::test]
async fn an_evaluation_counts_what_is_missed() {
    let server = library().await;
    let rows = r#"{"query": "puppy", "relevant": ["dogs"]}
        {"query": "puppy", "relevant": ["gone"]}"#;
    std::fs::write(server.path("dev.jsonl"), rows).unwrap();
    assert_mentions(&server.run(&["eval", "search", "dev.jsonl"]).unwrap(), &["0.5000  MAP@5 (of 2)"]);
}
