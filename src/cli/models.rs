//! The flags that choose the models and their heads.

use std::{fs, path::PathBuf, sync::Arc};

use super::CliError;
use crate::{
    encoder::{DEFAULT_ENCODER, Encoder, EncoderOptions, LazyCrossEncoder},
    service::Models,
    tasks::{
        Cores, DEFAULT_RERANKER, HeadsFile, Part, Readers, Relevance,
        answer::{ANSWER_HEADS, Answerer},
        causal::{CAUSAL_HEADS, CauseFinder},
        matching::{MATCH_HEADS, Matcher},
        rerank::{RERANK_HEADS, Reranker},
        search::Searcher,
        verify::{DEFAULT_ENTAILMENT, Entailment, VERIFY_HEADS, Verifier},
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
    /// An entailment model for `verify`, likewise. cross-encoder/nli-deberta-v3-xsmall is a light one
    #[arg(long, env = "FACTMEM_ENTAILMENT", default_value = DEFAULT_ENTAILMENT, value_name = "MODEL")]
    entailment: String,
    /// Heads from `factmem train verify`, in place of the shipped ones
    #[arg(long, value_name = "FILE")]
    verify_weights: Option<PathBuf>,
    /// Heads from `factmem train match`, in place of the shipped ones
    #[arg(long, value_name = "FILE")]
    match_weights: Option<PathBuf>,
    /// The model whose states `causes` reads. If it is the entailment model, the two share it
    #[arg(long, env = "FACTMEM_CAUSAL_MODEL", default_value = DEFAULT_ENTAILMENT, value_name = "MODEL")]
    causal_model: String,
    /// Heads from `factmem train causal`, in place of the shipped ones
    #[arg(long, value_name = "FILE")]
    causal_weights: Option<PathBuf>,
    /// Leaves a part of a model out, to measure what it adds
    #[arg(long, value_enum, value_name = "PART", hide_short_help = true)]
    without: Option<Part>,
}

impl ModelOptions {
    pub fn load(&self, encoder: &Encoder) -> Result<Models, CliError> {
        let (cores, weights) = (Cores::default(), self.weights(ANSWER_HEADS)?);
        let weights = weights.as_deref().unwrap_or(ANSWER_HEADS.shipped);
        let answerer = Arc::new(Answerer::new(encoder.clone(), weights, self.without, cores.clone())?);
        let (searcher, relevance) =
            (Arc::new(Searcher::new(encoder.clone(), cores.clone())), Relevance::new(&self.reranker, encoder));
        let readers = Readers { answerer, searcher, relevance, cores, left_out: self.without };
        let entailment = LazyCrossEncoder::new(&self.entailment, "--entailment", encoder);
        let causal_model = match self.causal_model == self.entailment {
            true => entailment.clone(),
            false => LazyCrossEncoder::new(&self.causal_model, "--causal-model", encoder),
        };
        Ok(Models {
            cause_finder: CauseFinder::new(readers.clone(), causal_model, self.weights(CAUSAL_HEADS)?)?,
            reranker: Reranker::new(readers.clone(), self.weights(RERANK_HEADS)?)?,
            verifier: Verifier::new(readers.clone(), Entailment::new(entailment), self.weights(VERIFY_HEADS)?)?,
            matcher: Matcher::new(readers.clone(), self.weights(MATCH_HEADS)?)?,
            answerer: readers.answerer,
            searcher: readers.searcher,
        })
    }

    /// Whether a task's shipped heads were trained on these models.
    pub fn fit_shipped(&self, heads: HeadsFile) -> bool {
        match heads.task == CAUSAL_HEADS.task {
            true => self.causal_model == DEFAULT_ENTAILMENT,
            false => self.encoder.model == DEFAULT_ENCODER,
        }
    }

    /// The file that was given for a task's heads, if any.
    pub fn weights(&self, heads: HeadsFile) -> Result<Option<Vec<u8>>, CliError> {
        let given = [
            (ANSWER_HEADS, &self.weights),
            (RERANK_HEADS, &self.rerank_weights),
            (VERIFY_HEADS, &self.verify_weights),
            (MATCH_HEADS, &self.match_weights),
            (CAUSAL_HEADS, &self.causal_weights),
        ];
        let file = given.into_iter().find(|(known, _)| known.task == heads.task).and_then(|(_, file)| file.as_ref());
        file.map(|file| fs::read(file).map_err(CliError::in_file(file))).transpose()
    }
}
