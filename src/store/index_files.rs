//! Saved segments of the indexes, each named by the digest of what it indexes. They are a cache:
//! one that is missing or damaged is built again.

use std::{
    collections::HashSet,
    fs, io,
    marker::PhantomData,
    path::{Path, PathBuf},
};

use serde::{Serialize, de::DeserializeOwned};

use super::{folder::create_private_folder, frame};
use crate::index::{Graph, SegmentFiles};

pub type GraphFiles = IndexFiles<Graph>;
pub type KeywordFiles = IndexFiles<SegmentFiles>;

/// A kind of segment, and where it is kept.
pub trait Saved: Serialize + DeserializeOwned {
    const FOLDER: &str;
    const EXTENSION: &str;
}

impl Saved for Graph {
    const FOLDER: &str = "graphs";
    const EXTENSION: &str = "hnsw";
}

impl Saved for SegmentFiles {
    const FOLDER: &str = "keywords";
    const EXTENSION: &str = "bm25";
}

pub struct IndexFiles<T> {
    folder: PathBuf,
    kind: PhantomData<T>,
}

impl<T: Saved> IndexFiles<T> {
    pub fn in_data_folder(data: &Path) -> Self {
        Self { folder: data.join(T::FOLDER), kind: PhantomData }
    }

    pub fn load(&self, digest: u128) -> Option<T> {
        frame::decode(&fs::read(self.path(digest)).ok()?).ok()
    }

    pub fn save(&self, digest: u128, segment: &T) -> io::Result<()> {
        create_private_folder(&self.folder)?;
        fs::write(self.path(digest), frame::encode(segment))
    }

    /// Removes every segment but these.
    pub fn keep_only(&self, digests: impl Iterator<Item = u128>) -> io::Result<()> {
        let kept: HashSet<PathBuf> = digests.map(|digest| self.path(digest)).collect();
        self.paths().filter(|path| !kept.contains(path)).try_for_each(fs::remove_file)
    }

    pub(super) fn count_damaged(&self) -> usize {
        self.all().filter(|(_, segment)| segment.is_none()).count()
    }

    /// Every file's digest, with its segment if that is whole.
    pub(super) fn all(&self) -> impl Iterator<Item = (u128, Option<T>)> {
        let digests = self.paths().filter_map(|path| u128::from_str_radix(path.file_stem()?.to_str()?, 16).ok());
        digests.map(|digest| (digest, self.load(digest)))
    }

    fn paths(&self) -> impl Iterator<Item = PathBuf> {
        let files = fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|file| file.path());
        files.filter(|path| path.extension() == Some(T::EXTENSION.as_ref()))
    }

    fn path(&self, digest: u128) -> PathBuf {
        self.folder.join(format!("{digest:032x}.{}", T::EXTENSION))
    }
}
