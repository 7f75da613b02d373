//! KERM: a cross-encoder that is told the stored facts which join a query to a passage.
//!
//! The pruned graph gives each passage its meta-graph. A graph network carries states along the
//! paths; those are injected into the cross-encoder's top layers, and also lift its score.

mod features;
mod meta_graph;
mod network;
mod passage;
mod pruning;
pub mod training;

use std::{
    iter::zip,
    ops::Range,
    sync::{Arc, OnceLock},
};

use burn::prelude::*;
use itertools::Itertools;
use rayon::prelude::*;

use super::{
    Part, Readers, TaskError,
    feed::{Feed, best, numbers},
    layers::sigmoid,
    weights::{self, HeadsFile},
};
use crate::{
    encoder::{Addition, CrossEncoder, Encoder},
    memory::Snapshot,
    store::Triple,
};
use meta_graph::{MetaGraph, Pathfinder};
use network::{Carried, GraphNetwork, INJECTED_LAYERS, Injector};
use passage::{Passage, Query, Window};

pub const RERANK_HEADS: HeadsFile = HeadsFile {
    task: "rerank",
    flag: "--rerank-weights",
    shipped: include_bytes!("../../../weights/rerank.safetensors"),
};

/// A path is shown if it weighs this share of the heaviest.
const WORTH_SHOWING: f32 = 0.5;

/// All that is trained.
#[derive(Module, Debug)]
struct Heads {
    graph: GraphNetwork,
    /// It fits only the cross-encoder that it was trained in. Any other gets the lift alone.
    injector: Option<Injector>,
}

impl Heads {
    fn load(file: &[u8], encoder: &Encoder, model: Option<&CrossEncoder>) -> Result<Self, TaskError> {
        let fitting = model.filter(|model| weights::was_trained_in(file, model.identity()));
        let injector = fitting.map(|model| Injector::new(encoder.width(), model.width()));
        RERANK_HEADS.load(Self { graph: GraphNetwork::new(encoder.width()), injector }, file, encoder.identity())
    }
}

/// Reranks passages over any snapshot.
pub struct Reranker {
    readers: Readers,
    weights: Option<Vec<u8>>,
    heads: OnceLock<Result<Arc<Heads>, TaskError>>,
}

pub struct Ranked {
    pub score: f32,
    pub key_sentence: Option<Range<usize>>,
    pub facts: Vec<Triple>,
}

/// A query and its passages, ready for the cross-encoder.
struct Contest {
    query: Query,
    passages: Vec<Passage>,
}

impl Reranker {
    /// Without `weights`, the shipped heads are used. That they fit the encoder is checked only when they are needed.
    pub fn new(readers: Readers, weights: Option<Vec<u8>>) -> Result<Self, TaskError> {
        weights.iter().try_for_each(|file| Heads::load(file, readers.answerer.encoder(), None).map(drop))?;
        Ok(Self { readers, weights, heads: OnceLock::new() })
    }

    /// In the order of the passages. With no `memory`, or no path, a score is the plain cross-encoder's.
    pub async fn rank(
        &self,
        memory: Option<Arc<Snapshot>>,
        query: String,
        passages: Vec<String>,
    ) -> Result<Vec<Ranked>, TaskError> {
        if passages.is_empty() {
            return Ok(Vec::new());
        }
        let model = self.readers.relevance.model().await?;
        let contest = self.read(&model, query.clone(), passages).await?;
        let mut windows = contest.windows(&model);
        let plain = |(passage, logit): (&Passage, &f32)| Ranked {
            score: sigmoid(*logit),
            key_sentence: passage.sentences.first().map(|(span, _)| span.clone()),
            facts: Vec::new(),
        };
        let joined = match memory.filter(|memory| memory.facts.count() > 0) {
            Some(memory) => self.join(memory, query, Arc::clone(&contest)).await?,
            None => Vec::new(),
        };
        if joined.is_empty() {
            return Ok(zip(&contest.passages, &logits(&model, windows).await?).map(plain).collect());
        }

        let heads = self
            .heads
            .get_or_init(|| {
                Heads::load(
                    self.weights.as_deref().unwrap_or(RERANK_HEADS.shipped),
                    self.readers.answerer.encoder(),
                    Some(&model),
                )
                .map(Arc::new)
            })
            .clone()?;
        let injected = (self.readers.left_out != Some(Part::Injector))
            .then(|| model.layers().checked_sub(INJECTED_LAYERS))
            .flatten();
        let shared = Arc::clone(&heads);
        let (joined, carried, windows) = self
            .readers
            .cores
            .run(move || {
                let carried = shared.inject(&joined, &mut windows, injected);
                (joined, carried, windows)
            })
            .await?;
        let logits = logits(&model, windows).await?;
        let mut ranked = zip(&contest.passages, &logits).map(plain).collect_vec();
        let lifts =
            numbers(heads.graph.lift(&carried, Feed::inference().rows(joined.iter().map(|&(at, _)| [logits[at]]))));
        let mut weights = numbers(carried.weights).into_iter();
        for ((at, MetaGraph { key_sentence, paths }), lift) in zip(joined, lifts) {
            let weights = weights.by_ref().take(paths.len()).collect_vec();
            let floor = WORTH_SHOWING * best(weights.iter().copied());
            let shown =
                zip(weights, paths).filter(|(weight, _)| *weight >= floor).sorted_by(|(a, _), (b, _)| b.total_cmp(a));
            let facts = shown.flat_map(|(_, path)| path.facts).unique().collect();
            ranked[at] = Ranked { score: sigmoid(logits[at] + lift), key_sentence: Some(key_sentence), facts };
        }
        Ok(ranked)
    }

    async fn read(
        &self,
        model: &Arc<CrossEncoder>,
        query: String,
        passages: Vec<String>,
    ) -> Result<Arc<Contest>, TaskError> {
        let model = Arc::clone(model);
        let reading = self.readers.cores.run(move || {
            let query = Query::new(&model, &query)?;
            let passages =
                passages.into_par_iter().map(|text| Passage::new(&model, &query, text)).collect::<Result<_, _>>()?;
            Ok(Arc::new(Contest { query, passages }))
        });
        reading.await?
    }

    /// The passages that some path reaches, each by its place.
    async fn join(
        &self,
        memory: Arc<Snapshot>,
        query: String,
        contest: Arc<Contest>,
    ) -> Result<Vec<(usize, MetaGraph)>, TaskError> {
        let left_out = self.readers.left_out;
        let joining = self.readers.answerer.survey(memory, query, move |survey| {
            let pathfinder = Pathfinder::new(survey, &contest.query, left_out);
            contest
                .passages
                .par_iter()
                .enumerate()
                .filter_map(|(at, passage)| Some((at, pathfinder.join(passage)?)))
                .collect()
        });
        joining.await
    }
}

impl Contest {
    fn windows(&self, model: &CrossEncoder) -> Vec<Vec<Window>> {
        self.passages.iter().map(|passage| passage.windows(model, &self.query)).collect()
    }
}

impl Heads {
    /// Runs the graph network, and adds its vectors to the windows from `first_layer` on.
    fn inject(
        &self,
        joined: &[(usize, MetaGraph)],
        windows: &mut [Vec<Window>],
        first_layer: Option<usize>,
    ) -> Carried {
        let (graphs, feed) = (joined.iter().map(|(_, graph)| graph).collect_vec(), &mut Feed::inference());
        let carried = self.graph.forward(&graphs, feed);
        let Some((injector, first_layer)) = self.injector.as_ref().zip(first_layer) else { return carried };
        let vectors = injector.forward(&graphs, &carried, feed);
        let ([.., width], vectors) = (vectors.dims(), numbers(vectors));
        let paths = joined.iter().flat_map(|(at, graph)| graph.paths.iter().map(move |path| (*at, path)));
        for ((at, path), vectors) in zip(paths, vectors.chunks_exact(INJECTED_LAYERS * 2 * width)) {
            for window in &mut windows[at] {
                let places = (first_layer..)
                    .take(INJECTED_LAYERS)
                    .cartesian_product(window.places(path.tokens).into_iter().flatten());
                let additions = zip(places, vectors.chunks_exact(width))
                    .filter(|(_, values)| values.iter().any(|&value| value != 0.0));
                window.sequence.additions.extend(additions.map(|((layer, token), values)| Addition {
                    layer,
                    token,
                    values: values.to_vec(),
                }));
            }
        }
        carried
    }
}

/// Each passage's logit: that of its best window.
async fn logits(model: &CrossEncoder, windows: Vec<Vec<Window>>) -> Result<Vec<f32>, TaskError> {
    let counts = windows.iter().map(Vec::len).collect_vec();
    let mut logits =
        model.classify(windows.into_iter().flatten().map(|window| window.sequence).collect()).await?.into_iter();
    Ok(counts.into_iter().map(|count| logits.by_ref().take(count).fold(f32::MIN, f32::max)).collect())
}
