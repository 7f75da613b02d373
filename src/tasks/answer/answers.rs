//! From scored chains to answers: tail attention, and the decision to answer at all.

use std::collections::BTreeMap;

use itertools::Itertools;
use ordered_float::OrderedFloat;

use super::{
    inquiry::Inquiry,
    search::Turn,
    tails::{TailAttention, TailSet},
    trail::{BREADTH, Trail},
};
use crate::{
    store::{EntityId, Triple},
    tasks::{
        feed::{Feed, best, numbers},
        layers::sigmoid,
    },
};

const MOST_CHAINS: usize = 8;
/// A chain with less than this share of the best one's probability gives no answers.
const WORTH_READING: f32 = 0.03;
/// With less support than this for its best answer, the memory does not know.
const ENOUGH_SUPPORT: f32 = 0.4;
/// An answer with less than this share of the best one's support is an unlikely rival.
const RIVAL: f32 = 0.6;

#[derive(Debug, Clone)]
pub struct Answer {
    pub entity: EntityId,
    pub probability: f32,
    /// From the question's subject to the answer.
    pub facts: Vec<Triple>,
}

#[derive(Debug, Clone)]
pub struct Answers {
    /// Best first.
    pub answers: Vec<Answer>,
    /// How many there were before the limit.
    pub total: usize,
    /// The weight of the null fact.
    pub unknown_probability: f32,
    /// A chain passed through more entities than are followed.
    pub is_partial: bool,
}

/// What all the chains that end at one entity say of it.
#[derive(Default)]
struct Standing {
    probability: f32,
    /// As the probability, but each chain's best member counts in full: that the question does not
    /// say which member it means is no reason to name none.
    support: f32,
    /// Its likeliest chain, and its place among that chain's ends.
    place: Option<(usize, usize)>,
}

impl Answers {
    pub(super) fn new(
        attention: Option<&TailAttention>,
        inquiry: &Inquiry,
        turns: &[Turn],
        limit: usize,
        always_answer: bool,
    ) -> Self {
        let unknown_probability = (1.0 - turns.iter().map(|turn| turn.ending).sum::<f32>()).clamp(0.0, 1.0);
        let floor = WORTH_READING * best(turns.iter().map(|turn| turn.ending));
        let likely = turns
            .iter()
            .filter(|turn| turn.ending > floor)
            .k_largest_by_key(MOST_CHAINS, |turn| OrderedFloat(turn.ending));
        let chains =
            likely.map(|turn| (turn.ending, turn.from.follow(inquiry, turn.edge, BREADTH.max(limit)))).collect_vec();
        let weights = attend(attention, inquiry, chains.iter().map(|(_, trail)| trail));

        let mut standings: BTreeMap<EntityId, Standing> = BTreeMap::new();
        for (chain, ((probability, trail), weights)) in chains.iter().zip(&weights).enumerate() {
            let highest = best(weights.iter().copied()).max(f32::MIN_POSITIVE);
            for (end, (entity, weight)) in trail.ends().into_iter().zip(weights).enumerate() {
                let standing = standings.entry(entity).or_default();
                standing.probability += probability * weight;
                standing.support += probability * weight / highest;
                standing.place.get_or_insert((chain, end));
            }
        }
        let leader = standings.values().max_by_key(|standing| OrderedFloat(standing.probability));
        let support = leader.map_or(0.0, |leader| leader.support);
        let knows = always_answer || support >= ENOUGH_SUPPORT && unknown_probability < 0.5;
        standings.retain(|_, standing| knows && standing.support >= RIVAL * support);

        // Members past the breadth count only if the question singled out none of those before them.
        let whole_sets = chains.iter().map(|(_, trail)| trail).filter(|trail| {
            trail.left_out() > 0
                && 2 * trail.ends().iter().filter(|end| standings.contains_key(end)).count() > trail.ends().len()
        });
        let total = standings.len() + whole_sets.map(Trail::left_out).max().unwrap_or_default();
        let is_partial =
            standings.values().filter_map(|standing| standing.place).any(|(chain, _)| chains[chain].1.is_partial());
        let ranked =
            standings.into_iter().sorted_by(|(_, a), (_, b)| b.probability.total_cmp(&a.probability)).take(limit);
        let answers = ranked.filter_map(|(entity, Standing { probability, place, .. })| {
            place.map(|(chain, end)| Answer {
                entity,
                probability: probability.min(1.0),
                facts: chains[chain].1.facts(end),
            })
        });
        Self { answers: answers.collect(), total, unknown_probability, is_partial }
    }

    /// These as guesses, where the chance that no fact answers the question is known to be this.
    pub(super) fn no_surer_than(mut self, unknown_probability: f32) -> Self {
        self.answers
            .iter_mut()
            .for_each(|answer| answer.probability = answer.probability.min(1.0 - unknown_probability));
        Self { unknown_probability, ..self }
    }
}

/// For each end of each trail, the chance that it is an answer if the trail is right.
pub(super) fn attend<'a>(
    attention: Option<&TailAttention>,
    inquiry: &Inquiry,
    trails: impl Iterator<Item = &'a Trail<'a>>,
) -> Vec<Vec<f32>> {
    let sets = trails.map(|trail| {
        (trail.ends().len(), (attention.is_some() && trail.ends().len() > 1).then(|| TailSet::new(inquiry, trail)))
    });
    let sets = sets.collect_vec();
    let several = sets.iter().filter_map(|(_, set)| set.as_ref()).collect_vec();
    let logits = attention
        .filter(|_| !several.is_empty())
        .map(|attention| numbers(attention.forward(&several, &mut Feed::inference())));
    let mut weights = logits.into_iter().flatten().map(sigmoid);
    sets.iter()
        .map(|(size, set)| if set.is_some() { weights.by_ref().take(*size).collect() } else { vec![1.0; *size] })
        .collect()
}
