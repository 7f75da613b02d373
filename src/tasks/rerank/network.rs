//! The graph meta network, and the injector that puts its states into the cross-encoder.

use burn::{
    nn::{Initializer, Linear, LinearConfig},
    prelude::*,
    tensor::activation::{relu, sigmoid, softmax, softplus},
};

use super::{
    features::{END_FEATURES, START_FEATURES, STEP_FEATURES},
    meta_graph::{MOST_HOPS, MOST_PATHS, MetaGraph},
};
use crate::tasks::{
    feed::{Feed, flag, magnitude},
    layers::{HIDDEN, Perceptron, linear},
};

const STATE: usize = 48;
/// The width at which the encoder's vectors are read. A wider view learns the training relations by heart.
const VIEW: usize = 16;
/// How many of the cross-encoder's top layers take additions.
pub const INJECTED_LAYERS: usize = 2;

/// Carries a state along each path, from the query's entity to the passage's, and attends over the paths.
#[derive(Module, Debug)]
pub struct GraphNetwork {
    context: Linear,
    relation: Linear,
    entity: Linear,
    start: Perceptron,
    message: Perceptron,
    end: Perceptron,
    attention: Linear,
    gate: Linear,
    lift: Perceptron,
}

/// What the network makes of some meta-graphs.
pub struct Carried {
    /// `[paths, STATE]`
    states: Tensor<2>,
    /// Each path's share of its meta-graph: `[paths, 1]`.
    pub weights: Tensor<2>,
    /// `[graphs, STATE + 1]`
    pooled: Tensor<2>,
    /// The logit that a graph's paths bear on the query at all: `[graphs, 1]`.
    pub telling: Tensor<2>,
}

impl Carried {
    /// `[graphs, 1]`. It reaches 0, so that idle paths leave a score exactly as it was.
    pub fn gates(&self) -> Tensor<2> {
        (sigmoid(self.telling.clone()) * 1.4 - 0.3).clamp(0.0, 1.0)
    }
}

impl GraphNetwork {
    pub fn new(width: usize) -> Self {
        Self {
            context: linear(width, 2 * VIEW),
            relation: linear(width, VIEW),
            entity: linear(width, VIEW),
            start: Perceptron::new(&[START_FEATURES, STATE, STATE]),
            message: Perceptron::new(&[STATE + STEP_FEATURES + 2 * VIEW, 2 * STATE, STATE]),
            end: Perceptron::new(&[STATE + END_FEATURES, 2 * STATE, STATE]),
            attention: linear(STATE, 1),
            gate: linear(STATE, 1),
            lift: Perceptron::new(&[STATE + 2, STATE, 1]),
        }
    }

    /// There is at least one graph.
    pub fn forward(&self, graphs: &[&MetaGraph], feed: &mut Feed) -> Carried {
        let paths = || graphs.iter().flat_map(|graph| &graph.paths).map(|path| &path.features);
        let [width, _] = self.entity.weight.dims();
        // Half the time training does without the vectors, as a memory of new relations must.
        let context =
            self.context.forward(feed.vectors(paths().map(|path| &path.context), width)) * flag(!feed.drops(0.5));
        let mut states = self.start.forward(feed.rows(paths().map(|path| path.start)));
        for hop in 0..MOST_HOPS {
            let (rows, steps): (Vec<_>, Vec<_>) =
                paths().enumerate().filter_map(|(row, path)| Some((row, path.steps.get(hop)?))).unzip();
            if rows.is_empty() {
                break;
            }
            let relations = self.relation.forward(feed.vectors(steps.iter().map(|step| &step.relation), width));
            let entities = self.entity.forward(feed.vectors(steps.iter().map(|step| &step.entity), width));
            let fit = feed.select(context.clone(), rows.iter().copied()) * Tensor::cat(vec![relations, entities], 1);
            let senders = feed.select(states.clone(), rows.iter().copied());
            let inputs = Tensor::cat(vec![senders, feed.rows(steps.iter().map(|step| step.features)), fit], 1);
            states = feed.add_at(states, rows, self.message.forward(inputs));
        }
        let states = self.end.forward(Tensor::cat(vec![states, feed.rows(paths().map(|path| path.end))], 1));

        let slots = || graphs.iter().flat_map(|graph| (0..MOST_PATHS).map(|slot| slot < graph.paths.len()));
        let rows = slots().scan(0, |filled, is_filled| {
            *filled += usize::from(is_filled);
            Some(*filled - 1)
        });
        let padded = feed.select(states.clone(), rows);
        let scores = self.attention.forward(relu(padded.clone()))
            + feed.rows(slots().map(|is_filled| [flag(!is_filled) * HIDDEN]));
        let weights = softmax(scores.reshape([graphs.len(), 1, MOST_PATHS]), 2);
        let pooled =
            weights.clone().matmul(padded.reshape([graphs.len(), MOST_PATHS, STATE])).reshape([graphs.len(), STATE]);
        let counts = feed.rows(graphs.iter().map(|graph| [magnitude(graph.paths.len())]));
        let filled = slots().enumerate().filter(|&(_, is_filled)| is_filled).map(|(slot, _)| slot);
        let weights = feed.select(weights.reshape([graphs.len() * MOST_PATHS, 1]), filled);
        Carried {
            states,
            weights,
            telling: self.gate.forward(relu(pooled.clone())) + 2.0,
            pooled: Tensor::cat(vec![pooled, counts], 1),
        }
    }

    /// What the paths add to the cross-encoder's logits, `[graphs, 1]`. It is never negative.
    pub fn lift(&self, carried: &Carried, logits: Tensor<2>) -> Tensor<2> {
        let inputs = Tensor::cat(vec![carried.pooled.clone(), logits / 5.0], 1);
        softplus(self.lift.forward(inputs) * 3.0 - 2.0, 1.0) * carried.gates()
    }
}

/// Makes of each path a vector for the mention at either end, in each of the top layers.
#[derive(Module, Debug)]
pub struct Injector {
    entity: Linear,
    mix: Linear,
    output: Linear,
}

impl Injector {
    /// From the encoder's width to the cross-encoder's. It starts by adding nothing.
    pub fn new(encoder_width: usize, width: usize) -> Self {
        let output = LinearConfig::new(STATE, INJECTED_LAYERS * 2 * width).with_bias(false);
        Self {
            entity: linear(encoder_width, VIEW),
            mix: linear(STATE + 2 * VIEW + 1, STATE),
            output: output.with_initializer(Initializer::Zeros).init(&Device::flex()),
        }
    }

    /// `[paths, layer, end, width]`.
    pub fn forward(&self, graphs: &[&MetaGraph], carried: &Carried, feed: &mut Feed) -> Tensor<4> {
        let ([width, _], [paths, _]) = (self.entity.weight.dims(), carried.states.dims());
        let ends = graphs.iter().flat_map(|graph| &graph.paths).flat_map(|path| &path.features.ends);
        let ends = self.entity.forward(feed.vectors(ends, width)).reshape([paths, 2 * VIEW]);
        let mixed = relu(self.mix.forward(Tensor::cat(vec![carried.states.clone(), ends, carried.weights.clone()], 1)));
        let owners = graphs.iter().enumerate().flat_map(|(at, graph)| graph.paths.iter().map(move |_| at));
        let shares = feed.select(carried.gates(), owners) * carried.weights.clone();
        self.output.forward(mixed * shares).reshape([paths as i64, INJECTED_LAYERS as i64, 2, -1])
    }
}
