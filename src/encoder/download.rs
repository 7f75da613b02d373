//! Fetches a model's file into the usual Hugging Face cache.

use std::{
    env, fs,
    io::{self, Write},
    path::PathBuf,
    time::Duration,
};

use indicatif::{ProgressBar, ProgressStyle};
use reqwest::{Client, Method, Response, StatusCode, redirect::Policy};

use super::{
    hub_cache::{self, CachedModel},
    pins::Pin,
};

const PATIENCE: Duration = Duration::from_secs(30);
/// Before each further attempt.
const PAUSES: [Duration; 3] = [Duration::from_millis(250), Duration::from_secs(1), Duration::from_secs(4)];
const MOST_REDIRECTS: usize = 10;

#[derive(Debug, thiserror::Error)]
pub enum DownloadError {
    #[error("it is not in the cache, and HF_HUB_OFFLINE is set")]
    Offline,
    #[error("the hub named no commit")]
    NoCommit,
    #[error("what the hub sent does not have the SHA-256 that this version of factmem pins")]
    Checksum,
    #[error(transparent)]
    Http(#[from] reqwest::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl DownloadError {
    fn may_pass(&self) -> bool {
        let is_passing = |status: StatusCode| status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS;
        matches!(self, Self::Http(error) if error.status().is_none_or(is_passing))
    }
}

/// The file's path in the cache. A file takes that name only once it is whole.
pub async fn cached(model: &str, file: &str) -> Result<PathBuf, DownloadError> {
    let download = Download { model, file, pin: Pin::of(model, file), cache: CachedModel::new(model) };
    if let Some(path) = download.in_cache().await? {
        return Ok(path);
    }
    if env::var("HF_HUB_OFFLINE").is_ok_and(|value| ["1", "on", "yes", "true"].contains(&&*value.to_lowercase())) {
        return Err(DownloadError::Offline);
    }
    tracing::info!("downloading {file} of {model}");
    let mut pauses = PAUSES.into_iter();
    loop {
        match download.attempt().await {
            Err(error)
                if error.may_pass()
                    && let Some(pause) = pauses.next() =>
            {
                tokio::time::sleep(pause).await
            }
            outcome => return outcome,
        }
    }
}

struct Download<'a> {
    model: &'a str,
    file: &'a str,
    pin: Option<Pin>,
    cache: CachedModel,
}

impl Download<'_> {
    async fn in_cache(&self) -> io::Result<Option<PathBuf>> {
        let Some(pin) = self.pin else { return Ok(self.cache.latest(self.file)) };
        let path = self.cache.folder(pin.commit).join(self.file);
        Ok((path.exists() && pin.fits(&path).await?).then_some(path))
    }

    async fn attempt(&self) -> Result<PathBuf, DownloadError> {
        let commit = match self.pin {
            Some(pin) => pin.commit.into(),
            None => self.latest_commit().await?,
        };
        let mut response = match self.request(Method::GET, &commit, Policy::default()).await {
            // Some mirrors hold only the main branch. The checksum says whether its file is the same.
            Err(error) if self.pin.is_some() && error.status().is_some_and(|status| status.is_client_error()) => {
                self.request(Method::GET, "main", Policy::default()).await
            }
            response => response,
        }?;
        let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes}").map_err(io::Error::other)?;
        let progress = ProgressBar::new(response.content_length().unwrap_or_default())
            .with_style(style)
            .with_message(format!("{}: {}", self.model, self.file));
        let folder = self.cache.folder(&commit);
        fs::create_dir_all(&folder)?;
        // Not private, as a temporary file is: other users may share the cache.
        let mut partial = tempfile::Builder::new().make_in(&folder, |path| fs::File::create_new(path))?;
        while let Some(chunk) = response.chunk().await? {
            progress.wrap_write(&mut partial).write_all(&chunk)?;
        }
        partial.as_file().sync_all()?;
        match self.pin {
            Some(pin) if !pin.fits(partial.path()).await? => return Err(DownloadError::Checksum),
            Some(_) => {}
            None => self.cache.set_latest(&commit)?,
        }
        partial.persist(folder.join(self.file)).map_err(io::Error::from)?;
        Ok(folder.join(self.file))
    }

    async fn latest_commit(&self) -> Result<String, DownloadError> {
        // The hub redirects within itself for a renamed model, names the commit, and then redirects to a store that does not.
        let within_hub = Policy::custom(|hop| match hop.previous() {
            seen @ [first, ..] if seen.len() <= MOST_REDIRECTS && first.origin() == hop.url().origin() => hop.follow(),
            _ => hop.stop(),
        });
        let head = self.request(Method::HEAD, "main", within_hub).await?;
        let commit = head.headers().get("x-repo-commit").and_then(|commit| hex::decode(commit).ok());
        commit.filter(|commit| !commit.is_empty()).map(hex::encode).ok_or(DownloadError::NoCommit)
    }

    async fn request(&self, method: Method, revision: &str, redirects: Policy) -> reqwest::Result<Response> {
        let endpoint = env::var("HF_ENDPOINT").unwrap_or_else(|_| "https://huggingface.co".into());
        let url = format!("{}/{}/resolve/{revision}/{}", endpoint.trim_end_matches('/'), self.model, self.file);
        let client = Client::builder().connect_timeout(PATIENCE).read_timeout(PATIENCE).redirect(redirects).build()?;
        // The default models are public, and a stale token would only get them refused.
        let token = hub_cache::token().filter(|_| self.pin.is_none());
        token
            .into_iter()
            .fold(client.request(method, url), |request, token| request.bearer_auth(token))
            .send()
            .await?
            .error_for_status()
    }
}
