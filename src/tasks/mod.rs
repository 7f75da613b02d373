//! The readers of the memory: each a model, its pipeline and its training.

pub mod answer;
pub mod causal;
mod cores;
mod error;
mod feed;
mod layers;
pub mod matching;
pub mod metrics;
mod progress;
mod relevance;
pub mod rerank;
pub mod search;
mod training;
pub mod verify;
mod weights;

use std::sync::Arc;

pub use cores::Cores;
pub use error::TaskError;
pub use relevance::{DEFAULT_RERANKER, Relevance};
pub use training::{Course, Plan, Schedule};
pub use weights::HeadsFile;

/// What the later tasks build on. Clones share it.
#[derive(Clone)]
pub struct Readers {
    pub answerer: Arc<answer::Answerer>,
    pub searcher: Arc<search::Searcher>,
    pub relevance: Relevance,
    pub cores: Cores,
    pub left_out: Option<Part>,
}

/// A part of a model that can be left out, to measure what it adds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Part {
    /// Only exact names are linked, and no entity's vector joins the question
    EntityMemory,
    /// Every member of a tail set is an answer
    TailAttention,
    /// Rerank's paths go through an entity's first neighbours, not its most reliable
    GraphPruning,
    /// Rerank's paths are one fact long
    SecondHop,
    /// Rerank links only the sentence nearest to the query
    OtherSentences,
    /// Rerank adds nothing to the cross-encoder's states
    Injector,
    /// MatchClaim compares sentences with the encoder's first layer as it is
    RougeGuidance,
    /// MatchClaim uses no patterns
    PatternBank,
}
