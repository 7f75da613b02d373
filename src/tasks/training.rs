//! The one training loop.

use std::sync::Arc;

use burn::{
    optim::{AdamWConfig, GradientsAccumulator, GradientsParams, grad_clipping::GradientClippingConfig},
    prelude::*,
};
use futures_util::{StreamExt, TryStreamExt, stream};
use rand::{RngExt, SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::{
    TaskError,
    feed::{Feed, numbers},
};
use crate::memory::Snapshot;

/// The batches of one update, which run side by side. It is fixed so that the result does not
/// depend on the number of cores.
const BATCHES_PER_UPDATE: usize = 2;
/// The share of the updates over which the learning rate rises.
const WARM_UP: f64 = 0.04;

/// How to train one head.
pub trait Objective: Sync {
    type Head: Module + Sync;
    type Example: Sync;
    const NAME: &'static str;
    const BATCH: usize;
    const WEIGHT_DECAY: f32;

    /// Examples of a like size share a batch, so that little of it is padding.
    fn size(&self, _example: &Self::Example) -> usize {
        0
    }

    /// Whether an example is in this epoch.
    fn takes_part(&self, _example: &Self::Example, _rng: &mut ChaCha8Rng) -> bool {
        true
    }

    /// Changes what gradients do not, once an epoch is over.
    fn after_epoch(&self, _head: &Self::Head, _examples: &[Self::Example]) {}

    /// The mean loss, if the batch holds anything to learn.
    fn loss(
        &self,
        head: &Self::Head,
        batch: &[&Self::Example],
        feed: &mut Feed,
        rng: &mut ChaCha8Rng,
    ) -> Option<Tensor<1>>;
}

#[derive(Debug, Clone, Copy)]
pub struct Schedule {
    pub epochs: usize,
    pub learning_rate: f64,
    pub seed: u64,
}

#[derive(Debug, Clone)]
pub struct Plan {
    /// The heads to start from. Without them, training starts from random ones.
    pub start: Option<Vec<u8>>,
    pub schedule: Schedule,
}

/// A memory, and examples over it.
pub struct Course<E> {
    pub memory: Arc<Snapshot>,
    pub train: Vec<E>,
    /// Only measured.
    pub dev: Vec<E>,
}

/// What is trained on, and what is only measured.
pub struct Groups<C> {
    pub training: Vec<C>,
    /// On memories that are trained on.
    pub seen: Vec<C>,
    pub unseen: Vec<C>,
}

impl<C> Groups<C> {
    /// With nothing to measure.
    pub fn of(training: Vec<C>) -> Self {
        Self { training, seen: Vec::new(), unseen: Vec::new() }
    }

    pub async fn read<'a, E>(
        courses: &'a [Course<E>],
        cases: impl AsyncFn(&'a Arc<Snapshot>, &'a [E]) -> Result<Vec<C>, TaskError>,
    ) -> Result<Self, TaskError> {
        let mut groups = Self::of(Vec::new());
        for Course { memory, train, dev } in courses {
            groups.training.extend(cases(memory, train).await?);
            if train.is_empty() { &mut groups.unseen } else { &mut groups.seen }.extend(cases(memory, dev).await?);
        }
        Ok(groups)
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut C> {
        self.training.iter_mut().chain(&mut self.seen).chain(&mut self.unseen)
    }

    pub fn map<'a, D>(&'a self, convert: impl Fn(&'a [C]) -> Vec<D>) -> Groups<D> {
        Groups { training: convert(&self.training), seen: convert(&self.seen), unseen: convert(&self.unseen) }
    }

    pub async fn try_map<'a, D>(
        &'a self,
        convert: impl AsyncFn(&'a C) -> Result<D, TaskError>,
    ) -> Result<Groups<D>, TaskError> {
        let convert = async |cases: &'a [C]| overlapped(cases, async |case| convert(case).await.map(Some)).await;
        Ok(Groups {
            training: convert(&self.training).await?,
            seen: convert(&self.seen).await?,
            unseen: convert(&self.unseen).await?,
        })
    }

    /// Trains with AdamW, and logs the losses after each epoch.
    pub fn fit<O: Objective<Example = C>>(&self, objective: &O, head: O::Head, schedule: Schedule) -> O::Head {
        fit(objective, head, &self.training, [("dev", &self.seen), ("dev on unseen memories", &self.unseen)], schedule)
    }
}

/// What `read` makes of each example that it keeps, in order. Several are under way at once, to keep the cores busy.
pub async fn overlapped<'a, E, C>(
    examples: &'a [E],
    read: impl AsyncFn(&'a E) -> Result<Option<C>, TaskError>,
) -> Result<Vec<C>, TaskError> {
    let reading = stream::iter(examples).map(|example| read(example)).buffered(4);
    Ok(reading.try_collect::<Vec<_>>().await?.into_iter().flatten().collect())
}

fn fit<O: Objective>(
    objective: &O,
    head: O::Head,
    examples: &[O::Example],
    held_out: [(&str, &[O::Example]); 2],
    schedule: Schedule,
) -> O::Head {
    let mut rng = ChaCha8Rng::seed_from_u64(schedule.seed);
    let clipping = Some(GradientClippingConfig::Norm(1.0));
    let mut optimiser = AdamWConfig::new().with_weight_decay(O::WEIGHT_DECAY).with_grad_clipping(clipping).init();
    let mut head = head.train();
    for epoch in 0..schedule.epochs {
        let batches = batches(objective, examples, &mut rng);
        let updates = batches.chunks(BATCHES_PER_UPDATE);
        let (update_count, mut losses) = (updates.len(), Vec::new());
        for (update, batches) in updates.enumerate() {
            let outcomes = batches.par_iter().filter_map(|(batch, seed)| {
                // Each thread needs an autodiff graph of its own.
                let head = head.valid().train();
                let loss =
                    objective.loss(&head, batch, &mut Feed::training(*seed), &mut ChaCha8Rng::seed_from_u64(!seed))?;
                Some((GradientsParams::from_grads(loss.backward(), &head), numbers(loss)))
            });
            let mut gradients = GradientsAccumulator::new();
            for (of_batch, loss) in outcomes.collect::<Vec<_>>() {
                gradients.accumulate(&head, of_batch);
                losses.extend(loss);
            }
            let progress = (epoch as f64 + (update as f64 + 0.5) / update_count as f64) / schedule.epochs as f64;
            let rate = schedule.learning_rate * (progress / WARM_UP).min(1.0 - progress);
            head = optimiser.step(rate, head, gradients.grads());
        }
        objective.after_epoch(&head.valid(), examples);
        let measured = held_out.iter().filter(|(_, examples)| !examples.is_empty());
        let measured =
            measured.map(|(name, examples)| format!(", {name} {:.4}", validate(objective, &head.valid(), examples)));
        tracing::info!("{}, epoch {}: loss {:.4}{}", O::NAME, epoch + 1, mean(&losses), measured.collect::<String>());
    }
    head.valid()
}

fn validate<O: Objective>(objective: &O, head: &O::Head, examples: &[O::Example]) -> f32 {
    let batches = batches(objective, examples, &mut ChaCha8Rng::seed_from_u64(0));
    let loss = |(batch, seed): &(Vec<_>, u64)| {
        objective.loss(head, batch, &mut Feed::inference(), &mut ChaCha8Rng::seed_from_u64(*seed))
    };
    mean(&batches.par_iter().filter_map(loss).flat_map_iter(numbers).collect::<Vec<_>>())
}

/// One epoch's batches, each with a seed.
fn batches<'a, O: Objective>(
    objective: &O,
    examples: &'a [O::Example],
    rng: &mut ChaCha8Rng,
) -> Vec<(Vec<&'a O::Example>, u64)> {
    let mut examples: Vec<_> = examples.iter().filter(|example| objective.takes_part(example, rng)).collect();
    examples.shuffle(rng);
    examples.sort_by_cached_key(|example| objective.size(example));
    let mut batches: Vec<_> = examples.chunks(O::BATCH).map(|batch| (batch.to_vec(), rng.random())).collect();
    batches.shuffle(rng);
    batches
}

fn mean(losses: &[f32]) -> f32 {
    losses.iter().sum::<f32>() / losses.len().max(1) as f32
}
