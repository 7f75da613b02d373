//! API keys, and what each grants.

use std::{collections::BTreeSet, sync::Arc};

use serde::Deserialize;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::{Invalid, ServiceError, requests};

/// Too many to guess, if they are random.
const FEWEST_CHARACTERS: usize = 16;

/// None of these quotes a key.
#[derive(Debug, thiserror::Error)]
pub enum KeyError {
    #[error(
        "each key, of --api-key (FACTMEM_API_KEY) or --keys, must be at least {FEWEST_CHARACTERS} ASCII characters, with no spaces. `openssl rand -hex 32` makes one"
    )]
    Weak,
    #[error("a key is given twice. Keep one of them")]
    Repeated,
    #[error("the file of keys has none. Add a [[key]], or leave --keys out")]
    Empty,
    #[error(
        "line {line} of the file of keys cannot be read. Each key is a [[key]] with secret = \"...\", \
         access = \"read\" or \"write\", and perhaps namespaces = [\"...\"]"
    )]
    Unreadable { line: usize },
    #[error("in the file of keys, {0}")]
    Namespace(#[from] Invalid),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Access {
    Read,
    /// Reading too.
    Write,
}

/// What a caller may do.
#[derive(Debug, Clone)]
pub struct Grant {
    pub access: Access,
    /// `None` means all.
    pub namespaces: Option<Arc<BTreeSet<String>>>,
}

impl Grant {
    pub const ALL: Self = Self { access: Access::Write, namespaces: None };

    pub fn covers(&self, namespace: &str) -> bool {
        self.namespaces.as_ref().is_none_or(|namespaces| namespaces.contains(namespace))
    }
}

/// With no keys, every caller may do everything. Only their hashes are kept.
#[derive(Clone, Default)]
pub struct Keys(Vec<([u8; 32], Grant)>);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct KeyFile {
    #[serde(default)]
    key: Vec<Key>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Key {
    secret: String,
    access: Access,
    namespaces: Option<Vec<String>>,
}

impl Keys {
    /// From the text of a file of keys.
    pub fn parse(text: &str) -> Result<Self, KeyError> {
        // The parser's own message would quote the line.
        let file: KeyFile = toml::from_str(text).map_err(|error| {
            let before = text.bytes().take(error.span().unwrap_or_default().start);
            KeyError::Unreadable { line: 1 + before.filter(|&byte| byte == b'\n').count() }
        })?;
        let mut keys = Self::default();
        for Key { secret, access, namespaces } in file.key {
            let namespaces = namespaces.as_deref().map(requests::namespaces).transpose()?.map(Arc::new);
            keys.add(&secret, Grant { access, namespaces })?;
        }
        if keys.is_empty() { Err(KeyError::Empty) } else { Ok(keys) }
    }

    pub fn add(&mut self, secret: &str, grant: Grant) -> Result<(), KeyError> {
        if secret.len() < FEWEST_CHARACTERS || !secret.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(KeyError::Weak);
        }
        if self.find(secret.as_bytes()).is_some() {
            return Err(KeyError::Repeated);
        }
        self.0.push((Sha256::digest(secret).into(), grant));
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// What the bearer of a key may do.
    pub fn grant(&self, secret: Option<&[u8]>) -> Result<Grant, ServiceError> {
        if self.is_empty() {
            return Ok(Grant::ALL);
        }
        secret.and_then(|secret| self.find(secret)).cloned().ok_or(ServiceError::Unauthenticated)
    }

    /// Compares with every key, each in constant time.
    fn find(&self, secret: &[u8]) -> Option<&Grant> {
        let shown = Sha256::digest(secret);
        self.0.iter().fold(None, |found, (hash, grant)| if hash.ct_eq(&shown[..]).into() { Some(grant) } else { found })
    }
}
