//! Saved HNSW graphs, each named by the digest of its vectors. They are a cache: one that is
//! missing or damaged is built again.

use std::{
    collections::HashSet,
    fs, io,
    path::{Path, PathBuf},
};

use super::frame;
use crate::index::Graph;

pub struct GraphFiles {
    folder: PathBuf,
}

impl GraphFiles {
    pub fn in_data_folder(data: &Path) -> Self {
        Self { folder: data.join("graphs") }
    }

    pub fn load(&self, digest: u128) -> Option<Graph> {
        frame::decode(&fs::read(self.path(digest)).ok()?).ok()
    }

    pub fn save(&self, digest: u128, graph: &Graph) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        fs::write(self.path(digest), frame::encode(graph))
    }

    /// Removes every graph but these.
    pub fn keep_only(&self, digests: impl Iterator<Item = u128>) -> io::Result<()> {
        let kept: HashSet<PathBuf> = digests.map(|digest| self.path(digest)).collect();
        self.paths().filter(|path| !kept.contains(path)).try_for_each(fs::remove_file)
    }

    /// Every graph that is whole, with its digest.
    pub(super) fn all(&self) -> impl Iterator<Item = (u128, Graph)> {
        let digests = self.paths().filter_map(|path| u128::from_str_radix(path.file_stem()?.to_str()?, 16).ok());
        digests.filter_map(|digest| Some((digest, self.load(digest)?)))
    }

    fn paths(&self) -> impl Iterator<Item = PathBuf> {
        let files = fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|file| file.path());
        files.filter(|path| path.extension() == Some("hnsw".as_ref()))
    }

    fn path(&self, digest: u128) -> PathBuf {
        self.folder.join(format!("{digest:032x}.hnsw"))
    }
}
