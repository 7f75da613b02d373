//! Writes out the facts that a claim may be about, as tests for the entailment model.

use std::{cmp::Reverse, ops::Range};

use itertools::Itertools;
use ordered_float::OrderedFloat;

use super::Verdict;
use crate::{
    memory::{Edge, Snapshot},
    store::{EntityId, Triple},
    tasks::{
        answer::{Survey, Wording},
        feed::{best, flag},
    },
    text::{is_function_word, is_negated, is_part_of, is_scale, same_number, spoken, state},
};

const MOST_HEARD: usize = 3;
const MOST_HEAD_PAIRS: usize = 128;
/// The share of its name that the claim must have for an entity to be meant.
const NAMED: f32 = 0.6;
/// A word this like a relation's stands for the relation, and one this like it surely does.
const WORDING: [f32; 2] = [0.4, 0.7];
/// Relations that put one place within another, and how many of them are followed.
const WITHIN: [&str; 7] = ["in", "located in", "part of", "within", "country", "region", "continent"];
const MOST_CONTAINERS: usize = 3;
/// With one of these, a claim gives no one value.
const HEDGES: [&str; 12] =
    ["more", "less", "over", "under", "about", "around", "nearly", "before", "after", "least", "most", "between"];

/// If `premise` entails `claim`, and any `to_contradict` contradicts it, the facts give the verdict.
pub struct Statement {
    pub facts: Vec<Triple>,
    pub verdict: Verdict,
    pub premise: String,
    pub to_contradict: Option<String>,
    pub claim: String,
}

/// A fact of an entity that the claim names.
struct Reading<'a> {
    survey: &'a Survey<'a>,
    start: (Range<usize>, EntityId),
    edge: Edge,
    /// With its words, if the claim names it too.
    end: (Option<Range<usize>>, EntityId),
    /// How like the relation each word of the claim is.
    affinities: Vec<f32>,
}

/// The likeliest of the facts between things that the claim names, and of their values and single-valued ones.
pub fn statements(survey: &Survey) -> Vec<Statement> {
    let Survey { memory, question, links, .. } = survey;
    let mentions = links.iter().map(|link| &link.mention).filter(|mention| mention.coverage >= NAMED);
    let starts = mentions.map(|mention| (mention.span.clone(), mention.entity)).collect_vec();
    let mut readings = Vec::new();
    for start @ (span, entity) in &starts {
        let named = question
            .spelt
            .iter()
            .chain(&starts)
            .filter(|(other, _)| other.end <= span.start || span.end <= other.start);
        for (edge, tails) in memory.facts.head_pairs(*entity).take(MOST_HEAD_PAIRS) {
            let relation = &memory.relations[edge.relation];
            let mut ends = named
                .clone()
                .filter(|(_, end)| tails.contains(*end))
                .map(|(span, end)| (Some(span.clone()), *end))
                .collect_vec();
            if ends.is_empty() && !edge.inverse && (relation.single_valued || relation.literal) {
                ends.extend(tails.iter().take(MOST_HEARD).map(|end| (None, end)));
            }
            readings.extend(ends.into_iter().map(|end| {
                let affinities =
                    Wording::new(relation, false).affinities(question).iter().map(|one| one.strongest).collect();
                Reading { survey, start: start.clone(), edge, end, affinities }
            }));
        }
    }
    readings.sort_by_cached_key(|reading| Reverse(OrderedFloat(reading.promise())));
    let heard = readings.iter().unique_by(|reading| reading.fact()).take(MOST_HEARD).collect_vec();
    let linking = heard
        .iter()
        .filter(|reading| reading.end.0.is_some())
        .map(|reading| (reading.fact(), reading.text()))
        .collect_vec();
    let together = (linking.len() > 1).then(|| supporting(survey, linking));
    heard.into_iter().filter_map(Reading::statement).chain(together).collect()
}

fn supporting(survey: &Survey, stated: Vec<(Triple, String)>) -> Statement {
    let (facts, texts): (Vec<_>, Vec<_>) = stated.into_iter().unzip();
    Statement {
        facts,
        verdict: Verdict::Supports,
        premise: texts.join(" "),
        to_contradict: None,
        claim: survey.question.text.clone(),
    }
}

impl Reading<'_> {
    fn fact(&self) -> Triple {
        self.edge.fact(self.start.1, self.end.1)
    }

    fn promise(&self) -> f32 {
        let (Self { survey, start: (span, start), end: (other, _), .. }, words) = (self, &self.survey.question.words);
        let rest = self.content().filter(|word| other.as_ref().is_none_or(|other| !other.contains(word)));
        let length = (span.len() + other.as_ref().map_or(0, Range::len)) as f32 / words.len() as f32;
        2.0 * best(rest.map(|word| self.affinities[word]))
            + 2.0 * length
            + 0.2 * flag(other.is_some())
            + survey.asks_for(*start, &[self.edge])[0] / 2.0
    }

    fn statement(&self) -> Option<Statement> {
        let Survey { memory, question, .. } = self.survey;
        let stated = |text| Some(supporting(self.survey, vec![(self.fact(), text)]));
        if self.end.0.is_none() && is_negated(&question.text) {
            return None;
        }
        let is_hedged = question.words.iter().any(|word| HEDGES.contains(&word.key.as_str()));
        let Some(span) = self.claimed_object().filter(|_| self.end.0.is_none()) else { return stated(self.text()) };
        let (claimed, stored) = (&question.text[question.written(&span)], self.name(None, self.end.1));
        let numbers = same_number(claimed, &stored);
        if is_hedged && claimed.contains(char::is_numeric) {
            return stated(self.text());
        }
        if numbers.unwrap_or_else(|| is_part_of(claimed, &stored)) {
            return stated(self.with_end(claimed));
        }
        // "Born in Tarn" gives no other date, and "born in 1990" no other place.
        let is_other_kind =
            |number: &str, name: &str| number.starts_with(char::is_numeric) && !name.contains(char::is_numeric);
        if is_other_kind(&stored, claimed) || is_other_kind(claimed, &stored) {
            return None;
        }
        let chain = containers(memory, self.end.1);
        let is_claimed = |fact: &Triple| {
            question.spelt.iter().any(|(words, named)| span.contains(&words.start) && *named == fact.object)
        };
        if let Some(last) = chain.iter().position(is_claimed) {
            let within = chain[..=last]
                .iter()
                .map(|&fact| (fact, state(&self.name(None, fact.subject), "in", &self.name(None, fact.object))));
            return Some(supporting(self.survey, [(self.fact(), self.text())].into_iter().chain(within).collect()));
        }
        if !memory.relations[self.edge.relation].single_valued {
            return None;
        }
        // The model takes a name in lower case for a common word.
        let rival = if stored.starts_with(char::is_uppercase) { capitalised(claimed) } else { claimed.into() };
        let mut claim = question.text.clone();
        claim.replace_range(question.written(&span), &rival);
        let to_contradict = numbers.is_none().then(|| self.text());
        Some(Statement {
            facts: vec![self.fact()],
            verdict: Verdict::Refutes,
            premise: self.with_end(&rival),
            to_contradict,
            claim,
        })
    }

    fn text(&self) -> String {
        self.with_end(&self.name(self.end.0.as_ref(), self.end.1))
    }

    fn with_end(&self, end: &str) -> String {
        let (start, relation) =
            (self.name(Some(&self.start.0), self.start.1), self.survey.memory.relations[self.edge.relation].phrase());
        if self.edge.inverse { state(end, &relation, &start) } else { state(&start, &relation, end) }
    }

    /// In the claim's own spelling, where that is an alias or an id.
    fn name(&self, span: Option<&Range<usize>>, entity: EntityId) -> String {
        let Survey { memory, question, .. } = self.survey;
        let spelt = span.filter(|&span| question.spelt.contains(&(span.clone(), entity)));
        spelt.map_or_else(
            || spoken(&memory.entities[entity].labels.name),
            |span| question.text[question.written(span)].into(),
        )
    }

    fn content(&self) -> impl Iterator<Item = usize> + Clone {
        let question = self.survey.question;
        question.outside(&self.start.0).filter(|&word| !is_function_word(&question.words[word].key))
    }

    /// The words that stand where the object would: a name or a number, or else whatever is beside the relation's words.
    fn claimed_object(&self) -> Option<Range<usize>> {
        let (Self { affinities, .. }, question, [likely, sure]) = (self, self.survey.question, WORDING);
        let is_name = |&word: &usize| {
            let key = &question.words[word].key;
            key.contains(char::is_numeric)
                || is_scale(key)
                || question.is_capitalised(word) && (word > 0 || affinities[word] < sure)
        };
        let mut chosen = self.content().filter(is_name).collect_vec();
        if chosen.is_empty() {
            let wording = self
                .content()
                .max_by_key(|&word| OrderedFloat(affinities[word]))
                .filter(|&word| affinities[word] >= likely)?;
            chosen = self.content().filter(|&word| word != wording && affinities[word] < sure).collect();
        }
        let (before, after): (Vec<_>, Vec<_>) = chosen.into_iter().partition(|&word| word < self.start.0.start);
        let side = if after.is_empty() { before } else { after };
        Some(*side.first()?..side.last()? + 1)
    }
}

/// The facts that put a place within a larger one, and that within the next.
fn containers(memory: &Snapshot, place: EntityId) -> Vec<Triple> {
    let step = |from: EntityId| {
        let forward = memory.facts.head_pairs(from).take_while(|(edge, _)| !edge.inverse).take(MOST_HEAD_PAIRS);
        let mut within =
            forward.filter(|(edge, _)| WITHIN.contains(&memory.relations[edge.relation].phrase().as_str()));
        within.find_map(|(edge, tails)| Some(edge.fact(from, tails.iter().next()?)))
    };
    std::iter::successors(step(place), |last| step(last.object)).take(MOST_CONTAINERS).collect()
}

fn capitalised(name: &str) -> String {
    let mut letters = name.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}
