//! Where new pairs of events come from: a thesaurus, stored causal facts, and connectives in text.

use std::{ops::Range, sync::LazyLock};

use foldhash::HashMap;
use itertools::Itertools;
use regex::Regex;

use crate::text::{Word, is_function_word, sentences, stem, words};

/// The words that can stand for one another as an event, all as stems.
#[derive(Default)]
pub struct Thesaurus(HashMap<String, Vec<String>>);

impl Thesaurus {
    /// Lets each of `related` stand for each of `members`. Phrases are left out.
    pub fn relate<'a>(&mut self, members: &[&str], related: impl Iterator<Item = &'a str>) {
        let single = |word: &str| word.bytes().all(|byte| byte.is_ascii_lowercase()).then(|| stem(word));
        let related = related.filter_map(single).collect_vec();
        for member in members.iter().copied().filter_map(single) {
            let others = related.iter().filter(|other| **other != member).cloned().collect_vec();
            self.0.entry(member).or_default().extend(others);
        }
    }

    pub(super) fn related(&self, word: &str) -> &[String] {
        self.0.get(&stem(word)).map_or(&[], Vec::as_slice)
    }

    /// The word that a phrase turns on: the last that names something, before any preposition.
    pub(super) fn head(&self, text: &str, phrase: &Range<usize>) -> Option<Word> {
        let phrase_words = words(&text[phrase.clone()]).into_iter().skip_while(|word| is_function_word(&word.key));
        let Word { span, key } =
            phrase_words.take_while(|word| !is_function_word(&word.key)).filter(|word| self.knows(word)).last()?;
        Some(Word { span: phrase.start + span.start..phrase.start + span.end, key })
    }

    fn knows(&self, word: &Word) -> bool {
        word.key.len() > 2 && self.0.contains_key(&stem(&word.key))
    }
}

#[derive(Default)]
pub struct Knowledge {
    pub thesaurus: Thesaurus,
    /// The stems of causes and their effects.
    pub(super) causal: Vec<[String; 2]>,
    /// Of events that are only set side by side.
    pub(super) apart: Vec<[String; 2]>,
}

impl Knowledge {
    /// Fill the thesaurus first, here and below.
    pub fn add_fact(&mut self, cause: &str, effect: &str) {
        let head = |phrase: &str| self.thesaurus.head(phrase, &(0..phrase.len())).map(|word| stem(&word.key));
        self.causal.extend(head(cause).zip(head(effect)).map(<[String; 2]>::from));
    }

    /// Takes the events on either side of each connective.
    pub fn add_text(&mut self, text: &str) {
        static CONNECTIVE: LazyLock<Regex> = LazyLock::new(|| {
            let forward = "caused|causes|causing|led to|leads to|resulted in|results in|triggered|so that|therefore";
            let backward = "caused by|because of|because|due to|as a result of|resulted from|owing to";
            let pattern =
                format!(r"\b(?:(?<backward>{backward})|(?<forward>{forward})|while|meanwhile|whereas|although)\b");
            Regex::new(&pattern).expect("the pattern is valid")
        });
        for sentence in sentences(text).into_iter().map(|span| &text[span]) {
            let Some(connective) = CONNECTIVE.captures(sentence) else { continue };
            let at = connective.get_match().range();
            let before = words(&sentence[..at.start]).into_iter().rev().take(3).find(|word| self.thesaurus.knows(word));
            let Some(pair) = before.zip(self.thesaurus.head(sentence, &(at.end..sentence.len()))) else { continue };
            let [first, last] = [pair.0, pair.1].map(|word| stem(&word.key));
            match ["forward", "backward"].map(|way| connective.name(way).is_some()) {
                [true, _] => self.causal.push([first, last]),
                [_, true] => self.causal.push([last, first]),
                _ => self.apart.push([first, last]),
            }
        }
    }
}
