//! The log on a disk that fails, or loses power, at each operation of a short workload in turn.

use std::{
    collections::BTreeMap,
    io,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use redb::BackendError;

use super::*;
use crate::{
    encoder::EncoderIdentity,
    store::{Change, Commit, CommitKind, EntityId, Version, frame},
};

const SECTOR: usize = 512;

/// Which operations fail, by their numbers.
#[derive(Debug, Default)]
struct Faults {
    count: AtomicUsize,
    failing: std::ops::Range<usize>,
}

impl Faults {
    fn pass(&self) -> io::Result<()> {
        let is_failing = self.failing.contains(&self.count.fetch_add(1, Ordering::Relaxed));
        if is_failing { Err(io::ErrorKind::StorageFull.into()) } else { Ok(()) }
    }
}

/// What readers see, and what was last flushed.
#[derive(Debug, Default, Clone)]
struct Cached<T> {
    seen: T,
    durable: T,
}

#[derive(Debug, Clone)]
struct File(Arc<Mutex<Cached<Vec<u8>>>>, Arc<Faults>);

impl File {
    fn with<T>(&self, work: impl FnOnce(&mut Cached<Vec<u8>>) -> T) -> Result<T, BackendError> {
        self.1.pass()?;
        Ok(work(&mut self.0.lock()))
    }
}

impl StorageBackend for File {
    fn len(&self) -> Result<u64, BackendError> {
        self.with(|file| file.seen.len() as u64)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        let place = offset as usize..offset as usize + out.len();
        let read = self.with(|file| file.seen.get(place).map(|bytes| out.copy_from_slice(bytes)))?;
        Ok(read.ok_or(io::Error::from(io::ErrorKind::UnexpectedEof))?)
    }

    fn set_len(&self, length: u64) -> Result<(), BackendError> {
        self.with(|file| file.seen.resize(length as usize, 0))
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        self.with(|file| file.durable.clone_from(&file.seen))
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        self.with(|Cached { seen, .. }| {
            seen.resize(seen.len().max(offset as usize + data.len()), 0);
            seen[offset as usize..][..data.len()].copy_from_slice(data);
        })
    }
}

#[derive(Default, Clone)]
struct Machine {
    names: Arc<Mutex<Cached<BTreeMap<String, File>>>>,
    faults: Arc<Faults>,
}

impl Machine {
    fn with<T>(&self, work: impl FnOnce(&mut Cached<BTreeMap<String, File>>) -> T) -> io::Result<T> {
        self.faults.pass().map(|()| work(&mut self.names.lock()))
    }

    /// What is left after a power loss, in which each thing that was not flushed survives with this chance.
    fn after_power_loss(&self, chance: f64, rng: &mut impl RngExt) -> Self {
        let (next, names) = (Self::default(), self.names.lock());
        for (name, file) in if rng.random_bool(chance) { &names.seen } else { &names.durable } {
            let Cached { seen, durable: mut bytes } = file.0.lock().clone();
            if rng.random_bool(chance) {
                bytes.resize(seen.len(), 0);
            }
            for (old, new) in bytes.chunks_mut(SECTOR).zip(seen.chunks(SECTOR)).filter(|_| rng.random_bool(chance)) {
                old.iter_mut().zip(new).for_each(|(old, new)| *old = *new);
            }
            next.open(name).unwrap().write(0, &bytes).unwrap();
        }
        next
    }
}

impl Disk for Machine {
    fn has(&self, name: &str) -> io::Result<bool> {
        self.with(|names| names.seen.contains_key(name))
    }

    fn open(&self, name: &str) -> io::Result<Box<dyn StorageBackend>> {
        let new = File(Arc::default(), Arc::clone(&self.faults));
        Ok(Box::new(self.with(|names| names.seen.entry(name.into()).or_insert(new).clone())?))
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        self.with(|Cached { seen, .. }| drop(seen.remove(from).map(|file| seen.insert(to.into(), file))))
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        self.with(|names| drop(names.seen.remove(name)))
    }

    fn sync(&self) -> io::Result<()> {
        self.with(|names| names.durable.clone_from(&names.seen))
    }
}

/// Each namespace's rewrites, and its commits' revisions and sizes.
type Model = BTreeMap<String, (u64, Vec<(u64, usize)>)>;

fn settings() -> Settings {
    Settings { encoder: EncoderIdentity { name: "any".into(), fingerprint: 1 }, cluster: None }
}

fn reopened(disk: Machine) -> Model {
    let histories = Log::open(disk, &settings()).unwrap().1.namespaces.into_iter();
    let sizes = |commits: Vec<Commit>| commits.iter().map(|commit| (commit.revision, commit.changes.len())).collect();
    histories.map(|(name, history)| (name, (history.rewrites, sizes(history.commits)))).collect()
}

/// Returns what was acknowledged, and then that with each failed step since, which a crash may also leave.
fn work(disk: &Machine) -> Vec<Model> {
    // The namespaces that share a flush, the size of their commits, and whether that is a rewrite.
    let steps =
        [("a", 1, false), ("ab", 2500, false), ("a", 2, false), ("b", 3, true), ("ab", 4, false), ("a", 1, false)];
    let mut allowed = vec![Model::new()];
    let Ok((log, _)) = Log::open(disk.clone(), &settings()) else { return allowed };
    for (namespaces, size, is_rewrite) in steps {
        let mut next = allowed[0].clone();
        let planned = namespaces.chars().map(String::from).map(|name| {
            let (rewrites, commits) = next.entry(name.clone()).or_default();
            let from = Version { rewrites: *rewrites, revision: commits.last().map_or(0, |last| last.0), time: 0 };
            let to = Version { rewrites: from.rewrites + u64::from(is_rewrite), revision: from.revision + 1, time: 0 };
            *rewrites = to.rewrites;
            commits.retain(|_| !is_rewrite);
            commits.push((to.revision, size));
            (name, from, to, Commit::new(to.revision, CommitKind::Write, vec![Change::Entity(EntityId(0), None); size]))
        });
        let planned = planned.collect_vec();
        let advances = planned.iter().map(|(namespace, from, to, commit)| Advance {
            namespace,
            from: *from,
            to: *to,
            commits: vec![commit],
            staged: None,
        });
        match log.record(&advances.collect_vec()).remove(0) {
            Ok(()) => allowed = vec![next],
            Err(_) => allowed.push(next),
        }
    }
    allowed
}

fn failing(operations: std::ops::Range<usize>) -> Machine {
    Machine { faults: Arc::new(Faults { failing: operations, ..Faults::default() }), ..Machine::default() }
}

fn operations() -> usize {
    let disk = Machine::default();
    assert_eq!(work(&disk), [reopened(disk.after_power_loss(0.0, &mut rand::rng()))]);
    disk.faults.count.load(Ordering::Relaxed)
}

#[test]
fn a_power_loss_at_any_operation_loses_nothing_acknowledged() {
    let (mut rng, operations) = (ChaCha8Rng::seed_from_u64(10), operations());
    for last in 0..operations {
        let disk = failing(last..usize::MAX);
        let allowed = work(&disk);
        for chance in [0.0, 0.5, 1.0] {
            let found = reopened(disk.after_power_loss(chance, &mut rng));
            assert!(allowed.iter().take(2).contains(&found), "at {last}, {chance}: {found:?} is not in {allowed:?}");
        }
    }
    println!("power was lost at each of {operations} operations");
}

#[test]
fn one_failed_operation_fails_one_step_at_most_and_leaves_no_trace_of_it() {
    let mut stuck = 0;
    for failed in 0..operations() {
        let disk = failing(failed..failed + 1);
        let (allowed, found) = (work(&disk), reopened(disk.after_power_loss(1.0, &mut rand::rng())));
        // Only a failure to flush the folder after a rewrite stops the later steps.
        let is_stuck = allowed.len() > 2;
        stuck += usize::from(is_stuck);
        assert_eq!(found, allowed[usize::from(is_stuck)], "at {failed}");
    }
    assert_eq!(stuck, 1);
}

#[test]
fn a_newer_format_is_refused_untouched() {
    let disk = Machine::default();
    let newer = Row::Setting("format".into(), frame::encode(&99_u32).into());
    Log::create(&disk, settings().rows().chain([newer]).map(Ok)).unwrap();
    let bytes = || disk.names.lock().seen.values().map(|file| file.0.lock().seen.clone()).collect_vec();
    let before = bytes();
    assert!(matches!(Log::open(disk.clone(), &settings()), Err(StoreError::Format { found: 99, .. })));
    assert!(bytes() == before);
}

#[test]
fn a_rewrite_does_not_give_damage_new_checksums() {
    let disk = Machine::default();
    let (log, _) = Log::open(disk.clone(), &settings()).unwrap();
    let commit = Commit::new(1, CommitKind::Write, Vec::new());
    let first = |namespace, rewrites| {
        [Advance {
            namespace,
            from: Version::default(),
            to: Version { rewrites, revision: 1, time: 0 },
            commits: vec![&commit],
            staged: None,
        }]
    };
    log.record(&first("tenant", 0)).remove(0).unwrap();
    let file = disk.names.lock().seen[FILE].clone();
    file.with(|Cached { seen, .. }| {
        seen.windows(6).positions(|bytes| bytes == b"tenant").collect_vec().into_iter().for_each(|at| seen[at] ^= 1)
    })
    .unwrap();
    assert!(matches!(log.record(&first("other", 1))[..], [Err(StoreError::Damaged(_))]));
}
