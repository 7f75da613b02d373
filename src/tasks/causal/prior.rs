//! Stored `causes` facts as prior knowledge.

use foldhash::HashSet;
use itertools::{Itertools, iproduct};

use crate::{
    memory::{Edge, Snapshot},
    store::EntityId,
    tasks::feed::best,
    text::{is_function_word, stem, words},
};

/// The relation under which links are stored, from cause to effect.
pub const CAUSES: &str = "causes";
/// The names of the relations that are read as it, and whether they run from effect to cause.
const NAMES: [(&str, bool); 4] = [(CAUSES, false), ("caused", false), ("cause of", false), ("caused by", true)];

/// A fact on just these events makes the odds of a link 12 times better: enough to settle a doubt, and too little to
/// make a claim of a text that has none.
const FULL_SHIFT: f32 = 2.5;
const CANDIDATES: usize = 6;
const LEAST_LIKENESS: f32 = 0.5;

pub struct Prior<'a> {
    memory: &'a Snapshot,
    /// From cause to effect.
    edges: Vec<Edge>,
}

impl<'a> Prior<'a> {
    pub fn new(memory: &'a Snapshot) -> Self {
        let edges = NAMES
            .into_iter()
            .flat_map(|(name, inverse)| memory.relations.named(name).map(move |relation| Edge { relation, inverse }));
        Self { memory, edges: edges.collect() }
    }

    /// The entities that a mention may mean, each with the share of words that the two have in common.
    pub fn entities(&self, mention: &str) -> Vec<(EntityId, f32)> {
        if self.edges.is_empty() {
            return Vec::new();
        }
        let own = stems(mention);
        let likeness = |name: &str| {
            let other = stems(name);
            2.0 * own.intersection(&other).count() as f32 / (own.len() + other.len()).max(1) as f32
        };
        let candidates = self.memory.entities.search(mention, CANDIDATES).into_iter();
        let candidates =
            candidates.map(|entity| (entity, best(self.memory.entities[entity].labels.names().map(likeness))));
        candidates.filter(|&(_, likeness)| likeness >= LEAST_LIKENESS).collect_vec()
    }

    /// What is added to the log-odds that the one causes the other.
    pub fn shift(&self, causes: &[(EntityId, f32)], effects: &[(EntityId, f32)]) -> f32 {
        let stored = iproduct!(causes, effects, &self.edges)
            .filter(|((cause, _), (effect, _), edge)| self.memory.facts.get(edge.fact(*cause, *effect)).is_some());
        FULL_SHIFT * best(stored.map(|((_, one), (_, other), _)| one.min(*other)))
    }
}

fn stems(text: &str) -> HashSet<String> {
    words(text).iter().filter(|word| !is_function_word(&word.key)).map(|word| stem(&word.key)).collect()
}
