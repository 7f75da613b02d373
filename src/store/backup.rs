//! A memory as one file: a signature, then frames, each after its length.

use std::{
    io::Read,
    iter::{from_fn, once},
    path::Path,
};

use serde::{Deserialize, Serialize};

use super::{Commit, Contents, Folder, GraphFiles, Log, Settings, StoreError, frame, rows::Row};
use crate::{encoder::EncoderIdentity, index::Graph};

const SIGNATURE: &[u8; 16] = b"factmem backup 1";

#[derive(Serialize, Deserialize)]
enum Item {
    Row(Row),
    /// A graph that was built again would find slightly other neighbours.
    Graph(u128, Graph),
    /// Shows that the file was not cut short.
    End,
}

/// The file's bytes, in pieces. Each namespace's commits must be in order.
pub fn backup<'a>(
    encoder: &EncoderIdentity,
    commits: impl Iterator<Item = (&'a str, &'a Commit)> + Send + 'a,
    graphs: &'a GraphFiles,
) -> Box<dyn Iterator<Item = Vec<u8>> + Send + 'a> {
    let settings = Settings { encoder: encoder.clone(), cluster: None };
    let rows = settings.rows().chain(commits.flat_map(|(namespace, commit)| Row::parts(namespace, commit)));
    let graphs = graphs.all().filter_map(|(digest, graph)| Some(Item::Graph(digest, graph?)));
    let items = rows.map(Item::Row).chain(graphs).chain([Item::End]);
    Box::new(once(SIGNATURE.to_vec()).chain(items.map(|item| frame::encode_delimited(&item))))
}

/// Makes a data folder from a backup. A damaged one leaves no memory there.
pub fn restore(backup: impl Read, path: &Path) -> Result<(), StoreError> {
    let graphs = GraphFiles::in_data_folder(path);
    let rows = rows(backup, |digest, graph| Ok(graphs.save(digest, graph)?))?;
    let occupied = || StoreError::Occupied(path.display().to_string());
    let folder =
        Folder::hold(path).map_err(|error| if let StoreError::InUse(_) = error { occupied() } else { error })?;
    if Log::exists(&folder)? {
        return Err(occupied());
    }
    Log::create(&folder, rows)
}

/// All that a backup holds, but for its graphs.
pub fn read_backup(backup: impl Read) -> Result<Contents, StoreError> {
    Contents::decode(rows(backup, |_, _| Ok(()))?)
}

fn rows(
    mut backup: impl Read,
    receive: impl Fn(u128, &Graph) -> Result<(), StoreError>,
) -> Result<impl Iterator<Item = Result<Row, StoreError>>, StoreError> {
    let mut signature = [0; SIGNATURE.len()];
    if backup.read_exact(&mut signature).is_err() || signature != *SIGNATURE {
        return Err(StoreError::NotABackup);
    }
    let mut next_row = move || loop {
        match frame::read_delimited(&mut backup).map_err(|_| StoreError::NotABackup)? {
            Item::Row(row) => return Ok(Some(row)),
            Item::Graph(digest, graph) => receive(digest, &graph)?,
            Item::End => return Ok(None),
        }
    };
    Ok(from_fn(move || next_row().transpose()))
}
