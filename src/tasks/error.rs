//! Why a model could not be loaded, trained or run.

use crate::encoder::EncoderError;

/// A failure of a task.
#[derive(Debug, Clone, thiserror::Error)]
pub enum TaskError {
    #[error(
        "the heads were trained on the encoder {trained_on}, not on {given}. Use --encoder {trained_on}, or train \
         heads for this one with `factmem train answer` and pass them with --weights"
    )]
    OtherEncoder { trained_on: String, given: String },
    #[error("the weights cannot be read: {0}. Pass a file that this version's `factmem train answer` wrote")]
    Weights(String),
    #[error("question: it has {found} words, and at most {most} are read. Shorten it")]
    QuestionTooLong { found: usize, most: usize },
    #[error(
        "there is nothing to learn from. Give questions whose answers are in the memory, or text that states its facts"
    )]
    NoExamples,
    #[error("the model failed on this input; see the server's log")]
    Panicked,
    #[error(transparent)]
    Encoder(#[from] EncoderError),
}
