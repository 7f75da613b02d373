//! Finds the words of a question that stand for a name, though they may not spell it.

use std::ops::Range;

use itertools::Itertools;
use ordered_float::OrderedFloat;

use super::question::Question;
use crate::{
    index::Vector,
    text::{Word, run_together},
};

/// What a word inside a mention costs if the name has nothing like it. A full match earns one.
const STRAY_WORD: f32 = 0.6;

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
        let likeness = |word: &Word| name.iter().map(|part| likeness(&word.key, &part.key)).collect_vec();
        let table = question.words.iter().map(likeness).collect_vec();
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
    pub fn by_meaning(question: &Question, name: &[Word], entity: &Vector) -> Option<Self> {
        let spelling = run_together(name);
        let likeness = |&at: &usize| {
            let spelt_alike = strsim::normalized_levenshtein(&question.words[at].key, &spelling) as f32;
            OrderedFloat(spelt_alike + question.meanings[at].in_context.cosine(entity))
        };
        let at = (0..question.words.len()).max_by_key(likeness)?;
        Some(Self { span: at..at + 1, matches: vec![0.0; name.len()], strays: 1 })
    }

    /// Whether the question has another number, sign or identifier part where the name has one of
    /// its own: `pg-eu-7` is not `pg-eu-2`, and `C#` is not `C++`.
    pub fn names_another(&self, question: &Question, name: &[Word]) -> bool {
        let Range { start, end } = self.span;
        let asked = &question.words;
        let strays =
            || self.span.clone().filter(|&at| name.iter().all(|part| likeness(&asked[at].key, &part.key) == 0.0));
        let Some((first, last)) = self.matches.iter().positions(|&matched| matched > 0.0).minmax().into_option() else {
            return is_code(&asked[start]) || name.iter().any(is_code);
        };
        let clashes = |at: usize, is_glued: bool, parts: &[Word]| {
            !parts.is_empty() && (is_glued || is_code(&asked[at]) && parts.iter().any(is_code))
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

/// 1 for the same word, less for a likely typo or a short form, and otherwise 0.
fn likeness(typed: &str, stored: &str) -> f32 {
    if typed == stored {
        return 1.0;
    }
    let (shorter, longer) = (typed.len().min(stored.len()), typed.len().max(stored.len()));
    let (typed_bytes, stored_bytes) = (typed.as_bytes(), stored.as_bytes());
    let share_an_end = typed_bytes.first() == stored_bytes.first() || typed_bytes.last() == stored_bytes.last();
    if shorter < 3 || longer < 4 || !share_an_end || !typed.chars().chain(stored.chars()).all(char::is_alphabetic) {
        return 0.0;
    }
    let edits = if longer - shorter <= 2 { strsim::osa_distance(typed, stored) } else { usize::MAX };
    match edits {
        1 => 0.8,
        2 if shorter >= 7 => 0.6,
        _ if stored.starts_with(typed) || shorter >= 4 && typed.starts_with(stored) => 0.4,
        _ => 0.0,
    }
}
