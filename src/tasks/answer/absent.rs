//! The head pairs that the memory lacks, though a question could well ask for them.
//!
//! They compete with the stored ones, and their weight goes to the null fact. So "when was it
//! filed" is unknown where only the hearing's date is stored, if other cases have a filing date.

use itertools::Itertools;
use ordered_float::OrderedFloat;

use super::{inquiry::Inquiry, trail::Trail};
use crate::{index::Vector, memory::Edge, store::EntityId, tasks::feed::best};

const MOST_ABSENT: usize = 4;
/// How many relations are considered for their name alone.
const BY_NAME: usize = 3;
/// How many head pairs lead to entities of the same kind, how many each, and how many edges those show.
const SHARED_TAILS: usize = 3;
const PEERS: usize = 3;
const PEER_EDGES: usize = 16;

/// The likeliest edges that `is_stored` denies, among those that the question names and those that
/// entities like `end` have.
pub fn absent_edges(
    inquiry: &Inquiry,
    trail: &Trail,
    end: EntityId,
    context: &Vector,
    is_stored: impl Fn(Edge) -> bool,
) -> Vec<Edge> {
    let Inquiry { memory, question, .. } = inquiry;
    let named = memory
        .relations
        .iter()
        .k_largest_by_key(BY_NAME, |(_, relation)| OrderedFloat(relation.vectors[0].cosine(context)));
    let named = named.flat_map(|(id, _)| [Edge::forward(id), Edge::forward(id).reversed()]);

    let shared = memory.facts.head_pairs(end).filter(|&(edge, _)| is_stored(edge)).take(SHARED_TAILS);
    let peers = shared.filter_map(|(edge, tails)| memory.facts.tails(tails.iter().next()?, edge.reversed()));
    let peers = peers.flat_map(|peers| peers.iter().filter(|&peer| peer != end).take(PEERS)).unique();
    let of_peers = peers.flat_map(|peer| memory.facts.head_pairs(peer).take(PEER_EDGES).map(|(edge, _)| edge));

    let rated = named.chain(of_peers).unique().filter(|&edge| !is_stored(edge)).filter_map(|edge| {
        let name = &memory.relations[edge.relation].vectors[0];
        let word = best(question.outside(trail.mention()).map(|word| question.meanings[word].alone.cosine(name)));
        let kind = memory.relations.profile(edge)?.starts.direction().cosine(&memory.entities[end].vector);
        Some((OrderedFloat(word + name.cosine(context) + kind), edge))
    });
    rated.k_largest(MOST_ABSENT).map(|(_, edge)| edge).collect()
}
