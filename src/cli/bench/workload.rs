//! Which call comes next.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use clap::ValueEnum;
use itertools::Itertools;
use rand::{
    RngExt,
    distr::{Distribution, weighted::WeightedIndex},
};
use tonic::Status;

use super::{
    call::Call,
    world::{self, Freshness, World},
};
use crate::{api::*, cli::CliError};

const DOCUMENTS: usize = 500;
const DEFAULT_READS: f64 = 9.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Kind {
    File,
    Ask,
    Write,
    Search,
    Rerank,
    Verify,
    Embed,
}

/// `KIND=WEIGHT`, or a kind alone for a weight of 1.
pub fn weighted(text: &str) -> Result<(Kind, f64), &'static str> {
    let (kind, weight) = text.split_once('=').unwrap_or((text, "1"));
    let kind = Kind::from_str(kind.trim(), true)
        .map_err(|_| "the kinds are file, ask, write, search, rerank, verify and embed")?;
    let weight = weight.trim().parse().ok().filter(|weight| (0.0..=1e9).contains(weight));
    Ok((kind, weight.ok_or("a weight is a number, and not negative")?))
}

pub enum Task {
    Read(Call),
    /// Of a thing, in one of several ways.
    Ask(usize, usize),
    Relocate(usize),
}

pub struct Workload {
    pub world: World,
    kinds: Vec<Kind>,
    weights: WeightedIndex<f64>,
    calls: Vec<Call>,
    passages: usize,
    /// The file's calls go in order, and so do the writes, so that two seldom meet on one thing.
    next_call: AtomicUsize,
    next_write: AtomicUsize,
}

impl Workload {
    /// `calls` are the user's own.
    pub fn new(mix: &[(Kind, f64)], calls: Option<Vec<Call>>, world: World, passages: usize) -> Result<Self, CliError> {
        let default = [(if calls.is_some() { Kind::File } else { Kind::Ask }, DEFAULT_READS), (Kind::Write, 1.0)];
        let mix = if mix.is_empty() { &default } else { mix };
        let (kinds, weights): (Vec<_>, Vec<_>) = mix.iter().copied().filter(|&(_, weight)| weight > 0.0).unzip();
        let usage = |problem: &str| CliError::Usage(problem.into());
        match (kinds.contains(&Kind::File), &calls) {
            (true, None) => return Err(usage("--mix has `file`. Name the file with --requests")),
            (false, Some(_)) => {
                return Err(usage("--mix would send none of the --requests. Add a weight such as file=9"));
            }
            (true, Some(calls)) if calls.is_empty() => {
                return Err(usage("--requests holds none. Put a question on each line"));
            }
            _ => {}
        }
        let weights =
            WeightedIndex::new(weights).map_err(|_| usage("--mix gives no call a weight. Try ask=9,write=1"))?;
        let [next_call, next_write] = Default::default();
        Ok(Self { world, kinds, weights, calls: calls.unwrap_or_default(), passages, next_call, next_write })
    }

    /// Whether it uses the generated memory.
    pub fn generates(&self) -> bool {
        self.kinds.iter().any(|kind| ![Kind::File, Kind::Embed].contains(kind))
    }

    /// Creates the memory, and sends one call of each kind, so that no step waits for a model to load.
    pub async fn prepare(&self, client: &mut Client) -> Result<(), Status> {
        if self.generates() {
            let has_documents = self.kinds.iter().any(|kind| [Kind::Search, Kind::Verify].contains(kind));
            self.world.create(client, if has_documents { DOCUMENTS } else { 0 }).await?;
        }
        for &kind in self.kinds.iter().filter(|&&kind| kind != Kind::File) {
            self.perform(self.task(kind), client).await?;
        }
        // The last of each, which a step is least likely to repeat. If it fails, the steps will show it.
        for call in self.calls.iter().rev().unique_by(|call| call.name()) {
            if let Ok(Some(0)) = call.clone().send(client).await {
                tracing::warn!("the {} requests read an empty memory. Check --namespace", call.name());
            }
        }
        Ok(())
    }

    pub fn next(&self) -> Task {
        self.task(self.kinds[self.weights.sample(&mut rand::rng())])
    }

    pub async fn perform(&self, task: Task, client: &mut Client) -> Result<Freshness, Status> {
        match task {
            Task::Ask(thing, way) => self.world.ask(client, thing, way).await,
            Task::Relocate(thing) => self.world.relocate(client, thing).await.map(|()| Freshness::Unchecked),
            Task::Read(mut call) => {
                let least = if call.reads_present(&self.world.namespace) { self.world.revision() } else { 0 };
                Ok(match call.send(client).await? {
                    Some(revision) if revision < least => Freshness::Stale,
                    _ if least > 0 => Freshness::Fresh,
                    _ => Freshness::Unchecked,
                })
            }
        }
    }

    fn task(&self, kind: Kind) -> Task {
        let (size, namespace) = (self.world.size(), self.world.namespace.clone());
        let (thing, way) = (rand::rng().random_range(0..size), rand::rng().random::<u8>().into());
        let query = || world::question(thing, way);
        Task::Read(match kind {
            Kind::Ask => return Task::Ask(thing, way),
            Kind::Write => return Task::Relocate(self.next_write.fetch_add(1, Relaxed) % size),
            Kind::File => self.calls[self.next_call.fetch_add(1, Relaxed) % self.calls.len()].clone(),
            Kind::Search => Call::Search(SearchRequest { namespace, query: query(), ..Default::default() }),
            Kind::Verify => {
                Call::Verify(VerifyRequest { namespace, claim: world::claim(thing % DOCUMENTS), ..Default::default() })
            }
            Kind::Embed => Call::Embed(EmbedRequest { texts: vec![query()] }),
            Kind::Rerank => {
                let passages = (thing..).take(self.passages).map(|thing| world::passage(thing % size)).collect();
                Call::Rerank(RerankRequest { namespace, query: query(), passages, ..Default::default() })
            }
        })
    }
}

impl Task {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Read(call) => call.name(),
            Self::Ask(..) => "ask",
            Self::Relocate(_) => "write",
        }
    }
}
