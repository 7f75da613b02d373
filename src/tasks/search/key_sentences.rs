//! A document's sentences that bear most on a query. Keywords pick a few, and only those are embedded.

use std::{iter::zip, ops::Range};

use itertools::Itertools;
use quick_cache::sync::Cache;
use xxhash_rust::xxh3::xxh3_128;

use super::{Found, KEYWORD_SHARE, Sentence};
use crate::{
    encoder::{Encoder, EncoderError},
    index::Vector,
    tasks::TaskError,
};

const MOST_SHOWN: usize = 3;
/// A sentence is shown only if it scores this share of the best one.
const WORTH_SHOWING: f32 = 0.75;
const CACHED_SENTENCES: usize = 50_000;

/// Embeds sentences when they are first needed. They are kept by hash, so no purge need look here.
pub struct SentenceVectors {
    encoder: Encoder,
    cache: Cache<u128, Vector>,
}

impl SentenceVectors {
    pub fn new(encoder: Encoder) -> Self {
        Self { encoder, cache: Cache::new(CACHED_SENTENCES) }
    }

    /// `preselected` has a list for each hit.
    pub async fn choose(
        &self,
        found: &Found,
        preselected: Vec<Vec<Sentence>>,
    ) -> Result<Vec<Vec<Range<usize>>>, TaskError> {
        let contested = zip(&found.hits, &preselected).filter(|(_, sentences)| sentences.len() > 1);
        let texts =
            contested.flat_map(|(hit, sentences)| sentences.iter().map(|one| &hit.document.text[one.span.clone()]));
        let mut vectors = self.get(texts.collect()).await?.into_iter();
        let chosen = preselected.into_iter().map(|sentences| {
            let is_contested = sentences.len() > 1;
            let scored = sentences.into_iter().map(|Sentence { span, overlap }| {
                let vector = is_contested.then(|| vectors.next()).flatten().unwrap_or_default();
                (KEYWORD_SHARE * overlap + (1.0 - KEYWORD_SHARE) * vector.cosine(&found.query).max(0.0), span)
            });
            let ranked = scored.sorted_by(|(a, _), (b, _)| b.total_cmp(a)).take(MOST_SHOWN).collect_vec();
            let floor = ranked.first().map_or(0.0, |(score, _)| WORTH_SHOWING * score);
            ranked.into_iter().filter(|(score, _)| *score >= floor).map(|(_, span)| span).collect()
        });
        Ok(chosen.collect())
    }

    pub async fn get(&self, texts: Vec<&str>) -> Result<Vec<Vector>, EncoderError> {
        let key = |at: usize| xxh3_128(texts[at].as_bytes());
        let mut vectors = (0..texts.len()).map(|at| self.cache.get(&key(at)).unwrap_or_default()).collect_vec();
        let missing = vectors.iter().positions(Vector::is_blank).collect_vec();
        let embedding =
            self.encoder.embed(missing.iter().map(|&at| texts[at].into()).collect(), |values| Vector::new(&values));
        for (&at, vector) in zip(&missing, embedding.await?) {
            self.cache.insert(key(at), vector.clone());
            vectors[at] = vector;
        }
        Ok(vectors)
    }
}
