//! A question linked to one snapshot: its likely subjects, and the other things that it names.

use std::ops::Range;

use foldhash::HashMap;
use itertools::Itertools;

use super::{linker::Linker, mentions::Mention, question::Question};
use crate::{
    index::Vector,
    memory::Snapshot,
    store::EntityId,
    tasks::feed::{Feed, numbers},
};

const MOST_SUBJECTS: usize = 8;
const MOST_SUBJECT_SPANS: usize = 4;
/// A subject whose logit is this far below the best one's is not read.
const SUBJECT_MARGIN: f32 = 4.5;
const MOST_CLUES: usize = 8;
/// How many of a clue's neighbours are listed. For a hub, each member is asked instead.
const MOST_LISTED_NEIGHBOURS: usize = 256;
const MOST_ASKED_HEAD_PAIRS: usize = 64;

/// A mention, with the linker's logit.
#[derive(Debug, Clone)]
pub struct Link {
    pub mention: Mention,
    pub logit: f32,
}

/// What the linker makes of a question.
#[derive(Debug, Clone, Default)]
pub struct Links {
    /// Best first.
    pub subjects: Vec<Link>,
    /// The entities that are named in full. They may describe the answer.
    clues: Vec<Link>,
    /// The subjects' vectors do not join the question.
    pub are_mute: bool,
}

impl Links {
    pub fn new(linker: &Linker, question: &Question, mentions: Vec<Mention>) -> Self {
        if mentions.is_empty() {
            return Self::default();
        }
        let logits = numbers(linker.forward(&[(question, &mentions)], &mut Feed::inference()));
        let links = mentions.into_iter().zip(logits).map(|(mention, logit)| Link { mention, logit });
        let links = links.sorted_by(|a, b| b.logit.total_cmp(&a.logit)).collect_vec();
        let likely = links.iter().take_while(|link| link.logit > links[0].logit - SUBJECT_MARGIN);
        let spans = likely.clone().map(|link| &link.mention.span).unique().take(MOST_SUBJECT_SPANS).collect_vec();
        let subjects = likely.filter(|link| spans.contains(&&link.mention.span)).take(MOST_SUBJECTS).cloned().collect();
        let clues = links.iter().filter(|link| link.mention.coverage > 0.7 && !link.mention.is_part_of_another);
        Self { subjects, clues: clues.take(MOST_CLUES).cloned().collect(), are_mute: false }
    }

    /// The subjects, then the clues. An entity may be both.
    pub fn all(&self) -> impl Iterator<Item = &Link> {
        self.subjects.iter().chain(&self.clues)
    }
}

pub struct Inquiry<'a> {
    pub memory: &'a Snapshot,
    pub question: &'a Question,
    pub links: &'a Links,
    /// For each neighbour of a clue, a bit for each clue that it shares a fact with.
    neighbours: HashMap<EntityId, u8>,
    /// A bit for each clue that has more neighbours than are listed.
    hubs: u8,
}

impl<'a> Inquiry<'a> {
    pub fn new(memory: &'a Snapshot, question: &'a Question, links: &'a Links) -> Self {
        let mut inquiry = Self { memory, question, links, neighbours: HashMap::default(), hubs: 0 };
        let useful = links.subjects.iter().fold(0, |bits, subject| bits | inquiry.clues_beside(&subject.mention.span));
        for (clue, link) in links.clues.iter().enumerate().filter(|(clue, _)| useful >> clue & 1 == 1) {
            if memory.facts.degree(link.mention.entity).1 > MOST_LISTED_NEIGHBOURS {
                inquiry.hubs |= 1 << clue;
                continue;
            }
            for neighbour in memory.facts.neighbours(link.mention.entity).take(MOST_LISTED_NEIGHBOURS) {
                *inquiry.neighbours.entry(neighbour).or_default() |= 1 << clue;
            }
        }
        inquiry
    }

    /// The entity memory's answer for a mention: its candidates' vectors, weighted by attention.
    pub fn entity_memory(&self, span: &Range<usize>) -> Vector {
        let candidates = self.links.subjects.iter().filter(|link| link.mention.span == *span && !self.links.are_mute);
        let best = self.links.subjects[0].logit;
        Vector::blend(
            candidates.map(|link| (&self.memory.entities[link.mention.entity].vector, (link.logit - best).exp())),
        )
    }

    /// The entities that the question names outside this mention.
    pub fn clues(&self, mention: &Range<usize>) -> impl Iterator<Item = EntityId> + use<'a> {
        let beside = self.clues_beside(mention);
        self.links
            .clues
            .iter()
            .enumerate()
            .filter(move |(clue, _)| beside >> clue & 1 == 1)
            .map(|(_, link)| link.mention.entity)
    }

    pub fn is_in_clue(&self, word: usize) -> bool {
        self.links.clues.iter().any(|link| link.mention.span.contains(&word))
    }

    /// How many of the [`Self::clues`] share a fact with `entity`: the rare ones, and the hubs.
    pub fn shared_facts(&self, mention: &Range<usize>, entity: EntityId, ask_hubs: bool) -> [usize; 2] {
        let beside = self.clues_beside(mention);
        let listed = self.neighbours.get(&entity).map_or(0, |clues| (clues & beside).count_ones());
        let hubs =
            self.links.clues.iter().enumerate().filter(|(clue, _)| ask_hubs && (beside & self.hubs) >> clue & 1 == 1);
        let touches = |hub: &Link| {
            self.memory
                .facts
                .head_pairs(entity)
                .take(MOST_ASKED_HEAD_PAIRS)
                .any(|(_, tails)| tails.contains(hub.mention.entity))
        };
        [listed as usize, hubs.filter(|(_, hub)| touches(hub)).count()]
    }

    /// How many of the [`Self::clues`] are none of these entities, and share a fact with none. Hubs are not asked.
    pub fn unmet_clues(&self, mention: &Range<usize>, entities: impl Iterator<Item = EntityId>) -> usize {
        let mut unmet = self.clues_beside(mention) & !self.hubs;
        for entity in entities {
            if unmet == 0 {
                break;
            }
            let itself =
                self.links.clues.iter().position(|link| link.mention.entity == entity).map_or(0, |clue| 1 << clue);
            unmet &= !(itself | self.neighbours.get(&entity).copied().unwrap_or_default());
        }
        unmet.count_ones() as usize
    }

    fn clues_beside(&self, mention: &Range<usize>) -> u8 {
        let is_beside = |link: &Link| link.mention.span.end <= mention.start || mention.end <= link.mention.span.start;
        self.links.clues.iter().positions(is_beside).fold(0, |bits, clue| bits | 1 << clue)
    }
}
