//! Describes a path to the graph network: its start in the query, each step, and its end in the passage.

use itertools::Itertools;
use smallvec::SmallVec;

use super::{
    meta_graph::{MOST_HOPS, Route, Sentence},
    pruning::Step,
};
use crate::{
    index::Vector,
    memory::Tails,
    store::EntityId,
    tasks::{
        answer::{AFFINITY_FEATURES, MENTION_FEATURES, Survey, Wording},
        feed::{best, flag, joined, magnitude},
    },
    text::{Word, stem},
};

pub const START_FEATURES: usize = MENTION_FEATURES + 7;
pub const STEP_FEATURES: usize = AFFINITY_FEATURES + 9 + 21;
pub const END_FEATURES: usize = 26;

pub struct PathFeatures {
    pub start: [f32; START_FEATURES],
    /// What the query says around the mention.
    pub context: Vector,
    /// The entities at the two ends.
    pub ends: [Vector; 2],
    pub steps: SmallVec<StepFeatures, MOST_HOPS>,
    pub end: [f32; END_FEATURES],
}

pub struct StepFeatures {
    pub features: [f32; STEP_FEATURES],
    pub relation: Vector,
    /// The entity that it arrives at.
    pub entity: Vector,
}

pub struct Describer<'a> {
    survey: &'a Survey<'a>,
    /// For each link.
    contexts: Vec<Vector>,
}

impl<'a> Describer<'a> {
    pub fn new(survey: &'a Survey<'a>) -> Self {
        Self { contexts: survey.links.iter().map(|link| survey.question.around(&link.mention.span)).collect(), survey }
    }

    pub fn describe(&self, sentence: &Sentence, route: &Route) -> PathFeatures {
        let Survey { memory, links, .. } = self.survey;
        let stems = sentence.words.iter().map(|word| stem(&word.key)).collect_vec();
        let steps = route.starts(self.survey).zip(&route.steps).enumerate();
        let ends = [links[route.link].mention.entity, sentence.names[route.name].1];
        PathFeatures {
            start: self.start(&stems, route),
            context: self.contexts[route.link].clone(),
            ends: ends.map(|entity| memory.entities[entity].vector.clone()),
            steps: steps.map(|(hop, (from, step))| self.step(&stems, route, hop, from, step)).collect(),
            end: self.end(sentence, route),
        }
    }

    fn start(&self, stems: &[String], route: &Route) -> [f32; START_FEATURES] {
        let Survey { question, links, .. } = self.survey;
        let link = links[route.link];
        let own = [
            link.logit / 5.0,
            (link.logit - links[0].logit) / 5.0,
            flag(route.link == 0),
            self.survey.answerable(),
            magnitude(question.words.len()),
            self.share_in(stems, link.mention.span.clone()),
            self.share_in(stems, question.outside(&link.mention.span)),
        ];
        joined(&[&link.mention.features, &own])
    }

    /// The share of these words of the query that the sentence has too, long ones counting most.
    fn share_in(&self, stems: &[String], words: impl Iterator<Item = usize> + Clone) -> f32 {
        let own = words.map(|word| &self.survey.question.meanings[word].stem);
        let shared: usize = own.clone().filter(|stem| stems.contains(stem)).map(String::len).sum();
        shared as f32 / own.map(String::len).sum::<usize>().max(1) as f32
    }

    fn step(&self, stems: &[String], route: &Route, hop: usize, from: EntityId, step: &Step) -> StepFeatures {
        let Survey { memory, question, links, .. } = self.survey;
        let (link, context) = (links[route.link], &self.contexts[route.link]);
        let (relation, entity) = (&memory.relations[step.edge.relation], &memory.entities[step.to]);
        let (wording, outside) = (Wording::new(relation, false), question.outside(&link.mention.span));
        let affinities = wording.affinities(question);
        let affinity: [f32; AFFINITY_FEATURES] =
            std::array::from_fn(|feature| best(outside.clone().map(|word| affinities[word].features[feature])));
        let fits = [
            wording.cosines(context),
            wording.cosines(&question.sentence),
            wording.coverage(question, outside.clone()),
        ];

        let [here, beyond] = self.survey.asks_for(link.mention.entity, &route.edges()[..=hop]);
        let odds = |chance: f32| (chance + 1e-3).ln() / 3.5 + 2.0;
        let size = |from, edge| magnitude(memory.facts.tails(from, edge).map_or(0, Tails::len));
        let profile = memory.relations.profile(step.edge.reversed());
        let typical = |to: &Vector| profile.map_or(0.0, |profile| profile.starts.direction().cosine(to));
        let spoken = wording.spellings.iter().filter(|word| word.len() > 2 && stems.contains(&stem(word))).count();
        let (head_pairs, facts) = memory.facts.degree(step.to);
        let own = [
            hop as f32,
            flag(hop + 1 == route.steps.len()),
            flag(step.edge.inverse),
            flag(hop > 0 && route.steps[0].edge == step.edge.reversed()),
            2.0 * step.reliability,
            here,
            beyond,
            odds(here),
            odds(beyond),
            here / self.survey.answerable().max(1e-3),
            size(from, step.edge),
            size(step.to, step.edge.reversed()),
            2.0 * typical(context),
            typical(&entity.vector),
            spoken as f32 / wording.spellings.len().max(1) as f32,
            2.0 * entity.vector.cosine(context),
            2.0 * entity.vector.cosine(&question.sentence),
            2.0 * best(outside.map(|word| question.meanings[word].alone.cosine(&entity.vector))),
            flag(links.iter().any(|link| link.mention.entity == step.to)),
            magnitude(head_pairs),
            magnitude(facts) / 2.0,
        ];
        let features = joined(&[&affinity, fits.as_flattened(), &own]);
        StepFeatures { features, relation: wording.name.clone(), entity: entity.vector.clone() }
    }

    fn end(&self, sentence: &Sentence, route: &Route) -> [f32; END_FEATURES] {
        let Survey { memory, question, links, .. } = self.survey;
        let Sentence { passage, text, words, names, rank } = sentence;
        let ((span, id), bytes) = (&names[route.name], sentence.bytes(route.name));
        let (entity, typed, own) = (&memory.entities[*id], &passage.text[bytes.clone()], &words[span.clone()]);
        let is_capitalised = |word: &Word| text[word.span.clone()].starts_with(char::is_uppercase);
        let gap = |before: usize| {
            words
                .get(before)
                .zip(words.get(before.wrapping_add(1)))
                .and_then(|(a, b)| text.get(a.span.end..b.span.start))
        };
        let (before, after) = (gap(span.start.wrapping_sub(1)), gap(span.end - 1));
        let is_glue = |gap: Option<&str>| matches!(gap, Some("-" | "_" | "." | "/"));
        let holds = |other: &std::ops::Range<usize>| other.start <= span.start && span.end <= other.end;
        let rarity = |word: &Word| memory.entities.names().rarity(&word.key) / memory.entities.names().rarity("");
        let is_asked = |word: &&Word| question.words.iter().any(|asked| asked.key == word.key);
        let touches = |other: EntityId| memory.facts.head_pairs(*id).take(64).any(|(_, tails)| tails.contains(other));
        let mention = &links[route.link].mention.span;
        let others = links
            .iter()
            .map(|link| &link.mention)
            .filter(|other| other.span.end <= mention.start || mention.end <= other.span.start);
        [
            magnitude(own.len()),
            magnitude(typed.chars().count()),
            magnitude(passage.tokens.within(&bytes).len().saturating_sub(own.len())),
            flag(is_capitalised(&own[0])),
            flag(typed.contains(char::is_numeric)),
            flag(typed == entity.labels.name),
            flag(typed.eq_ignore_ascii_case(&entity.labels.name)),
            flag(entity.labels.name.contains(char::is_uppercase)),
            flag(entity.is_value),
            best(own.iter().map(rarity)),
            flag(names.iter().any(|(other, _)| other != span && holds(other))),
            magnitude(names.iter().filter(|(other, _)| other == span).count() - 1),
            flag(before == Some(" ") && span.start > 1 && is_capitalised(&words[span.start - 1])),
            flag(after == Some(" ") && is_capitalised(&words[span.end])),
            flag(is_glue(before) || is_glue(after)),
            flag(span.start == 0),
            flag(bytes.start == 0),
            own.iter().filter(is_asked).count() as f32 / own.len() as f32,
            flag(names.iter().any(|&(_, named)| named == links[route.link].mention.entity)),
            magnitude(others.filter(|other| touches(other.entity)).unique_by(|other| other.span.start).count()),
            magnitude(names.iter().dedup_by(|a, b| a.0 == b.0).count()),
            names.iter().flat_map(|(span, _)| span.clone()).unique().count() as f32 / words.len() as f32,
            magnitude(words.len()),
            magnitude(*rank.min(&3)),
            passage.sentences[*rank].1,
            flag(route.steps.len() > 1),
        ]
    }
}
