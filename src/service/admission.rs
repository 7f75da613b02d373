//! Turns calls away when they keep coming faster than they can be served.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::{Invalid, ServiceError, limits::MOST_IMPORT_BYTES};

/// So many calls of one kind may always be under way.
const CROWD: u32 = 100;
/// There may be more, for as long as they can all be served in this time.
const LONGEST_WAIT: Duration = Duration::from_millis(500);
/// A burst may go past that for so long, and up to so many calls.
const PATIENCE: Duration = Duration::from_millis(250);
pub const MOST_CALLS: u32 = 4096;
/// The pace is an average over about so many calls.
const SMOOTHING: u32 = 64;

/// Counts the calls of one kind, so that a flood of them shuts out no others.
#[derive(Default)]
pub(super) struct Gate(Mutex<Traffic>);

#[derive(Default)]
struct Traffic {
    calls: u32,
    /// The time from the end of one call to the end of the next, idle time aside.
    pace: Duration,
    last_progress: Option<Instant>,
    jammed_since: Option<Instant>,
}

/// A call that is under way.
pub(super) struct Pass<'a>(&'a Gate);

impl Gate {
    pub fn enter(&self) -> Result<Pass<'_>, ServiceError> {
        let (mut traffic, now) = (self.0.lock(), Instant::now());
        let calls = traffic.calls;
        if calls >= MOST_CALLS || traffic.jams_at(calls) && now - *traffic.jammed_since.get_or_insert(now) > PATIENCE {
            return Err(ServiceError::Overloaded { calls });
        }
        traffic.last_progress.get_or_insert(now);
        traffic.calls += 1;
        Ok(Pass(self))
    }
}

impl Traffic {
    fn jams_at(&self, calls: u32) -> bool {
        calls >= CROWD && self.pace * calls > LONGEST_WAIT
    }
}

impl Drop for Pass<'_> {
    fn drop(&mut self) {
        let (mut traffic, now) = (self.0.0.lock(), Instant::now());
        traffic.calls -= 1;
        let gap = traffic.last_progress.map_or(Duration::ZERO, |last| now - last);
        traffic.pace = (traffic.pace * (SMOOTHING - 1) + gap) / SMOOTHING;
        traffic.last_progress = (traffic.calls > 0).then_some(now);
        // Only once it has eased by half, or a steady flood would pass for one burst after another.
        if !traffic.jams_at(2 * traffic.calls) {
            traffic.jammed_since = None;
        }
    }
}

/// Counts the bytes that the imports under way hold.
#[derive(Default)]
pub(super) struct Room(Mutex<u64>);

/// One import's bytes.
pub(super) struct Share<'a> {
    room: &'a Room,
    bytes: u64,
}

impl Room {
    pub fn enter(&self) -> Share<'_> {
        Share { room: self, bytes: 0 }
    }
}

impl Share<'_> {
    pub fn add(&mut self, bytes: usize) -> Result<(), ServiceError> {
        let mut held = self.room.0.lock();
        (*held, self.bytes) = (*held + bytes as u64, self.bytes + bytes as u64);
        if self.bytes > MOST_IMPORT_BYTES {
            return Err(Invalid::new(
                "records",
                format!("an import may take {MOST_IMPORT_BYTES} bytes of memory. Split it"),
            )
            .into());
        }
        if *held > MOST_IMPORT_BYTES { Err(ServiceError::TooManyImports) } else { Ok(()) }
    }
}

impl Drop for Share<'_> {
    fn drop(&mut self) {
        *self.room.0.lock() -= self.bytes;
    }
}

/// One for each call that runs a model.
#[derive(Default)]
pub(super) struct Gates {
    pub ask: Gate,
    pub search_head_pairs: Gate,
    pub search: Gate,
    pub rerank: Gate,
    pub verify: Gate,
    pub match_claim: Gate,
    pub find_causes: Gate,
    pub embed: Gate,
}
