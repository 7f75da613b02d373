//! What a cluster keeps in etcd, and under which keys.

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::etcd::{KeyValue, Keys};
use crate::store::{Contents, StoreError, Version, frame, rows::Row};

/// Rows of more bytes than this become an object. etcd takes 1.5 MB.
pub const MOST_INLINE_BYTES: usize = 64 << 10;

/// The commits of a namespace that follow the entry before it.
#[derive(Serialize, Deserialize)]
pub struct Entry {
    /// The time of the commit before its first.
    pub follows: u64,
    /// That of its last commit.
    pub revision: u64,
    pub body: Body,
}

/// Rows, as [`encode_rows`] gives them. Two such, end to end, are one.
#[derive(Clone, Serialize, Deserialize)]
pub enum Body {
    Inline(ByteBuf),
    Object { name: String, bytes: usize },
}

/// What must still hold for a new object to be given an entry. It begins the object's name, so that one
/// that will never have an entry can be told from one whose entry is on its way.
pub enum Guard {
    /// The namespace is at this version.
    Head(Version),
    /// Its entries were folded or rewritten so many times.
    Folds(i64),
}

impl Guard {
    pub fn prefix(&self) -> String {
        match self {
            Self::Head(Version { rewrites, revision, .. }) => format!("commits-{rewrites}-{revision}."),
            Self::Folds(count) => format!("checkpoint-{count}."),
        }
    }

    pub fn new_name(&self) -> String {
        format!("{}{:032x}", self.prefix(), rand::random::<u128>())
    }
}

/// A cluster's keys. A zero byte ends a namespace's name, which cannot hold one.
pub struct Layout(String);

impl Layout {
    pub fn new(cluster: &str) -> Self {
        Self(format!("factmem/{}/", percent_encoding::utf8_percent_encode(cluster, NAME_ESCAPES)))
    }

    /// The format, the encoder and the cluster's id.
    pub fn settings(&self) -> Keys {
        Keys::one(format!("{}settings", self.0))
    }

    /// A namespace's version.
    pub fn head(&self, namespace: &str) -> Keys {
        Keys::one(format!("{}heads/{namespace}", self.0))
    }

    pub fn heads(&self) -> Keys {
        Keys::starting(format!("{}heads/", self.0))
    }

    pub fn read_head(&self, head: &KeyValue) -> Result<(String, Version), StoreError> {
        Ok((self.heads().rest_of(&head.key), frame::decode(&head.value)?))
    }

    pub fn entry(&self, namespace: &str, revision: u64) -> Keys {
        Keys::one(self.entry_key(namespace, revision))
    }

    pub fn entries(&self, namespace: &str, revisions: std::ops::Range<u64>) -> Keys {
        Keys::between(self.entry_key(namespace, revisions.start), self.entry_key(namespace, revisions.end))
    }

    /// It is put whenever a namespace's entries are folded or rewritten.
    pub fn folds(&self, namespace: &str) -> Keys {
        Keys::one(format!("{}folds/{namespace}", self.0))
    }

    /// It is there from a rewrite until the objects that that replaced are deleted.
    pub fn erasure(&self, namespace: &str) -> Keys {
        Keys::one(format!("{}erasures/{namespace}", self.0))
    }

    pub fn erasures(&self) -> Keys {
        Keys::starting(format!("{}erasures/", self.0))
    }

    /// The id of the last commit that a process made through one of its slots.
    pub fn receipt(&self, process: u128, slot: usize) -> Keys {
        Keys::one(format!("{}receipts/{process:032x}/{slot}", self.0))
    }

    /// A server's place in the queue to write a namespace.
    pub fn turn(&self, namespace: &str, lease: i64) -> Keys {
        Keys::one(format!("{}turns/{namespace}\0{lease:x}", self.0))
    }

    pub fn turns(&self, namespace: &str) -> Keys {
        Keys::starting(format!("{}turns/{namespace}\0", self.0))
    }

    fn entry_key(&self, namespace: &str, revision: u64) -> String {
        format!("{}log/{namespace}\0{revision:020}", self.0)
    }
}

/// So that no cluster's keys lie among another's.
const NAME_ESCAPES: &percent_encoding::AsciiSet = &percent_encoding::CONTROLS.add(b'/').add(b'%');

pub fn encode_rows(rows: impl Iterator<Item = Row>) -> Vec<u8> {
    rows.fold(Vec::new(), |mut bytes, row| {
        bytes.extend(frame::encode_delimited(&row));
        bytes
    })
}

pub fn decode_rows(mut bytes: &[u8]) -> Result<Contents, StoreError> {
    Contents::decode(std::iter::from_fn(|| (!bytes.is_empty()).then(|| frame::read_delimited(&mut bytes))))
}
