//! Tells a line break that only wraps a sentence from one that ends it.

use std::ops::RangeInclusive;

use super::words::is_unspaced;

/// The widths, in columns, at which people and their editors wrap text.
const MARGINS: RangeInclusive<usize> = 56..=132;
/// A narrower line is more likely a heading or an item, even before a lower-case one.
const NARROWEST_PROSE: usize = 30;
const STOPS: [char; 7] = ['.', '!', '?', '…', '。', '！', '？'];
/// No sentence or heading ends with one of these.
const DANGLING: [&str; 12] = ["the", "a", "an", "of", "and", "or", "to", "with", "from", "by", "that", "than"];

/// The text with a space for each byte of a line break that wraps, so that offsets hold for both.
pub fn unwrapped(text: &str) -> String {
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let mut wraps = vec![false; lines.len()];
    for at in (1..lines.len()).rev() {
        let next = lines[at].trim();
        let stops = next.match_indices(STOPS).map(|(at, stop)| &next[at + stop.len()..]);
        let is_finished =
            wraps[at] || stops.into_iter().any(|rest| !rest.starts_with(|c: char| c.is_ascii_alphanumeric()));
        wraps[at - 1] = is_wrap(lines[at - 1].trim(), next, is_finished);
    }
    let mut flowing = String::with_capacity(text.len());
    for (line, wraps) in lines.into_iter().zip(wraps) {
        let kept = if wraps { line.trim_end_matches(['\r', '\n']) } else { line };
        flowing.push_str(kept);
        flowing.extend(std::iter::repeat_n(' ', line.len() - kept.len()));
    }
    flowing
}

/// `is_finished`: the text that `next` begins goes on to a full stop.
fn is_wrap(line: &str, next: &str, is_finished: bool) -> bool {
    let is_closed = line.trim_end_matches(['"', '”', '’', ')', '」']).ends_with(STOPS) || line.ends_with([':', '：']);
    if line.is_empty() || next.is_empty() || is_closed || is_block(line) || is_block(next) || is_item(next) {
        return false;
    }
    let is_dangling =
        line.ends_with([',', '，', '、']) || line.rsplit(' ').next().is_some_and(|last| DANGLING.contains(&last));
    let (own, next_word) = (width(line), next.split([' ', '，', '。']).next().map_or(0, width));
    let is_full = MARGINS.contains(&own) && own + next_word >= width(next);
    is_dangling || is_finished && (is_full || own >= NARROWEST_PROSE && next.starts_with(char::is_lowercase))
}

/// A Markdown heading, table row, rule or fence.
fn is_block(line: &str) -> bool {
    line.starts_with(['#', '|']) || ["```", "---", "==="].iter().any(|mark| line.starts_with(mark))
}

fn is_item(line: &str) -> bool {
    let numbered = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let marks: &[&str] = if numbered.len() < line.len() { &[". ", ") "] } else { &["- ", "* ", "+ ", "• "] };
    marks.iter().any(|mark| numbered.starts_with(mark))
}

fn width(line: &str) -> usize {
    line.chars().map(|c| 1 + usize::from(is_unspaced(c))).sum()
}
