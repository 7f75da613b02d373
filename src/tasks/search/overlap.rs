//! How much of a query's wording a text has.

use std::{cmp::Reverse, ops::Range, sync::Arc};

use itertools::Itertools;
use ordered_float::OrderedFloat;

use crate::text::{is_function_word, sentences, terms};

/// A query's terms, with their weights. Clones share them.
#[derive(Clone)]
pub struct Overlap {
    terms: Arc<foldhash::HashMap<String, f32>>,
    total: f32,
}

#[derive(Clone)]
pub struct Sentence {
    pub span: Range<usize>,
    /// The share of the query's weight that its terms hold.
    pub overlap: f32,
}

impl Overlap {
    /// Among a few documents even "the" is rare, so such words count for less.
    pub fn new(mut terms: Vec<(String, f32)>) -> Self {
        terms.iter_mut().filter(|(term, _)| is_function_word(term)).for_each(|(_, weight)| *weight *= 0.1);
        let total = terms.iter().map(|(_, weight)| weight).sum::<f32>().max(f32::EPSILON);
        Self { terms: Arc::new(terms.into_iter().collect()), total }
    }

    /// With no index to say which terms are rare.
    pub fn unweighted(query: &str) -> Self {
        Self::new(terms(query).into_iter().unique().map(|term| (term, 1.0)).collect())
    }

    pub fn total(&self) -> f32 {
        self.total
    }

    /// The share of the weight that a text holds.
    pub fn share(&self, text: &str) -> f32 {
        let shared = terms(text).into_iter().filter_map(|term| self.terms.get_key_value(&term));
        shared.sorted_by_key(|&(term, _)| term).dedup().map(|(_, weight)| weight).sum::<f32>() / self.total
    }

    /// The sentences that hold most, and among equals the first.
    pub fn best_sentences(&self, text: &str, count: usize) -> Vec<Sentence> {
        let scored = sentences(text)
            .into_iter()
            .unique_by(|span| &text[span.clone()])
            .map(|span| Sentence { overlap: self.share(&text[span.clone()]), span });
        scored.k_smallest_by_key(count, |one| (Reverse(OrderedFloat(one.overlap)), one.span.start)).collect()
    }
}
