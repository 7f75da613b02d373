//! A note, beside the log, of the last revision that was acknowledged.
//!
//! No checksum covers the bit that tells redb which commit is its last, nor can any show that a whole
//! file is gone. The note is not flushed, so it may lag the log, but it never leads it.

use redb::StorageBackend;
use xxhash_rust::xxh3::xxh3_64;

use crate::store::{Advance, Contents, Disk, StoreError, frame};

pub const FILE: &str = "acknowledged";

/// The hash of a namespace's name, and its revision. Of fixed size, so that one overwrites another.
type Note = [[u8; 8]; 2];

pub fn note(file: &dyn StorageBackend, advance: &Advance) {
    let note: Note = [hash(advance.namespace), advance.to.revision.to_le_bytes()];
    // Failing leaves an older note or none, which is only less of a check.
    file.write(0, &frame::encode(&note)).ok();
}

pub fn confirm(disk: &dyn Disk, contents: &Contents) -> Result<(), StoreError> {
    let Some([namespace, revision]) = read(disk) else { return Ok(()) };
    let revision = u64::from_le_bytes(revision);
    if contents
        .namespaces
        .iter()
        .any(|(name, history)| hash(name) == namespace && history.version().revision >= revision)
    {
        return Ok(());
    }
    Err(StoreError::Damaged(format!(
        "it lacks revision {revision}, which was acknowledged. To accept that loss, remove the file `{FILE}`"
    )))
}

fn read(disk: &dyn Disk) -> Option<Note> {
    let (file, mut bytes) = (disk.has(FILE).ok()?.then(|| disk.open(FILE))?.ok()?, frame::encode(&Note::default()));
    file.read(0, &mut bytes).ok()?;
    frame::decode(&bytes).ok()
}

fn hash(namespace: &str) -> [u8; 8] {
    xxh3_64(namespace.as_bytes()).to_le_bytes()
}
