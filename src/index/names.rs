//! Finds things by a whole name, by some of its words, or by a misspelt word.

use std::{cmp::Reverse, hash::Hash};

use foldhash::HashMap;
use itertools::Itertools;
use ordered_float::OrderedFloat;
use xxhash_rust::xxh3::xxh3_64;

use super::{Map, SmallSet};
use crate::text::{Word, run_together, words};

/// How many postings one search may read, rarest words first.
const POSTINGS_BUDGET: usize = 4000;
/// A word that this many names hold is taken to be spelt as meant.
const ESTABLISHED: usize = 3;
/// The lengths of the words that are tried with typos. Shorter ones are a typo away from too many.
const CORRECTABLE: std::ops::RangeInclusive<usize> = 4..=24;

/// Keyed by hashes, so a caller checks each result against the real names.
#[derive(Clone)]
pub struct NameIndex<K: Ord + Copy> {
    whole: Map<u64, SmallSet<K>>,
    /// With the number of words in the name.
    by_word: Map<u64, SmallSet<(K, u8)>>,
    named: usize,
}

impl<K: Ord + Copy> Default for NameIndex<K> {
    fn default() -> Self {
        Self { whole: Map::default(), by_word: Map::default(), named: 0 }
    }
}

impl<K: Ord + Copy + Hash> NameIndex<K> {
    /// Adds or removes all the names of one thing.
    pub fn set<'a>(&mut self, key: K, names: impl Iterator<Item = &'a str>, present: bool) {
        for name in names {
            let words = words(name);
            set_posting(&mut self.whole, &run_together(&words), key, present);
            let length = u8::try_from(words.len()).unwrap_or(u8::MAX);
            for word in words.iter().take(length.into()) {
                set_posting(&mut self.by_word, &word.key, (key, length), present);
            }
        }
        self.named = if present { self.named + 1 } else { self.named - 1 };
    }

    /// The things with a name of just these words, however it is cased, accented or separated.
    pub fn spelt(&self, words: &[Word]) -> impl Iterator<Item = K> + use<'_, K> {
        self.whole.get(&hash(&run_together(words))).into_iter().flat_map(SmallSet::iter)
    }

    /// How many names hold this word.
    pub fn frequency(&self, word: &str) -> usize {
        self.by_word.get(&hash(word)).map_or(0, SmallSet::len)
    }

    /// The inverse document frequency of a word among names.
    pub fn rarity(&self, word: &str) -> f32 {
        self.rarity_at(self.frequency(word))
    }

    /// Up to `count` things whose names best overlap these words, best first.
    pub fn overlapping(&self, words: &[Word], count: usize) -> Vec<K> {
        let mut postings = Vec::new();
        for word in words.iter().map(|word| &word.key).unique() {
            postings.extend(self.by_word.get(&hash(word)).map(|names| (names, 1.0)));
            if self.frequency(word) < ESTABLISHED {
                postings
                    .extend(one_edit_away(word).filter_map(|near| self.by_word.get(&near)).map(|names| (names, 0.7)));
            }
        }
        postings.sort_by_key(|(names, _)| names.len());

        let mut overlaps: HashMap<(K, u8), (f32, u8)> = HashMap::default();
        let mut budget = POSTINGS_BUDGET;
        for (names, trust) in postings {
            let weight = trust * self.rarity_at(names.len());
            let credit =
                |(score, matched): &mut (f32, u8)| (*score, *matched) = (*score + weight, matched.saturating_add(1));
            if names.len() <= budget {
                budget -= names.len();
                names.iter().for_each(|name| credit(overlaps.entry(name).or_default()));
            } else if overlaps.len() < POSTINGS_BUDGET / 8 {
                // Too common to find names by, but it can still favour those already found.
                overlaps.iter_mut().filter(|(name, _)| names.contains(**name)).for_each(|(_, overlap)| credit(overlap));
            }
        }
        let ranked = overlaps.into_iter().map(|((key, length), (score, matched))| {
            let covered = (f32::from(matched) / f32::from(length)).min(1.0);
            (Reverse(OrderedFloat(score * (0.3 + covered))), key)
        });
        ranked.k_smallest(count).map(|(_, key)| key).unique().collect()
    }

    fn rarity_at(&self, frequency: usize) -> f32 {
        (1.0 + self.named as f32 / frequency.max(1) as f32).ln()
    }
}

fn hash(text: &str) -> u64 {
    xxh3_64(text.as_bytes())
}

fn set_posting<T: Ord + Copy>(postings: &mut Map<u64, SmallSet<T>>, text: &str, posting: T, present: bool) {
    let key = hash(text);
    let set = postings.entry(key).or_default();
    set.set(posting, present);
    if set.is_empty() {
        postings.remove(&key);
    }
}

/// The hashes of the words that differ by one letter dropped, added, changed or swapped.
/// Numbers are never corrected: another digit is another thing.
fn one_edit_away(word: &str) -> impl Iterator<Item = u64> {
    let letters = word.chars().collect_vec();
    let mut near = Vec::new();
    if CORRECTABLE.contains(&letters.len()) && letters.iter().all(|letter| letter.is_alphabetic()) {
        // A script's letters lie close together in Unicode.
        let block = u32::from(letters[0]) & !0x7f;
        let alphabet = (block..block + 0x80).filter_map(char::from_u32).filter(|c| c.is_lowercase()).collect_vec();
        let cuts = word.char_indices().map(|(at, _)| at).chain([word.len()]).collect_vec();
        let mut edited = String::new();
        let mut splice = |from: usize, to: usize, inserted: &[char]| {
            edited.clear();
            edited.push_str(&word[..cuts[from]]);
            edited.extend(inserted);
            edited.push_str(&word[cuts[to]..]);
            if edited != word {
                near.push(hash(&edited));
            }
        };
        for at in 0..=letters.len() {
            alphabet.iter().for_each(|&letter| splice(at, at, &[letter]));
            if at < letters.len() {
                splice(at, at + 1, &[]);
                alphabet.iter().for_each(|&letter| splice(at, at + 1, &[letter]));
            }
            if let Some(&[first, second]) = letters.get(at..at + 2) {
                splice(at, at + 2, &[second, first]);
            }
        }
    }
    near.sort_unstable();
    near.into_iter().dedup()
}
