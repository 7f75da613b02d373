//! Fetches a model's file into the usual Hugging Face cache.
//!
//! `hf-hub`'s own download reads a file's commit from a ranged GET, where mirrors do not send it.

use std::{env, error::Error, fs, io::Write, path::PathBuf, time::Duration};

use hf_hub::Cache;
use indicatif::{ProgressBar, ProgressStyle};
use reqwest::{Client, redirect::Policy};

const PATIENCE: Duration = Duration::from_secs(30);

/// The file's path in the cache. A download that is cut off leaves nothing there.
pub async fn cached(model: &str, file: &str) -> Result<PathBuf, Box<dyn Error + Send + Sync>> {
    let cache = Cache::from_env();
    let repository = cache.model(model.into());
    if let Some(path) = repository.get(file) {
        return Ok(path);
    }
    let endpoint = env::var("HF_ENDPOINT").unwrap_or_else(|_| "https://huggingface.co".into());
    let url = format!("{}/{model}/resolve/main/{file}", endpoint.trim_end_matches('/'));
    let client =
        |redirects| Client::builder().connect_timeout(PATIENCE).read_timeout(PATIENCE).redirect(redirects).build();

    // The hub names the commit, and then redirects to a store that does not.
    let head = client(Policy::none())?.head(&url).send().await?.error_for_status()?;
    let commit = head.headers().get("x-repo-commit").and_then(|commit| commit.to_str().ok());
    let commit = commit
        .filter(|commit| commit.chars().all(|digit| digit.is_ascii_hexdigit()))
        .ok_or("the hub named no commit")?;
    let folder = repository.pointer_path(commit);
    fs::create_dir_all(&folder)?;

    let mut response = client(Policy::default())?.get(&url).send().await?.error_for_status()?;
    let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes}")?;
    let progress = ProgressBar::new(response.content_length().unwrap_or_default())
        .with_style(style)
        .with_message(format!("{model}: {file}"));
    let mut partial = tempfile::NamedTempFile::new_in(&folder)?;
    while let Some(chunk) = response.chunk().await? {
        progress.wrap_write(&mut partial).write_all(&chunk)?;
    }
    partial.as_file().sync_all()?;
    partial.persist(folder.join(file))?;
    repository.create_ref(commit)?;
    Ok(folder.join(file))
}
