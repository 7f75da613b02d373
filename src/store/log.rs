//! The commits of every namespace, in one redb file.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    sync::Arc,
};

use arc_swap::ArcSwap;
use itertools::Itertools;
use rayon::prelude::*;
use redb::{Database, DatabaseError, ReadableDatabase, ReadableTable, TableDefinition, WriteTransaction};

use super::{Change, Commit, CommitKind, StoreError, frame, share_provenance};
use crate::encoder::EncoderIdentity;

/// Raise it when the meaning of stored bytes changes, and add a migration.
const FORMAT: u32 = 1;
pub(super) const FILE: &str = "memory.redb";
/// The next log, until it is whole.
const PARTIAL_FILE: &str = "memory.redb.partial";
/// The log is read once, at start-up, so a cache buys little.
const CACHE_BYTES: usize = 16 << 20;
/// A large commit is stored in parts, which are decoded in parallel.
const CHANGES_PER_PART: usize = 1024;

const SETTINGS: TableDefinition<&str, &[u8]> = TableDefinition::new("settings");
/// `(namespace, revision, part)` to `(time, kind, changes)`.
const COMMITS: TableDefinition<(&str, u64, u32), &[u8]> = TableDefinition::new("commits");

/// A row of the log, as it is stored.
#[derive(serde::Serialize, serde::Deserialize)]
pub(super) enum Row {
    Setting(String, serde_bytes::ByteBuf),
    Part((String, u64, u32), serde_bytes::ByteBuf),
}

/// For one writer at a time, and any number of readers.
pub struct Log {
    database: ArcSwap<Database>,
    folder: PathBuf,
}

impl Log {
    /// Opens or creates the log, and holds it against other processes until it is dropped.
    pub fn open(folder: &Path, encoder: &EncoderIdentity) -> Result<Self, StoreError> {
        fs::create_dir_all(folder)?;
        let database = open_file(folder, FILE)?;
        remove_partial(folder)?;
        transact(&database, |transaction| {
            transaction.open_table(COMMITS)?;
            let found = settle(transaction, "format", &FORMAT)?;
            if found != FORMAT {
                return Err(StoreError::Format { found, supported: FORMAT });
            }
            let stored = settle(transaction, "encoder", encoder)?;
            if stored.fingerprint != encoder.fingerprint {
                return Err(StoreError::OtherEncoder { stored: stored.name, given: encoder.name.clone() });
            }
            Ok(())
        })?;
        Ok(Self { database: ArcSwap::from_pointee(database), folder: folder.into() })
    }

    /// Returns once all the commits are on disk. After a crash, all are there or none.
    pub fn append<'a>(&self, commits: impl Iterator<Item = (&'a str, &'a Commit)>) -> Result<(), StoreError> {
        transact(&self.database.load(), |transaction| {
            insert(transaction, commits.flat_map(|(namespace, commit)| parts(namespace, commit)).map(Ok))
        })
    }

    /// Gives a namespace these commits in place of its own. The whole file is written anew, because
    /// a deleted row's bytes stay in the old one.
    pub fn rewrite<'a>(&self, namespace: &str, commits: impl Iterator<Item = &'a Commit>) -> Result<(), StoreError> {
        let others = self.rows()?.filter_ok(|row| !matches!(row, Row::Part((name, ..), _) if name == namespace));
        let database = create(&self.folder, others.chain(commits.flat_map(|commit| parts(namespace, commit)).map(Ok)))?;
        self.database.store(Arc::new(database));
        sync_folder(&self.folder)
    }

    /// Hands over every commit, each namespace's in order.
    pub fn replay(&self, mut receive: impl FnMut(&str, Commit)) -> Result<(), StoreError> {
        let table = self.database.load().begin_read()?.open_table(COMMITS)?;
        table.iter()?.process_results(|rows| {
            let commits = rows.chunk_by(|(key, _)| (key.value().0.to_owned(), key.value().1));
            for ((namespace, revision), parts) in &commits {
                let mut commit = Commit::new(revision, CommitKind::Write, Vec::new());
                for parts in &parts.map(|(_, part)| part).chunks(64) {
                    let parts = parts.collect_vec();
                    let bytes = parts.iter().map(|part| part.value()).collect_vec();
                    for decoded in bytes.into_par_iter().map(decode_part).collect::<Vec<_>>() {
                        let changes;
                        (commit.time, commit.kind, changes) = decoded?;
                        commit.changes.extend(changes);
                    }
                }
                receive(&namespace, commit);
            }
            Ok(())
        })?
    }

    /// Every row, as of now.
    pub(super) fn rows(&self) -> Result<impl Iterator<Item = Result<Row, StoreError>> + Send + use<>, StoreError> {
        let database = self.database.load_full();
        let transaction = database.begin_read()?;
        let settings = transaction.open_table(SETTINGS)?.range_owned(..)?;
        let settings =
            settings.map_ok(|(name, value)| Row::Setting(name.value().into(), value.value().to_vec().into()));
        let parts = transaction.open_table(COMMITS)?.range_owned(..)?.map_ok(|(key, part)| {
            let (namespace, revision, number) = key.value();
            Row::Part((namespace.into(), revision, number), part.value().to_vec().into())
        });
        Ok(settings.chain(parts).map(move |row| {
            // A rewrite must not close the file under its reader.
            let _open = &database;
            Ok(row?)
        }))
    }
}

/// Writes a log beside the folder's own, and then puts it in that one's place.
pub(super) fn create(
    folder: &Path,
    rows: impl Iterator<Item = Result<Row, StoreError>>,
) -> Result<Database, StoreError> {
    remove_partial(folder)?;
    let database = open_file(folder, PARTIAL_FILE)?;
    let filled = transact(&database, |transaction| insert(transaction, rows));
    match filled.and_then(|()| Ok(fs::rename(folder.join(PARTIAL_FILE), folder.join(FILE))?)) {
        Ok(()) => Ok(database),
        Err(error) => remove_partial(folder).and(Err(error)),
    }
}

/// Makes a rename durable.
pub(super) fn sync_folder(folder: &Path) -> Result<(), StoreError> {
    Ok(if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }?)
}

fn remove_partial(folder: &Path) -> Result<(), StoreError> {
    let path = folder.join(PARTIAL_FILE);
    Ok(if path.exists() { fs::remove_file(path) } else { Ok(()) }?)
}

fn open_file(folder: &Path, name: &str) -> Result<Database, StoreError> {
    match Database::builder().set_cache_size(CACHE_BYTES).create(folder.join(name)) {
        Err(DatabaseError::DatabaseAlreadyOpen) => Err(StoreError::InUse(folder.into())),
        opened => Ok(opened?),
    }
}

fn parts<'a>(namespace: &'a str, commit: &'a Commit) -> impl Iterator<Item = Row> {
    let changes = commit.changes.chunks(CHANGES_PER_PART).pad_using(1, |_| &[]);
    (0..).zip(changes).map(move |(part, changes)| {
        Row::Part((namespace.into(), commit.revision, part), frame::encode(&(commit.time, commit.kind, changes)).into())
    })
}

fn decode_part(bytes: &[u8]) -> Result<(u64, CommitKind, Vec<Change>), StoreError> {
    let (time, kind, mut changes): (_, _, Vec<_>) = frame::decode(bytes)?;
    share_provenance(&mut changes);
    Ok((time, kind, changes))
}

fn insert(
    transaction: &WriteTransaction,
    rows: impl Iterator<Item = Result<Row, StoreError>>,
) -> Result<(), StoreError> {
    let mut commits = transaction.open_table(COMMITS)?;
    for row in rows {
        match row? {
            Row::Setting(name, value) => {
                drop(transaction.open_table(SETTINGS)?.insert(name.as_str(), value.as_slice())?)
            }
            Row::Part((namespace, revision, part), bytes) => {
                drop(commits.insert((namespace.as_str(), revision, part), bytes.as_slice())?)
            }
        }
    }
    Ok(())
}

fn transact(
    database: &Database,
    work: impl FnOnce(&WriteTransaction) -> Result<(), StoreError>,
) -> Result<(), StoreError> {
    let mut transaction = database.begin_write()?;
    // Otherwise opening after a crash walks the whole file.
    transaction.set_quick_repair(true);
    work(&transaction)?;
    Ok(transaction.commit()?)
}

/// The setting as stored. A new store takes `initial`.
fn settle<T>(transaction: &WriteTransaction, name: &str, initial: &T) -> Result<T, StoreError>
where
    T: Clone + serde::Serialize + serde::de::DeserializeOwned,
{
    let mut settings = transaction.open_table(SETTINGS)?;
    if let Some(stored) = settings.get(name)? {
        return frame::decode(stored.value());
    }
    settings.insert(name, frame::encode(initial).as_slice())?;
    Ok(initial.clone())
}
