//! A file that takes its name only once it is whole.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
};

use tempfile::NamedTempFile;

use super::CliError;

/// Dropped without [`Self::keep`], it leaves what was at its path untouched.
pub struct NewFile {
    partial: NamedTempFile,
    path: PathBuf,
}

impl NewFile {
    pub fn create(path: &Path) -> Result<Self, CliError> {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        Ok(Self { partial: NamedTempFile::new_in(folder).map_err(CliError::in_file(folder))?, path: path.into() })
    }

    pub fn keep(self) -> Result<(), CliError> {
        let Self { partial, path } = self;
        partial
            .as_file()
            .sync_all()
            .and_then(|()| Ok(partial.persist(&path)?))
            .map(drop)
            .map_err(CliError::in_file(&path))
    }
}

impl Write for NewFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.partial.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.partial.flush()
    }
}
