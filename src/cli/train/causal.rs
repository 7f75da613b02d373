//! `factmem train causal` and `factmem augment`

use std::{
    io::{self, Write},
    iter::zip,
    path::PathBuf,
};

use clap::{ArgGroup, ValueEnum};
use itertools::Itertools;

use super::{Settings, knowledge::Sources};
use crate::{
    cli::{CliError, new_file::NewFile},
    encoder::Encoder,
    formats::read_rows,
    tasks::{
        Plan, Schedule,
        causal::{
            CAUSAL_HEADS,
            augment::{Method, Pool},
            training::{self, Corpus, Division, Example, Scores, Trial},
        },
    },
};

#[derive(clap::Args)]
pub struct Labelled {
    /// Sentences with all their events and links: JSON Lines, as docs/causes.md describes
    #[arg(value_name = "FILE", required_unless_present = "links_only")]
    files: Vec<PathBuf>,
    /// The same, where only some events are marked. It may be repeated
    #[arg(long, value_name = "FILE")]
    links_only: Vec<PathBuf>,
}

impl Labelled {
    fn read(&self) -> Result<Vec<Example>, CliError> {
        let mut examples = Vec::new();
        for (files, is_complete) in [(&self.files, true), (&self.links_only, false)] {
            for file in files {
                examples.extend(read_rows(file)?.into_iter().map(|example| Example { is_complete, ..example }));
            }
        }
        Ok(examples)
    }
}

#[derive(clap::Args)]
#[command(group = ArgGroup::new("trial").multiple(true))]
pub struct Causal {
    #[command(flatten)]
    labelled: Labelled,
    /// How new sentences are made. With --folds or --dev, several may be compared
    #[arg(long, value_name = "METHOD", value_delimiter = ',', default_value = "full")]
    augment: Vec<Method>,
    /// Writes no heads, and cross-validates from random ones, in so many folds by `topic` or else by `document`
    #[arg(long, value_name = "COUNT", group = "trial", conflicts_with = "out", value_parser = clap::value_parser!(u8).range(2..))]
    folds: Option<u8>,
    /// Topics or documents that are left out of the folds. With no folds, they are measured in their place
    #[arg(long, value_name = "GROUP", group = "trial", conflicts_with = "out", value_delimiter = ',')]
    dev: Vec<String>,
    /// How many seeds are measured, from --seed on
    #[arg(long, value_name = "COUNT", default_value_t = 1, requires = "trial", value_parser = clap::value_parser!(u8).range(1..))]
    seeds: u8,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    sources: Sources,
}

impl Causal {
    pub async fn run(self) -> Result<(), CliError> {
        let (examples, methods) =
            (self.labelled.read()?, self.augment.iter().copied().filter(|&method| method != Method::None));
        let (methods, division) =
            (methods.collect_vec(), Division { development: self.dev.clone(), folds: self.folds.map(Into::into) });
        let is_trial = self.folds.is_some() || !self.dev.is_empty();
        if is_trial {
            division.folds(examples.iter().map(Example::group))?;
        } else if self.augment.len() > 1 {
            return Err(CliError::Usage(
                "heads are trained in one way. Name one with --augment, or compare with --folds".into(),
            ));
        }
        let out = (!is_trial).then(|| self.settings.heads_file(CAUSAL_HEADS)).transpose()?;
        let (plan, encoder) = (self.settings.plan(CAUSAL_HEADS)?, Encoder::load(&self.settings.models.encoder).await?);
        // The shipped heads may have seen the rows that a trial measures.
        let plan = if is_trial && self.settings.models.weights(CAUSAL_HEADS)?.is_none() {
            self.settings.plan_from(None)
        } else {
            plan
        };
        let author =
            if methods.is_empty() { None } else { Some(self.sources.author(&encoder, plan.schedule.seed).await?) };
        let finder = self.settings.models.load(&encoder)?.cause_finder;
        let corpus = Corpus::read(&finder, examples).await?;
        let pools = if let Some(author) = author { author.pools(&corpus, &methods).await? } else { Vec::new() };
        match out {
            Some(out) => out.write(&training::train(&finder, &corpus, pools.first(), &plan)?),
            None => self.measure(&corpus, &division, zip(methods, pools).unzip(), &plan),
        }
    }

    fn measure(
        &self,
        corpus: &Corpus,
        division: &Division,
        (methods, pools): (Vec<Method>, Vec<Pool>),
        plan: &Plan,
    ) -> Result<(), CliError> {
        let trials = (0..u64::from(self.seeds)).map(|run| {
            let schedule = Schedule { seed: plan.schedule.seed.wrapping_add(run), ..plan.schedule };
            Trial::run(corpus, division, &pools, &Plan { schedule, ..plan.clone() }, run == 0)
        });
        let trials: Vec<Trial> = trials.try_collect()?;
        let row = |method: Method, scores: &dyn Fn(&Trial) -> Scores| {
            let name = method.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default();
            let f1 = spread(&trials, |trial| scores(trial).links.f1().value);
            let directed = spread(&trials, |trial| scores(trial).directed_links.f1().value);
            let gain = spread(&trials, |trial| scores(trial).links.f1().value - trial.plain.links.f1().value);
            println!("{name:<13}{f1:>13}{directed:>13}{gain:>13}");
        };
        println!("{:<13}{:>13}{:>13}{:>13}", "augmentation", "F1", "directed F1", "gain");
        row(Method::None, &|trial| trial.plain);
        methods.into_iter().enumerate().for_each(|(at, method)| row(method, &|trial| trial.augmented[at]));
        for events in trials.iter().map(|trial| trial.events.f1()).filter(|events| events.count > 0) {
            println!("F1 of finding events, to the byte: {:.1}", 100.0 * events.value);
        }
        Ok(())
    }
}

/// The mean over the seeds in points, and if there are several, their standard deviation.
fn spread(trials: &[Trial], measure: impl Fn(&Trial) -> f64) -> String {
    let values = trials.iter().map(|trial| 100.0 * measure(trial)).collect_vec();
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    match values.len() {
        1 => format!("{mean:.1}"),
        count => format!("{mean:.1} ± {:.1}", (squares / (count - 1) as f64).sqrt()),
    }
}

/// Writes new sentences with labelled causes, from some that are given
#[derive(clap::Args)]
#[command(mut_arg("out", |out| out.help("Where the sentences are written, as JSON Lines [default: standard output]")))]
pub struct Augment {
    #[command(flatten)]
    labelled: Labelled,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    sources: Sources,
}

impl Augment {
    pub async fn run(self) -> Result<(), CliError> {
        let Self { labelled, settings, sources } = self;
        let (examples, mut out) = (labelled.read()?, settings.out.as_deref().map(NewFile::create).transpose()?);
        let (plan, encoder) = (settings.plan(CAUSAL_HEADS)?, Encoder::load(&settings.models.encoder).await?);
        let author = sources.author(&encoder, plan.schedule.seed).await?;
        let corpus = Corpus::read(&settings.models.load(&encoder)?.cause_finder, examples).await?;
        let sentences = author.pools(&corpus, &[Method::Full]).await?[0].sentences(&corpus, &plan)?;
        let lines: String = sentences
            .iter()
            .map(serde_json::to_string)
            .map_ok(|line| line + "\n")
            .try_collect()
            .map_err(io::Error::from)?;
        match &mut out {
            Some(out) => out.file.write_all(lines.as_bytes())?,
            None => io::stdout().write_all(lines.as_bytes())?,
        }
        out.map_or(Ok(()), NewFile::keep)?;
        tracing::info!("wrote {} sentences", sentences.len());
        Ok(())
    }
}
