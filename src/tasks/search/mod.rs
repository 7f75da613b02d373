//! Finds documents by keywords and by meaning together.

mod key_sentences;
mod overlap;

use std::{ops::Range, sync::Arc};

use itertools::Itertools;
use ordered_float::OrderedFloat;

use super::{Cores, TaskError, feed::best};
use crate::{
    encoder::Encoder,
    index::{KeywordScores, Vector},
    memory::Documents,
    store::{Document, Metadata},
};
use key_sentences::SentenceVectors;
pub(super) use overlap::{Overlap, Sentence};

/// How many documents each index puts forward, at least.
const CANDIDATES: usize = 64;
/// How many of a document's sentences are embedded.
const PRESELECTED: usize = 4;
/// The keywords' share of a score. The rest is the cosine's.
const KEYWORD_SHARE: f32 = 0.4;

/// Searches any snapshot's documents.
pub struct Searcher {
    encoder: Encoder,
    sentences: SentenceVectors,
    cores: Cores,
}

/// A document that was put forward.
pub struct Hit {
    pub document: Arc<Document>,
    /// BM25, as a share of the best document's.
    pub keywords: f32,
    pub cosine: f32,
}

/// What a query found, best first.
pub struct Found {
    pub hits: Vec<Hit>,
    pub query: Vector,
    pub overlap: Overlap,
    /// The best document's BM25.
    pub highest: f32,
}

impl Hit {
    /// In `[0, 1]`.
    pub fn score(&self) -> f32 {
        KEYWORD_SHARE * self.keywords + (1.0 - KEYWORD_SHARE) * self.cosine.clamp(0.0, 1.0)
    }
}

impl Searcher {
    pub fn new(encoder: Encoder, cores: Cores) -> Self {
        Self { sentences: SentenceVectors::new(encoder.clone()), encoder, cores }
    }

    /// The `limit` best documents that have the `wanted` metadata.
    pub async fn find(
        &self,
        documents: &Documents,
        query: &str,
        wanted: Metadata,
        limit: usize,
    ) -> Result<Found, TaskError> {
        let vector = self.encoder.embed(vec![query.into()], |values| Vector::new(&values)).await?.swap_remove(0);
        let (documents, query) = (documents.clone(), query.to_owned());
        // Not on a core's permit: it may wait for a segment to be sealed.
        tokio::task::spawn_blocking(move || {
            let KeywordScores { by_point, terms } = documents.keywords().score(&query)?;
            let (count, keywords) = (limit.max(CANDIDATES), |point: u32| by_point[point as usize]);
            let worded = (0..by_point.len() as u32).filter(|&point| keywords(point) > 0.0);
            let worded = worded.filter(|&point| wanted.is_empty() || documents.at(point, &wanted).is_some());
            let worded = worded.k_largest_by_key(count, |&point| OrderedFloat(keywords(point))).collect_vec();
            let highest = best(worded.iter().copied().map(keywords)).max(f32::EPSILON);
            let hits =
                worded.into_iter().chain(documents.nearest(&vector, count, &wanted)).unique().filter_map(|point| {
                    let document = Arc::clone(documents.at(point, &wanted)?);
                    Some(Hit { keywords: keywords(point) / highest, cosine: document.vector.cosine(&vector), document })
                });
            let order = |a: &Hit, b: &Hit| b.score().total_cmp(&a.score()).then(a.document.id.cmp(&b.document.id));
            Ok(Found {
                hits: hits.k_smallest_by(limit, order).collect(),
                query: vector,
                overlap: Overlap::new(terms),
                highest,
            })
        })
        .await
        .map_err(|_| TaskError::Panicked)?
    }

    /// For each hit, the bytes of its few best sentences, best first.
    pub async fn key_sentences(&self, found: &Found) -> Result<Vec<Vec<Range<usize>>>, TaskError> {
        let texts = found.hits.iter().map(|hit| Arc::clone(&hit.document.text)).collect_vec();
        let overlap = found.overlap.clone();
        let chosen =
            self.cores.run(move || texts.iter().map(|text| overlap.best_sentences(text, PRESELECTED)).collect_vec());
        self.sentences.choose(found, chosen.await?).await
    }
}
