//! LearnDA: finds the events in a text, and which of them it says causes which.
//!
//! A frozen model reads each sentence once. The tagger finds events in its states, the identifier judges each pair of
//! them, and stored `causes` facts shift the odds.

pub mod augment;
mod events;
mod identifier;
mod prior;
mod reading;
mod tagger;
pub mod training;
mod windows;

use std::{iter::zip, ops::Range, sync::Arc};

use burn::prelude::*;
use futures_util::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;
use tokio::sync::OnceCell;

pub use events::{EventFault, check_events};
pub use prior::CAUSES;

use super::{HeadsFile, Readers, TaskError, layers::softmax, weights};
use crate::{
    encoder::{CrossEncoder, LazyCrossEncoder},
    memory::Snapshot,
};
use identifier::{Direction, Identifier, Pairs};
use prior::Prior;
use reading::Reading;
use tagger::Tagger;
use windows::{Window, windows};

pub const CAUSAL_HEADS: HeadsFile = HeadsFile {
    task: "causal",
    flag: "--causal-weights",
    shipped: include_bytes!("../../../weights/causal.safetensors"),
};

/// So many sentences are read together. No more than twice as many are held.
const SENTENCES_AT_ONCE: usize = 24;

/// The identifier fits its training sentences almost perfectly, and is surer of new ones than it should be.
const TEMPERATURE: f32 = 1.5;

/// All that is trained.
#[derive(Module, Debug)]
struct Heads {
    tagger: Tagger,
    identifier: Identifier,
}

impl Heads {
    fn new(width: usize) -> Self {
        Self { tagger: Tagger::new(width), identifier: Identifier::new(width) }
    }

    fn load(file: &[u8], model: &CrossEncoder) -> Result<Self, TaskError> {
        if !weights::was_trained_in(file, model.identity()) {
            return Err(TaskError::OtherCausalModel { given: model.identity().name.clone() });
        }
        CAUSAL_HEADS.fill(Self::new(model.width()), file)
    }

    fn find(&self, prior: &Prior, text: &str, window: &Window, reading: Reading) -> Causes {
        let in_text = |span: &Range<usize>| window.span.start + span.start..window.span.start + span.end;
        let passage = &text[window.span.clone()];
        let mentions = window.events.clone().unwrap_or_else(|| self.tagger.find(passage, &reading));
        let events = mentions.iter().map(in_text).collect_vec();
        let is_own = |event: &Range<usize>| event.start >= window.own_start;
        let pairs = Pairs::new(Arc::new(reading), passage, &mentions);
        let known = events.iter().map(|event| prior.entities(&text[event.clone()])).collect_vec();

        let judged = zip(pairs.events(), self.identifier.logits(&pairs));
        let links = judged.filter(|([_, last], _)| is_own(&events[*last])).filter_map(|([first, last], logits)| {
            let mut logits = logits.map(|logit| logit / TEMPERATURE);
            logits[Direction::Forward as usize] += prior.shift(&known[first], &known[last]);
            logits[Direction::Backward as usize] += prior.shift(&known[last], &known[first]);
            let (direction, probability) = Direction::decide(&softmax(&logits));
            let [cause, effect] = direction.order([first, last])?.map(|event| events[event].clone());
            let start = if is_own(&events[first]) { window.own_start } else { window.span.start };
            Some(Link { cause, effect, probability, sentence: start..window.span.end })
        });
        Causes { links: links.collect(), events: events.iter().filter(|event| is_own(event)).cloned().collect() }
    }
}

pub struct Link {
    pub cause: Range<usize>,
    pub effect: Range<usize>,
    pub probability: f32,
    /// The sentence that says so, or the two.
    pub sentence: Range<usize>,
}

/// Both are in the order of the text.
#[derive(Default)]
pub struct Causes {
    pub links: Vec<Link>,
    pub events: Vec<Range<usize>>,
}

/// Finds causes in any text.
pub struct CauseFinder {
    readers: Readers,
    model: LazyCrossEncoder,
    weights: Option<Vec<u8>>,
    heads: OnceCell<Arc<Heads>>,
}

impl CauseFinder {
    /// Without `weights`, the shipped heads are used. That they fit the model is checked when it is loaded.
    pub fn new(readers: Readers, model: LazyCrossEncoder, weights: Option<Vec<u8>>) -> Result<Self, TaskError> {
        weights.iter().try_for_each(|file| CAUSAL_HEADS.trained_on(file).map(drop))?;
        Ok(Self { readers, model, weights, heads: OnceCell::new() })
    }

    /// `events` must have passed [`check_events`]. With none, they are found.
    pub async fn find(
        &self,
        memory: Arc<Snapshot>,
        text: Arc<str>,
        events: Vec<Range<usize>>,
    ) -> Result<Causes, TaskError> {
        let (model, whole, given) = (self.model.get().await?, Arc::clone(&text), events.clone());
        let file = self.weights.as_deref().unwrap_or(CAUSAL_HEADS.shipped);
        let heads = self.heads.get_or_try_init(async || Heads::load(file, &model).map(Arc::new)).await?;
        let parts = self.readers.cores.run(move || {
            let windows = windows(&whole, given).into_iter().chunks(SENTENCES_AT_ONCE);
            windows.into_iter().map(Vec::from_iter).collect_vec()
        });
        let find_in = |windows: Vec<Window>| {
            let (model, heads, memory, text) = (&model, Arc::clone(heads), Arc::clone(&memory), Arc::clone(&text));
            async move {
                let readings =
                    Reading::of(model, windows.iter().map(|window| &text[window.span.clone()]).collect()).await?;
                let finding = self.readers.cores.run(move || {
                    let prior = Prior::new(&memory);
                    zip(&windows, readings).map(|(window, read)| heads.find(&prior, &text, window, read)).collect_vec()
                });
                finding.await
            }
        };
        let found: Vec<_> = stream::iter(parts.await?).map(find_in).buffered(2).try_collect().await?;
        let (links, found): (Vec<_>, Vec<_>) = found.into_iter().flatten().map(|one| (one.links, one.events)).unzip();
        let events = if events.is_empty() { found.concat() } else { events::in_order(events) };
        Ok(Causes { links: links.into_iter().flatten().collect(), events })
    }
}
