//! LearnDA's knowledge-guided augmentation.
//!
//! The frozen models do their part once, and leave a [`Pool`] of drafts, each of which depends on one labelled sentence
//! alone. Ranking, dual learning and filtering then use only the drafts of the sentences that are trained on.

mod draft;
mod dual;
mod generator;
mod knowledge;
mod pairs;
mod space;

use std::{iter::zip, ptr, sync::Arc};

use foldhash::{HashMap, HashSet};
use indicatif::ProgressIterator;
use itertools::Itertools;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

pub use knowledge::{Knowledge, Thesaurus};

use super::{
    identifier::Identifier,
    training::{Case, Corpus, Example},
};
use crate::{
    encoder::{Encoder, MaskedModel},
    index::Vector,
    tasks::{Plan, Schedule, TaskError, progress::progress},
};
use draft::{Draft, Frame};
use dual::Written;
use generator::Generator;
use pairs::{Forms, Seed};

/// The masked model's guesses take a row of its vocabulary for each blank, so few are held at once.
const SENTENCES_AT_ONCE: usize = 64;
const DUAL_CYCLES: u64 = 1;
/// The identifier goes on learning at this share of its first rate.
const FURTHER_RATE: f64 = 0.3;

/// How new sentences are made.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Method {
    /// None are made
    None,
    /// New events from the knowledge, new words between them, and dual learning
    Full,
    /// The events stay as they are
    NoKnowledge,
    /// The identifier and the generator do not reward each other
    NoDual,
    /// The events' words are swapped for related ones at random, and no more
    Substitution,
}

/// What sentences are made with.
pub struct Author {
    pub encoder: Encoder,
    pub model: MaskedModel,
    pub knowledge: Knowledge,
    /// How many new pairs are tried for each labelled one.
    pub variants: usize,
    pub seed: u64,
}

/// Clones share their drafts.
#[derive(Clone)]
pub struct Pool<'a> {
    drafts: Arc<[Draft<'a>]>,
    method: Method,
    vocabulary: usize,
}

impl Author {
    /// One for each method. Those that differ only in their training share their drafts.
    pub async fn pools<'a>(&self, corpus: &'a Corpus, methods: &[Method]) -> Result<Vec<Pool<'a>>, TaskError> {
        let mut pools: Vec<Pool> = Vec::new();
        for &method in methods {
            let drafting = |method| if method == Method::NoDual { Method::Full } else { method };
            let drafts = match pools.iter().find(|pool| drafting(pool.method) == drafting(method)) {
                Some(pool) => pool.drafts.clone(),
                None => self.draft(corpus, method).await?.into(),
            };
            pools.push(Pool { drafts, method, vocabulary: self.model.vocabulary_size() });
        }
        Ok(pools)
    }

    async fn draft<'a>(&self, corpus: &'a Corpus, method: Method) -> Result<Vec<Draft<'a>>, TaskError> {
        let rng = &mut ChaCha8Rng::seed_from_u64(self.seed);
        let seeds = Seed::choose(&corpus.cases, &self.knowledge.thesaurus, rng);
        let frames = self.frame(&seeds, method, rng).await?;
        tracing::info!("writing sentences for {} pairs of events", frames.len());
        let mut filled = Vec::new();
        for part in frames
            .chunks(SENTENCES_AT_ONCE)
            .progress_with(progress("filling blanks", frames.len().div_ceil(SENTENCES_AT_ONCE)))
        {
            let guesses = match method {
                Method::Substitution => vec![None; part.len()],
                _ => self.model.guess(&part.iter().map(Frame::cloze).collect_vec()).await?,
            };
            filled.extend(
                zip(part, guesses).map(|(frame, guesses)| frame.fill(&self.model, &guesses.unwrap_or_default(), rng)),
            );
        }
        let examples = filled.iter().flat_map(|(_, fillings)| fillings).map(|(_, example)| example.clone());
        let mut sentences = Case::read(&corpus.model, examples.collect()).await?.into_iter();

        let words = frames
            .iter()
            .flat_map(|frame| [frame.words.clone(), frame.seed.own_words()])
            .flatten()
            .unique()
            .collect_vec();
        let vectors = self.encoder.embed(words.clone(), |values| Vector::new(&values)).await?;
        let vectors: HashMap<_, _> = zip(words, vectors).collect();
        let drafts = zip(frames, filled).map(|(Frame { seed, words, .. }, (blanks, fillings))| Draft {
            source: seed.case,
            events: seed.events,
            direction: seed.direction,
            vectors: words.map(|word| vectors[&word].clone()),
            source_vectors: seed.own_words().map(|word| vectors[&word].clone()),
            blanks,
            fillings: zip(fillings.into_iter().map(|(filling, _)| filling), sentences.by_ref()).collect(),
        });
        Ok(drafts.filter(|draft| !draft.fillings.is_empty()).collect())
    }

    /// Puts new events in each seed's sentence.
    async fn frame<'s, 'a>(
        &self,
        seeds: &'s [Seed<'a>],
        method: Method,
        rng: &mut ChaCha8Rng,
    ) -> Result<Vec<Frame<'s, 'a>>, TaskError> {
        let (forms, mut frames) = (Forms::new(&self.model, &self.knowledge), Vec::new());
        for part in seeds
            .chunks(SENTENCES_AT_ONCE)
            .progress_with(progress("finding events", seeds.len().div_ceil(SENTENCES_AT_ONCE)))
        {
            let guesses = match method {
                Method::Full | Method::NoDual => self.model.guess(&part.iter().map(Seed::cloze).collect_vec()).await?,
                _ => vec![None; part.len()],
            };
            for (seed, guesses) in zip(part, guesses) {
                let pairs = match method {
                    Method::NoKnowledge => vec![seed.own_words(); self.variants],
                    Method::Substitution => (0..self.variants).map(|_| forms.substitutes(seed, rng)).collect(),
                    _ => guesses.map(|guesses| forms.fitting(seed, &guesses, self.variants)).unwrap_or_default(),
                };
                frames.extend(pairs.into_iter().map(|words| Frame::new(seed, words)));
            }
        }
        if method != Method::Substitution {
            frames.iter_mut().for_each(|frame| frame.open_blanks(&self.model, rng));
        }
        Ok(frames)
    }
}

impl Pool<'_> {
    /// The sentences that training on the whole corpus would use.
    pub fn sentences(&self, corpus: &Corpus, plan: &Plan) -> Result<Vec<Example>, TaskError> {
        let cases = corpus.cases.iter().collect_vec();
        let (_, written) = self.write(corpus.pretrain(&cases, plan)?.identifier, &cases, plan.schedule);
        Ok(written
            .iter()
            .map(|one| one.draft.example(one.sentence))
            .unique_by(|one| (one.text.clone(), one.events.clone()))
            .collect())
    }

    /// Trains further on the sentences that were made from these.
    pub(super) fn teach(&self, identifier: Identifier, labelled: &[&Case], schedule: Schedule) -> Identifier {
        let (identifier, written) = self.write(identifier, labelled, schedule);
        dual::teach(identifier, labelled, &written, 1.0, further(schedule, 0))
    }

    /// Dual learning trains the identifier too.
    fn write(
        &self,
        mut identifier: Identifier,
        labelled: &[&Case],
        schedule: Schedule,
    ) -> (Identifier, Vec<Written<'_>>) {
        let sources: HashSet<_> = labelled.iter().map(|&case| ptr::from_ref(case)).collect();
        let mut drafts =
            self.drafts.iter().filter(|draft| sources.contains(&ptr::from_ref(draft.source))).collect_vec();
        if matches!(self.method, Method::Full | Method::NoDual) {
            drafts = space::rank(drafts, schedule.seed);
        }
        let mut generator = Generator::new(self.vocabulary, &drafts, schedule.seed);
        let is_dual = matches!(self.method, Method::Full | Method::NoKnowledge);
        for cycle in (1..=DUAL_CYCLES).filter(|_| is_dual) {
            (identifier, generator) = dual::cycle(identifier, generator, &drafts, labelled, further(schedule, cycle));
        }
        let written = Written::select(&Written::judge(&drafts, &generator, is_dual.then_some(&identifier)));
        (identifier, written)
    }
}

/// One more epoch, in an order of its own.
fn further(Schedule { learning_rate, seed, .. }: Schedule, pass: u64) -> Schedule {
    Schedule { epochs: 1, learning_rate: FURTHER_RATE * learning_rate, seed: !seed ^ pass }
}
