//! Facts as Experts, made inductive: answers a question from the entity and fact memories.
//!
//! The linker finds the question's subject, the reader chooses a head pair or the null fact at each
//! hop, and tail attention weights the last tail set.

mod absent;
mod affinity;
mod alignment;
mod answers;
mod choice;
mod head_pairs;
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

use std::{sync::Arc, thread::available_parallelism};

use arc_swap::ArcSwap;
use burn::prelude::*;
use tokio::sync::Semaphore;

pub use answers::{Answer, Answers};
pub use head_pairs::HeadPair;

use super::{TaskError, weights};
use crate::{encoder::Encoder, memory::Snapshot};
use choice::Disguise;
use inquiry::{Inquiry, Links};
use linker::Linker;
use mentions::Search;
use question::Lexicon;
use reader::Reader;
use tails::TailAttention;

/// The heads that `factmem train answer` made for the default encoder.
pub const SHIPPED_WEIGHTS: &[u8] = include_bytes!("../../../weights/answer.safetensors");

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
}

/// Answers questions over any snapshot.
pub struct Answerer {
    lexicon: Lexicon,
    heads: ArcSwap<Heads>,
    left_out: Option<Part>,
    /// A permit for each core.
    cores: Arc<Semaphore>,
}

/// A part of the model that can be left out, to measure what it adds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Part {
    /// Only exact names are linked, and no entity's vector joins the question
    EntityMemory,
    /// Every member of a tail set is an answer
    TailAttention,
}

impl Answerer {
    pub fn new(encoder: Encoder, weights: &[u8], left_out: Option<Part>) -> Result<Self, TaskError> {
        let cores = Arc::new(Semaphore::new(available_parallelism().map_or(1, usize::from)));
        Ok(Self {
            heads: ArcSwap::from_pointee(Heads::load(weights, &encoder)?),
            lexicon: Lexicon::new(encoder),
            left_out,
            cores,
        })
    }

    /// Swaps in other heads. A question that is under way finishes with the old ones.
    pub fn reload(&self, weights: &[u8]) -> Result<(), TaskError> {
        self.heads.store(Arc::new(Heads::load(weights, self.lexicon.encoder())?));
        Ok(())
    }

    pub async fn ask(
        &self,
        memory: Arc<Snapshot>,
        question: String,
        limit: usize,
        always_answer: bool,
    ) -> Result<Answers, TaskError> {
        let has_tail_attention = self.left_out != Some(Part::TailAttention);
        let answer = move |heads: &Heads, inquiry: &Inquiry| {
            let attention = has_tail_attention.then_some(&heads.tails);
            let read = |stored_only| {
                let turns = search::search(&heads.reader, inquiry, &Disguise { stored_only, ..Disguise::default() });
                Answers::new(attention, inquiry, &turns, limit, stored_only)
            };
            let known = read(false);
            // A guess must come from stored facts, so it is read again as if the memory lacked none.
            if always_answer && known.answers.is_empty() {
                read(true).no_surer_than(known.unknown_probability)
            } else {
                known
            }
        };
        self.inquire(memory, question, false, answer).await
    }

    /// The `limit` best head pairs for a query, best first.
    pub async fn head_pairs(
        &self,
        memory: Arc<Snapshot>,
        query: String,
        limit: usize,
        exhaustive: bool,
    ) -> Result<Vec<HeadPair>, TaskError> {
        self.inquire(memory, query, exhaustive, move |heads, inquiry| head_pairs::best(heads, inquiry, limit)).await
    }

    /// Encodes and links a question, and does `work` on it off the async threads.
    async fn inquire<T: Send + 'static>(
        &self,
        memory: Arc<Snapshot>,
        text: String,
        exhaustive: bool,
        work: impl FnOnce(&Heads, &Inquiry) -> T + Send + 'static,
    ) -> Result<T, TaskError> {
        let question = self.lexicon.read(&memory, vec![text]).await?.swap_remove(0);
        let (heads, has_entity_memory) = (self.heads.load_full(), self.left_out != Some(Part::EntityMemory));
        let core = Arc::clone(&self.cores).acquire_owned().await;
        let working = tokio::task::spawn_blocking(move || {
            let _core = core;
            let search = if exhaustive { Search::Exhaustive } else { Search::Indexed };
            let mentions = mentions::mentions(&memory, &question, has_entity_memory.then_some(search));
            let mut links = Links::new(&heads.linker, &question, mentions);
            links.are_mute = !has_entity_memory;
            work(&heads, &Inquiry::new(&memory, &question, &links))
        });
        working.await.map_err(|_| TaskError::Panicked)
    }
}
