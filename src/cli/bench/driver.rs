//! Sends one step's calls, and times them.

use std::{
    fmt,
    mem::take,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    thread,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tokio::{sync::mpsc, task::JoinSet, time::timeout};
use tonic::Status;

use super::{
    report::{Recorder, Step},
    workload::{Task, Workload},
    world::Freshness,
};
use crate::api::Client;

/// A write is followed to its answer no more often than this, so that following adds little load.
const PROBE_GAP: Duration = Duration::from_millis(50);

#[derive(Clone, Copy)]
pub enum Load {
    Clients(usize),
    Rate(f64),
}

impl fmt::Display for Load {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Clients(1) => write!(f, "1 client"),
            Self::Clients(count) => write!(f, "{count} clients"),
            Self::Rate(rate) => write!(f, "{rate} a second"),
        }
    }
}

pub struct Bounds {
    pub duration: Duration,
    pub count: u64,
    pub timeout: Duration,
}

pub struct Driver {
    workload: Arc<Workload>,
    clients: Vec<Client>,
    bounds: Bounds,
    start: Instant,
    sent: AtomicU64,
    next_probe: Mutex<Instant>,
    probes: Mutex<JoinSet<()>>,
    recorder: Mutex<Recorder>,
}

impl Driver {
    pub fn new(workload: Arc<Workload>, clients: Vec<Client>, bounds: Bounds) -> Arc<Self> {
        let start = Instant::now();
        Arc::new(Self {
            workload,
            clients,
            bounds,
            start,
            sent: 0.into(),
            next_probe: start.into(),
            probes: Mutex::default(),
            recorder: Mutex::default(),
        })
    }

    pub async fn run(self: Arc<Self>, load: Load) -> Step {
        let (mut calls, mut scheduled) = (JoinSet::new(), Duration::ZERO);
        match load {
            Load::Clients(count) => {
                (0..count).for_each(|client| drop(calls.spawn(Arc::clone(&self).keep_calling(client))))
            }
            Load::Rate(rate) => {
                let mut schedule = Arc::clone(&self).schedule(rate);
                while let Some((number, due)) = schedule.recv().await {
                    calls.spawn(Arc::clone(&self).call(number, due));
                    while calls.try_join_next().is_some() {}
                    scheduled = Duration::from_secs_f64((number + 1) as f64 / rate);
                }
            }
        }
        calls.join_all().await;
        let elapsed = self.start.elapsed().max(scheduled);
        let probes = take(&mut *self.probes.lock());
        probes.join_all().await;
        self.recorder.lock().step(load, elapsed)
    }

    async fn keep_calling(self: Arc<Self>, client: usize) {
        while self.admits(self.start.elapsed()) {
            Arc::clone(&self).call(client, Instant::now()).await;
        }
    }

    /// The moments at which calls are due. A thread keeps them, as tokio's timers are up to a millisecond late.
    fn schedule(self: Arc<Self>, rate: f64) -> mpsc::UnboundedReceiver<(usize, Instant)> {
        let (sender, receiver) = mpsc::unbounded_channel();
        thread::spawn(move || {
            let offsets = (0..).map(|number| Duration::from_secs_f64(number as f64 / rate));
            offsets.take_while(|&offset| self.admits(offset)).enumerate().try_for_each(|(number, offset)| {
                thread::sleep(offset.saturating_sub(self.start.elapsed()));
                sender.send((number, self.start + offset))
            })
        });
        receiver
    }

    fn admits(&self, offset: Duration) -> bool {
        offset < self.bounds.duration && self.sent.fetch_add(1, Relaxed) < self.bounds.count
    }

    /// Its time counts from when it was `due`, so that a stall cannot hide the calls that it delays.
    async fn call(self: Arc<Self>, client: usize, due: Instant) {
        let (mut client, task) = (self.clients[client % self.clients.len()].clone(), self.workload.next());
        let (name, moved) = (task.name(), if let Task::Relocate(thing) = task { Some(thing) } else { None });
        let outcome = within(self.bounds.timeout, self.workload.perform(task, &mut client)).await;
        self.recorder.lock().record(name, due.elapsed(), &outcome);
        if let Some(thing) = moved.filter(|_| outcome.is_ok() && self.claims_probe()) {
            self.probes.lock().spawn(Arc::clone(&self).follow(thing, client, due));
        }
    }

    fn claims_probe(&self) -> bool {
        let (mut next, now) = (self.next_probe.lock(), Instant::now());
        (*next <= now).then(|| *next = now + PROBE_GAP).is_some()
    }

    /// Asks until an answer shows a write.
    async fn follow(self: Arc<Self>, thing: usize, mut client: Client, written: Instant) {
        while written.elapsed() < self.bounds.timeout {
            let outcome = within(self.bounds.timeout, self.workload.perform(Task::Ask(thing, 0), &mut client)).await;
            self.recorder.lock().record_probe(written.elapsed(), &outcome);
            if !matches!(outcome, Ok(Freshness::Stale)) {
                return;
            }
        }
    }
}

pub async fn within<T>(limit: Duration, call: impl Future<Output = Result<T, Status>>) -> Result<T, Status> {
    timeout(limit, call).await.unwrap_or_else(|_| Err(Status::deadline_exceeded("no reply came within --timeout")))
}
