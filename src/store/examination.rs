//! Checks a data folder without changing it.

use std::path::Path;

use super::{Contents, Folder, GraphFiles, KeywordFiles, Log, StoreError};

/// What a sound store holds.
pub struct Examination {
    pub contents: Contents,
    /// They do no harm, as they are built again.
    pub damaged_index_files: usize,
}

/// Fails as a server would that was started on the folder.
pub fn examine(path: &Path) -> Result<Examination, StoreError> {
    let folder = Folder::hold_to_read(path)?;
    let contents = Log::read(&folder)?.ok_or_else(|| StoreError::NoMemory(path.into()))?;
    let damaged_index_files =
        GraphFiles::in_data_folder(path).count_damaged() + KeywordFiles::in_data_folder(path).count_damaged();
    Ok(Examination { contents, damaged_index_files })
}
