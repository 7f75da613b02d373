//! Finds the words of a question that stand for a name, though they may not spell it.

use std::ops::Range;

use itertools::Itertools;
use ordered_float::OrderedFloat;

use super::question::Question;
use crate::{
    index::Vector,
    text::{Word, run_together, stem},
};

/// What a word inside a mention costs if the name has nothing like it. A full match earns one.
const STRAY_WORD: f32 = 0.6;
/// Edit distances take quadratic time, and nobody mistypes a longer word by hand.
const MOST_COMPARED_BYTES: usize = 64;

pub struct Alignment {
    pub span: Range<usize>,
    /// For each word of the name, how well the question has it: 1 if exactly, 0 if not at all.
    pub matches: Vec<f32>,
    /// How many words of the span match none of the name.
    pub strays: usize,
}

impl Alignment {
    /// The question spells the whole name here.
    pub fn exact(span: Range<usize>, name: &[Word]) -> Self {
        Self { span, matches: vec![1.0; name.len()], strays: 0 }
    }

    /// The run of words that shares most with the name, if any shares a word.
    pub fn by_words(question: &Question, name: &[Word], rarity: impl Fn(&str) -> f32) -> Option<Self> {
        let row = |at| name.iter().map(|part| likeness(question, at, &part.key)).collect_vec();
        let table = (0..question.words.len()).map(row).collect_vec();
        let mut best: Option<(f32, Self)> = None;
        for start in (0..table.len()).filter(|&start| table[start].iter().any(|&likeness| likeness > 0.0)) {
            let (mut matches, mut strays, mut score) = (vec![0.0; name.len()], 0, 0.0);
            for (at, row) in table.iter().enumerate().skip(start).take(name.len() + 2) {
                let open = (0..name.len()).filter(|&part| matches[part] == 0.0 && row[part] > 0.0);
                let Some(part) = open.rev().max_by_key(|&part| OrderedFloat(row[part])) else {
                    (strays, score) = (strays + 1, score - STRAY_WORD);
                    continue;
                };
                matches[part] = row[part];
                score += row[part] * (0.5 + rarity(&name[part].key) / 10.0);
                if best.as_ref().is_none_or(|(best, _)| score > *best) {
                    best = Some((score, Self { span: start..at + 1, matches: matches.clone(), strays }));
                }
            }
        }
        best.map(|(_, alignment)| alignment)
    }

    /// The word that is most like the entity in spelling and meaning, for want of a shared one.
    /// A word that the encoder knows means itself.
    pub fn by_meaning(question: &Question, name: &[Word], entity: &Vector) -> Option<Self> {
        let spelling = run_together(name);
        let likeness = |&at: &usize| {
            OrderedFloat(
                spelt_alike(&question.words[at].key, &spelling) + question.meanings[at].in_context.cosine(entity),
            )
        };
        let at = (0..question.words.len()).max_by_key(likeness).filter(|&at| question.meanings[at].tokens > 1)?;
        Some(Self { span: at..at + 1, matches: vec![0.0; name.len()], strays: 1 })
    }

    /// Whether the question has another number, sign or identifier part where the name has one of
    /// its own: `pg-eu-7` is not `pg-eu-2`, and `C#` is not `C++`.
    pub fn names_another(&self, question: &Question, name: &[Word]) -> bool {
        let Range { start, end } = self.span;
        let asked = &question.words;
        let strays =
            || self.span.clone().filter(|&at| name.iter().all(|part| likeness(question, at, &part.key) == 0.0));
        let Some((first, last)) = self.matches.iter().positions(|&matched| matched > 0.0).minmax().into_option() else {
            return is_code(&asked[start]) || name.iter().any(is_code);
        };
        // `prod-db-2` and `prod-db-replica` are not `prod-db`, but `Lisbon-based` is about Lisbon.
        let is_identifier = (start..end - 1).any(|at| question.is_glued_to_next(at));
        let clashes = |at: usize, is_glued: bool, parts: &[Word]| match parts {
            [] => is_glued && (is_identifier || is_code(&asked[at])) && !self.span.contains(&at),
            _ => is_glued || is_code(&asked[at]) && parts.iter().any(is_code),
        };
        let skipped =
            (first..last).filter(|&part| self.matches[part] == 0.0).map(|part| name[part].clone()).collect_vec();
        start > 0 && clashes(start - 1, question.is_glued_to_next(start - 1), &name[..first])
            || end < asked.len() && clashes(end, question.is_glued_to_next(end - 1), &name[last + 1..])
            || strays().any(|at| clashes(at, question.is_glued_to_next(at), &skipped))
    }
}

/// A word in which every character counts.
fn is_code(word: &Word) -> bool {
    !word.key.chars().all(char::is_alphabetic)
}

/// From 0 to 1, by the edit distance.
pub fn spelt_alike(typed: &str, stored: &str) -> f32 {
    let [typed, stored] = [typed, stored].map(|text| &text[..text.floor_char_boundary(MOST_COMPARED_BYTES)]);
    strsim::normalized_levenshtein(typed, stored) as f32
}

/// 1 if the question's word is the stored one, less for a likely typo or a short form, and otherwise 0.
fn likeness(question: &Question, at: usize, stored: &str) -> f32 {
    let (typed, meaning) = (question.words[at].key.as_str(), &question.meanings[at]);
    if typed == stored {
        return 1.0;
    }
    let (shorter, longer) = (typed.len().min(stored.len()), typed.len().max(stored.len()));
    let (typed_bytes, stored_bytes) = (typed.as_bytes(), stored.as_bytes());
    let share_an_end = typed_bytes.first() == stored_bytes.first() || typed_bytes.last() == stored_bytes.last();
    let is_comparable = shorter >= 3 && (4..=MOST_COMPARED_BYTES).contains(&longer);
    if !is_comparable || !share_an_end || !typed.chars().chain(stored.chars()).all(char::is_alphabetic) {
        return 0.0;
    }
    let edits = if longer - shorter <= 2 { strsim::osa_distance(typed, stored) } else { usize::MAX };
    let likeness = match edits {
        1 => 0.8,
        2 if shorter >= 7 => 0.6,
        _ if stored.starts_with(typed) || shorter >= 4 && typed.starts_with(stored) => 0.4,
        _ => return 0.0,
    };
    match meaning.tokens {
        // A word that the encoder knows is no typo: Iraq is not Iran.
        1 if meaning.stem != stem(stored) => {
            if stored.starts_with(typed) {
                0.4
            } else {
                0.0
            }
        }
        _ => likeness,
    }
}
