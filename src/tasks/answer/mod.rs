//! Facts as Experts, made inductive: answers a question from the entity and fact memories.
//!
//! The linker finds the question's subject, the reader chooses a head pair or the null fact at each
//! hop, and tail attention weights the last tail set.

mod affinity;
mod alignment;
mod answers;
mod choice;
mod hop;
mod inquiry;
mod linker;
mod mentions;
mod question;
mod reader;
mod search;
mod tails;
mod trail;
pub mod training;

use std::sync::Arc;

use arc_swap::ArcSwap;
use burn::prelude::*;
use itertools::Itertools;
use ordered_float::OrderedFloat;

pub use answers::{Answer, Answers};

use super::{TaskError, weights};
use crate::{
    encoder::Encoder,
    memory::{Edge, Snapshot},
    store::EntityId,
};
use inquiry::{Inquiry, Links};
use linker::Linker;
use question::{Lexicon, Question};
use reader::Reader;
use tails::TailAttention;

/// The heads that `factmem train answer` made for the default encoder.
pub const SHIPPED_WEIGHTS: &[u8] = include_bytes!("../../../weights/answer.safetensors");

const SHOWN_TAILS: usize = 10;

/// All that is trained.
#[derive(Module, Debug)]
struct Heads {
    linker: Linker,
    reader: Reader,
    tails: TailAttention,
}

impl Heads {
    fn new(encoder: &Encoder) -> Self {
        let width = encoder.width();
        Self { linker: Linker::new(width), reader: Reader::new(width), tails: TailAttention::new(width) }
    }

    fn load(file: &[u8], encoder: &Encoder) -> Result<Self, TaskError> {
        weights::load(Self::new(encoder), file, encoder.identity())
    }

    fn link(&self, memory: &Snapshot, question: &Question, exhaustive: bool) -> Links {
        Links::new(&self.linker, question, mentions::mentions(memory, question, exhaustive))
    }
}

/// A key of the fact memory, with its value.
#[derive(Debug, Clone)]
pub struct HeadPair {
    pub entity: EntityId,
    pub edge: Edge,
    /// The chance that the query's chain starts with it.
    pub probability: f32,
    /// The best few members.
    pub tails: Vec<EntityId>,
    pub tail_count: usize,
}

/// Answers questions over any snapshot.
pub struct Answerer {
    lexicon: Lexicon,
    heads: ArcSwap<Heads>,
}

impl Answerer {
    pub fn new(encoder: Encoder, weights: &[u8]) -> Result<Self, TaskError> {
        Ok(Self { heads: ArcSwap::from_pointee(Heads::load(weights, &encoder)?), lexicon: Lexicon::new(encoder) })
    }

    /// Swaps in other heads. A question that is under way finishes with the old ones.
    pub fn reload(&self, weights: &[u8]) -> Result<(), TaskError> {
        self.heads.store(Arc::new(Heads::load(weights, self.lexicon.encoder())?));
        Ok(())
    }

    pub async fn ask(
        &self,
        memory: &Snapshot,
        question: String,
        limit: usize,
        always_answer: bool,
    ) -> Result<Answers, TaskError> {
        let (question, heads) = (self.read(memory, question).await?, self.heads.load());
        let links = heads.link(memory, &question, false);
        let inquiry = Inquiry::new(memory, &question, &links);
        Ok(Answers::new(&heads.tails, &inquiry, &search::search(&heads.reader, &inquiry), limit, always_answer))
    }

    /// The `limit` best head pairs for a query, best first.
    pub async fn head_pairs(
        &self,
        memory: &Snapshot,
        query: String,
        limit: usize,
        exhaustive: bool,
    ) -> Result<Vec<HeadPair>, TaskError> {
        let (question, heads) = (self.read(memory, query).await?, self.heads.load());
        let links = heads.link(memory, &question, exhaustive);
        let inquiry = Inquiry::new(memory, &question, &links);
        let turns = search::first_turns(&heads.reader, &inquiry).into_iter();
        let turns = turns.k_largest_by_key(limit, |turn| OrderedFloat(turn.ending + turn.continuing)).collect_vec();
        let trails = turns.iter().map(|turn| turn.from.follow(&inquiry, turn.edge, trail::BREADTH)).collect_vec();
        let weights = answers::attend(&heads.tails, &inquiry, trails.iter());
        let pairs = itertools::izip!(&turns, &trails, weights).map(|(turn, trail, weights)| {
            let ranked = trail.ends().into_iter().zip(weights).sorted_by(|(_, a), (_, b)| b.total_cmp(a));
            HeadPair {
                entity: trail.subject.mention.entity,
                edge: turn.edge,
                probability: turn.ending + turn.continuing,
                tail_count: ranked.len() + trail.left_out(),
                tails: ranked.take(SHOWN_TAILS).map(|(tail, _)| tail).collect(),
            }
        });
        Ok(pairs.collect())
    }

    async fn read(&self, memory: &Snapshot, text: String) -> Result<Question, TaskError> {
        Ok(self.lexicon.read(memory, vec![text]).await?.swap_remove(0))
    }
}
