//! Examples that need no labels: the paper's masked-entity distant supervision.

use std::ops::Range;

use itertools::Itertools;
use rand::{SeedableRng, seq::IteratorRandom};
use rand_chacha::ChaCha8Rng;

use super::{Example, Route};
use crate::{
    memory::{Edge, Snapshot},
    store::EntityId,
    tasks::answer::{
        question::{MASK, MOST_WORDS, spelt_names},
        trail::BREADTH,
    },
    text::{sentences, words},
};

/// How many of each relation's facts are written out.
const FACTS_PER_RELATION: usize = 24;

/// Where a sentence names both ends of a stored fact, masks one and takes it as the answer.
pub fn from_text(memory: &Snapshot, text: &str) -> Vec<Example> {
    let mut examples = Vec::new();
    for sentence in sentences(text).into_iter().map(|span| &text[span]) {
        let words = words(sentence);
        if words.len() > MOST_WORDS {
            continue;
        }
        let names = spelt_names(memory, sentence, &words);
        let is_within = |inner: &Range<usize>, outer: &Range<usize>| {
            inner != outer && outer.start <= inner.start && inner.end <= outer.end
        };
        let whole =
            names.iter().filter(|(span, _)| !names.iter().any(|(other, _)| is_within(span, other))).collect_vec();
        for (masked, answer) in &whole {
            let others = whole.iter().filter(|(span, _)| span.end <= masked.start || masked.end <= span.start);
            let routes = others.flat_map(|&&(_, subject)| {
                let joining = memory.facts.head_pairs(subject).filter(|(_, tails)| tails.contains(*answer));
                joining.map(move |(edge, _)| (subject, edge))
            });
            let (before, after) =
                (&sentence[..words[masked.start].span.start], &sentence[words[masked.end - 1].span.end..]);
            examples.extend(example(memory, format!("{before}{MASK}{after}"), routes.collect()));
        }
    }
    examples
}

/// Writes out a sample of the facts as "subject relation object", with one end masked.
pub fn from_facts(memory: &Snapshot, seed: u64) -> Vec<Example> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let by_relation =
        memory.facts.iter().map(|(fact, _)| fact).sorted_by_key(|fact| fact.relation).chunk_by(|fact| fact.relation);
    let sampled =
        by_relation.into_iter().flat_map(|(_, facts)| facts.sample(&mut rng, FACTS_PER_RELATION)).collect_vec();
    let examples = sampled.into_iter().flat_map(|fact| fact.readings()).filter_map(|(start, edge, _)| {
        let (name, phrase) = (&memory.entities[start].labels.name, memory.relations[edge.relation].phrase());
        let sentence = if edge.inverse { format!("{MASK} {phrase} {name}") } else { format!("{name} {phrase} {MASK}") };
        example(memory, sentence, vec![(start, edge)])
    });
    examples.collect()
}

/// The whole tail sets are the answers: a sentence that names one member denies no other.
fn example(memory: &Snapshot, question: String, head_pairs: Vec<(EntityId, Edge)>) -> Option<Example> {
    let id = |entity: EntityId| memory.entities[entity].labels.id.clone();
    let tails = head_pairs.iter().filter_map(|&(subject, edge)| memory.facts.tails(subject, edge));
    let answers = tails.flat_map(|tails| tails.iter().take(BREADTH)).map(id).collect_vec();
    let routes = head_pairs.iter().map(|&(subject, edge)| {
        let step = format!("{}{}", if edge.inverse { "^" } else { "" }, memory.relations[edge.relation].labels.id);
        Route { subject: id(subject), path: vec![step] }
    });
    (!answers.is_empty()).then(|| Example { question, answers, routes: routes.collect(), kind: None })
}
