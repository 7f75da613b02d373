//! The encoder's paths against ONNX Runtime's results, and against each other.

use std::{collections::BTreeMap, iter::zip};

use factmem::api::EmbedRequest;

use crate::harness::*;

/// Texts and their embeddings, from `benches/peer.py reference`.
fn reference() -> (Vec<String>, Vec<Vec<f32>>) {
    serde_json::from_str::<BTreeMap<_, _>>(include_str!("../fixtures/reference-embeddings.json"))
        .unwrap()
        .into_iter()
        .unzip()
}

pub async fn embed(server: &mut Server, texts: &[String]) -> Vec<Vec<f32>> {
    let reply = server.client.query.embed(EmbedRequest { texts: texts.to_vec() }).await.unwrap();
    reply.into_inner().embeddings.into_iter().map(|embedding| embedding.values).collect()
}

pub fn least_cosine(these: &[Vec<f32>], those: &[Vec<f32>]) -> f32 {
    assert!(!these.is_empty() && these.len() == those.len());
    zip(these, those).map(|(a, b)| zip(a, b).map(|(a, b)| a * b).sum()).min_by(f32::total_cmp).unwrap()
}

#[tokio::test]
async fn both_cpu_paths_match_the_reference_in_any_batch() {
    let (texts, expected) = reference();
    for (precision, least) in [("int8", 0.995), ("f32", 0.99999)] {
        let mut server = Server::with(&["--precision", precision]).await.unwrap();
        let together = embed(&mut server, &texts).await;
        assert!(least_cosine(&together, &expected) > least, "{precision}: {}", least_cosine(&together, &expected));
        for (text, batched) in zip(texts.chunks(1), together.chunks(1)) {
            let alone = embed(&mut server, text).await;
            assert!(
                if precision == "int8" { alone == batched } else { least_cosine(&alone, batched) > 0.99999 },
                "{precision}: {text:?}"
            );
        }
    }
}
