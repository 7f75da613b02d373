//! `factmem info`, `models pull` and `completions`

use std::io::{self, Write};

use clap::CommandFactory;
use clap_complete::Shell;

use super::{CliError, Command, remote::Remote};
use crate::{
    api::{InfoRequest, InfoResponse, ModelNames},
    service::ModelOptions,
};

/// Shows a server's version, device, models and limits
#[derive(clap::Args)]
pub struct Info {
    #[command(flatten)]
    remote: Remote,
}

impl Info {
    pub async fn run(self) -> Result<(), CliError> {
        let reply = self.remote.connect().await?.query.info(InfoRequest {}).await?;
        self.remote.print(reply.get_ref(), |InfoResponse { version, device, models, limits }| {
            let ModelNames { encoder, reranker, entailment, causal } = models.clone().unwrap_or_default();
            let about = [
                ("version", version),
                ("device", device),
                ("encoder", &encoder),
                ("reranker", &reranker),
                ("entailment", &entailment),
                ("causal model", &causal),
            ];
            let limits = limits.iter().map(|(name, most)| format!("most {}: {most}", name.replace('_', " ")));
            about.iter().map(|(name, value)| format!("{name}: {value}")).chain(limits).collect()
        })
    }
}

/// Manages the pretrained models
#[derive(clap::Subcommand)]
pub enum Models {
    /// Downloads all that `serve` would use into the Hugging Face cache, for a host that will be offline
    Pull(ModelOptions),
}

impl Models {
    pub async fn run(self) -> Result<(), CliError> {
        let Self::Pull(options) = self;
        for (model, checkpoint) in options.fetch().await? {
            writeln!(io::stdout(), "{model} is in {}", checkpoint.folder().display())?;
        }
        Ok(())
    }
}

/// Prints a shell's completions
#[derive(clap::Args)]
pub struct Completions {
    shell: Shell,
}

impl Completions {
    pub fn run(self) -> Result<(), CliError> {
        // It would panic on a closed pipe.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Command::command(), "factmem", &mut script);
        Ok(io::stdout().write_all(&script)?)
    }
}
