//! The commits of every namespace, in one redb file.

mod backends;
mod file;
#[cfg(test)]
mod tests;
mod witness;

use itertools::Itertools;
use parking_lot::Mutex;
use redb::{Database, ReadableDatabase, ReadableTable, StorageBackend, TableDefinition};
use tokio::sync::watch;

use super::{Advance, Contents, Disk, Health, Ledger, Settings, StoreError, rows::Row};
pub(super) use file::FILE;
use file::{COMMITS, PARTIAL_FILE};

/// A disk that takes so much has room again.
const PROBE_BYTES: usize = 1 << 20;
const PROBE: TableDefinition<(), &[u8]> = TableDefinition::new("probe");

/// One machine's ledger.
pub struct Log {
    state: Mutex<State>,
    witness: Box<dyn StorageBackend>,
    health: watch::Sender<Health>,
    /// Last, so that the folder is held until the file is closed.
    disk: Box<dyn Disk>,
}

#[derive(Default)]
struct State {
    /// `None` after a failure: redb refuses all work until it is opened again.
    database: Option<Database>,
    /// Namespaces, each with its last acknowledged revision. A commit that failed may have reached the disk all the same.
    in_doubt: Vec<(String, u64)>,
    /// Why it is not known which of two files a power loss would leave. Only a restart can tell.
    stuck: Option<StoreError>,
}

impl Log {
    /// Opens or creates the log, and gives what it holds. One that is refused is left untouched.
    pub fn open(disk: impl Disk + 'static, settings: &Settings) -> Result<(Self, Contents), StoreError> {
        let contents = match Self::read(&disk)? {
            Some(contents) => {
                let stored = contents.settings()?;
                stored.expect_encoder(&settings.encoder)?;
                match (stored.cluster, settings.cluster) {
                    (stored, given) if stored == given => contents,
                    (None, _) => return Err(StoreError::NotACache),
                    (Some(_), _) => return Err(StoreError::OtherCluster),
                }
            }
            None => Self::create(&disk, settings.rows().map(Ok)).map(|()| Contents::default())?,
        };
        disk.remove_any(PARTIAL_FILE)?;
        // The last process may have died between a rename and this.
        disk.sync()?;
        let state = Mutex::new(State { database: Some(file::open(&disk)?), ..State::default() });
        let (witness, health) = (disk.open(witness::FILE)?, watch::Sender::new(Health::Sound));
        Ok((Self { state, witness, health, disk: Box::new(disk) }, contents))
    }

    /// All that the log holds, checked, or `None` if there never was one.
    pub(super) fn read(disk: &dyn Disk) -> Result<Option<Contents>, StoreError> {
        let contents = disk.has(FILE)?.then(|| file::read(disk, |rows| Contents::decode(rows))).transpose()?;
        witness::confirm(disk, contents.as_ref().unwrap_or(&Contents::default()))?;
        Ok(contents)
    }

    pub(super) fn exists(disk: &dyn Disk) -> Result<bool, StoreError> {
        Ok(disk.has(FILE)?)
    }

    /// It takes its name only once it is whole, so an empty file is always a damaged one.
    pub(super) fn create(
        disk: &dyn Disk,
        rows: impl Iterator<Item = Result<Row, StoreError>>,
    ) -> Result<(), StoreError> {
        disk.remove_any(witness::FILE)?;
        file::replace(disk, rows)?;
        Ok(disk.sync()?)
    }

    /// Removes the file, for a cache that can no longer be kept true.
    pub(super) fn discard(&self) -> Result<(), StoreError> {
        self.state.lock().database = None;
        Ok([witness::FILE, FILE].into_iter().try_for_each(|name| self.disk.remove_any(name))?)
    }

    fn append(&self, state: &mut State, advances: &[Advance]) -> Result<(), StoreError> {
        let rows = advances.iter().flat_map(Advance::rows).map(Ok);
        let appending = file::transact(self.database(state)?, |transaction| file::insert(transaction, rows));
        if appending.is_err() {
            state.in_doubt.extend(advances.iter().map(|advance| (advance.namespace.into(), advance.from.revision)));
            state.database = None;
            // At once if it can be, so that a restart does not bring the failed commits to light.
            self.database(state).ok();
        }
        appending
    }

    /// The whole file is written anew, because a deleted row's bytes stay in the old one.
    fn rewrite(&self, state: &mut State, advance: &Advance) -> Result<(), StoreError> {
        let is_other = |row: &Row| !matches!(row, Row::Part((name, ..), _) if name == advance.namespace);
        let own = advance.rows().chain([Row::rewrites(advance.namespace, advance.to.rewrites)]).map(Ok);
        // Commits in doubt must be gone first. And unchecked, damage since start-up would get new checksums.
        self.database(state)?;
        state.database =
            Some(file::read(&*self.disk, |all| file::replace(&*self.disk, all.filter_ok(is_other).chain(own)))?);
        self.disk.sync().map_err(|cause| state.stuck.insert(StoreError::Unsynced(cause.to_string())).clone())
    }

    /// Opens it again if need be, less the commits in doubt.
    fn database<'a>(&self, state: &'a mut State) -> Result<&'a Database, StoreError> {
        state.stuck.clone().map_or(Ok(()), Err)?;
        let database = state.database.take().map_or_else(|| file::open(&*self.disk), Ok)?;
        for (namespace, revision) in &state.in_doubt {
            let later = (namespace.as_str(), revision + 1, 0)..=(namespace.as_str(), u64::MAX, u32::MAX);
            if database.begin_read()?.open_table(COMMITS)?.range(later.clone())?.next().is_some() {
                file::transact(&database, |transaction| {
                    Ok(transaction.open_table(COMMITS)?.retain_in(later, |_, _| false)?)
                })?;
            }
        }
        state.in_doubt.clear();
        Ok(state.database.insert(database))
    }

    fn probe(&self, state: &mut State) -> Result<(), StoreError> {
        let (database, bytes) = (self.database(state)?, vec![0; PROBE_BYTES]);
        file::transact(database, |transaction| {
            Ok(transaction.open_table(PROBE)?.insert((), bytes.as_slice()).map(drop)?)
        })?;
        file::transact(database, |transaction| Ok(transaction.delete_table(PROBE).map(drop)?))
    }
}

impl Ledger for Log {
    /// They share one flush, and so one outcome.
    fn record(&self, advances: &[Advance]) -> Vec<Result<(), StoreError>> {
        let state = &mut *self.state.lock();
        let (outcome, is_rewrite) = match advances {
            [advance] if advance.is_rewrite() => (self.rewrite(state, advance), true),
            _ => (self.append(state, advances), false),
        };
        // A disk with no room for a second log may well have room for writes.
        if !is_rewrite || state.stuck.is_some() {
            Health::ReadOnly.report_unless(&outcome, &self.health);
        }
        if let (Ok(()), Some(last)) = (&outcome, advances.last()) {
            witness::note(&*self.witness, last);
        }
        vec![outcome; advances.len()]
    }

    fn recover(&self) {
        let state = &mut *self.state.lock();
        Health::ReadOnly.report_unless(&self.probe(state).inspect_err(|_| state.database = None), &self.health);
    }

    fn health(&self) -> watch::Receiver<Health> {
        self.health.subscribe()
    }
}
