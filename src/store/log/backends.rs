//! The two ways in which redb is given a file.

use std::{
    io::{self, ErrorKind},
    ops::Bound,
};

use parking_lot::RwLock;
use redb::{BackendError, StorageBackend};

type Outcome<T = ()> = Result<T, BackendError>;

/// The file itself, with redb's lock on it.
#[derive(Debug)]
pub struct Direct(pub Box<dyn StorageBackend>);

impl StorageBackend for Direct {
    fn len(&self) -> Outcome<u64> {
        self.0.len()
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Outcome {
        self.0.read(offset, out)
    }

    fn set_len(&self, length: u64) -> Outcome {
        self.0.set_len(length)
    }

    fn sync_data(&self) -> Outcome {
        self.0.sync_data()
    }

    fn write(&self, offset: u64, data: &[u8]) -> Outcome {
        self.0.write(offset, data)
    }

    fn try_lock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Outcome<bool> {
        self.0.try_lock_range(start, end)
    }

    fn unlock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Outcome {
        self.0.unlock_range(start, end)
    }

    fn close(&self) -> Outcome {
        self.0.close()
    }
}

/// Keeps what is written in memory. redb writes even to open a file, and one that is refused must stay as it was.
#[derive(Debug)]
pub struct Overlay {
    file: Box<dyn StorageBackend>,
    changes: RwLock<Changes>,
}

#[derive(Debug)]
struct Changes {
    length: u64,
    /// So much of the file has not been cut off.
    kept: u64,
    /// Oldest first.
    writes: Vec<(u64, Vec<u8>)>,
}

impl Overlay {
    pub fn new(file: Box<dyn StorageBackend>) -> Outcome<Self> {
        let length = file.len()?;
        Ok(Self { file, changes: RwLock::new(Changes { length, kept: length, writes: Vec::new() }) })
    }
}

impl StorageBackend for Overlay {
    fn len(&self) -> Outcome<u64> {
        Ok(self.changes.read().length)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Outcome {
        let (changes, end) = (self.changes.read(), offset.saturating_add(out.len() as u64));
        if end > changes.length {
            return Err(io::Error::new(ErrorKind::UnexpectedEof, "the file is cut short").into());
        }
        let (stored, grown) = out.split_at_mut((changes.kept.clamp(offset, end) - offset) as usize);
        self.file.read(offset.min(changes.kept), stored)?;
        grown.fill(0);
        for (start, bytes) in &changes.writes {
            let (from, to) = (offset.max(*start), end.min(start + bytes.len() as u64));
            if from < to {
                let within = |origin| (from - origin) as usize..(to - origin) as usize;
                out[within(offset)].copy_from_slice(&bytes[within(*start)]);
            }
        }
        Ok(())
    }

    fn set_len(&self, length: u64) -> Outcome {
        let mut changes = self.changes.write();
        (changes.length, changes.kept) = (length, changes.kept.min(length));
        changes.writes.iter_mut().for_each(|(start, bytes)| bytes.truncate(length.saturating_sub(*start) as usize));
        Ok(())
    }

    fn sync_data(&self) -> Outcome {
        Ok(())
    }

    fn write(&self, offset: u64, data: &[u8]) -> Outcome {
        self.changes.write().writes.push((offset, data.into()));
        Ok(())
    }
}
