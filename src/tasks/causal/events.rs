//! The rules for event mentions that a caller gives.

use std::ops::Range;

use itertools::Itertools;

const MOST_EVENT_BYTES: usize = 512;

/// Why one of the events cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum EventFault {
    #[error("it ends at {end}, and the text has {length} bytes. Offsets count UTF-8 bytes")]
    OutOfRange { end: usize, length: usize },
    #[error("it runs from {start} to {end}, and so holds nothing. The end is exclusive, and must come after the start")]
    Empty { start: usize, end: usize },
    #[error("byte {0} is inside a character. Offsets count UTF-8 bytes, not characters")]
    SplitsCharacter(usize),
    #[error("it holds no letter or digit. Check its offsets, which count UTF-8 bytes")]
    Blank,
    #[error("it has over {MOST_EVENT_BYTES} bytes. Mark only the words that name the event")]
    TooLong,
    #[error("it overlaps events[{0}]. Keep one of them")]
    Overlaps(usize),
}

/// On failure, says which event is at fault.
pub fn check_events(text: &str, events: &[Range<usize>]) -> Result<(), (usize, EventFault)> {
    for (index, &Range { start, end }) in events.iter().enumerate() {
        let split = [start, end].into_iter().find(|&at| !text.is_char_boundary(at));
        let fault = match split {
            _ if start >= end => EventFault::Empty { start, end },
            _ if end > text.len() => EventFault::OutOfRange { end, length: text.len() },
            Some(at) => EventFault::SplitsCharacter(at),
            None if end - start > MOST_EVENT_BYTES => EventFault::TooLong,
            None if !text[start..end].contains(char::is_alphanumeric) => EventFault::Blank,
            None => continue,
        };
        return Err((index, fault));
    }
    let mut neighbours = (0..events.len()).sorted_by_key(|&index| events[index].start).tuple_windows();
    match neighbours.find(|&(first, next)| events[next].start < events[first].end) {
        Some((first, next)) => Err((first.max(next), EventFault::Overlaps(first.min(next)))),
        None => Ok(()),
    }
}

pub(super) fn in_order(mut events: Vec<Range<usize>>) -> Vec<Range<usize>> {
    events.sort_unstable_by_key(|event| event.start);
    events
}
