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
mod survey;
mod tails;
mod trail;
pub mod training;

use std::sync::Arc;

use arc_swap::ArcSwap;
use burn::prelude::*;

pub use answers::{Answer, Answers};
pub use head_pairs::HeadPair;
pub use question::MOST_WORDS;
pub(super) use {
    affinity::{AFFINITY_FEATURES, Wording},
    mentions::MENTION_FEATURES,
    question::spelt_names,
    survey::Survey,
};

use super::{Cores, HeadsFile, Part, TaskError};
use crate::{encoder::Encoder, index::Reach, memory::Snapshot, text::words};
use choice::Disguise;
use inquiry::{Inquiry, Links};
use linker::Linker;
use question::Lexicon;
use reader::Reader;
use tails::TailAttention;

pub const ANSWER_HEADS: HeadsFile =
    HeadsFile { task: "answer", flag: "--weights", shipped: include_bytes!("../../../weights/answer.safetensors") };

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
        ANSWER_HEADS.load(Self::new(encoder), file, encoder.identity())
    }
}

/// Answers questions over any snapshot.
pub struct Answerer {
    lexicon: Lexicon,
    heads: ArcSwap<Heads>,
    left_out: Option<Part>,
    /// Questions have these to themselves, so that none waits behind longer work.
    own_cores: Cores,
    shared_cores: Cores,
}

impl Answerer {
    pub fn new(encoder: Encoder, weights: &[u8], left_out: Option<Part>, cores: Cores) -> Result<Self, TaskError> {
        Ok(Self {
            heads: ArcSwap::from_pointee(Heads::load(weights, &encoder)?),
            lexicon: Lexicon::new(encoder),
            left_out,
            own_cores: Cores::default(),
            shared_cores: cores,
        })
    }

    pub fn encoder(&self) -> &Encoder {
        self.lexicon.encoder()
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
        self.inquire(&self.own_cores, memory, question, false, answer).await
    }

    /// The `limit` best head pairs for a query, best first.
    pub async fn head_pairs(
        &self,
        memory: Arc<Snapshot>,
        query: String,
        limit: usize,
        exhaustive: bool,
    ) -> Result<Vec<HeadPair>, TaskError> {
        self.inquire(&self.own_cores, memory, query, exhaustive, move |heads, inquiry| {
            head_pairs::best(heads, inquiry, limit)
        })
        .await
    }

    /// Does `work` on what it makes of a text's first words.
    pub(super) async fn survey<T: Send + 'static>(
        &self,
        memory: Arc<Snapshot>,
        mut text: String,
        work: impl FnOnce(&Survey) -> T + Send + 'static,
    ) -> Result<T, TaskError> {
        text.truncate(words(&text).get(MOST_WORDS - 1).map_or(text.len(), |last| last.span.end));
        self.inquire(&self.shared_cores, memory, text, false, |heads, inquiry| work(&Survey::new(heads, inquiry))).await
    }

    /// Encodes and links a question, and does `work` on it off the async threads.
    async fn inquire<T: Send + 'static>(
        &self,
        cores: &Cores,
        memory: Arc<Snapshot>,
        text: String,
        exhaustive: bool,
        work: impl FnOnce(&Heads, &Inquiry) -> T + Send + 'static,
    ) -> Result<T, TaskError> {
        let question = self.lexicon.read(&memory, vec![text]).await?.swap_remove(0);
        let (heads, has_entity_memory) = (self.heads.load_full(), self.left_out != Some(Part::EntityMemory));
        let working = cores.run(move || {
            let search = if exhaustive { Reach::Exhaustive } else { Reach::default() };
            let mentions = mentions::mentions(&memory, &question, has_entity_memory.then_some(search));
            let mut links = Links::new(&heads.linker, &question, mentions);
            links.are_mute = !has_entity_memory;
            work(&heads, &Inquiry::new(&memory, &question, &links))
        });
        working.await
    }
}
