//! A file that takes its name only once it is whole.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use tempfile::{NamedTempFile, TempPath};

use super::CliError;

/// Dropped without [`Self::keep`], it leaves what was at its path untouched.
pub struct NewFile {
    pub file: File,
    /// `None` for a device or a pipe, which is written to directly.
    partial: Option<TempPath>,
    path: PathBuf,
}

impl NewFile {
    /// It is private to its owner, unless it replaces a file that was not.
    pub fn create(path: &Path) -> Result<Self, CliError> {
        let creating = || -> io::Result<Self> {
            let old = fs::metadata(path).ok();
            if old.as_ref().is_some_and(|old| !old.is_file()) {
                return Ok(Self { file: File::create(path)?, partial: None, path: path.into() });
            }
            // Through a link, it is the link's target that is replaced.
            let path = if old.is_some() { path.canonicalize() } else { std::path::absolute(path) }?;
            let (file, partial) = NamedTempFile::new_in(path.parent().unwrap_or(&path))?.into_parts();
            old.map_or(Ok(()), |old| file.set_permissions(old.permissions()))?;
            Ok(Self { file, partial: Some(partial), path })
        };
        creating().map_err(CliError::in_file(path))
    }

    pub fn keep(self) -> Result<(), CliError> {
        let Self { file, partial: Some(partial), path } = self else { return Ok(()) };
        file.sync_all().and_then(|()| Ok(partial.persist(&path)?)).map_err(CliError::in_file(&path))
    }
}
