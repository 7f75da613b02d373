//! Where Hugging Face's own clients keep their files, so that all share them.
//! The `hf-hub` crate would bring a second download stack for these few paths.

use std::{env, fs, io, path::PathBuf};

/// One model's part of the cache.
pub struct CachedModel(PathBuf);

impl CachedModel {
    pub fn new(model: &str) -> Self {
        let cache = folder_in("HF_HUB_CACHE").unwrap_or_else(|| home().join("hub"));
        Self(cache.join(format!("models--{}", model.replace('/', "--"))))
    }

    pub fn folder(&self, commit: &str) -> PathBuf {
        self.0.join("snapshots").join(commit)
    }

    /// The file of the commit that was last fetched, if it is there.
    pub fn latest(&self, file: &str) -> Option<PathBuf> {
        Some(self.folder(fs::read_to_string(self.0.join("refs/main")).ok()?.trim()).join(file))
            .filter(|path| path.exists())
    }

    pub fn set_latest(&self, commit: &str) -> io::Result<()> {
        fs::create_dir_all(self.0.join("refs"))?;
        fs::write(self.0.join("refs/main"), commit)
    }
}

pub fn token() -> Option<String> {
    let token = env::var("HF_TOKEN").ok().or_else(|| fs::read_to_string(home().join("token")).ok())?;
    Some(token.trim().to_owned()).filter(|token| !token.is_empty())
}

fn home() -> PathBuf {
    let caches = folder_in("XDG_CACHE_HOME").unwrap_or_else(|| env::home_dir().unwrap_or_default().join(".cache"));
    folder_in("HF_HOME").unwrap_or(caches.join("huggingface"))
}

fn folder_in(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from)
}
