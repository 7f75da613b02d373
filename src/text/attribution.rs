//! Finds what an English sentence only quotes, reports or asks, and does not itself assert.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

/// Words that put a statement in somebody else's mouth. "Found" and "showed" vouch for it, and are not here.
static CUES: LazyLock<Regex> = LazyLock::new(|| {
    let verbs = "says?|said|saying|claims?|claimed|claiming|alleg(?:es?|ed|edly|ing|ations?)|tweet(?:s|ed|ing)|\
        insist(?:s|ed|ing)?|assert(?:s|ed|ing|ions?)?|accus(?:es?|ed|ing)|purport(?:s|ed|edly|ing)?|supposedly|\
        rumou?r(?:s|ed)?|hoax(?:es)?|myths?|misconceptions?|falsely|debunk(?:s|ed)?|pretend(?:s|ed)?";
    let with_clause = "told(?: \\w+){1,3}|wr[io]te|writes|post(?:s|ed)?|argue[sd]?|believe[sd]?|thinks?|stat(?:e[sd]|ing|ement)|\
        declare[sd]|warn(?:s|ed)|theory|belief|idea|notion|lie|untrue|false";
    let sources = "according to (?:an? |the |some |one )?(?:\\w+ )?(?:posts?|memes?|tweets?|emails?|videos?|blogs?|ads?|critics|legend)";
    Regex::new(&format!(r"(?i)\b(?:{verbs}|(?:{with_clause}) that|{sources})\b")).expect("the pattern is valid")
});
/// Fewer words between quotes are a title or a term.
const SHORTEST_QUOTATION: usize = 6;

/// Whether a claim is itself about what somebody said, so that a report of that is evidence.
pub fn is_about_speech(claim: &str) -> bool {
    CUES.find(claim).is_some_and(|cue| cue.start() > 0)
}

/// The parts of one of a text's sentences that it does not assert, as bytes of the sentence.
pub fn reported(text: &str, sentence: &Range<usize>) -> Vec<Range<usize>> {
    let own = &text[sentence.clone()];
    let whole = 0..own.len();
    if own.trim_end_matches(['"', '”', '’', ')']).ends_with(['?', '？']) || is_labelled(text, sentence) {
        return vec![whole];
    }
    let mut parts = quotations(text, sentence);
    for cue in CUES.find_iter(own) {
        // "…, he said" and "That … is a myth" reach back. "He said that …" reaches on.
        let after = &own[cue.end()..];
        let reaches_back = after.split_whitespace().count() <= 4 || after.starts_with([',', '.']);
        parts.push(if reaches_back { whole.clone() } else { cue.start()..own.len() });
    }
    parts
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
            !reported(text, &sentence).iter().any(|part| part.contains(&(at - sentence.start)))
        };
        for text in [
            "A viral post claims that the moon is hollow and full of gold.",
            "The moon is hollow, he said.",
            "That the moon is hollow is a myth.",
            "Is the moon hollow?",
            "He was firm. “Listen to me. The moon is hollow. Look it up.”",
            "The claim:\nThe moon is hollow.",
        ] {
            assert!(!asserts_it(text), "{text}");
        }
        for text in [
            "The moon is solid, though some people say that it is hollow inside.",
            "The survey found that the moon is solid.",
            "She sang \"Blue moon\" on a 12\" record.",
        ] {
            assert!(asserts_it(text), "{text}");
        }
    }
}
