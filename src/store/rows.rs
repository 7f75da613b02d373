//! The stored form of settings and commits. The log, backups and a cluster's objects all hold these rows.

use std::collections::BTreeMap;

use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_bytes::ByteBuf;

use super::{Change, Commit, CommitKind, StoreError, Version, frame, share_provenance};
use crate::encoder::EncoderIdentity;

/// Raise it when the meaning of stored bytes changes, and add a migration and a fixture.
pub const FORMAT: u32 = 1;
/// A large commit is stored in parts, so many of which are decoded in parallel.
const CHANGES_PER_PART: usize = 1024;
const PARTS_AT_ONCE: usize = 256;

/// Settings come before parts, and a namespace's parts are in order.
#[derive(Serialize, Deserialize)]
pub(super) enum Row {
    Setting(String, ByteBuf),
    /// `(namespace, revision, part)`, and `(time, kind, changes)`.
    Part((String, u64, u32), ByteBuf),
}

impl Row {
    fn setting(name: impl Into<String>, value: &impl Serialize) -> Self {
        Self::Setting(name.into(), frame::encode(value).into())
    }

    pub fn rewrites(namespace: &str, count: u64) -> Self {
        Self::setting(rewrites_of(namespace), &count)
    }

    pub fn parts<'a>(namespace: &'a str, commit: &'a Commit) -> impl Iterator<Item = Self> {
        let changes = commit.changes.chunks(CHANGES_PER_PART).pad_using(1, |_| &[]);
        (0..).zip(changes).map(move |(part, changes)| {
            Self::Part(
                (namespace.into(), commit.revision, part),
                frame::encode(&(commit.time, commit.kind, changes)).into(),
            )
        })
    }
}

/// What a store is bound to, for good.
#[derive(Debug, Clone)]
pub struct Settings {
    pub encoder: EncoderIdentity,
    /// The id of the cluster, if the memory is one's.
    pub cluster: Option<u128>,
}

impl Settings {
    pub(super) fn rows(&self) -> impl Iterator<Item = Row> + use<> {
        let cluster = self.cluster.map(|id| Row::setting("cluster", &id));
        [Row::setting("format", &FORMAT), Row::setting("encoder", &self.encoder)].into_iter().chain(cluster)
    }

    pub(super) fn expect_encoder(&self, given: &EncoderIdentity) -> Result<(), StoreError> {
        if self.encoder.fingerprint != given.fingerprint {
            return Err(StoreError::OtherEncoder { stored: self.encoder.name.clone(), given: given.name.clone() });
        }
        Ok(())
    }
}

/// Some or all of a namespace's commits, in order.
#[derive(Debug, Default)]
pub struct History {
    pub rewrites: u64,
    pub commits: Vec<Commit>,
}

impl History {
    pub fn version(&self) -> Version {
        Version::of(self.rewrites, self.commits.last())
    }
}

/// Rows, decoded.
#[derive(Default)]
pub struct Contents {
    settings: BTreeMap<String, ByteBuf>,
    pub namespaces: BTreeMap<String, History>,
}

impl Contents {
    pub(super) fn decode(rows: impl Iterator<Item = Result<Row, StoreError>>) -> Result<Self, StoreError> {
        let (mut contents, mut parts) = (Self::default(), Vec::new());
        for row in rows {
            match row? {
                Row::Setting(name, value) => contents.add_setting(name, value)?,
                Row::Part(key, bytes) => parts.push((key, bytes)),
            }
            if parts.len() == PARTS_AT_ONCE {
                contents.add_parts(std::mem::take(&mut parts))?;
            }
        }
        contents.add_parts(parts)?;
        Ok(contents)
    }

    pub fn settings(&self) -> Result<Settings, StoreError> {
        let encoder = self.setting("encoder")?.filter(|_| self.settings.contains_key("format"));
        let encoder = encoder.ok_or_else(|| StoreError::Damaged("its settings are missing".into()))?;
        Ok(Settings { encoder, cluster: self.setting("cluster")? })
    }

    fn setting<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, StoreError> {
        self.settings.get(name).map(|value| frame::decode(value)).transpose()
    }

    /// Refuses another format before anything of it is decoded.
    fn add_setting(&mut self, name: String, value: ByteBuf) -> Result<(), StoreError> {
        self.settings.insert(name, value);
        match self.setting("format")? {
            None | Some(FORMAT) => Ok(()),
            Some(found) => Err(StoreError::Format { found, supported: FORMAT }),
        }
    }

    fn add_parts(&mut self, parts: Vec<((String, u64, u32), ByteBuf)>) -> Result<(), StoreError> {
        let decoded: Vec<_> = parts.into_par_iter().map(|(key, bytes)| (key, decode_part(&bytes))).collect();
        for ((namespace, revision, _), part) in decoded {
            let (time, kind, changes) = part?;
            if !self.namespaces.contains_key(&namespace) {
                let rewrites = self.setting(&rewrites_of(&namespace))?.unwrap_or_default();
                self.namespaces.insert(namespace.clone(), History { rewrites, commits: Vec::new() });
            }
            let commits = &mut self.namespaces.entry(namespace).or_default().commits;
            match commits.last_mut() {
                Some(commit) if commit.revision == revision => commit.changes.extend(changes),
                _ => commits.push(Commit { revision, time, kind, changes }),
            }
        }
        Ok(())
    }
}

fn rewrites_of(namespace: &str) -> String {
    format!("rewrites of {namespace}")
}

fn decode_part(bytes: &[u8]) -> Result<(u64, CommitKind, Vec<Change>), StoreError> {
    let (time, kind, mut changes): (_, _, Vec<_>) = frame::decode(bytes)?;
    share_provenance(&mut changes);
    Ok((time, kind, changes))
}
