//! The calls that run a model. Each reads one snapshot.

use std::sync::Arc;

use super::{
    Invalid, MemoryService, Models, ServiceError,
    admission::Gates,
    limits::{self, MOST_EMBEDDINGS},
    replies, requests,
};
use crate::api::*;

/// The encoder reads 256 tokens at most, so no more than this is even tokenized.
const MOST_READ_BYTES: usize = 16 << 10;

/// The models, over one memory. Clones share them.
#[derive(Clone)]
pub struct QueryService {
    pub(super) memory: MemoryService,
    pub(super) models: Arc<Models>,
    pub(super) gates: Arc<Gates>,
}

impl QueryService {
    pub fn new(memory: MemoryService, models: Models) -> Self {
        Self { models: Arc::new(models), memory, gates: Arc::default() }
    }

    pub async fn ask(&self, request: AskRequest) -> Result<AskResponse, ServiceError> {
        let _pass = self.gates.ask.enter()?;
        let (question, limit) = (requests::required("question", request.question)?, requests::limit(request.limit)?);
        let memory = self.memory.snapshot(&request.namespace, request.at_revision).await?;
        let found = self.models.answerer.ask(Arc::clone(&memory), question, limit, request.always_answer).await?;
        let answers = found.answers.into_iter().map(|answer| Answer {
            entity: Some(replies::entity(&memory.entities[answer.entity])),
            probability: answer.probability,
            facts: answer.facts.into_iter().map(|fact| replies::fact(&memory, fact)).collect(),
        });
        Ok(AskResponse {
            answers: answers.collect(),
            unknown_probability: found.unknown_probability,
            revision: memory.revision(),
            total_answers: found.total as u64,
            partial: found.is_partial,
        })
    }

    pub async fn search_head_pairs(
        &self,
        request: SearchHeadPairsRequest,
    ) -> Result<SearchHeadPairsResponse, ServiceError> {
        let _pass = self.gates.search_head_pairs.enter()?;
        let (query, limit) = (requests::required("query", request.query)?, requests::limit(request.limit)?);
        let memory = self.memory.snapshot(&request.namespace, None).await?;
        let id = |entity| memory.entities[entity].labels.id.clone();
        let head_pairs = self
            .models
            .answerer
            .head_pairs(Arc::clone(&memory), query, limit, request.exhaustive)
            .await?
            .into_iter()
            .map(|pair| HeadPair {
                entity: id(pair.entity),
                relation: memory.relations[pair.edge.relation].labels.id.clone(),
                inverse: pair.edge.inverse,
                score: pair.probability,
                tails: pair.tails.into_iter().map(id).collect(),
                tail_count: pair.tail_count as u64,
            });
        Ok(SearchHeadPairsResponse { head_pairs: head_pairs.collect(), revision: memory.revision() })
    }

    pub async fn load_heads(&self, request: LoadHeadsRequest) -> Result<LoadHeadsResponse, ServiceError> {
        self.models.answerer.reload(&request.weights)?;
        Ok(LoadHeadsResponse {})
    }

    pub async fn embed(&self, EmbedRequest { mut texts }: EmbedRequest) -> Result<EmbedResponse, ServiceError> {
        let _pass = self.gates.embed.enter()?;
        if texts.len() > MOST_EMBEDDINGS {
            return Err(
                Invalid::new("texts", format!("a call may have {MOST_EMBEDDINGS}. Send them in several")).into()
            );
        }
        texts.iter_mut().for_each(|text| text.truncate(text.floor_char_boundary(MOST_READ_BYTES)));
        let embeddings = self
            .memory
            .memory
            .encoder()
            .embed_counting(texts, |values, tokens| Embedding { values, tokens: tokens as u32 })
            .await?;
        Ok(EmbedResponse { embeddings })
    }

    pub async fn info(&self, _: InfoRequest) -> Result<InfoResponse, ServiceError> {
        Ok(InfoResponse {
            version: env!("CARGO_PKG_VERSION").into(),
            device: self.memory.memory.encoder().engine(),
            models: Some(self.models.names.clone()),
            limits: limits::by_name(),
        })
    }
}
