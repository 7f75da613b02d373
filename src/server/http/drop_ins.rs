//! The routes of Cohere, text-embeddings-inference and OpenAI, so that their clients work unchanged.
//! Fields that mean nothing here, such as `model`, are passed over.

use axum::{Json, Router, body::Body, routing::post};
use base64::{Engine, prelude::BASE64_STANDARD};
use http::HeaderMap;
use itertools::Itertools;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tonic::Status;

use super::{Backend, Caller, HttpError, malformed, read};
use crate::{
    api::{self, Client, EmbedRequest, InfoRequest, RankedPassage, RerankRequest},
    service::{Invalid, ServiceError},
};

pub fn routes() -> Router<Backend> {
    Router::new()
        .route("/v1/rerank", post(cohere_rerank))
        .route("/v2/rerank", post(cohere_rerank))
        .route("/rerank", post(tei_rerank))
        .route("/v1/embeddings", post(openai_embeddings))
}

#[derive(Deserialize)]
struct CohereRerank {
    query: String,
    documents: Vec<CohereDocument>,
    top_n: Option<u32>,
    return_documents: Option<bool>,
    rank_fields: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a document must be a string, or an object with a `text`")]
enum CohereDocument {
    Plain(String),
    Object { text: String },
}

async fn cohere_rerank(Caller(client): Caller, headers: HeaderMap, body: Body) -> Result<Json<Value>, HttpError> {
    let CohereRerank { query, documents, top_n, return_documents, rank_fields } = parse(body).await?;
    if rank_fields.is_some_and(|fields| fields.iter().any(|field| field != "text")) {
        return Err(invalid("rank_fields", "only `text` is ranked. Join the fields into it".into()));
    }
    let texts =
        documents.into_iter().map(|(CohereDocument::Plain(text) | CohereDocument::Object { text })| text).collect_vec();
    let results = rerank(client, &headers, query, &texts, top_n).await?.into_iter().map(|ranked| {
        let mut result = json!({ "index": ranked.index, "relevance_score": ranked.score });
        if return_documents == Some(true) {
            result["document"] = json!({ "text": texts[ranked.index as usize] });
        }
        result
    });
    Ok(Json(json!({ "id": format!("{:032x}", rand::random::<u128>()), "results": results.collect_vec(), "meta": {} })))
}

#[derive(Deserialize)]
struct TeiRerank {
    query: String,
    texts: Vec<String>,
    raw_scores: Option<bool>,
    return_text: Option<bool>,
}

#[derive(Serialize)]
struct TeiRank {
    index: u32,
    score: f32,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
}

async fn tei_rerank(Caller(client): Caller, headers: HeaderMap, body: Body) -> Result<Json<Vec<TeiRank>>, HttpError> {
    let TeiRerank { query, texts, raw_scores, return_text } = parse(body).await?;
    let ranks = rerank(client, &headers, query, &texts, None).await?.into_iter().map(
        |RankedPassage { index, score, .. }| TeiRank {
            index,
            score: if raw_scores == Some(true) { logit(score) } else { score },
            text: (return_text == Some(true)).then(|| texts[index as usize].clone()),
        },
    );
    Ok(Json(ranks.collect()))
}

#[derive(Deserialize)]
struct OpenAiEmbeddings {
    input: Input,
    encoding_format: Option<Encoding>,
    dimensions: Option<usize>,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "`input` must be a string or a list of strings, as another model's token ids mean nothing here"
)]
enum Input {
    One(String),
    Several(Vec<String>),
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Encoding {
    Float,
    Base64,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Encoded {
    Floats(Vec<f32>),
    Base64(String),
}

/// Not a [`Value`], which would widen each number to 17 digits.
#[derive(Serialize)]
#[serde(tag = "object", rename = "embedding")]
struct Embedding {
    index: usize,
    embedding: Encoded,
}

#[derive(Serialize)]
#[serde(tag = "object", rename = "list")]
struct Embeddings {
    data: Vec<Embedding>,
    model: String,
    usage: Value,
}

async fn openai_embeddings(Caller(mut client): Caller, body: Body) -> Result<Json<Embeddings>, HttpError> {
    let OpenAiEmbeddings { input, encoding_format, dimensions } = parse(body).await?;
    let texts = match input {
        Input::One(text) => vec![text],
        Input::Several(texts) => texts,
    };
    let embeddings = client.query.embed(EmbedRequest { texts }).await?.into_inner().embeddings;
    if let Some(width) = embeddings
        .first()
        .map(|first| first.values.len())
        .filter(|&width| dimensions.is_some_and(|wanted| wanted != width))
    {
        return Err(invalid("dimensions", format!("this encoder has {width}. Leave the field out")));
    }
    let tokens: u32 = embeddings.iter().map(|embedding| embedding.tokens).sum();
    let encode = |values: Vec<f32>| match encoding_format {
        None | Some(Encoding::Float) => Encoded::Floats(values),
        Some(Encoding::Base64) => {
            Encoded::Base64(BASE64_STANDARD.encode(values.into_iter().flat_map(f32::to_le_bytes).collect_vec()))
        }
    };
    let data = (0..).zip(embeddings).map(|(index, embedding)| Embedding { index, embedding: encode(embedding.values) });
    Ok(Json(Embeddings {
        data: data.collect(),
        model: client.query.info(InfoRequest {}).await?.into_inner().models.unwrap_or_default().encoder,
        usage: json!({ "prompt_tokens": tokens, "total_tokens": tokens }),
    }))
}

async fn parse<T: DeserializeOwned>(body: Body) -> Result<T, HttpError> {
    Ok(serde_json::from_slice(&read(body).await?).map_err(malformed)?)
}

fn invalid(field: &'static str, problem: String) -> HttpError {
    Status::from(ServiceError::from(Invalid { field, problem })).into()
}

async fn rerank(
    mut client: Client,
    headers: &HeaderMap,
    query: String,
    texts: &[String],
    top_n: Option<u32>,
) -> Result<Vec<RankedPassage>, Status> {
    let request = RerankRequest {
        namespace: api::namespace_in(headers),
        query,
        passages: texts.into(),
        top_n: top_n.unwrap_or_default(),
        without_knowledge: false,
    };
    Ok(client.query.rerank(request).await?.into_inner().results)
}

/// Finite even where the probability was rounded to 0 or 1.
fn logit(probability: f32) -> f32 {
    (probability.max(f32::MIN_POSITIVE) / (1.0 - probability).max(f32::EPSILON / 4.0)).ln()
}
