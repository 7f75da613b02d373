//! Splits text into sentences.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use super::wrapping::unwrapped;

/// A run with no punctuation is cut into pieces of this many bytes.
const LONGEST: usize = 1024;

/// Words whose full stop seldom ends a sentence.
const ABBREVIATIONS: [&str; 41] = [
    "Mr", "Mrs", "Ms", "Dr", "Prof", "Rev", "St", "Mt", "Ft", "Gen", "Lt", "Col", "Maj", "Sgt", "Capt", "Adm", "Sen",
    "Sens", "Rep", "Reps", "Gov", "Del", "Atty", "Pres", "Hon", "Jan", "Feb", "Aug", "Sept", "Oct", "Nov", "Dec",
    "Fig", "Vol", "No", "vs", "v", "cf", "e.g", "i.e", "approx",
];

/// Words that start a sentence, and no name.
const OPENERS: [&str; 14] =
    ["The", "Then", "This", "That", "There", "It", "He", "She", "They", "We", "You", "But", "In", "If"];

/// The bytes of each sentence, in order and with no space around them. A line break ends a
/// sentence unless it plainly wraps one.
pub fn sentences(text: &str) -> Vec<Range<usize>> {
    let flowing = unwrapped(text);
    let mut spans: Vec<Range<usize>> = Vec::new();
    for (start, piece) in flowing.split_sentence_bound_indices() {
        match spans.last_mut() {
            Some(last) if last.len() < LONGEST && runs_on(&flowing[last.clone()], piece) => last.end += piece.len(),
            _ => spans.push(start..start + piece.len()),
        }
    }
    let pieces = spans.into_iter().flat_map(|span| shortened(text, span));
    pieces.map(|span| trimmed(text, span)).filter(|span| text[span.clone()].contains(char::is_alphanumeric)).collect()
}

/// Whether Unicode's rules, which know no abbreviations, were wrong to break here.
fn runs_on(before: &str, after: &str) -> bool {
    let before = before.trim_end_matches(' ');
    let Some(stem) = before.strip_suffix('.') else {
        return before.ends_with(['"', '”', '’', ')']) && after.starts_with(char::is_lowercase);
    };
    let word = stem.rsplit(|c: char| !c.is_alphanumeric() && c != '.').next().unwrap_or_default();
    let is_initial = |part: &str| part.chars().count() == 1 && part.starts_with(char::is_uppercase);
    let is_list_number = stem.trim_start().bytes().all(|byte| byte.is_ascii_digit());
    let is_refusal = word == "No" && !after.starts_with(char::is_numeric);
    let next = after.split(' ').next().unwrap_or_default();
    let ends_in_initial = word.split('.').all(is_initial) && !OPENERS.contains(&next);
    is_list_number || ends_in_initial || ABBREVIATIONS.contains(&word) && !is_refusal
}

fn shortened(text: &str, mut rest: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    std::iter::from_fn(move || {
        let start = rest.start;
        rest.start += opening(&text[rest.clone()], LONGEST).len();
        (start < rest.start).then_some(start..rest.start)
    })
}

/// The start of a text, of at most so many bytes, and cut at a space if one is near.
pub fn opening(text: &str, most_bytes: usize) -> &str {
    let start = &text[..text.floor_char_boundary(most_bytes)];
    let space = start.rfind(char::is_whitespace).filter(|&space| start.len() < text.len() && space > most_bytes / 2);
    &start[..space.unwrap_or(start.len())]
}

fn trimmed(text: &str, span: Range<usize>) -> Range<usize> {
    let start = span.end - text[span.clone()].trim_start().len();
    start..start + text[span].trim().len()
}

#[cfg(test)]
mod tests {
    use rand::{SeedableRng, seq::IndexedRandom};

    use super::*;

    /// `|` marks where the sentences part.
    #[track_caller]
    fn assert_splits(marked: &str) {
        let text = marked.replace('|', "");
        let found: Vec<_> = sentences(&text).into_iter().map(|span| &text[span]).collect();
        assert_eq!(found, marked.split('|').map(str::trim).collect::<Vec<_>>());
    }

    #[test]
    fn abbreviations_and_quotes_end_no_sentence() {
        assert_splits(
            "Dr. J. R. Okafor left the U.S. Senate on Jan. 5. |\"Why?\" she asked. |No. |It cost 3.5 million.",
        );
        assert_splits("Take vitamin C. |Then rest.");
        assert_splits("1. Stop the pump.\n|2. Drain it.");
    }

    #[test]
    fn chinese_and_korean_are_split() {
        assert_splits("北京是首都。|上海很大！|你去过吗？");
        assert_splits("서울은 수도이다. |부산은 항구이다.");
    }

    #[test]
    fn a_line_break_ends_a_sentence_unless_it_wraps_one() {
        assert_splits(
            "# On call\n|Pager rota\n|- ledger: Ines\n|- search: Bo\n\n|billing-api is ours\n|cart-api is not",
        );
        assert_splits(
            "The ferry leaves the harbour at dawn and calls\r\nat three islands. |It is run by the\nNorth Line.",
        );
        assert_splits("After the storm had passed, the harbour master telephoned Captain\nIversen at home.");
        assert_splits("这艘渡轮每天黎明时分离开港口，\n中午以前停靠三个岛屿。\n|时刻表\n|渡轮七点出发。");
    }

    #[test]
    fn sentences_are_short_and_ordered_and_lose_no_letter() {
        let parts = ["Dr.", " ", "\n", "\r\n", "é", "서", "。", "the", "?\"", "- ", "A", "\u{2029}", &"漢".repeat(400)];
        let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        for _ in 0..300 {
            let text: String = (0..30).map(|_| *parts.choose(&mut rng).unwrap()).collect();
            let spans = sentences(&text);
            let letters = |text: &str| text.chars().filter(|c| c.is_alphanumeric()).count();
            assert!(spans.is_sorted_by(|a, b| a.end <= b.start) && spans.iter().all(|span| span.len() <= LONGEST));
            assert_eq!(spans.into_iter().map(|span| letters(&text[span])).sum::<usize>(), letters(&text), "{text:?}");
        }
    }
}
