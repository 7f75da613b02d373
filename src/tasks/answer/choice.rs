//! The head pairs that a hop can choose from, described for the reader.

use std::collections::BTreeMap;

use itertools::Itertools;
use ordered_float::OrderedFloat;

use super::{
    absent::absent_edges,
    affinity::{AFFINITY_FEATURES, Affinity, Wording},
    inquiry::Inquiry,
    mentions::MENTION_FEATURES,
    trail::{BREADTH, Trail},
};
use crate::{
    index::Vector,
    memory::{Edge, Tails},
    store::EntityId,
    tasks::feed::{best, flag, joined, magnitude},
};

pub const CHOICE_FEATURES: usize = MENTION_FEATURES + 31;
pub const WORD_CHOICE_FEATURES: usize = AFFINITY_FEATURES + 5;

/// How many head pairs are looked at from one trail, and how many edges the reader then scores.
const MOST_HEAD_PAIRS: usize = 16_384;
const MOST_EDGES: usize = 64;
/// How many tails, and how many of the first one's own edges, stand for a tail set.
const SAMPLED_TAILS: usize = 12;
const SAMPLED_NEXT_EDGES: usize = 12;

/// What is hidden from the reader, mostly in training, so that it learns to do without. Nothing, by default.
#[derive(Default)]
pub struct Disguise {
    /// The head pairs that are left out.
    pub hidden: Vec<(EntityId, Edge)>,
    /// Hides aliases and descriptions.
    pub bare: bool,
    /// Hides the vectors by which the reader could recognise a relation that it has seen.
    pub anonymous: bool,
    /// Hides the edges that lead on from the tails.
    pub short_sighted: bool,
    /// Hides the head pairs that the memory lacks.
    pub stored_only: bool,
}

pub struct Choice<'a> {
    /// Which of the hop's trails it extends.
    pub trail: usize,
    pub edge: Edge,
    /// Whether the memory has the head pair. If not, choosing it is choosing the null fact.
    pub is_stored: bool,
    pub wording: Wording<'a>,
    /// The mean vectors of what the edge leads from and to, over the whole memory.
    pub ends: [&'a Vector; 2],
    pub affinities: Vec<Affinity>,
    /// One for each word of the question.
    pub by_word: Vec<[f32; WORD_CHOICE_FEATURES]>,
    pub features: [f32; CHOICE_FEATURES],
}

/// The edges that lead on from a trail, each with its tail sets.
type Openings<'a> = BTreeMap<Edge, Vec<&'a Tails>>;

/// The ways on from a trail. `number` says which of the hop's trails it is.
pub fn choices<'a>(inquiry: &Inquiry<'a>, number: usize, trail: &Trail, disguise: &Disguise) -> Vec<Choice<'a>> {
    let Inquiry { memory, question, .. } = *inquiry;
    let (subject, ends) = (trail.subject.mention.entity, trail.ends());
    let mut openings = Openings::new();
    for (edge, tails) in ends.iter().flat_map(|&end| memory.facts.head_pairs(end)).take(MOST_HEAD_PAIRS) {
        openings.entry(edge).or_default().push(tails);
    }
    openings.retain(|&edge, _| !disguise.hidden.contains(&(subject, edge)));

    let context = question.around(trail.mention());
    let mut edges = openings.keys().copied().collect_vec();
    if edges.len() > MOST_EDGES {
        let likeness =
            |edge: &Edge| best(memory.relations[edge.relation].vectors.iter().map(|vector| vector.cosine(&context)));
        edges.sort_by_cached_key(|edge| OrderedFloat(-likeness(edge)));
        edges.truncate(MOST_EDGES);
    }
    if !edges.is_empty() && number == 0 && !disguise.stored_only {
        edges.extend(absent_edges(inquiry, trail, ends[0], &context, |edge| openings.contains_key(&edge)));
    }
    let survey = Survey { inquiry, trail, disguise, context, ends: &ends, openings: &openings };
    edges.into_iter().filter_map(|edge| survey.describe(number, edge)).collect()
}

struct Survey<'a, 'b> {
    inquiry: &'b Inquiry<'a>,
    trail: &'b Trail<'b>,
    disguise: &'b Disguise,
    context: Vector,
    ends: &'b [EntityId],
    openings: &'b Openings<'a>,
}

impl<'a> Survey<'a, '_> {
    fn describe(&self, number: usize, edge: Edge) -> Option<Choice<'a>> {
        let Self { inquiry, trail, context, .. } = self;
        let Inquiry { memory, question, .. } = **inquiry;
        let (relation, mention) = (&memory.relations[edge.relation], trail.mention());
        let wording = Wording::new(relation, self.disguise.bare);
        let (from, to) = (
            memory.relations.profile(edge)?.starts.direction(),
            memory.relations.profile(edge.reversed())?.starts.direction(),
        );
        let sets = self.openings.get(&edge).map_or(&[][..], Vec::as_slice);
        let tails = sets.iter().flat_map(|tails| tails.iter()).take(SAMPLED_TAILS).collect_vec();
        let first_tail = tails.first().map_or(to, |&tail| &memory.entities[tail].vector);
        let onward = tails.first().map(|&tail| self.onward_words(tail, edge)).unwrap_or_default();

        let affinities = wording.affinities(question);
        let by_word = question.meanings.iter().zip(&affinities).map(|(meaning, affinity)| {
            let alone = &meaning.alone;
            let next = best(onward.iter().map(|word| word.cosine(alone)));
            let types =
                [to.cosine(alone), to.cosine(&meaning.in_context), from.cosine(alone), first_tail.cosine(alone), next];
            joined(&[&affinity.features, &types])
        });
        let by_word = by_word.collect();

        let last_edge = trail.edges().next_back();
        let own = [
            trail.subject.logit / 4.0,
            (trail.subject.logit - inquiry.links.subjects[0].logit) / 4.0,
            flag(edge.inverse),
            flag(relation.literal),
            flag(relation.single_valued),
            flag(!wording.aliases.is_empty()),
            flag(wording.description.is_some()),
            flag(self.disguise.anonymous),
            magnitude(wording.words.len()),
            magnitude(sets.iter().map(|tails| tails.len()).sum()),
            magnitude(self.openings.len()),
            sets.len() as f32 / self.ends.len() as f32,
            flag(self.openings.contains_key(&edge.reversed())),
            flag(last_edge == Some(edge)),
            flag(last_edge == Some(edge.reversed())),
            flag(tails == [trail.subject.mention.entity]),
            from.cosine(to),
            to.cosine(context),
            best(tails.iter().map(|&tail| memory.entities[tail].vector.cosine(context))),
            magnitude(
                tails.iter().map(|&tail| inquiry.shared_facts(mention, tail, false)[0]).max().unwrap_or_default(),
            ),
            flag(inquiry.clues(mention).any(|clue| tails.contains(&clue))),
            flag(!onward.is_empty()),
            flag(sets.is_empty()),
            2.0 * magnitude(inquiry.unmet_clues(
                mention,
                sets.iter().flat_map(|tails| tails.iter()).take(BREADTH).chain([trail.subject.mention.entity]),
            )),
            from.cosine(&memory.entities[self.ends[0]].vector),
        ];
        let coverage = wording.coverage(question, question.outside(mention));
        let features = joined(&[&trail.subject.mention.features, &own, &wording.cosines(context), &coverage]);
        Some(Choice {
            trail: number,
            edge,
            is_stored: !sets.is_empty(),
            wording,
            ends: [from, to],
            affinities,
            by_word,
            features,
        })
    }

    /// The names of the edges that lead on from a tail: a hint of its type, and of a further hop.
    fn onward_words(&self, tail: EntityId, arrival: Edge) -> Vec<&'a Vector> {
        let memory = self.inquiry.memory;
        if self.disguise.short_sighted || memory.entities[tail].is_value {
            return Vec::new();
        }
        let edges =
            memory.facts.head_pairs(tail).map(|(edge, _)| edge).filter(|edge| edge.relation != arrival.relation);
        edges.take(SAMPLED_NEXT_EDGES).map(|edge| &memory.relations[edge.relation].vectors[0]).collect()
    }
}
