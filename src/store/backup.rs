//! A data folder as one file: a signature, then frames, each after its length.

use std::{
    fs,
    io::Read,
    iter::{from_fn, once},
    path::Path,
};

use serde::{Deserialize, Serialize};

use super::{
    GraphFiles, Log, StoreError, frame,
    log::{self, Row},
};
use crate::index::Graph;

const SIGNATURE: &[u8; 16] = b"factmem backup 1";

#[derive(Serialize, Deserialize)]
enum Item {
    Row(Row),
    /// A graph that was built again would find slightly other neighbours.
    Graph(u128, Graph),
    /// Shows that the file was not cut short.
    End,
}

/// The file's bytes, in pieces. They show the log as it is now, whatever is written meanwhile.
pub fn backup<'a>(
    log: &Log,
    graphs: &'a GraphFiles,
) -> Result<impl Iterator<Item = Result<Vec<u8>, StoreError>> + use<'a>, StoreError> {
    let graphs = graphs.all().map(|(digest, graph)| Ok(Item::Graph(digest, graph)));
    let items = log.rows()?.map(|row| row.map(Item::Row)).chain(graphs).chain([Ok(Item::End)]);
    let frames = items.map(|item| {
        let frame = frame::encode(&item?);
        Ok([&(frame.len() as u64).to_le_bytes(), frame.as_slice()].concat())
    });
    Ok(once(Ok(SIGNATURE.to_vec())).chain(frames))
}

/// Makes a data folder from a backup. A damaged one leaves no memory there.
pub fn restore(mut backup: impl Read, folder: &Path) -> Result<(), StoreError> {
    if folder.join(log::FILE).exists() {
        return Err(StoreError::Occupied(folder.into()));
    }
    if read_array(&mut backup)? != *SIGNATURE {
        return Err(StoreError::NotABackup);
    }
    fs::create_dir_all(folder)?;
    let graphs = GraphFiles::in_data_folder(folder);
    let mut next_row = || loop {
        let (length, mut frame) = (u64::from_le_bytes(read_array(&mut backup)?), Vec::new());
        backup.by_ref().take(length).read_to_end(&mut frame)?;
        match frame::decode(&frame).map_err(|_| StoreError::NotABackup)? {
            Item::Row(row) => return Ok(Some(row)),
            Item::Graph(digest, graph) => graphs.save(digest, &graph)?,
            Item::End => return Ok(None),
        }
    };
    log::create(folder, from_fn(|| next_row().transpose()))?;
    log::sync_folder(folder)
}

fn read_array<const N: usize>(backup: &mut impl Read) -> Result<[u8; N], StoreError> {
    let mut bytes = [0; N];
    backup.read_exact(&mut bytes).map(|()| bytes).map_err(|_| StoreError::NotABackup)
}
