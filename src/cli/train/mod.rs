//! `factmem train`

mod sources;

use std::{io::Write, path::PathBuf};

use super::{CliError, models::ModelOptions, new_file::NewFile};
use crate::{
    encoder::{DEFAULT_ENCODER, Encoder},
    tasks::{
        HeadsFile, Plan, Schedule,
        answer::{self, ANSWER_HEADS},
        matching::{self, MATCH_HEADS},
        rerank::{self, RERANK_HEADS},
        verify::{self, VERIFY_HEADS},
    },
};
use sources::Inputs;

/// Trains a task's heads
#[derive(clap::Subcommand)]
pub enum Train {
    /// Trains the heads behind `ask`, from questions, from text, or from facts alone
    Answer(Training),
    /// Trains the graph network and the injector behind `rerank`, from graded passages
    Rerank(Training),
    /// Trains the head that weighs the evidence behind `verify`, from labelled claims
    Verify(Training),
    /// Trains the sentence matcher, the pattern bank and the ranker behind `match`, from claims and their fact-checks
    Match(Training),
}

#[derive(clap::Args)]
pub struct Training {
    #[command(flatten)]
    inputs: Inputs,
    /// Where the heads are written [default: TASK.safetensors]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Starts from random heads. Otherwise it adapts those that `serve` would use with the same flags
    #[arg(long)]
    from_scratch: bool,
    /// Passes over the examples
    #[arg(long, default_value_t = 4)]
    epochs: usize,
    /// The highest learning rate [default: 0.003 from random heads, else 0.0003]
    #[arg(long)]
    learning_rate: Option<f64>,
    /// The same inputs and seed give the same heads
    #[arg(long, default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    models: ModelOptions,
}

impl Train {
    pub async fn run(self) -> Result<(), CliError> {
        let (heads, options) = match &self {
            Self::Answer(options) => (ANSWER_HEADS, options),
            Self::Rerank(options) => (RERANK_HEADS, options),
            Self::Verify(options) => (VERIFY_HEADS, options),
            Self::Match(options) => (MATCH_HEADS, options),
        };
        let path = options.out.clone().unwrap_or_else(|| format!("{}.safetensors", heads.task).into());
        // Made first, so that a wrong path does not waste a long run.
        let mut out = NewFile::create(&path)?;
        out.file.write_all(&self.train(options, &options.plan(heads)?).await?)?;
        out.keep()?;
        println!("Wrote {0}. Use it with `factmem serve {1} {0}`.", path.display(), heads.flag);
        Ok(())
    }

    async fn train(&self, Training { inputs, models, seed, .. }: &Training, plan: &Plan) -> Result<Vec<u8>, CliError> {
        let encoder = Encoder::load(&models.encoder).await?;
        Ok(match self {
            Self::Answer(_) => {
                answer::training::train(&encoder, &inputs.questions(&encoder, *seed).await?, plan).await?
            }
            Self::Verify(_) => {
                verify::training::train(&models.load(&encoder)?.verifier, &inputs.courses(&encoder).await?, plan)
                    .await?
            }
            Self::Match(_) => {
                matching::training::train(&models.load(&encoder)?.matcher, &inputs.courses(&encoder).await?, plan)
                    .await?
            }
            Self::Rerank(_) => {
                rerank::training::train(&models.load(&encoder)?.reranker, &inputs.courses(&encoder).await?, plan)
                    .await?
            }
        })
    }
}

impl Training {
    fn plan(&self, heads: HeadsFile) -> Result<Plan, CliError> {
        let shipped = (self.models.encoder.model == DEFAULT_ENCODER).then(|| heads.shipped.to_vec());
        let start = self.models.weights(heads)?.or(shipped).filter(|_| !self.from_scratch);
        let learning_rate = self.learning_rate.unwrap_or(if start.is_some() { 0.0003 } else { 0.003 });
        Ok(Plan { start, schedule: Schedule { epochs: self.epochs, learning_rate, seed: self.seed } })
    }
}
