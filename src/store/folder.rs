//! The data folder: private to its owner, and held by one process.

use std::{
    fs::{self, DirBuilder, File, OpenOptions, TryLockError},
    io,
    path::{Path, PathBuf},
};

use redb::{StorageBackend, backends::FileBackend};

use super::StoreError;

const LOCK: &str = "lock";

/// The files of a log. Tests put one here that loses power.
pub trait Disk: Send + Sync {
    fn has(&self, name: &str) -> io::Result<bool>;
    /// It is made if need be.
    fn open(&self, name: &str) -> io::Result<Box<dyn StorageBackend>>;
    fn rename(&self, from: &str, to: &str) -> io::Result<()>;
    fn remove(&self, name: &str) -> io::Result<()>;
    /// Makes the names durable.
    fn sync(&self) -> io::Result<()>;

    fn remove_any(&self, name: &str) -> io::Result<()> {
        if self.has(name)? { self.remove(name) } else { Ok(()) }
    }
}

/// No other process can have it until it is dropped.
pub struct Folder {
    path: PathBuf,
    may_write: bool,
    _lock: Option<File>,
}

impl Folder {
    /// It is made if need be.
    pub fn hold(path: &Path) -> Result<Self, StoreError> {
        create_private_folder(path)?;
        #[cfg(unix)]
        if path.join(super::log::FILE).exists() || fs::read_dir(path)?.next().is_none() {
            // A mounted volume may belong to another user. Its files are private all the same.
            fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o700)).ok();
            File::open(path.join("..")).and_then(|parent| parent.sync_all()).ok();
        }
        Self::locked(path, true, Some(private_file().open(path.join(LOCK))?))
    }

    /// Nothing in it can be made or changed.
    pub fn hold_to_read(path: &Path) -> Result<Self, StoreError> {
        Self::locked(path, false, File::open(path.join(LOCK)).ok())
    }

    fn locked(path: &Path, may_write: bool, lock: Option<File>) -> Result<Self, StoreError> {
        match lock.as_ref().map_or(Ok(()), File::try_lock) {
            Ok(()) => Ok(Self { path: path.into(), may_write, _lock: lock }),
            Err(TryLockError::WouldBlock) => Err(StoreError::InUse(path.into())),
            Err(TryLockError::Error(cause)) => Err(cause.into()),
        }
    }
}

impl Disk for Folder {
    fn has(&self, name: &str) -> io::Result<bool> {
        self.path.join(name).try_exists()
    }

    fn open(&self, name: &str) -> io::Result<Box<dyn StorageBackend>> {
        let path = self.path.join(name);
        Ok(Box::new(FileBackend::new(if self.may_write { private_file().open(path) } else { File::open(path) }?)))
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        fs::rename(self.path.join(from), self.path.join(to))
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        fs::remove_file(self.path.join(name))
    }

    fn sync(&self) -> io::Result<()> {
        if cfg!(unix) { File::open(&self.path)?.sync_all() } else { Ok(()) }
    }
}

pub(super) fn create_private_folder(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.read(true).write(true).create(true).truncate(false);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}
