//! Sends one step's calls, and times them.

use std::{
    fmt,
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
            recorder: Mutex::default(),
        })
    }

    pub async fn run(self: Arc<Self>, load: Load) -> Step {
        let mut calls = JoinSet::new();
        match load {
            Load::Clients(count) => {
                (0..count).for_each(|client| drop(calls.spawn(Arc::clone(&self).keep_calling(client))))
            }
            Load::Rate(rate) => {
                let mut schedule = Arc::clone(&self).schedule(rate);
                while let Some((number, due)) = schedule.recv().await {
                    let driver = Arc::clone(&self);
                    calls.spawn(async move { driver.call(number, due).await });
                    while calls.try_join_next().is_some() {}
                }
            }
        }
        calls.join_all().await;
        self.recorder.lock().step(load, self.start.elapsed())
    }

    async fn keep_calling(self: Arc<Self>, client: usize) {
        while self.admits(self.start.elapsed()) {
            self.call(client, Instant::now()).await;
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
    async fn call(&self, client: usize, due: Instant) {
        let (mut client, task) = (self.clients[client % self.clients.len()].clone(), self.workload.next());
        let (name, moved) = (task.name(), if let Task::Relocate(thing) = task { Some(thing) } else { None });
        let outcome = self.perform(task, &mut client).await;
        self.recorder.lock().record(name, due.elapsed(), &outcome);
        if let Some(thing) = moved.filter(|_| outcome.is_ok() && self.claims_probe()) {
            self.follow(thing, &mut client, due).await;
        }
    }

    async fn perform(&self, task: Task, client: &mut Client) -> Result<Freshness, Status> {
        let performing = timeout(self.bounds.timeout, self.workload.perform(task, client));
        performing.await.unwrap_or_else(|_| Err(Status::deadline_exceeded("no reply came within --timeout")))
    }

    fn claims_probe(&self) -> bool {
        let (mut next, now) = (self.next_probe.lock(), Instant::now());
        (*next <= now).then(|| *next = now + PROBE_GAP).is_some()
    }

    /// Asks until an answer shows a write.
    async fn follow(&self, thing: usize, client: &mut Client, written: Instant) {
        while written.elapsed() < self.bounds.timeout {
            let Ok(freshness) = self.perform(Task::Ask(thing, 0), client).await else { return };
            self.recorder.lock().record_probe(written.elapsed(), freshness);
            if freshness != Freshness::Stale {
                return;
            }
        }
    }
}
