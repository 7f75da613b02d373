//! Why a model could not be loaded, trained or run.

use std::path::PathBuf;

use crate::{encoder::EncoderError, index::KeywordError};

/// A failure of a task.
#[derive(Debug, Clone, thiserror::Error)]
pub enum TaskError {
    #[error(
        "the heads were trained on the encoder {trained_on}, not on {given}. Use --encoder {trained_on}, or train \
         heads for this one with `factmem train {task}` and pass them with {flag}"
    )]
    OtherEncoder { trained_on: String, given: String, task: &'static str, flag: &'static str },
    #[error(
        "the causal heads were not trained on {given}. Serve with the --causal-model that they were trained on, or train \
         heads for this one with `factmem train causal` and pass them with --causal-weights"
    )]
    OtherCausalModel { given: String },
    #[error("no example has the topic or document {0:?}. Check --dev")]
    NoSuchGroup(String),
    #[error("the weights cannot be read: {cause}. Pass a file that this version's `factmem train {task}` wrote")]
    Weights { cause: String, task: &'static str },
    #[error("{}: {cause}", path.display())]
    WeightsFile { path: PathBuf, cause: String },
    #[error("the weights cannot be saved: {0}")]
    Unsaved(String),
    #[error("query: it has {found} tokens, and may have {most}, so that passages fit beside it. Shorten it")]
    QueryTooLong { found: usize, most: usize },
    #[error(
        "query: the model {model} reads most of it as [UNK]. Serve with a --reranker that knows its script, such as \
         cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
    )]
    UnreadableQuery { model: String },
    #[error("the model {model} has {labels} outputs, and a reranker has one. Serve with another --reranker")]
    NotAReranker { model: String, labels: usize },
    #[error(
        "the model {model} does not name its outputs entailment, neutral and contradiction. Serve with another --entailment"
    )]
    NotEntailment { model: String },
    #[error("the keyword index failed: {0}. Stop the server, and remove keywords/ from its data folder")]
    Keywords(#[from] KeywordError),
    #[error("question: it has {found} words, and at most {most} are read. Shorten it")]
    QuestionTooLong { found: usize, most: usize },
    #[error("there is nothing to learn from. Give {0}")]
    NoExamples(&'static str),
    #[error("the model failed on this input; see the server's log")]
    Panicked,
    #[error(transparent)]
    Encoder(#[from] EncoderError),
}
