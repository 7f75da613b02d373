//! The models and their heads, and the options that choose them.

use std::{fs, path::PathBuf, sync::Arc};

use itertools::Itertools;

use crate::{
    api::ModelNames,
    encoder::{Checkpoint, DEFAULT_ENCODER, Encoder, EncoderError, EncoderOptions, LazyCrossEncoder},
    tasks::{
        Cores, DEFAULT_RERANKER, HeadsFile, Part, Readers, Relevance, TaskError,
        answer::{ANSWER_HEADS, Answerer},
        causal::{CAUSAL_HEADS, CauseFinder},
        matching::{MATCH_HEADS, Matcher},
        rerank::{RERANK_HEADS, Reranker},
        search::Searcher,
        verify::{DEFAULT_ENTAILMENT, Entailment, VERIFY_HEADS, Verifier},
    },
};

/// They must all use the memory's encoder.
pub struct Models {
    pub answerer: Arc<Answerer>,
    pub searcher: Arc<Searcher>,
    pub reranker: Reranker,
    pub verifier: Verifier,
    pub matcher: Matcher,
    pub cause_finder: CauseFinder,
    pub names: ModelNames,
}

/// Which models to serve, and with which heads.
#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Models")]
pub struct ModelOptions {
    #[command(flatten)]
    pub encoder: EncoderOptions,
    /// Heads from `factmem train answer`, in place of the shipped ones
    #[arg(long, env = "FACTMEM_WEIGHTS", value_name = "FILE")]
    pub weights: Option<PathBuf>,
    /// A BERT or RoBERTa cross-encoder, by its name on Hugging Face or its folder. It is loaded on first use
    #[arg(long, env = "FACTMEM_RERANKER", default_value = DEFAULT_RERANKER, value_name = "MODEL")]
    pub reranker: String,
    /// Heads from `factmem train rerank`, in place of the shipped ones
    #[arg(long, env = "FACTMEM_RERANK_WEIGHTS", value_name = "FILE")]
    pub rerank_weights: Option<PathBuf>,
    /// An entailment model for `verify`, likewise. cross-encoder/nli-deberta-v3-xsmall is a light one
    #[arg(long, env = "FACTMEM_ENTAILMENT", default_value = DEFAULT_ENTAILMENT, value_name = "MODEL")]
    pub entailment: String,
    /// Heads from `factmem train verify`, in place of the shipped ones
    #[arg(long, env = "FACTMEM_VERIFY_WEIGHTS", value_name = "FILE")]
    pub verify_weights: Option<PathBuf>,
    /// Heads from `factmem train match`, in place of the shipped ones
    #[arg(long, env = "FACTMEM_MATCH_WEIGHTS", value_name = "FILE")]
    pub match_weights: Option<PathBuf>,
    /// The model whose states `causes` reads. If it is the entailment model, the two share it
    #[arg(long, env = "FACTMEM_CAUSAL_MODEL", default_value = DEFAULT_ENTAILMENT, value_name = "MODEL")]
    pub causal_model: String,
    /// Heads from `factmem train causal`, in place of the shipped ones
    #[arg(long, env = "FACTMEM_CAUSAL_WEIGHTS", value_name = "FILE")]
    pub causal_weights: Option<PathBuf>,
    /// Leaves a part of a model out, to measure what it adds
    #[arg(long, env = "FACTMEM_WITHOUT", value_enum, value_name = "PART", hide_short_help = true)]
    pub without: Option<Part>,
}

impl Default for ModelOptions {
    fn default() -> Self {
        Self {
            encoder: EncoderOptions::default(),
            weights: None,
            reranker: DEFAULT_RERANKER.into(),
            rerank_weights: None,
            entailment: DEFAULT_ENTAILMENT.into(),
            verify_weights: None,
            match_weights: None,
            causal_model: DEFAULT_ENTAILMENT.into(),
            causal_weights: None,
            without: None,
        }
    }
}

impl ModelOptions {
    /// Downloads every model that is not at hand, and gives each with its name.
    pub async fn fetch(&self) -> Result<Vec<(&str, Checkpoint)>, EncoderError> {
        let models = [
            (&self.encoder.model, "--encoder"),
            (&self.reranker, "--reranker"),
            (&self.entailment, "--entailment"),
            (&self.causal_model, "--causal-model"),
        ];
        let mut fetched = Vec::new();
        for (model, flag) in models.into_iter().unique_by(|&(model, _)| model) {
            fetched.push((model.as_str(), Checkpoint::fetch(model, flag).await?));
        }
        Ok(fetched)
    }

    pub fn load(&self, encoder: &Encoder) -> Result<Models, TaskError> {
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
            names: ModelNames {
                encoder: self.encoder.model.clone(),
                reranker: self.reranker.clone(),
                entailment: self.entailment.clone(),
                causal: self.causal_model.clone(),
            },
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
    pub fn weights(&self, heads: HeadsFile) -> Result<Option<Vec<u8>>, TaskError> {
        let given = [
            (ANSWER_HEADS, &self.weights),
            (RERANK_HEADS, &self.rerank_weights),
            (VERIFY_HEADS, &self.verify_weights),
            (MATCH_HEADS, &self.match_weights),
            (CAUSAL_HEADS, &self.causal_weights),
        ];
        let file = given.into_iter().find(|(known, _)| known.task == heads.task).and_then(|(_, file)| file.as_ref());
        file.map(|file| {
            fs::read(file).map_err(|cause| TaskError::WeightsFile { path: file.clone(), cause: cause.to_string() })
        })
        .transpose()
    }
}
