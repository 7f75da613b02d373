//! Splits text into the words by which names are found in it.

use std::ops::Range;

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

use super::fold;

/// A word of a text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Word {
    /// Where it stands, in bytes.
    pub span: Range<usize>,
    /// The word without case or accents.
    pub key: String,
}

/// Runs of letters and digits. `C#`, `C++`, `B-`, `-5` and `$5` keep their signs, and in scripts that set no
/// space after a name each character is a word.
pub fn words(text: &str) -> Vec<Word> {
    let mut words = Vec::new();
    let mut chars = text.char_indices().peekable();
    while let Some((start, first)) = chars.next() {
        if !first.is_alphanumeric() {
            continue;
        }
        let continues = |c: char| c.is_alphanumeric() && !is_unspaced(c) && !is_unspaced(first);
        while chars.next_if(|&(_, c)| continues(c) || is_combining_mark(c) || is_trailing_jamo(c)).is_some() {}
        let letters_end = chars.peek().map_or(text.len(), |&(at, _)| at);
        let after_signs = text[letters_end..].trim_start_matches(['#', '+']);
        let end = if after_signs.starts_with(char::is_alphabetic) && after_signs.starts_with(|c| !is_unspaced(c)) {
            letters_end
        } else {
            text.len() - after_signs.len()
        };
        let end = end + usize::from(text[end..].strip_prefix('-').is_some_and(|rest| is_apart(rest.chars().next())));
        let signless = text[..start].trim_end_matches(['-', '−', '$', '€', '£', '¥', '₹']);
        let start = if first.is_numeric() && is_apart(signless.chars().next_back()) { signless.len() } else { start };
        words.push(Word { span: start..end, key: key(&text[start..end]) });
    }
    words
}

/// Words with nothing between them, so that every way to separate a name gives the same text.
/// Numbers stay apart: `1.50` is not `150`.
pub fn run_together(words: &[Word]) -> String {
    let mut joined = String::new();
    for word in words {
        if joined.ends_with(char::is_numeric) && word.key.starts_with(char::is_numeric) {
            joined.push(' ');
        }
        joined.push_str(&word.key);
    }
    joined
}

/// An English word without its inflection: `owned` and `owns` give `own`.
pub fn stem(key: &str) -> String {
    Stemmer::create(Algorithm::English).stem(key).into_owned()
}

/// What keyword search matches: each word's stem, and in unspaced scripts each two neighbouring characters too.
pub fn terms(text: &str) -> Vec<String> {
    let words = words(text);
    let are_paired = |pair: &&[Word]| {
        pair[0].span.end == pair[1].span.start && pair.iter().all(|word| word.key.starts_with(is_unspaced))
    };
    let pairs = words.windows(2).filter(are_paired).map(run_together);
    words.iter().map(|word| stem(&word.key)).chain(pairs).collect()
}

/// Whether a sign beside this character belongs to the word on its other side.
fn is_apart(neighbour: Option<char>) -> bool {
    neighbour.is_none_or(|c| c.is_whitespace() || "(),.?!".contains(c))
}

fn key(word: &str) -> String {
    let folded = fold(word);
    if folded.is_ascii() {
        return folded;
    }
    let is_accent = |c: &char| ('\u{300}'..='\u{36f}').contains(c);
    folded.nfkd().filter(|c| !is_accent(c)).map(without_stroke).nfc().collect()
}

/// Unicode does not decompose these, though people type them as the bare letter.
fn without_stroke(letter: char) -> char {
    match letter {
        'ø' => 'o',
        'ł' => 'l',
        'đ' | 'ð' => 'd',
        'ı' => 'i',
        other => other,
    }
}

/// Thai to Khmer, Chinese, Japanese, and Korean, whose particles join the name before them.
pub(super) fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1100}'..='\u{11ff}'
        | '\u{1780}'..='\u{17ff}' | '\u{2e80}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}'
        | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}')
}

/// The vowel or last consonant of a decomposed Korean syllable.
fn is_trailing_jamo(c: char) -> bool {
    ('\u{1160}'..='\u{11ff}').contains(&c)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keys(text: &str) -> Vec<String> {
        words(text).into_iter().map(|word| word.key).collect()
    }

    #[test]
    fn words_lose_case_and_accents_and_keep_signs() {
        assert_eq!(keys("Is Søren's C# (or C++) in Łódź?"), ["is", "soren", "s", "c#", "or", "c++", "in", "lodz"]);
        assert_eq!(keys("salt+pepper"), ["salt", "pepper"]);
        assert_eq!(keys("B-, -50 or $3 at pg-7 - 2"), ["b-", "-50", "or", "$3", "at", "pg", "7", "2"]);
    }

    #[test]
    fn unspaced_scripts_split_by_character() {
        assert_eq!(keys("谁负责api服务"), ["谁", "负", "责", "api", "服", "务"]);
        assert_eq!(keys(&"서울은".nfd().collect::<String>()), ["서", "울", "은"]);
    }

    #[test]
    fn separators_do_not_matter_except_between_numbers() {
        let joined = |text| run_together(&words(text));
        assert_eq!(joined("notify_worker"), joined("NotifyWorker"));
        assert_ne!(joined("1.50"), joined("150"));
    }
}
