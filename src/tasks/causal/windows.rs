//! Cuts a text into the pieces that are read one at a time.

use std::ops::Range;

use super::events::in_order;
use crate::text::{points_back, sentences};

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

/// If events are given, only the windows that hold two.
pub fn windows(text: &str, given: Vec<Range<usize>>) -> Vec<Window> {
    let (given, sentences) = (in_order(given), sentences(text));
    let window = |(at, own): (usize, &Range<usize>)| {
        let is_context =
            |before: &&Range<usize>| own.end - before.start <= MOST_JOINED_BYTES && points_back(&text[own.clone()]);
        let first = sentences[..at].last().filter(is_context).unwrap_or(own);
        if given.is_empty() {
            return Some(Window { span: first.start..own.end, own_start: own.start, events: None });
        }
        // An event belongs to the first sentence that it reaches into, which is stretched to hold it.
        let before = |end: usize| given.partition_point(|event| event.start < end);
        let after = |sentence: &Range<usize>| {
            let earlier = sentences[..=at].iter().rev().find(|earlier| earlier.end <= sentence.start);
            earlier.map_or(0, |earlier| before(earlier.end))
        };
        let events @ [earliest, .., latest] = &given[after(first)..before(own.end)] else { return None };
        let span = first.start.min(earliest.start)..own.end.max(latest.end);
        let own_start = given.get(after(own)).map_or(own.start, |event| event.start.min(own.start));
        let events = events.iter().map(|event| event.start - span.start..event.end - span.start).collect();
        Some(Window { span, own_start, events: Some(events) })
    };
    sentences.iter().enumerate().filter_map(window).collect()
}
