//! The immutable objects that etcd's entries point to.

use std::{sync::Arc, time::Duration};

use futures_util::TryStreamExt;
use object_store::{
    ClientConfigKey, ObjectStore, ObjectStoreExt, ObjectStoreScheme, RetryConfig,
    aws::{AmazonS3Builder, AmazonS3ConfigKey},
    buffered::BufWriter,
    local::LocalFileSystem,
    path::Path,
};
use reqwest::Url;
use sha2::{Digest, Sha256};
use tokio::io::AsyncWriteExt;

use crate::{store::StoreError, text::root_cause};

/// Other writes wait for an upload, so a store that has stopped must be given up soon.
const RETRY_PATIENCE: Duration = Duration::from_secs(3);
const TIMEOUTS: [(ClientConfigKey, &str); 2] =
    [(ClientConfigKey::Timeout, "10min"), (ClientConfigKey::ReadTimeout, "30s")];

/// A folder of an object store.
#[derive(Clone)]
pub struct Objects {
    store: Arc<dyn ObjectStore>,
    folder: Path,
}

impl Objects {
    /// `s3://bucket/prefix` or `file:///folder`.
    pub fn open(url: &str) -> Result<Self, StoreError> {
        let unknown = || StoreError::Objects(format!("{url:?} is neither s3://BUCKET/PREFIX nor file:///FOLDER"));
        let parsed = Url::parse(url).ok().and_then(|url| ObjectStoreScheme::parse(&url).ok());
        let (scheme, folder) = parsed.ok_or_else(unknown)?;
        let store: Arc<dyn ObjectStore> = match scheme {
            ObjectStoreScheme::Local => Arc::new(LocalFileSystem::new().with_fsync(true)),
            ObjectStoreScheme::AmazonS3 => {
                let retry = RetryConfig { retry_timeout: RETRY_PATIENCE, ..RetryConfig::default() };
                let builder = AmazonS3Builder::from_env().with_url(url).with_retry(retry);
                let builder = TIMEOUTS
                    .into_iter()
                    .fold(builder, |builder, (key, time)| builder.with_config(AmazonS3ConfigKey::Client(key), time));
                Arc::new(builder.build().map_err(failed)?)
            }
            _ => return Err(unknown()),
        };
        Ok(Self { store, folder })
    }

    /// A folder within it. It is named by a hash, so that no name can become a path.
    pub fn within(&self, name: impl AsRef<[u8]>) -> Self {
        Self { store: Arc::clone(&self.store), folder: self.path(&hex::encode(&Sha256::digest(name)[..16])) }
    }

    /// A large one goes in parts.
    pub async fn put(&self, name: &str, bytes: Vec<u8>) -> Result<(), StoreError> {
        let mut writer = BufWriter::new(Arc::clone(&self.store), self.path(name));
        writer.put(bytes.into()).await.map_err(failed)?;
        writer.shutdown().await.map_err(failed)
    }

    pub async fn get(&self, name: &str) -> Result<Option<Vec<u8>>, StoreError> {
        found(async { Ok(self.store.get(&self.path(name)).await?.bytes().await?.into()) }.await)
    }

    pub async fn delete(&self, name: &str) -> Result<(), StoreError> {
        found(self.store.delete(&self.path(name)).await).map(drop)
    }

    pub async fn names(&self) -> Result<Vec<String>, StoreError> {
        let objects: Vec<_> = self.store.list(Some(&self.folder)).try_collect().await.map_err(failed)?;
        Ok(objects.iter().filter_map(|object| object.location.filename()).map(String::from).collect())
    }

    fn path(&self, name: &str) -> Path {
        self.folder.clone().join(name)
    }
}

fn found<T>(outcome: object_store::Result<T>) -> Result<Option<T>, StoreError> {
    match outcome {
        Err(object_store::Error::NotFound { .. }) => Ok(None),
        outcome => outcome.map(Some).map_err(failed),
    }
}

fn failed(error: impl std::error::Error + 'static) -> StoreError {
    StoreError::Objects(root_cause(&error))
}
