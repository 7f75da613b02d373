//! The reads that a test can send.

use std::path::Path;

use serde::Deserialize;
use tonic::Status;

use crate::{
    api::*,
    cli::CliError,
    formats::{parse_row, read_lines},
};

/// In a file, each is an object whose one key is the call's name, and whose value is the request as protobuf JSON.
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Call {
    Ask(AskRequest),
    SearchHeadPairs(SearchHeadPairsRequest),
    Search(SearchRequest),
    Rerank(RerankRequest),
    Verify(VerifyRequest),
    MatchClaim(MatchClaimRequest),
    FindCauses(FindCausesRequest),
    Embed(EmbedRequest),
    ListFacts(ListFactsRequest),
}

impl Call {
    /// A line that is not a JSON object is a question. A request that names no namespace reads this one.
    pub fn read(file: &Path, namespace: &str) -> Result<Vec<Self>, CliError> {
        let mut calls = Vec::new();
        for (place, line) in read_lines(file)? {
            calls.push(match line.trim() {
                request if request.starts_with('{') => parse_row(&place, request)?,
                question => Self::Ask(AskRequest { question: question.into(), ..AskRequest::default() }),
            });
        }
        calls
            .iter_mut()
            .filter_map(Self::namespace)
            .filter(|own| own.is_empty())
            .for_each(|own| *own = namespace.into());
        Ok(calls)
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Ask(_) => "ask",
            Self::SearchHeadPairs(_) => "search_head_pairs",
            Self::Search(_) => "search",
            Self::Rerank(_) => "rerank",
            Self::Verify(_) => "verify",
            Self::MatchClaim(_) => "match_claim",
            Self::FindCauses(_) => "find_causes",
            Self::Embed(_) => "embed",
            Self::ListFacts(_) => "list_facts",
        }
    }

    /// The revision that was read, if the call reads a memory.
    pub async fn send(self, Client { memory, query, .. }: &mut Client) -> Result<Option<u64>, Status> {
        Ok(Some(match self {
            Self::Ask(request) => query.ask(request).await?.get_ref().revision,
            Self::SearchHeadPairs(request) => query.search_head_pairs(request).await?.get_ref().revision,
            Self::Search(request) => query.search(request).await?.get_ref().revision,
            Self::Rerank(request) => query.rerank(request).await?.get_ref().revision,
            Self::Verify(request) => query.verify(request).await?.get_ref().revision,
            Self::MatchClaim(request) => query.match_claim(request).await?.get_ref().revision,
            Self::FindCauses(request) => query.find_causes(request).await?.get_ref().revision,
            Self::ListFacts(request) => memory.list_facts(request).await?.get_ref().revision,
            Self::Embed(request) => return query.embed(request).await.map(|_| None),
        }))
    }

    /// Whether it must see every write that this namespace has acknowledged.
    pub fn reads_present(&mut self, namespace: &str) -> bool {
        let is_past = match self {
            Self::Ask(request) => request.at_revision.is_some(),
            Self::ListFacts(request) => request.at_revision.is_some() || !request.page_token.is_empty(),
            _ => false,
        };
        !is_past && self.namespace().is_some_and(|own| own == namespace)
    }

    fn namespace(&mut self) -> Option<&mut String> {
        match self {
            Self::Ask(AskRequest { namespace, .. })
            | Self::SearchHeadPairs(SearchHeadPairsRequest { namespace, .. })
            | Self::Search(SearchRequest { namespace, .. })
            | Self::Rerank(RerankRequest { namespace, .. })
            | Self::Verify(VerifyRequest { namespace, .. })
            | Self::MatchClaim(MatchClaimRequest { namespace, .. })
            | Self::FindCauses(FindCausesRequest { namespace, .. })
            | Self::ListFacts(ListFactsRequest { namespace, .. }) => Some(namespace),
            Self::Embed(_) => None,
        }
    }
}
