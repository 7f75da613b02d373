//! The head that scores a hop's head pairs against each other and against the null fact.
//!
//! A small transformer reads the question from the mention's point of view. Each head pair then
//! attends over the words, through features that say how alike each is to its relation.

use burn::{
    nn::{Embedding, LayerNorm, LayerNormConfig, Linear},
    prelude::*,
    tensor::activation::{log_softmax, relu, softmax},
};
use itertools::Itertools;

use super::{
    choice::{CHOICE_FEATURES, Choice},
    hop::{ENDINGS, FURTHEST, Hop, PAIR_FEATURES, Reading, TOKEN_FEATURES, ending},
};
use crate::{
    index::Vector,
    tasks::{
        feed::Feed,
        layers::{HIDDEN, Perceptron, linear, table},
    },
};

const WIDTH: usize = 64;
const LAYERS: usize = 2;
const HEADS: usize = 4;
/// Attention tells apart the distances between two words up to this.
const REACH: usize = 6;
/// Narrow views of the encoder's vectors leave little room to learn relations by heart.
const NARROW: usize = 16;
const ENDING_WIDTH: usize = 8;
/// How often training hides a word's vectors, which leaves only its likeness to the relations.
const WORD_DROPOUT: f64 = 0.1;

#[derive(Module, Debug)]
pub struct Reader {
    question: QuestionReader,
    key: KeyReader,
    word_terms: Linear,
    key_terms: Linear,
    pair_term: Linear,
    pair: Linear,
    focus: Linear,
    outcomes: Perceptron,
    null_fact: Perceptron,
}

impl Reader {
    pub fn new(encoder_width: usize) -> Self {
        Self {
            question: QuestionReader::new(encoder_width),
            key: KeyReader::new(encoder_width),
            word_terms: linear(WIDTH, 2 * WIDTH),
            key_terms: linear(WIDTH, 2 * WIDTH),
            pair_term: linear(PAIR_FEATURES, WIDTH),
            pair: linear(WIDTH, WIDTH),
            focus: linear(WIDTH, HEADS),
            outcomes: Perceptron::new(&[(HEADS + 1) * WIDTH, 2 * WIDTH, 2]),
            null_fact: Perceptron::new(&[WIDTH, WIDTH, 1]),
        }
    }

    /// `[hops, 1 + 2 * most choices]` log-probabilities: the null fact's, then for each choice that
    /// it ends the chain, and that it leads on.
    pub fn forward(&self, hops: &[Hop], feed: &mut Feed) -> Tensor<2> {
        let readings = hops.iter().flat_map(|hop| &hop.readings).collect_vec();
        let length = readings.iter().map(|reading| reading.tokens.len()).max().unwrap_or(1);
        let padding = readings
            .iter()
            .flat_map(|reading| (0..length).map(|at| [if at < reading.tokens.len() { 0.0 } else { HIDDEN }]));
        let padding = feed.rows(padding).reshape([readings.len(), 1, length]);
        let words = self.question.forward(&readings, padding.clone(), feed);

        let owners = readings
            .iter()
            .enumerate()
            .flat_map(|(number, reading)| reading.choices.iter().map(move |_| number))
            .collect_vec();
        let count = owners.len();
        let keys = self.key.forward(hops, feed);
        let word_terms = self.word_terms.forward(words.clone());
        let [word_sum, word_factor] =
            halves(word_terms).map(|term| feed.select(term.reshape([readings.len(), length, WIDTH]), owners.clone()));
        let [key_sum, key_factor] =
            halves(self.key_terms.forward(keys.clone())).map(|term| term.reshape([count, 1, WIDTH]));
        let pairs = readings.iter().flat_map(|reading| {
            reading.choices.iter().flat_map(move |choice| (0..length).map(move |at| reading.pair(choice, at)))
        });
        let pairs = self.pair_term.forward(feed.rows(pairs));
        let pairs = pairs + (word_sum + key_sum + word_factor * key_factor).reshape([count * length, WIDTH]);
        let pairs = relu(self.pair.forward(relu(pairs)));

        let focus = self.focus.forward(pairs.clone()).reshape([count, length, HEADS]).swap_dims(1, 2);
        let focus = softmax(focus + feed.select(padding, owners), 2);
        let read = focus.matmul(pairs.reshape([count, length, WIDTH])).reshape([count, HEADS * WIDTH]);
        let outcomes = self.outcomes.forward(Tensor::cat(vec![read, keys], 1)).reshape([2 * count, 1]);

        // The null fact is scored at the best mention, which is the first reading's.
        let firsts = hops.iter().scan(0, |next, hop| Some(std::mem::replace(next, *next + hop.readings.len())));
        let mentions = firsts.map(|first| first * length + readings[first].mention());
        let nulls = self.null_fact.forward(feed.select(words, mentions));
        normalise(hops, nulls, outcomes, feed)
    }
}

/// Gathers each hop's scores into a row, and takes their softmax.
fn normalise(hops: &[Hop], nulls: Tensor<2>, outcomes: Tensor<2>, feed: &Feed) -> Tensor<2> {
    let counts = hops.iter().map(|hop| 2 * hop.choices().count()).collect_vec();
    let columns = 1 + counts.iter().max().unwrap_or(&0);
    let (mut cells, mut next) = (Vec::new(), 1 + hops.len());
    for (row, count) in counts.into_iter().enumerate() {
        cells.extend([1 + row].into_iter().chain(next..next + count).pad_using(columns, |_| 0));
        next += count;
    }
    let scores = Tensor::cat(vec![feed.rows([[HIDDEN]]), nulls, outcomes], 0);
    log_softmax(feed.select(scores, cells).reshape([hops.len(), columns]), 1)
}

fn halves(terms: Tensor<2>) -> [Tensor<2>; 2] {
    [0, WIDTH].map(|start| terms.clone().narrow(1, start, WIDTH))
}

#[derive(Module, Debug)]
struct QuestionReader {
    in_context: Linear,
    alone: Linear,
    endings: Embedding,
    token: Linear,
    positions: Embedding,
    distances: Embedding,
    layers: Vec<Layer>,
    norm: LayerNorm,
}

impl QuestionReader {
    fn new(encoder_width: usize) -> Self {
        Self {
            in_context: linear(encoder_width, 3 * NARROW),
            alone: linear(encoder_width, 2 * NARROW),
            endings: table(ENDINGS, ENDING_WIDTH),
            token: linear(5 * NARROW + ENDING_WIDTH + TOKEN_FEATURES, WIDTH),
            positions: table(2 * FURTHEST + 1, WIDTH),
            distances: table(2 * REACH + 1, HEADS),
            layers: (0..LAYERS).map(|_| Layer::new()).collect(),
            norm: norm(),
        }
    }

    /// `padding` is `[readings, 1, length]`, and the result `[readings * length, WIDTH]`.
    fn forward(&self, readings: &[&Reading], padding: Tensor<3>, feed: &mut Feed) -> Tensor<2> {
        let [count, _, length] = padding.dims();
        let width = self.alone.weight.dims()[0];
        let tokens = readings
            .iter()
            .flat_map(|reading| (0..length).map(|at| &reading.tokens[at.min(reading.tokens.len() - 1)]))
            .collect_vec();
        let blank = Vector::default();
        let shown = tokens
            .iter()
            .map(|token| if feed.drops(WORD_DROPOUT) { (&blank, &blank) } else { (&token.in_context, &token.alone) });
        let (in_context, alone): (Vec<_>, Vec<_>) = shown.unzip();
        let views = vec![
            self.in_context.forward(feed.vectors(in_context, width)),
            self.alone.forward(feed.vectors(alone, width)),
            feed.select(self.endings.weight.val(), tokens.iter().map(|token| token.ending)),
            feed.rows(tokens.iter().map(|token| token.features)),
        ];
        let positions = feed.select(self.positions.weight.val(), tokens.iter().map(|token| token.position));
        let states = self.token.forward(Tensor::cat(views, 1)) + positions;

        let distances =
            (0..length).cartesian_product(0..length).map(|(from, to)| (REACH + to).saturating_sub(from).min(2 * REACH));
        // Scaled up so that the few numbers in this table learn as fast as the rest.
        let distances =
            feed.select(self.distances.weight.val() * 4.0, distances).transpose().reshape([1, HEADS, length, length]);
        let bias = distances + padding.reshape([count, 1, 1, length]);
        self.norm.forward(self.layers.iter().fold(states, |states, layer| layer.forward(states, bias.clone())))
    }
}

#[derive(Module, Debug)]
struct Layer {
    attention_norm: LayerNorm,
    query: Linear,
    key: Linear,
    value: Linear,
    mix: Linear,
    update_norm: LayerNorm,
    update: Perceptron,
}

impl Layer {
    fn new() -> Self {
        let [query, key, value, mix] = [(); 4].map(|()| linear(WIDTH, WIDTH));
        Self {
            attention_norm: norm(),
            query,
            key,
            value,
            mix,
            update_norm: norm(),
            update: Perceptron::new(&[WIDTH, 2 * WIDTH, WIDTH]),
        }
    }

    /// `states` is `[readings * length, WIDTH]`, and `bias` is `[readings, HEADS, length, length]`.
    fn forward(&self, states: Tensor<2>, bias: Tensor<4>) -> Tensor<2> {
        let [count, _, length, _] = bias.dims();
        let normed = self.attention_norm.forward(states.clone());
        let [query, key, value] = [&self.query, &self.key, &self.value].map(|linear| {
            linear.forward(normed.clone()).reshape([count, length, HEADS, WIDTH / HEADS]).swap_dims(1, 2)
        });
        let scores = query.matmul(key.swap_dims(2, 3)) / ((WIDTH / HEADS) as f32).sqrt() + bias;
        let attended = softmax(scores, 3).matmul(value).swap_dims(1, 2).reshape([count * length, WIDTH]);
        let states = states + self.mix.forward(attended);
        states.clone() + self.update.forward(self.update_norm.forward(states))
    }
}

fn norm() -> LayerNorm {
    LayerNormConfig::new(WIDTH).init(&Device::flex())
}

/// Makes a head pair's key from its subject's link and its relation's text and facts.
#[derive(Module, Debug)]
struct KeyReader {
    name: Linear,
    description: Linear,
    end: Linear,
    word: Linear,
    endings: Embedding,
    key: Perceptron,
}

impl KeyReader {
    fn new(encoder_width: usize) -> Self {
        let inputs = CHOICE_FEATURES + 7 * NARROW + 2 * ENDING_WIDTH;
        Self {
            name: linear(encoder_width, NARROW),
            description: linear(encoder_width, 3 * NARROW),
            end: linear(encoder_width, NARROW),
            word: linear(encoder_width, NARROW / 2),
            endings: table(ENDINGS, ENDING_WIDTH),
            key: Perceptron::new(&[inputs, 2 * WIDTH, WIDTH]),
        }
    }

    /// `[choices, WIDTH]`
    fn forward(&self, hops: &[Hop], feed: &mut Feed) -> Tensor<2> {
        let choices: Vec<(&Choice, bool)> =
            hops.iter().flat_map(|hop| hop.choices().map(|choice| (choice, !hop.anonymous))).collect();
        let (count, width, blank) = (choices.len(), self.name.weight.dims()[0], Vector::default());
        let names = choices.iter().map(|&(choice, shown)| if shown { choice.wording.name } else { &blank });
        let descriptions =
            choices.iter().map(|&(choice, shown)| choice.wording.description.filter(|_| shown).unwrap_or(&blank));
        let ends = choices.iter().flat_map(|(choice, _)| choice.ends);
        // The first and last words show the relation's form, and so its direction: `has_x`, `x_of`.
        let outer = |choice: &Choice| [0, choice.wording.words.len() - 1];
        let words = choices.iter().flat_map(|(choice, _)| outer(choice).map(|at| &choice.wording.words[at]));
        let endings =
            choices.iter().flat_map(|(choice, _)| outer(choice).map(|at| ending(&choice.wording.spellings[at])));
        let views = vec![
            self.name.forward(feed.vectors(names, width)),
            self.description.forward(feed.vectors(descriptions, width)),
            self.end.forward(feed.vectors(ends, width)).reshape([count, 2 * NARROW]),
            self.word.forward(feed.vectors(words, width)).reshape([count, NARROW]),
            feed.select(self.endings.weight.val(), endings).reshape([count, 2 * ENDING_WIDTH]),
            feed.rows(choices.iter().map(|(choice, _)| choice.features)),
        ];
        self.key.forward(Tensor::cat(views, 1))
    }
}
