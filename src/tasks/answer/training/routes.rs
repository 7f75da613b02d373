//! Resolves an example's routes against a memory, or finds them if it gives none.

use itertools::Itertools;

use super::{Example, Route};
use crate::{
    memory::{Edge, Snapshot},
    store::EntityId,
    tasks::answer::{hop::MOST_HOPS, mentions::Mention},
};

/// How many partial paths the search for a route keeps at each length.
const MOST_PARTIAL_PATHS: usize = 20_000;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Path {
    pub subject: EntityId,
    pub edges: Vec<Edge>,
}

/// The entity and the value that a reference may mean.
pub fn entities(memory: &Snapshot, reference: &str) -> impl Iterator<Item = EntityId> + use<> {
    memory
        .entities
        .resolve("answers", reference)
        .ok()
        .flatten()
        .into_iter()
        .chain(memory.entities.with_value(reference))
}

pub fn paths(memory: &Snapshot, example: &Example, mentions: &[Mention], answers: &[EntityId]) -> Vec<Path> {
    if example.routes.is_empty() && !answers.is_empty() {
        return shortest(memory, mentions, answers);
    }
    example.routes.iter().filter_map(|route| resolve(memory, route)).collect()
}

fn resolve(memory: &Snapshot, route: &Route) -> Option<Path> {
    let edge = |(name, inverse)| Some(Edge { relation: memory.relations.resolve("path", name).ok()??, inverse });
    let edges: Vec<Edge> = route.steps().map(edge).collect::<Option<_>>()?;
    let starts = |&start: &EntityId| edges.first().is_some_and(|&first| memory.facts.tails(start, first).is_some());
    let subject = entities(memory, &route.subject).find(starts)?;
    (edges.len() <= MOST_HOPS).then_some(Path { subject, edges })
}

/// The shortest paths from the best-named mentions to an answer.
fn shortest(memory: &Snapshot, mentions: &[Mention], answers: &[EntityId]) -> Vec<Path> {
    let whole = mentions.iter().filter(|mention| !mention.is_part_of_another && !answers.contains(&mention.entity));
    let best_named = whole.max_set_by(|a, b| a.coverage.total_cmp(&b.coverage));
    let mut open = best_named
        .iter()
        .map(|mention| (Path { subject: mention.entity, edges: Vec::new() }, mention.entity))
        .collect_vec();
    for _ in 0..MOST_HOPS {
        let steps = open
            .iter()
            .flat_map(|(path, end)| memory.facts.head_pairs(*end).map(move |(edge, tails)| (path, edge, tails)));
        let longer = steps.map(|(path, edge, tails)| {
            (Path { subject: path.subject, edges: [&path.edges[..], &[edge]].concat() }, tails)
        });
        let longer = longer.take(MOST_PARTIAL_PATHS).collect_vec();
        let arriving = longer.iter().filter(|(_, tails)| answers.iter().any(|&answer| tails.contains(answer)));
        let arriving = arriving.map(|(path, _)| path.clone()).unique().collect_vec();
        if !arriving.is_empty() {
            return arriving;
        }
        let ends = longer.iter().flat_map(|(path, tails)| tails.iter().map(move |tail| (path.clone(), tail)));
        open = ends.filter(|&(_, tail)| !memory.entities[tail].is_value).take(MOST_PARTIAL_PATHS).collect();
    }
    Vec::new()
}
