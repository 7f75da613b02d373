//! The meta-graph: the paths of one or two facts from a query's entities to those of a passage's key sentence.

use std::{cmp::Reverse, collections::BTreeMap, ops::Range};

use itertools::{Either, Itertools};
use ordered_float::OrderedFloat;
use smallvec::SmallVec;

use super::{
    features::{Describer, PathFeatures},
    passage::{Passage, Query},
    pruning::{MOST_HEAD_PAIRS, Step, onward_steps},
};
use crate::{
    store::{EntityId, Triple},
    tasks::{
        Part,
        answer::{Survey, spelt_names},
        feed::magnitude,
    },
    text::{Word, words},
};

pub const MOST_HOPS: usize = 2;
pub const MOST_PATHS: usize = 6;
/// How many of a passage's sentences are linked, the nearest first.
const MOST_SENTENCES: usize = 8;
const MOST_NAMES: usize = 32;
const MOST_MIDDLES: usize = 8;

/// What joins one passage to the query.
pub struct MetaGraph {
    pub key_sentence: Range<usize>,
    /// At least one.
    pub paths: Vec<Path>,
}

pub struct Path {
    /// From the query's end.
    pub facts: SmallVec<Triple, MOST_HOPS>,
    /// The first token of the mention at each end: in the query, and in the passage.
    pub tokens: [usize; 2],
    pub features: PathFeatures,
}

/// One of a passage's sentences, and the entities that it spells.
pub struct Sentence<'a> {
    pub passage: &'a Passage,
    /// Its place among the passage's sentences, nearest to the query first.
    pub rank: usize,
    pub text: &'a str,
    pub words: Vec<Word>,
    pub names: Vec<(Range<usize>, EntityId)>,
}

/// A path that is not described yet.
pub struct Route {
    /// Among the survey's links.
    pub link: usize,
    /// Among the sentence's names.
    pub name: usize,
    pub steps: SmallVec<Step, MOST_HOPS>,
}

/// The query's side of every meta-graph, found once.
pub struct Pathfinder<'a> {
    survey: &'a Survey<'a>,
    query: &'a Query,
    describer: Describer<'a>,
    /// The kept neighbours of the query's entities, each with the links and steps that reach it.
    middles: BTreeMap<EntityId, Vec<(usize, Step)>>,
    sentences: usize,
}

impl<'a> Pathfinder<'a> {
    pub fn new(survey: &'a Survey<'a>, query: &'a Query, left_out: Option<Part>) -> Self {
        let mut middles: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (number, link) in survey.links.iter().enumerate().filter(|_| left_out != Some(Part::SecondHop)) {
            for step in onward_steps(survey.memory, link.mention.entity, left_out != Some(Part::GraphPruning)) {
                middles.entry(step.to).or_default().push((number, step));
            }
        }
        let sentences = if left_out == Some(Part::OtherSentences) { 1 } else { MOST_SENTENCES };
        Self { survey, query, describer: Describer::new(survey), middles, sentences }
    }

    /// `None` if no path joins them.
    pub fn join(&self, passage: &Passage) -> Option<MetaGraph> {
        let tried = passage.sentences.iter().take(self.sentences).enumerate().filter(|_| !self.survey.links.is_empty());
        let found = tried.filter_map(|(rank, (span, _))| {
            let text = &passage.text[span.clone()];
            let words = words(text);
            let sentence =
                Sentence { names: spelt_names(self.survey.memory, text, &words), passage, rank, text, words };
            let routes = self.routes(&sentence);
            let promise = routes.first().map(|route| self.promise(&sentence, route) - rank.min(3) as f32)?;
            Some((OrderedFloat(promise), span, sentence, routes))
        });
        let (_, span, sentence, routes) = found.min_by_key(|(promise, ..)| Reverse(*promise))?;
        let paths = routes.iter().map(|route| self.path(&sentence, route)).collect();
        Some(MetaGraph { key_sentence: span.clone(), paths })
    }

    /// The most promising first.
    fn routes(&self, sentence: &Sentence) -> Vec<Route> {
        let longest = (0..sentence.names.len()).sorted_by_key(|&name| Reverse(sentence.bytes(name).len()));
        let names = longest.unique_by(|&name| sentence.names[name].1).take(MOST_NAMES);
        let routes = names.flat_map(|name| self.routes_to(sentence.names[name].1, name));
        let scored = routes.map(|route| (Reverse(OrderedFloat(self.promise(sentence, &route))), route));
        scored.k_smallest_by_key(MOST_PATHS, |(promise, _)| *promise).map(|(_, route)| route).collect()
    }

    /// A single fact always counts, even at a hub. Only the way through a middle is pruned.
    fn routes_to(&self, end: EntityId, name: usize) -> Vec<Route> {
        let Survey { memory, links, .. } = self.survey;
        let (mut direct, mut indirect) = (Vec::new(), Vec::new());
        for (edge, tails) in memory.facts.head_pairs(end).take(MOST_HEAD_PAIRS) {
            let last = |from| Step::new(memory, from, edge.reversed(), end);
            let starts = links.iter().map(|link| link.mention.entity).enumerate();
            let starts = starts.filter(|&(_, start)| start != end && tails.contains(start));
            direct.extend(starts.map(|(link, start)| Route { link, name, steps: [last(start)].into() }));

            let middles = match tails.len() < self.middles.len() {
                true => Either::Left(tails.iter().filter_map(|tail| self.middles.get(&tail))),
                false => Either::Right(
                    self.middles.iter().filter(|&(&middle, _)| tails.contains(middle)).map(|(_, ways)| ways),
                ),
            };
            let ways = middles.flatten().filter(|(link, first)| first.to != end && links[*link].mention.entity != end);
            indirect.extend(ways.map(|&(link, first)| (link, first, edge.reversed())));
        }
        let likeliest = indirect
            .into_iter()
            .k_smallest_by_key(MOST_MIDDLES, |&(link, first, _)| (link, Reverse(OrderedFloat(first.reliability))));
        direct.extend(likeliest.map(|(link, first, edge)| Route {
            link,
            name,
            steps: [first, Step::new(memory, first.to, edge, end)].into(),
        }));
        direct
    }

    /// A rough score, to choose the few paths that the network reads.
    fn promise(&self, sentence: &Sentence, route: &Route) -> f32 {
        let Survey { memory, links, .. } = self.survey;
        let asked = self.survey.asks_for(links[route.link].mention.entity, &route.edges()).into_iter().sum::<f32>();
        let name = &sentence.words[sentence.names[route.name].0.clone()];
        let length = magnitude(name.iter().map(|word| word.key.len()).sum());
        let fan_out = |(from, step): (EntityId, &Step)| {
            magnitude(memory.facts.tails(from, step.edge).map_or(0, |tails| tails.len()))
        };
        let breadth: f32 = route.starts(self.survey).zip(&route.steps).map(fan_out).sum();
        let link = (links[route.link].logit - links[0].logit) / 3.0;
        (asked + 0.02).ln() + link + 3.0 * length - breadth - 3.0 * route.steps.len() as f32
    }

    fn path(&self, sentence: &Sentence, route: &Route) -> Path {
        let first_word = &self.survey.question.words[self.survey.links[route.link].mention.span.start];
        let in_query = self.query.tokens.within(&first_word.span).start;
        Path {
            facts: route
                .starts(self.survey)
                .zip(&route.steps)
                .map(|(from, step)| step.edge.fact(from, step.to))
                .collect(),
            tokens: [in_query, sentence.passage.tokens.within(&sentence.bytes(route.name)).start],
            features: self.describer.describe(sentence, route),
        }
    }
}

impl Sentence<'_> {
    /// Where a name stands in the passage.
    pub fn bytes(&self, name: usize) -> Range<usize> {
        let (start, words) = (self.passage.sentences[self.rank].0.start, &self.names[name].0);
        start + self.words[words.start].span.start..start + self.words[words.end - 1].span.end
    }
}

impl Route {
    pub fn edges(&self) -> SmallVec<crate::memory::Edge, MOST_HOPS> {
        self.steps.iter().map(|step| step.edge).collect()
    }

    /// The entity that each step leaves, and last the end.
    pub fn starts(&self, survey: &Survey) -> impl Iterator<Item = EntityId> {
        [survey.links[self.link].mention.entity].into_iter().chain(self.steps.iter().map(|step| step.to))
    }
}
