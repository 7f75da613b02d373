//! The calls that order documents and passages.

use std::{iter::zip, sync::Arc};

use itertools::Itertools;

use super::{QueryService, ServiceError, replies, requests};
use crate::api::*;

impl QueryService {
    pub async fn search(&self, request: SearchRequest) -> Result<SearchResponse, ServiceError> {
        let _pass = self.gates.search.enter()?;
        let (query, limit) = (requests::required("query", request.query)?, requests::limit(request.limit)?);
        let (wanted, memory) =
            (requests::metadata(request.metadata)?, self.memory.snapshot(&request.namespace, None).await?);
        let found = self.models.searcher.find(&memory.documents, &query, wanted, limit).await?;
        let key_sentences = self.models.searcher.key_sentences(&found).await?;
        let matches =
            zip(&found.hits, key_sentences).map(|(hit, spans)| replies::matched(&hit.document, hit.score(), spans));
        Ok(SearchResponse { matches: matches.collect(), revision: memory.revision() })
    }

    pub async fn rerank(&self, request: RerankRequest) -> Result<RerankResponse, ServiceError> {
        let _pass = self.gates.rerank.enter()?;
        let (query, passages) = (requests::required("query", request.query)?, requests::passages(request.passages)?);
        let memory = self.memory.snapshot(&request.namespace, None).await?;
        let knowledge = (!request.without_knowledge).then(|| Arc::clone(&memory));
        let ranked = self.models.reranker.rank(knowledge, query, passages.clone()).await?;
        let ranked = ranked.into_iter().enumerate().sorted_by(|(_, a), (_, b)| b.score.total_cmp(&a.score));
        let count = if request.top_n == 0 { usize::MAX } else { request.top_n as usize };
        let results = ranked.take(count).map(|(index, ranked)| RankedPassage {
            index: index as u32,
            score: ranked.score,
            key_sentence: ranked.key_sentence.map(|span| replies::span(&passages[index], span)),
            facts: ranked.facts.into_iter().map(|fact| replies::fact(&memory, fact)).collect(),
        });
        Ok(RerankResponse { results: results.collect(), revision: memory.revision() })
    }
}
