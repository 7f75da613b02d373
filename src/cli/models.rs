//! The flags that choose the models and their heads.

use std::{fs, path::PathBuf, sync::Arc};

use super::CliError;
use crate::{
    encoder::{Encoder, EncoderOptions},
    service::Models,
    tasks::{
        Cores, HeadsFile, Part,
        answer::{ANSWER_HEADS, Answerer},
        rerank::{DEFAULT_RERANKER, RERANK_HEADS, Reranker},
        search::Searcher,
    },
};

#[derive(clap::Args)]
#[command(next_help_heading = "Models")]
pub struct ModelOptions {
    #[command(flatten)]
    pub encoder: EncoderOptions,
    /// Heads from `factmem train answer`, in place of the shipped ones
    #[arg(long, value_name = "FILE")]
    weights: Option<PathBuf>,
    /// A BERT or RoBERTa cross-encoder, by its name on Hugging Face or its folder. It is loaded on first use
    #[arg(long, env = "FACTMEM_RERANKER", default_value = DEFAULT_RERANKER, value_name = "MODEL")]
    reranker: String,
    /// Heads from `factmem train rerank`, in place of the shipped ones
    #[arg(long, value_name = "FILE")]
    rerank_weights: Option<PathBuf>,
    /// Leaves a part of a model out, to measure what it adds
    #[arg(long, value_enum, value_name = "PART", hide_short_help = true)]
    without: Option<Part>,
}

impl ModelOptions {
    pub fn load(&self, encoder: &Encoder) -> Result<Models, CliError> {
        let (cores, weights) = (Cores::default(), self.weights(ANSWER_HEADS)?);
        let weights = weights.as_deref().unwrap_or(ANSWER_HEADS.shipped);
        let answerer = Arc::new(Answerer::new(encoder.clone(), weights, self.without, cores.clone())?);
        let weights = self.weights(RERANK_HEADS)?;
        let reranker = Reranker::new(&self.reranker, Arc::clone(&answerer), weights, self.without, cores.clone())?;
        Ok(Models { answerer, searcher: Searcher::new(encoder.clone(), cores), reranker })
    }

    /// The file that was given for a task's heads, if any.
    pub fn weights(&self, heads: HeadsFile) -> Result<Option<Vec<u8>>, CliError> {
        let given = [(ANSWER_HEADS, &self.weights), (RERANK_HEADS, &self.rerank_weights)];
        let file = given.into_iter().find(|(known, _)| known.task == heads.task).and_then(|(_, file)| file.as_ref());
        file.map(|file| fs::read(file).map_err(CliError::in_file(file))).transpose()
    }
}
