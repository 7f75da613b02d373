//! Rows in a redb file.

use std::{
    iter::once_with,
    panic::{AssertUnwindSafe, catch_unwind},
};

use itertools::Itertools;
use redb::{Database, ReadableDatabase, StorageBackend, TableDefinition, WriteTransaction};

use super::backends::{Direct, Overlay};
use crate::store::{Disk, StoreError, rows::Row};

pub const FILE: &str = "memory.redb";
/// The next log, until it is whole.
pub const PARTIAL_FILE: &str = "memory.redb.partial";
/// The log is read once, at start-up, so a cache buys little.
const CACHE_BYTES: usize = 16 << 20;

pub const SETTINGS: TableDefinition<&str, &[u8]> = TableDefinition::new("settings");
pub const COMMITS: TableDefinition<(&str, u64, u32), &[u8]> = TableDefinition::new("commits");

type Rows<'a> = &'a mut dyn Iterator<Item = Result<Row, StoreError>>;

/// Checks every page, changes nothing, and hands over the rows. redb trusts a file that it is not asked to check.
pub fn read<T>(disk: &dyn Disk, receive: impl FnOnce(Rows) -> Result<T, StoreError>) -> Result<T, StoreError> {
    let file = disk.open(FILE)?;
    if file.len()? == 0 {
        return Err(StoreError::Damaged(format!("{FILE} is empty")));
    }
    let reading = AssertUnwindSafe(|| receive(&mut rows(&database(Overlay::new(file)?, true)?)?));
    catch_unwind(reading).unwrap_or_else(|_| Err(StoreError::Damaged(format!("redb cannot read {FILE}"))))
}

pub fn open(disk: &dyn Disk) -> Result<Database, StoreError> {
    database(Direct(disk.open(FILE)?), false)
}

/// Writes a log beside the folder's own, and then puts it in that one's place. The new name is not yet durable.
pub fn replace(disk: &dyn Disk, rows: impl Iterator<Item = Result<Row, StoreError>>) -> Result<Database, StoreError> {
    disk.remove_any(PARTIAL_FILE)?;
    let writing = || {
        let database = database(Direct(disk.open(PARTIAL_FILE)?), false)?;
        transact(&database, |transaction| insert(transaction, rows))?;
        disk.rename(PARTIAL_FILE, FILE)?;
        Ok(database)
    };
    writing().inspect_err(|_| drop(disk.remove_any(PARTIAL_FILE)))
}

fn rows(database: &Database) -> Result<impl Iterator<Item = Result<Row, StoreError>>, StoreError> {
    let transaction = database.begin_read()?;
    let settings = transaction.open_table(SETTINGS)?.range_owned(..)?;
    let settings =
        settings.map(|row| row.map(|(name, value)| Row::Setting(name.value().into(), value.value().to_vec().into())));
    // Opened only once the format is known, as another may have other tables.
    let parts = once_with(move || Ok::<_, StoreError>(transaction.open_table(COMMITS)?.range_owned(..)?));
    let parts = parts.flatten_ok().map(|row| {
        let (key, part) = row??;
        let (namespace, revision, number) = key.value();
        Ok(Row::Part((namespace.into(), revision, number), part.value().to_vec().into()))
    });
    Ok(settings.map(|row| Ok(row?)).chain(parts))
}

pub fn insert(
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

pub fn transact(
    database: &Database,
    work: impl FnOnce(&WriteTransaction) -> Result<(), StoreError>,
) -> Result<(), StoreError> {
    let mut transaction = database.begin_write()?;
    // It commits in two phases, so that damage to the last commit cannot pass for a crash during it.
    transaction.set_quick_repair(true);
    work(&transaction)?;
    Ok(transaction.commit()?)
}

fn database(file: impl StorageBackend, checked: bool) -> Result<Database, StoreError> {
    Ok(Database::builder()
        .set_cache_size(CACHE_BYTES)
        .set_check_integrity_on_open(checked)
        .create_with_backend(file)?)
}
