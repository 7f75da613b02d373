//! Trains the graph network on the frozen cross-encoder's scores, and then the injector through its top layers.

use std::{iter::zip, sync::Arc};

use burn::{
    prelude::*,
    tensor::activation::{log_sigmoid, log_softmax},
};
use itertools::Itertools;
use rand_chacha::ChaCha8Rng;
use serde::Deserialize;

use super::{
    Heads, Reranker, logits,
    meta_graph::MetaGraph,
    network::{Carried, GraphNetwork, INJECTED_LAYERS, Injector},
    passage::Window,
};
use crate::{
    encoder::{CrossEncoder, TopLayers, end_to_end},
    memory::Snapshot,
    tasks::{
        TaskError,
        feed::{Feed, flag, numbers},
        layers::binary_cross_entropy,
        training::{Course, Groups, Objective, Plan, Schedule, overlapped},
        weights,
    },
};

/// The cross-encoder is surer of itself than it is right.
const TEMPERATURE: f32 = 1.5;
/// The price of moving a score by one logit. It keeps idle paths from moving any.
const RESTRAINT: f32 = 0.05;
/// The price of making an irrelevant passage look relevant, even if it stays behind the right one.
const CANDOUR: f32 = 0.1;
/// Lifting a passage for nothing is so much worse than missing a lift.
const IDLE_WEIGHT: f32 = 3.0;
/// Of each query, only so many of the passages that lead go through the top layers again.
const CONTENDERS: usize = 3;
/// A leader this far ahead has nothing left to teach the injector.
const SETTLED: f32 = 6.0;
const EPOCHS_PER_INJECTOR_EPOCH: usize = 4;

/// A query with graded passages.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "Row")]
pub struct Example {
    pub query: String,
    pub passages: Vec<String>,
    /// One for each passage. 0 is irrelevant.
    pub grades: Vec<f32>,
    judged: Option<Vec<f32>>,
    /// A group that evaluation reports on by itself.
    pub kind: Option<String>,
}

#[derive(Deserialize)]
struct Row {
    query: String,
    passages: Vec<String>,
    grades: Vec<f32>,
    judged: Option<Vec<f32>>,
    kind: Option<String>,
}

impl TryFrom<Row> for Example {
    type Error = &'static str;

    fn try_from(Row { query, passages, grades, judged, kind }: Row) -> Result<Self, Self::Error> {
        let is_graded = grades.len() == passages.len() && grades.iter().all(|&grade| grade >= 0.0);
        is_graded
            .then_some(Self { query, passages, grades, judged, kind })
            .ok_or("there must be a grade of 0 or more for each passage")
    }
}

impl Example {
    /// The grades that a perfect ranking could use, those of passages that are not given included.
    pub fn judged(&self) -> &[f32] {
        self.judged.as_ref().unwrap_or(&self.grades)
    }
}

/// An example, read and joined.
struct Case {
    grades: Vec<f32>,
    /// The plain cross-encoder's.
    logits: Vec<f32>,
    joined: Vec<(usize, MetaGraph)>,
    /// Each passage's first. None if no passage is relevant: such a case only teaches the gate to shut.
    windows: Vec<Window>,
}

/// A case whose leading passages can be run again, from the states beneath the injected layers.
struct Rerun<'a> {
    case: &'a Case,
    /// With the graph network's lifts.
    scores: Vec<f32>,
    /// Places in `case.joined`, with the states.
    contenders: Vec<(usize, Vec<f32>)>,
}

/// Returns the weights file.
pub async fn train(reranker: &Reranker, courses: &[Course<Example>], plan: &Plan) -> Result<Vec<u8>, TaskError> {
    let (model, encoder) = (reranker.readers.relevance.model().await?, reranker.readers.answerer.encoder());
    let cases = Groups::read(courses, async |memory, examples| cases(reranker, &model, memory, examples).await).await?;
    if cases.training.iter().all(|case| case.windows.is_empty()) {
        return Err(TaskError::NoExamples(
            "passages that stored facts join to their queries, some with a grade above 0",
        ));
    }
    tracing::info!("training on {} queries", cases.training.len());

    Device::flex().seed(plan.schedule.seed);
    let new = || Ok(Heads { graph: GraphNetwork::new(encoder.width()), injector: None });
    let Heads { graph, injector } =
        plan.start.as_ref().map_or_else(new, |file| Heads::load(file, encoder, Some(&model)))?;
    let graph = cases.fit(&Lifting, graph, plan.schedule);

    let epochs = plan.schedule.epochs / EPOCHS_PER_INJECTOR_EPOCH;
    let mut heads = Heads { graph, injector };
    if let Some(first) = model.layers().checked_sub(INJECTED_LAYERS).filter(|_| epochs > 0) {
        let reruns = cases.try_map(async |case| Rerun::new(&model, first, &heads.graph, case).await).await?;
        let reruns = reruns.map(|reruns| reruns.iter().flatten().collect());
        let injector = heads.injector.unwrap_or_else(|| Injector::new(encoder.width(), model.width()));
        let objective = Injecting { graph: &heads.graph, top: model.layers_from(first)?, width: model.width() };
        heads.injector = Some(reruns.fit(&objective, injector, Schedule { epochs, ..plan.schedule }));
    }
    weights::save(&heads, encoder.identity(), heads.injector.as_ref().map(|_| model.identity()))
}

/// Leaves out the examples that no head could change.
async fn cases(
    reranker: &Reranker,
    model: &Arc<CrossEncoder>,
    memory: &Arc<Snapshot>,
    examples: &[Example],
) -> Result<Vec<Case>, TaskError> {
    let case = async |Example { query, passages, grades, .. }: &Example| {
        let contest = reranker.read(model, query.clone(), passages.clone()).await?;
        let joined = reranker.join(Arc::clone(memory), query.clone(), Arc::clone(&contest)).await?;
        if joined.is_empty() {
            return Ok(None);
        }
        if grades.iter().all(|&grade| grade == 0.0) {
            return Ok(Some(Case {
                grades: grades.clone(),
                logits: vec![0.0; grades.len()],
                joined,
                windows: Vec::new(),
            }));
        }
        let windows = contest.windows(model).into_iter().map(|mut windows| windows.swap_remove(0)).collect();
        Ok(Some(Case { grades: grades.clone(), logits: logits(model, contest.windows(model)).await?, joined, windows }))
    };
    overlapped(examples, case).await
}

impl<'a> Rerun<'a> {
    async fn new(
        model: &CrossEncoder,
        layer: usize,
        network: &GraphNetwork,
        case: &'a Case,
    ) -> Result<Option<Self>, TaskError> {
        let mut scores = case.logits.clone();
        zip(&case.joined, numbers(lifts(network, &[case], &mut Feed::inference()).0))
            .for_each(|(&(at, _), lift)| scores[at] += lift);
        let best = |relevant: bool| {
            zip(&scores, &case.grades)
                .filter(|&(_, &grade)| (grade > 0.0) == relevant)
                .map(|(&score, _)| score)
                .fold(f32::MIN, f32::max)
        };
        if case.windows.is_empty() || best(true) > best(false) + SETTLED {
            return Ok(None);
        }
        let standing = |&place: &usize| {
            let at = case.joined[place].0;
            ordered_float::OrderedFloat(scores[at] + 3.0 * case.grades[at])
        };
        let leaders = (0..case.joined.len()).k_largest_by_key(CONTENDERS, standing).collect_vec();
        let sequences = leaders.iter().map(|&place| case.windows[case.joined[place].0].sequence.clone()).collect();
        Ok(Some(Self {
            contenders: zip(leaders, model.states_before(layer, sequences).await?).collect(),
            scores,
            case,
        }))
    }
}

fn lifts(network: &GraphNetwork, cases: &[&Case], feed: &mut Feed) -> (Tensor<2>, Carried) {
    let joined = cases.iter().flat_map(|case| case.joined.iter().map(|(at, graph)| (graph, [case.logits[*at]])));
    let (graphs, logits): (Vec<_>, Vec<_>) = joined.unzip();
    let carried = network.forward(&graphs, feed);
    (network.lift(&carried, feed.rows(logits)), carried)
}

/// The mean cross-entropy of each list's grades, once `shifts` are added to the scores at its `places`.
fn ranking_loss<'a>(
    lists: impl Iterator<Item = (&'a [f32], &'a [f32], Vec<usize>)>,
    shifts: Tensor<2>,
    feed: &Feed,
) -> Tensor<1> {
    let (mut first, mut losses) = (0, Vec::new());
    for (scores, grades, places) in lists {
        let own = shifts.clone().narrow(0, first, places.len());
        first += places.len();
        let price = own.clone().abs().sum() * (RESTRAINT / scores.len() as f32);
        let scores = feed.add_at(feed.rows(scores.iter().map(|&score| [score])), places, own);
        let total: f32 = grades.iter().sum();
        let wanted = feed.rows(grades.iter().map(|grade| [grade / total.max(f32::EPSILON)]));
        let irrelevant = feed.rows(grades.iter().map(|&grade| [flag(grade == 0.0 && total > 0.0)]));
        let price = price - (log_sigmoid(-scores.clone()) * irrelevant).sum() * CANDOUR;
        losses.push(price - (log_softmax(scores / TEMPERATURE, 0) * wanted).sum());
    }
    Tensor::cat(losses, 0).mean()
}

struct Lifting;

impl Objective for Lifting {
    type Head = GraphNetwork;
    type Example = Case;
    const NAME: &'static str = "graph network";
    const BATCH: usize = 8;
    const WEIGHT_DECAY: f32 = 0.1;

    fn loss(&self, head: &GraphNetwork, batch: &[&Case], feed: &mut Feed, _: &mut ChaCha8Rng) -> Option<Tensor<1>> {
        let lists =
            batch.iter().map(|case| (&*case.logits, &*case.grades, case.joined.iter().map(|&(at, _)| at).collect()));
        let (lifts, carried) = lifts(head, batch, feed);
        // The gate is to open for a relevant passage, and to shut where none is. For the rest, the ranking decides.
        let wanted = batch.iter().flat_map(|case| {
            let is_idle = case.windows.is_empty();
            case.joined.iter().map(move |&(at, _)| {
                [flag(!is_idle), flag(is_idle) * IDLE_WEIGHT / case.joined.len() as f32 + flag(case.grades[at] > 0.0)]
            })
        });
        let wanted = feed.rows(wanted);
        let gating = binary_cross_entropy(carried.telling, wanted.clone().narrow(1, 0, 1)) * wanted.narrow(1, 1, 1);
        Some(ranking_loss(lists, lifts, feed) + gating.sum() / batch.len() as f32)
    }
}

struct Injecting<'a> {
    graph: &'a GraphNetwork,
    top: TopLayers,
    width: usize,
}

impl Injecting<'_> {
    /// The contenders' logits with the injector's vectors added.
    fn logits(&self, injector: &Injector, batch: &[&&Rerun], feed: &mut Feed) -> (Tensor<2>, Carried) {
        let contenders = batch
            .iter()
            .flat_map(|rerun| {
                rerun.contenders.iter().map(|(place, states)| (rerun.case, &rerun.case.joined[*place], states))
            })
            .collect_vec();
        let graphs = contenders.iter().map(|(_, (_, graph), _)| graph).collect_vec();
        let carried = self.graph.forward(&graphs, &mut Feed::inference());
        let vectors = injector.forward(&graphs, &carried, feed);
        let texts = end_to_end(contenders.iter().map(|(.., states)| states.len() / self.width));
        let places = zip(&contenders, &texts).flat_map(|((case, (at, graph), _), rows)| {
            graph
                .paths
                .iter()
                .map(|path| case.windows[*at].places(path.tokens).map(|places| places.map(|place| rows.start + place)))
        });
        let (paths, rows): (Vec<_>, Vec<_>) = places.enumerate().filter_map(|(path, rows)| Some((path, rows?))).unzip();
        let states = feed.matrix(contenders.iter().flat_map(|(.., states)| *states).copied().collect(), self.width);
        let logits = self.top.forward(states, &texts, |layer, states| {
            if paths.is_empty() {
                return states;
            }
            let own = feed.select(vectors.clone().narrow(1, layer, 1), paths.iter().copied());
            feed.add_at(states, rows.concat(), own.reshape([2 * paths.len(), self.width]))
        });
        (logits, carried)
    }
}

impl<'a> Objective for Injecting<'a> {
    type Head = Injector;
    type Example = &'a Rerun<'a>;
    const NAME: &'static str = "injector";
    const BATCH: usize = 4;
    const WEIGHT_DECAY: f32 = 0.1;

    fn size(&self, rerun: &&Rerun) -> usize {
        rerun.contenders.iter().map(|(_, states)| states.len() / self.width / 16).max().unwrap_or_default()
    }

    fn loss(&self, head: &Injector, batch: &[&&Rerun], feed: &mut Feed, _: &mut ChaCha8Rng) -> Option<Tensor<1>> {
        let (logits, carried) = self.logits(head, batch, feed);
        let places =
            |rerun: &Rerun| rerun.contenders.iter().map(|&(place, _)| rerun.case.joined[place].0).collect_vec();
        let before = feed.rows(batch.iter().flat_map(|rerun| places(rerun).into_iter().map(|at| [rerun.scores[at]])));
        let shifts = logits.clone() + self.graph.lift(&carried, logits) - before;
        Some(ranking_loss(batch.iter().map(|rerun| (&*rerun.scores, &*rerun.case.grades, places(rerun))), shifts, feed))
    }
}
