//! Measures ways of training on sentences that are kept out of it.

use std::iter::zip;

use itertools::Itertools;
use tracing::subscriber::{NoSubscriber, with_default};

use super::{Case, Corpus, tagger_schedule, teach_tagger};
use crate::tasks::{
    Plan, TaskError,
    causal::{
        augment::Pool,
        identifier::{Direction, Identifier},
    },
    layers::softmax,
    metrics::Counts,
};

/// Which groups of examples are measured.
pub struct Division {
    /// These are never trained on. Without folds, they are what is measured.
    pub development: Vec<String>,
    /// The other groups are sorted and cut into so many runs. Each is measured in turn, and the rest trained on.
    pub folds: Option<usize>,
}

/// Over all the pairs that were measured.
#[derive(Debug, Clone, Copy, Default)]
pub struct Scores {
    pub links: Counts,
    /// A link counts only if it runs the right way.
    pub directed_links: Counts,
}

/// The outcome for one seed.
#[derive(Default)]
pub struct Trial {
    /// Without augmentation.
    pub plain: Scores,
    /// With each pool.
    pub augmented: Vec<Scores>,
    /// The events that the tagger finds, to the byte.
    pub events: Counts,
}

impl Division {
    /// The groups of each fold.
    pub fn folds<'a>(&'a self, groups: impl Iterator<Item = &'a str>) -> Result<Vec<Vec<&'a str>>, TaskError> {
        let groups = groups.sorted_by_key(|group| (group.parse::<u64>().ok(), *group)).dedup();
        let (development, rest): (Vec<_>, Vec<_>) =
            groups.partition(|group| self.development.iter().any(|dev| dev == group));
        if let Some(unknown) = self.development.iter().find(|group| !development.contains(&group.as_str())) {
            return Err(TaskError::NoSuchGroup(unknown.clone()));
        }
        match self.folds {
            _ if rest.len() < self.folds.unwrap_or(1) => {
                Err(TaskError::NoExamples("more topics or documents, or fewer folds"))
            }
            Some(count) => Ok((0..count)
                .map(|fold| rest[fold * rest.len() / count..(fold + 1) * rest.len() / count].to_vec())
                .collect()),
            None => Ok(vec![development]),
        }
    }
}

impl Trial {
    /// A pool's sentences are used only where those that they were made from are trained on.
    pub fn run(
        corpus: &Corpus,
        division: &Division,
        pools: &[Pool],
        plan: &Plan,
        tags: bool,
    ) -> Result<Self, TaskError> {
        let mut trial = Self { augmented: vec![Scores::default(); pools.len()], ..Self::default() };
        let folds = division.folds(corpus.cases.iter().map(|case| case.example.group()))?;
        for (number, fold) in folds.iter().enumerate() {
            let (measured, mut training): (Vec<_>, Vec<_>) =
                corpus.cases.iter().partition(|case| fold.contains(&case.example.group()));
            training.retain(|case| !division.development.iter().any(|group| group == case.example.group()));
            // Hundreds of epochs would drown the folds in the log.
            with_default(NoSubscriber::new(), || trial.add_fold(corpus, &training, &measured, pools, plan, tags))?;
            tracing::info!("seed {}: fold {} of {} is done", plan.schedule.seed, number + 1, folds.len());
        }
        Ok(trial)
    }

    fn add_fold(
        &mut self,
        corpus: &Corpus,
        training: &[&Case],
        measured: &[&Case],
        pools: &[Pool],
        plan: &Plan,
        tags: bool,
    ) -> Result<(), TaskError> {
        let heads = corpus.pretrain(training, plan)?;
        self.plain.add(&heads.identifier, measured);
        for (pool, scores) in zip(pools, &mut self.augmented) {
            scores.add(&pool.teach(heads.identifier.clone(), training, plan.schedule), measured);
        }
        if tags {
            let tagger = teach_tagger(heads.tagger, training, tagger_schedule(plan.schedule));
            for Case { example, pairs } in measured.iter().filter(|case| case.example.is_complete) {
                self.events.add(&tagger.find(&example.text, pairs.reading()), &example.events, PartialEq::eq);
            }
        }
        Ok(())
    }
}

impl Scores {
    /// Each link is the numbers of a cause and an effect.
    pub fn add_links(&mut self, given: &[[usize; 2]], expected: &[[usize; 2]]) {
        self.links.add(given, expected, |&[cause, effect], other| [[cause, effect], [effect, cause]].contains(other));
        self.directed_links.add(given, expected, PartialEq::eq);
    }

    fn add(&mut self, identifier: &Identifier, cases: &[&Case]) {
        for Case { example, pairs } in cases {
            let judged = zip(pairs.events(), identifier.logits(pairs));
            let links = judged.filter_map(|(pair, logits)| Direction::decide(&softmax(&logits)).0.order(pair));
            self.add_links(&links.collect_vec(), &example.causal);
        }
    }
}
