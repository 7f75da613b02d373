//! The most that a file may hold, so that a small compressed one cannot exhaust the memory.

use std::io::{self, BufRead, ErrorKind, Read, Take};

/// What it is for, and the most bytes.
#[derive(Clone, Copy)]
pub struct Bound(&'static str, pub u64);

/// As large as an import may be.
pub const FILE: Bound = Bound("a file, once it is decompressed,", 4 << 30);
/// These three are one record each, and as large as a message may be.
pub const LINE: Bound = Bound("a line", 64 << 20);
pub const ROW: Bound = Bound("a row, or one whose quote is never closed,", LINE.1);
pub const PROSE: Bound = Bound("a text file", LINE.1);
/// These two are held in memory whole.
pub const WORKBOOK: Bound = Bound("a workbook, once it is unpacked,", 1 << 30);
pub const FEED: Bound = Bound("a file of ClaimReviews", 1 << 30);
/// From a sheet's first cell to its last, the empty ones too. They take as much memory as a workbook may.
pub const MOST_CELLS: u64 = 32_000_000;

/// A reader that fails past its bound.
pub struct Bounded<R>(Take<R>, Bound);

impl Bound {
    pub fn on<R: Read>(self, source: R) -> Bounded<R> {
        Bounded(source.take(self.1 + 1), self)
    }

    pub fn check(self, bytes: u64) -> io::Result<()> {
        let Self(what, most) = self;
        let refusal = || io::Error::new(ErrorKind::FileTooLarge, format!("{what} may have {most} bytes. Split it"));
        if bytes > most { Err(refusal()) } else { Ok(()) }
    }
}

impl<R> Bounded<R> {
    fn check(&self) -> io::Result<()> {
        let Self(source, bound) = self;
        bound.check(bound.1 + 1 - source.limit())
    }
}

impl<R: Read> Read for Bounded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.check().and_then(|()| self.0.read(buffer))
    }
}

impl<R: BufRead> BufRead for Bounded<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.check().and_then(|()| self.0.fill_buf())
    }

    fn consume(&mut self, count: usize) {
        self.0.consume(count);
    }
}
