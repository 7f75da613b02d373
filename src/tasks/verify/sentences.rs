//! Selects the sentences that may be evidence: many by their words, and of those a few by the cross-encoder.

use std::{cmp::Reverse, iter::zip, ops::Range, sync::Arc};

use itertools::Itertools;
use ordered_float::OrderedFloat;

use super::{
    Grounds, MOST_EVIDENCE, Source,
    fact_checks::{casts_doubt, is_about},
};
use crate::{
    store::Document,
    tasks::{
        Readers, TaskError,
        search::{Found, Overlap},
    },
    text::{opening, reported, sentences, starts_with_pronoun, words},
};

/// How many sentences the cross-encoder scores.
const SCORED: usize = 10;
/// Past the first few, a sentence is scored only if it has this share of the best one's promise.
const WORTH_SCORING: f32 = 0.6;
const SCORED_TOKENS: usize = 96;
/// A longer title is a statement, and not the name of what the text is about.
const LONGEST_TOPIC_WORDS: usize = 8;
/// A text with this share of another's words says much the same.
pub const RESTATING: f32 = 0.6;
/// How many documents that the best sentences name may add a sentence.
const MOST_LINKED: usize = 2;

pub struct Selection {
    /// Best first.
    pub candidates: Vec<Candidate>,
    pub overlap: Overlap,
}

pub struct Candidate {
    pub source: Source,
    pub text: String,
    /// Its document's title, where that tells what "it" and "she" mean.
    pub topic: Option<String>,
    /// The cross-encoder's logit.
    pub relevance: f32,
    /// Its document was not found by the claim, but is named by a better sentence.
    pub is_linked: bool,
    promise: f32,
}

impl Candidate {
    pub fn premise(&self) -> String {
        self.topic.as_ref().map_or_else(|| self.text.clone(), |topic| format!("{topic}: {}", self.text))
    }
}

/// A claim, as sentences are compared with it.
#[derive(Clone)]
struct Sieve {
    claim: String,
    overlap: Overlap,
}

pub async fn select(
    readers: &Readers,
    claim: &str,
    grounds: &Grounds,
    found: Option<&Found>,
) -> Result<Selection, TaskError> {
    let overlap = found.map_or_else(|| Overlap::unweighted(claim), |found| found.overlap.clone());
    let sieve = Sieve { claim: claim.into(), overlap: overlap.clone() };
    // Once a claim has been found wanting, other fact-checks are apt to repeat it too.
    let is_suspect = found.is_some_and(|found| found.hits.iter().any(|hit| casts_doubt(claim, &overlap, hit)));
    let hits = found.iter().flat_map(|found| &found.hits).filter(|hit| !is_suspect || hit.document.claim().is_none());
    let documents = hits.map(|hit| (Arc::clone(&hit.document), hit.score())).collect_vec();
    let passages = if let Grounds::Passages(passages) = grounds { passages.clone() } else { Vec::new() };
    let sifting = sieve.clone();
    let mut candidates = readers
        .cores
        .run(move || {
            let stored = documents.iter().flat_map(|(document, score)| sifting.of_document(document, *score));
            let given = passages.iter().enumerate().flat_map(|(index, text)| sifting.of_passage(index, text));
            stored
                .chain(given)
                .enumerate()
                .k_smallest_by_key(SCORED, |(at, one)| (Reverse(OrderedFloat(one.promise)), *at))
                .map(|(_, one)| one)
                .collect_vec()
        })
        .await?;

    let floor = candidates.first().map_or(0.0, |best| WORTH_SCORING * best.promise);
    candidates.truncate(candidates.partition_point(|one| one.promise >= floor).max(MOST_EVIDENCE));
    let premises = candidates.iter().map(Candidate::premise).collect_vec();
    let logits = readers.relevance.logits(claim, premises.iter().map(String::as_str).collect(), SCORED_TOKENS).await?;
    zip(&mut candidates, logits).for_each(|(candidate, logit)| candidate.relevance = logit);
    // A text that has the best sentence is likely to have the rest of the evidence.
    let standing = |one: &Candidate| OrderedFloat(one.relevance + 4.0 * one.promise);
    let leaders = candidates.iter().map(|one| (one.source.text(), standing(one))).into_grouping_map().max();
    candidates.sort_by_cached_key(|one| Reverse(standing(one) + leaders[&one.source.text()]));
    let linked = linked(readers, sieve, grounds, &candidates).await?;
    let place = |one: &Candidate| (one.source.text(), one.source.start());
    candidates.retain(|one| linked.iter().all(|other| place(other) != place(one)));
    candidates.truncate(MOST_EVIDENCE - linked.len());
    candidates.extend(linked);
    Ok(Selection { candidates, overlap })
}

/// Evidence may span documents: "X played in Y" needs the page on Y. This is the best sentence of each document
/// whose title the two best sentences name.
async fn linked(
    readers: &Readers,
    sieve: Sieve,
    grounds: &Grounds,
    candidates: &[Candidate],
) -> Result<Vec<Candidate>, TaskError> {
    let (Grounds::Memory(memory, wanted), [_, ..]) = (grounds, candidates) else { return Ok(Vec::new()) };
    let naming = candidates.iter().take(2).map(|candidate| &candidate.text).join(" ");
    let found =
        readers.searcher.find(&memory.documents, &format!("{} {naming}", sieve.claim), wanted.clone(), 16).await?;
    let cited = candidates.iter().take(MOST_EVIDENCE - MOST_LINKED).filter_map(|candidate| match &candidate.source {
        Source::Document(document, _) => Some(Arc::clone(&document.id)),
        _ => None,
    });
    let cited = cited.collect_vec();
    readers
        .cores
        .run(move || {
            let naming = words(&naming).into_iter().map(|word| word.key).collect_vec();
            let is_named = |document: &Document| {
                let name = words(document.title.split('(').next().unwrap_or_default())
                    .into_iter()
                    .map(|word| word.key)
                    .collect_vec();
                (1..=LONGEST_TOPIC_WORDS).contains(&name.len()) && naming.windows(name.len()).any(|run| run == name)
            };
            let named = found.hits.iter().filter(|hit| {
                !cited.contains(&hit.document.id) && hit.document.claim().is_none() && is_named(&hit.document)
            });
            let best = named.filter_map(|hit| {
                sieve
                    .of_document(&hit.document, hit.score())
                    .into_iter()
                    .min_by_key(|one| Reverse(OrderedFloat(one.promise)))
            });
            let best = best.sorted_by_key(|one| Reverse(OrderedFloat(one.promise)));
            best.take(MOST_LINKED).map(|one| Candidate { is_linked: true, ..one }).collect()
        })
        .await
}

impl Sieve {
    /// A fact-check says nothing here on the claim that it reviews: only its verdict does.
    fn of_document(&self, document: &Arc<Document>, score: f32) -> Vec<Candidate> {
        if document.claim().is_some_and(|reviewed| is_about(&self.claim, &self.overlap, reviewed).is_some()) {
            return Vec::new();
        }
        let (title, reviewed) = (&document.title, document.claim().map(Overlap::unweighted));
        let is_topic = (1..=LONGEST_TOPIC_WORDS).contains(&words(title).len())
            && !title.ends_with('?')
            && self.overlap.share(title) < 0.9;
        let topic = (is_topic && reviewed.is_none()).then(|| title.clone());
        let own = self.asserted(&document.text, topic.is_some());
        let own = own.filter(|(_, text)| reviewed.as_ref().is_none_or(|claim| claim.share(text) < RESTATING));
        let candidates = own.enumerate().map(|(at, (span, text))| {
            let candidate = self.candidate(Source::Document(Arc::clone(document), span), text, topic.clone());
            // A first sentence says what the thing is.
            Candidate { promise: candidate.promise + score + if at == 0 { 0.1 } else { 0.0 }, ..candidate }
        });
        candidates.collect()
    }

    fn of_passage(&self, index: usize, text: &Arc<str>) -> Vec<Candidate> {
        self.asserted(text, false)
            .map(|(span, own)| self.candidate(Source::Passage(index, Arc::clone(text), span), own, None))
            .collect()
    }

    fn candidate(&self, source: Source, text: &str, topic: Option<String>) -> Candidate {
        let text = text.split_whitespace().join(" ");
        let candidate = Candidate { source, text, topic, relevance: 0.0, is_linked: false, promise: 0.0 };
        Candidate { promise: self.overlap.share(&candidate.premise()), ..candidate }
    }

    /// The sentences that the text itself asserts. With no topic to go by, one that starts with a pronoun is read after the one before it.
    fn asserted<'a>(&self, text: &'a str, has_topic: bool) -> impl Iterator<Item = (Range<usize>, &'a str)> {
        let mut before = None;
        sentences(text).into_iter().filter_map(move |span| {
            let is_asserted = self.is_asserted(text, &span);
            let earlier = std::mem::replace(&mut before, is_asserted.then_some(span.start));
            let start = earlier
                .filter(|_| !has_topic && starts_with_pronoun(opening(&text[span.clone()], 16)))
                .unwrap_or(span.start);
            is_asserted.then(|| (span.clone(), &text[start..span.end]))
        })
    }

    /// Whether a sentence's likeness to the claim lies in its own words, and not in what it quotes or reports.
    fn is_asserted(&self, text: &str, span: &Range<usize>) -> bool {
        let (sentence, parts) = (&text[span.clone()], reported(text, span, opening(&self.claim, 1024)));
        let own =
            sentence.char_indices().map(|(at, c)| if parts.iter().any(|part| part.contains(&at)) { ' ' } else { c });
        parts.is_empty() || self.overlap.share(&own.collect::<String>()) > 0.75 * self.overlap.share(sentence)
    }
}
