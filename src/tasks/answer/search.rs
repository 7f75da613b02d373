//! Reads the fact memory hop by hop, likeliest chain first, within a fixed budget.

use std::slice;

use itertools::Itertools;
use ordered_float::OrderedFloat;

use super::{
    choice::Disguise,
    hop::{Hop, MOST_HOPS},
    inquiry::Inquiry,
    reader::Reader,
    trail::{INNER_BREADTH, Trail},
};
use crate::{
    memory::Edge,
    tasks::feed::{Feed, best, numbers},
};

/// How many times one question may run the reader.
const MOST_READINGS: usize = 10;
/// A chain is followed only while it could reach this share of the best finished one's probability.
const WORTH_FOLLOWING: f32 = 0.08;
/// Training hides right head pairs, which overstates the null fact. This corrects its odds on the held-out domains.
const NULL_ODDS: f32 = 0.5;

/// A trail, and an edge that leads on from it.
#[derive(Clone)]
pub struct Turn<'a> {
    pub from: Trail<'a>,
    pub edge: Edge,
    /// The chance that the question's chain comes this way and ends here.
    pub ending: f32,
    /// The chance that it comes this way and goes on.
    pub continuing: f32,
}

/// The head pairs that a question's chain may start with.
pub fn first_turns<'a>(reader: &Reader, inquiry: &Inquiry<'a>, disguise: &Disguise) -> Vec<Turn<'a>> {
    turns(reader, inquiry, &inquiry.links.subjects.iter().map(Trail::start).collect_vec(), 1.0, disguise)
}

/// Every turn that was scored. What their `ending`s leave of 1 is the null fact's weight.
pub fn search<'a>(reader: &Reader, inquiry: &Inquiry<'a>, disguise: &Disguise) -> Vec<Turn<'a>> {
    let mut found = first_turns(reader, inquiry, disguise);
    for _ in 1..MOST_READINGS {
        let floor = WORTH_FOLLOWING * best(found.iter().map(|turn| turn.ending));
        let Some(turn) =
            found.iter_mut().filter(|turn| turn.continuing > floor).max_by_key(|turn| OrderedFloat(turn.continuing))
        else {
            break;
        };
        let probability = std::mem::take(&mut turn.continuing);
        let arrives_at_values = !turn.edge.inverse && inquiry.memory.relations[turn.edge.relation].literal;
        if !arrives_at_values && turn.from.edges().len() + 1 < MOST_HOPS {
            let trail = turn.from.follow(inquiry, turn.edge, INNER_BREADTH);
            found.extend(turns(reader, inquiry, slice::from_ref(&trail), probability, disguise));
        }
    }
    found
}

fn turns<'a>(
    reader: &Reader,
    inquiry: &Inquiry,
    trails: &[Trail<'a>],
    probability: f32,
    disguise: &Disguise,
) -> Vec<Turn<'a>> {
    let Some(hop) = Hop::new(inquiry, trails, disguise) else { return Vec::new() };
    let scores = numbers(reader.forward(slice::from_ref(&hop), &mut Feed::inference()));
    let outcomes = scores.into_iter().skip(1).map(f32::exp).tuples();
    let stored: Vec<(_, (f32, f32))> = hop.choices().zip(outcomes).filter(|(choice, _)| choice.is_stored).collect();
    let known: f32 = stored.iter().map(|(_, (ending, continuing))| ending + continuing).sum();
    let scale = probability / (known + NULL_ODDS * (1.0 - known));
    let turns = stored.into_iter().map(|(choice, (ending, continuing))| Turn {
        from: trails[choice.trail].clone(),
        edge: choice.edge,
        ending: scale * ending,
        continuing: scale * continuing,
    });
    turns.collect()
}
