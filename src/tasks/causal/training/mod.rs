//! Trains the tagger and the identifier on the frozen model's states, which are computed once.

mod example;
mod objectives;
mod trial;

use std::{iter::zip, sync::Arc};

use burn::prelude::*;
use indicatif::ProgressIterator;
use itertools::Itertools;

pub use example::Example;
pub(super) use objectives::{Lesson, teach_identifier};
pub use trial::{Division, Scores, Trial};

use super::{CauseFinder, Heads, augment::Pool, identifier::Pairs, reading::Reading};
use crate::{
    encoder::CrossEncoder,
    tasks::{Plan, Schedule, TaskError, progress::progress, weights},
};
use objectives::teach_tagger;

/// An example, as the frozen model reads it.
pub struct Case {
    pub example: Example,
    pub(super) pairs: Pairs,
}

impl Case {
    pub(super) async fn read(model: &CrossEncoder, examples: Vec<Example>) -> Result<Vec<Self>, TaskError> {
        let mut cases = Vec::new();
        for part in examples.chunks(256).progress_with(progress("reading sentences", examples.len().div_ceil(256))) {
            let readings = Reading::of(model, part.iter().map(|example| example.text.as_str()).collect()).await?;
            cases.extend(zip(part, readings).map(|(example, reading)| Self {
                pairs: Pairs::new(Arc::new(reading), &example.text, &example.events),
                example: example.clone(),
            }));
        }
        Ok(cases)
    }
}

/// Labelled sentences, and the model that has read them.
pub struct Corpus {
    pub(super) model: Arc<CrossEncoder>,
    pub(super) cases: Vec<Case>,
}

impl Corpus {
    pub async fn read(finder: &CauseFinder, examples: Vec<Example>) -> Result<Self, TaskError> {
        if examples.iter().all(|example| example.causal.is_empty()) {
            return Err(TaskError::NoExamples("sentences with their events, some of which cause others"));
        }
        let model = finder.model.get().await?;
        tracing::info!("reading {} sentences", examples.len());
        Ok(Self { cases: Case::read(&model, examples).await?, model })
    }

    /// The heads that the plan starts from, with the identifier trained on these cases alone.
    pub(super) fn pretrain(&self, cases: &[&Case], Plan { start, schedule }: &Plan) -> Result<Heads, TaskError> {
        Device::flex().seed(schedule.seed);
        let fresh = || Ok(Heads::new(self.model.width()));
        let Heads { tagger, identifier } = start.as_ref().map_or_else(fresh, |file| Heads::load(file, &self.model))?;
        let lessons = cases.iter().map(|case| Lesson::labelled(case)).collect();
        Ok(Heads { tagger, identifier: teach_identifier(identifier, lessons, *schedule) })
    }
}

/// Returns the weights file.
pub fn train(finder: &CauseFinder, corpus: &Corpus, pool: Option<&Pool>, plan: &Plan) -> Result<Vec<u8>, TaskError> {
    let cases = corpus.cases.iter().collect_vec();
    if plan.start.is_none() && !cases.iter().any(|case| case.example.is_complete) {
        return Err(TaskError::NoExamples("some sentences in which every event is marked"));
    }
    let Heads { tagger, mut identifier } = corpus.pretrain(&cases, plan)?;
    if let Some(pool) = pool {
        identifier = pool.teach(identifier, &cases, plan.schedule);
    }
    let heads = Heads { tagger: teach_tagger(tagger, &cases, tagger_schedule(plan.schedule)), identifier };
    weights::save(&heads, finder.readers.answerer.encoder().identity(), Some(corpus.model.identity()))
}

/// Every word teaches the tagger something, so it is slower to overfit.
fn tagger_schedule(schedule: Schedule) -> Schedule {
    Schedule { epochs: 2 * schedule.epochs, ..schedule }
}
