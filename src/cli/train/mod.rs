//! `factmem train`

mod causal;
mod knowledge;
mod sources;

use std::{io::Write, path::PathBuf};

pub use causal::Augment;

use super::{CliError, new_file::NewFile};
use crate::{
    encoder::Encoder,
    service::ModelOptions,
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
    /// Trains the tagger and the identifier behind `causes`, from labelled sentences and new ones made from them
    Causal(causal::Causal),
}

#[derive(clap::Args)]
pub struct Training {
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    settings: Settings,
}

#[derive(clap::Args)]
struct Settings {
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
    /// The same inputs and seed give the same result
    #[arg(long, default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    models: ModelOptions,
}

impl Train {
    pub async fn run(self) -> Result<(), CliError> {
        match self {
            Self::Answer(training) => {
                let train = async |inputs: &Inputs, _: &ModelOptions, encoder: &Encoder, plan: &Plan| {
                    Ok(answer::training::train(encoder, &inputs.questions(encoder, plan.schedule.seed).await?, plan)
                        .await?)
                };
                training.run(ANSWER_HEADS, train).await
            }
            Self::Rerank(training) => {
                let train = async |inputs: &Inputs, models: &ModelOptions, encoder: &Encoder, plan: &Plan| {
                    Ok(rerank::training::train(&models.load(encoder)?.reranker, &inputs.courses(encoder).await?, plan)
                        .await?)
                };
                training.run(RERANK_HEADS, train).await
            }
            Self::Verify(training) => {
                let train = async |inputs: &Inputs, models: &ModelOptions, encoder: &Encoder, plan: &Plan| {
                    Ok(verify::training::train(&models.load(encoder)?.verifier, &inputs.courses(encoder).await?, plan)
                        .await?)
                };
                training.run(VERIFY_HEADS, train).await
            }
            Self::Match(training) => {
                let train = async |inputs: &Inputs, models: &ModelOptions, encoder: &Encoder, plan: &Plan| {
                    Ok(matching::training::train(&models.load(encoder)?.matcher, &inputs.courses(encoder).await?, plan)
                        .await?)
                };
                training.run(MATCH_HEADS, train).await
            }
            Self::Causal(training) => training.run().await,
        }
    }
}

impl Training {
    async fn run(
        self,
        heads: HeadsFile,
        train: impl AsyncFnOnce(&Inputs, &ModelOptions, &Encoder, &Plan) -> Result<Vec<u8>, CliError>,
    ) -> Result<(), CliError> {
        let Self { inputs, settings } = self;
        let (out, plan) = (settings.heads_file(heads)?, settings.plan(heads)?);
        out.write(&train(&inputs, &settings.models, &Encoder::load(&settings.models.encoder).await?, &plan).await?)
    }
}

impl Settings {
    fn plan(&self, heads: HeadsFile) -> Result<Plan, CliError> {
        let shipped = self.models.fit_shipped(heads).then(|| heads.shipped.to_vec());
        Ok(self.plan_from(self.models.weights(heads)?.or(shipped).filter(|_| !self.from_scratch)))
    }

    fn plan_from(&self, start: Option<Vec<u8>>) -> Plan {
        let learning_rate = self.learning_rate.unwrap_or(if start.is_some() { 0.0003 } else { 0.003 });
        Plan { start, schedule: Schedule { epochs: self.epochs, learning_rate, seed: self.seed } }
    }

    /// It is made before training, so that a wrong path does not waste a long run.
    fn heads_file(&self, heads: HeadsFile) -> Result<Destination, CliError> {
        let path = self.out.clone().unwrap_or_else(|| format!("{}.safetensors", heads.task).into());
        Ok(Destination { file: NewFile::create(&path)?, path, flag: heads.flag })
    }
}

struct Destination {
    file: NewFile,
    path: PathBuf,
    flag: &'static str,
}

impl Destination {
    fn write(mut self, weights: &[u8]) -> Result<(), CliError> {
        self.file.file.write_all(weights)?;
        self.file.keep()?;
        println!("Wrote {0}. Use it with `factmem serve {1} {0}`.", self.path.display(), self.flag);
        Ok(())
    }
}
