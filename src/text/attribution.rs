//! Finds what an English sentence only quotes, reports or asks, and does not itself assert.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

use super::{is_function_word, words};

const SPEECH: &str = "says?|said|saying|claim(?:s|ed|ing)?|alleg(?:es?|ed|ing)|tweet(?:s|ed|ing)|insist(?:s|ed|ing)?|\
    assert(?:s|ed|ing)?|accus(?:es?|ed|ing)";
const DOUBT: &str = "allegedly|allegations?|assertions?|purport(?:s|ed|edly|ing)?|supposedly|reportedly|rumou?r(?:s|ed)?|\
    hoax(?:es)?|myths?|misconceptions?|falsely|debunk(?:s|ed)?|pretend(?:s|ed)?";
const BEFORE_THAT: &str = "told(?: \\w+){1,3}|wr[io]te|writes|post(?:s|ed)?|argue[sd]?|believe[sd]?|thinks?|stat(?:e[sd]|ing|ement)|\
    declare[sd]|warn(?:s|ed)|(?:is|was|been) reported|theory|belief|idea|notion|lie|untrue|false";
const HEARSAY: &str = "according to (?:(?-i:[A-Z][a-z]+ [A-Z])|(?:an? |the |some |one )?(?:\\w+ )?\
    (?:post|meme|tweet|email|video|blog|ad|critic|legend)s?\\b)\\w*";

/// Words that put a statement in somebody else's mouth. "Found" and "showed" vouch for it, and are not here.
static CUES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!(r"(?i)\b(?:({SPEECH})|{DOUBT}|(?:{BEFORE_THAT}) that|{HEARSAY})\b"))
        .expect("the pattern is valid")
});
/// Fewer words between quotes are a title or a term.
const SHORTEST_QUOTATION: usize = 6;

/// The parts of one of a text's sentences that it does not assert, as bytes of the sentence. A report is evidence
/// for a `claim` about what somebody said, and a word that the claim has too is no cue.
pub fn reported(text: &str, sentence: &Range<usize>, claim: &str) -> Vec<Range<usize>> {
    let own = &text[sentence.clone()];
    let whole = 0..own.len();
    let has_speaker = |cue: &Range<usize>| words(&claim[..cue.start]).iter().any(|word| !is_function_word(&word.key));
    if cues(claim).any(|(cue, is_speech)| is_speech && has_speaker(&cue)) {
        return Vec::new();
    }
    let is_question = own.trim_end_matches(['"', '”', '’', ')']).ends_with(['?', '？']);
    if is_question || own.starts_with(['\'', '‘']) && own.ends_with(['\'', '’']) || is_labelled(text, sentence) {
        return vec![whole];
    }
    let is_shared = |cue: &Range<usize>| {
        cues(claim).any(|(other, is_speech)| !is_speech && claim[other].eq_ignore_ascii_case(&own[cue.clone()]))
    };
    let parts = cues(own).filter(|(cue, _)| !is_shared(cue)).map(|(cue, _)| {
        // "…, said Ines" and "That … is a myth" reach back. "He said that …" reaches on.
        let (since_comma, after) = (own[..cue.start].rsplit_once(',').map(|(_, since)| since), &own[cue.end..]);
        let is_tag =
            since_comma.is_some_and(|since| since.split_whitespace().count() <= 3 && !after.starts_with(" that"));
        if is_tag || after.split_whitespace().count() <= 4 || after.starts_with([',', '.']) {
            whole.clone()
        } else {
            cue.start..own.len()
        }
    });
    parts.chain(quotations(text, sentence)).collect()
}

/// Each with whether it is a verb of speech. An insurer's claim is none.
fn cues(text: &str) -> impl Iterator<Item = (Range<usize>, bool)> {
    let found = CUES.captures_iter(text).map(|found| (found.get_match().range(), found.get(1).is_some()));
    found.filter(|(cue, _)| {
        let after = text[cue.end..].split_whitespace().next().unwrap_or_default();
        let is_noun = !after.starts_with(char::is_alphabetic)
            || ["must", "may", "is", "are", "will", "can", "for", "of", "form", "within", "and", "or"].contains(&after);
        !["claim", "claims"].contains(&text[cue.clone()].to_lowercase().as_str())
            || after.starts_with([':', '"', '“'])
            || !is_noun
            || text[..cue.start].trim_end().ends_with(" he")
            || text[..cue.start].trim_end().ends_with(" she")
    })
}

/// Whether it follows a lead-in such as "The claim:".
fn is_labelled(text: &str, sentence: &Range<usize>) -> bool {
    let before = text[..sentence.start].trim_end();
    before.ends_with(':') && CUES.is_match(&before[before.ceil_char_boundary(before.len().saturating_sub(40))..])
}

/// A quotation may have begun in an earlier sentence of the line, and may run on past this one.
fn quotations(text: &str, sentence: &Range<usize>) -> Vec<Range<usize>> {
    let from = text.ceil_char_boundary(sentence.start.saturating_sub(2000));
    let line = text[from..sentence.start].rfind('\n').map_or(from, |at| from + at + 1);
    let (mut open, mut parts) = (None, Vec::new());
    for (at, mark) in text[line..sentence.end].match_indices(['"', '“', '”']).map(|(at, mark)| (line + at, mark)) {
        let starts_word = text[..at].chars().next_back().is_none_or(|c| c.is_whitespace() || "([:—".contains(c));
        match open.take() {
            Some(start) if mark != "“" => parts.push(start..at),
            _ => open = (mark == "“" || mark == "\"" && starts_word).then_some(at),
        }
    }
    let parts = parts.into_iter().chain(open.map(|start| start..sentence.end)).filter(|part| part.end > sentence.start);
    let is_speech = |part: &Range<usize>| {
        let words = text[part.clone()].split_whitespace();
        let is_title =
            2 * words.clone().filter(|word| word.starts_with(char::is_uppercase)).count() > words.clone().count();
        words.count() >= SHORTEST_QUOTATION && !is_title || part.len() + 3 >= sentence.len()
    };
    parts.filter(is_speech).map(|part| part.start.saturating_sub(sentence.start)..part.end - sentence.start).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::sentences;

    #[test]
    fn only_the_writers_own_words_are_asserted() {
        let asserts_it = |text: &str| {
            let at = text.find("moon").unwrap();
            let sentence = sentences(text).into_iter().find(|span| span.contains(&at)).unwrap();
            !reported(text, &sentence, "The moon is a hoax.").iter().any(|part| part.contains(&(at - sentence.start)))
        };
        for text in [
            "A viral post claims that the moon is hollow and full of gold.",
            "The moon is hollow, he said.",
            "That the moon is hollow is a myth.",
            "The moon is hollow, said Senator Ines Okafor of Tarn on Monday.",
            "According to Ines Okafor, the moon is hollow and full of gold.",
            "Ines said that the moon is a hoax and always was.",
            "Is the moon hollow?",
            "He was firm. “Listen to me. The moon is hollow. Look it up.”",
            "The claim:\nThe moon is hollow.",
        ] {
            assert!(!asserts_it(text), "{text}");
        }
        for text in [
            "The moon is solid, though some people say that it is hollow inside.",
            "Claims for a trip to the moon lapse 30 days after the claim.",
            "The survey found that the moon is solid.",
            "She sang \"Blue moon\" on a 12\" record.",
        ] {
            assert!(asserts_it(text), "{text}");
        }
    }
}
