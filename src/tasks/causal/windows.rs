//! Cuts a text into the pieces that are read one at a time.

use std::ops::Range;

use super::events::in_order;
use crate::text::{fenced_code, points_back, sentences};

/// A sentence brings the one before it only if the two together are this short.
const MOST_JOINED_BYTES: usize = 800;

/// A sentence, after the one before it if it points back to that.
pub struct Window {
    pub span: Range<usize>,
    /// Where its own sentence starts in the text.
    pub own_start: usize,
    /// The events that were given, counted from the window's start.
    pub events: Option<Vec<Range<usize>>>,
}

/// If events are given, only the windows that hold two. If not, all that are not code.
pub fn windows(text: &str, given: Vec<Range<usize>>) -> Vec<Window> {
    let (given, sentences) = (in_order(given), sentences(text));
    let code = if given.is_empty() { fenced_code(text) } else { Vec::new() };
    let is_code =
        |at: usize| code.get(code.partition_point(|block| block.end <= at)).is_some_and(|block| block.start <= at);
    let window = |(at, own): (usize, &Range<usize>)| {
        let is_context =
            |before: &&Range<usize>| own.end - before.start <= MOST_JOINED_BYTES && points_back(&text[own.clone()]);
        let first = sentences[..at].last().filter(is_context).unwrap_or(own);
        if given.is_empty() {
            let start = if is_code(first.start) { own.start } else { first.start };
            return (!is_code(own.start)).then_some(Window {
                span: start..own.end,
                own_start: own.start,
                events: None,
            });
        }
        // An event belongs to the sentence of its first letter, which is stretched to hold it.
        let first_letter =
            |event: &Range<usize>| event.start + text[event.clone()].find(char::is_alphanumeric).unwrap_or_default();
        let before = |byte: usize| given.partition_point(|event| first_letter(event) < byte);
        let events @ [earliest, .., latest] = &given[before(first.start)..before(own.end)] else { return None };
        let span = first.start.min(earliest.start)..own.end.max(latest.end);
        let own_start = given.get(before(own.start)).map_or(own.start, |event| event.start.min(own.start));
        let events = events.iter().map(|event| event.start - span.start..event.end - span.start).collect();
        Some(Window { span, own_start, events: Some(events) })
    };
    sentences.iter().enumerate().filter_map(window).collect()
}
