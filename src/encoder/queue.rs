//! The bounded queue through which concurrent callers share batches.

use std::{
    collections::VecDeque,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    thread,
};

use parking_lot::{Condvar, Mutex};
use tokenizers::Tokenizer;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

use super::{Encoded, EncoderError, engine::Engine, tokens::Batch};

/// How many jobs may wait in one lane. Further callers wait for room.
const LANE_CAPACITY: usize = 1024;

/// Below this many tokens, waking a second worker costs more than it saves.
const MIN_JOB_TOKENS: usize = 64;

/// A request of more tokens than this is bulk work.
const MOST_INTERACTIVE_TOKENS: usize = 1024;

/// How soon work is wanted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Lane {
    /// Somebody is waiting for it. It passes bulk work between two layers.
    Interactive,
    /// Throughput matters more than latency.
    Bulk,
}

type Outcome = Result<Vec<Encoded>, EncoderError>;

/// Some of one caller's texts: a batch at most.
struct Job {
    texts: Vec<String>,
    tokens: usize,
    reply: oneshot::Sender<Outcome>,
    _room: OwnedSemaphorePermit,
}

#[derive(Default)]
struct Waiting {
    lanes: [VecDeque<Job>; 2],
    closed: bool,
}

struct Shared {
    tokenizer: Tokenizer,
    engine: Engine,
    waiting: Mutex<Waiting>,
    arrived: Condvar,
}

pub(super) struct Queue {
    shared: Arc<Shared>,
    room: [Arc<Semaphore>; 2],
    workers: usize,
}

impl Queue {
    pub fn start(tokenizer: Tokenizer, engine: Engine) -> Self {
        let workers = engine.workers();
        let shared = Arc::new(Shared { tokenizer, engine, waiting: Mutex::default(), arrived: Condvar::new() });
        for _ in 0..workers {
            let shared = Arc::clone(&shared);
            thread::spawn(move || shared.work());
        }
        let room = [(); 2].map(|()| Arc::new(Semaphore::new(LANE_CAPACITY)));
        Self { shared, room, workers }
    }

    /// Hands the result for each text to `receive`, in order.
    pub async fn run(&self, texts: Vec<String>, mut receive: impl FnMut(Encoded)) -> Result<(), EncoderError> {
        let mut remaining: usize = texts.iter().map(|text| likely_tokens(text)).sum();
        let lane = if remaining <= MOST_INTERACTIVE_TOKENS { Lane::Interactive } else { Lane::Bulk };
        let mut texts = texts.into_iter().peekable();
        let mut replies = VecDeque::new();
        loop {
            // Just enough jobs to keep every worker busy, so that large requests take turns.
            while texts.peek().is_some() && replies.len() < 4 * self.workers {
                // Jobs shrink towards the end, so that the workers finish together.
                let job_tokens =
                    remaining.div_ceil(self.workers).clamp(MIN_JOB_TOKENS, self.shared.engine.batch_tokens());
                let (mut part, mut tokens) = (Vec::new(), 0);
                while let Some(text) = texts.next_if(|_| tokens < job_tokens) {
                    tokens += likely_tokens(&text);
                    part.push(text);
                }
                remaining -= tokens;
                replies.push_back(self.submit(part, tokens, lane).await?);
            }
            let Some(reply) = replies.pop_front() else { return Ok(()) };
            reply.await.map_err(EncoderError::failed)??.into_iter().for_each(&mut receive);
        }
    }

    async fn submit(
        &self,
        texts: Vec<String>,
        tokens: usize,
        lane: Lane,
    ) -> Result<oneshot::Receiver<Outcome>, EncoderError> {
        let room = Arc::clone(&self.room[lane as usize]).acquire_owned().await.map_err(EncoderError::failed)?;
        let (reply, outcome) = oneshot::channel();
        self.shared.waiting.lock().lanes[lane as usize].push_back(Job { texts, tokens, reply, _room: room });
        self.shared.arrived.notify_one();
        Ok(outcome)
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.shared.waiting.lock().closed = true;
        self.shared.arrived.notify_all();
    }
}

impl Shared {
    fn work(&self) {
        loop {
            let mut waiting = self.waiting.lock();
            self.arrived
                .wait_while(&mut waiting, |waiting| !waiting.closed && waiting.lanes.iter().all(VecDeque::is_empty));
            if waiting.closed {
                return;
            }
            drop(waiting);
            let serve_interactive = &mut || self.serve(Lane::Interactive, &mut || {});
            serve_interactive();
            self.serve(Lane::Bulk, serve_interactive);
        }
    }

    /// Runs one batch from a lane, if it holds any work that is still wanted.
    fn serve(&self, lane: Lane, between_layers: &mut dyn FnMut()) {
        let jobs = self.take(lane);
        if jobs.is_empty() {
            return;
        }
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            let texts = jobs.iter().flat_map(|job| &job.texts).map(String::as_str);
            let batch = Batch::new(&self.tokenizer, texts)?;
            let states = self.engine.forward(&batch, between_layers)?;
            Ok(batch.split(&states).into_iter())
        }));
        let mut outcome =
            outcome.unwrap_or_else(|_| Err(EncoderError::failed("the model panicked; see the server's log")));
        for job in jobs {
            let share = match &mut outcome {
                Ok(encoded) => Ok(encoded.take(job.texts.len()).collect()),
                Err(error) => Err(error.clone()),
            };
            // The caller may have gone meanwhile.
            job.reply.send(share).ok();
        }
    }

    fn take(&self, lane: Lane) -> Vec<Job> {
        let mut waiting = self.waiting.lock();
        let queue = &mut waiting.lanes[lane as usize];
        let (mut jobs, mut tokens) = (Vec::new(), 0);
        // Half a batch is as efficient as a whole one, and leaves work for the other workers.
        while let Some(job) =
            queue.pop_front_if(|job| tokens == 0 || tokens + job.tokens <= self.engine.batch_tokens() / 2)
        {
            if !job.reply.is_closed() {
                tokens += job.tokens;
                jobs.push(job);
            }
        }
        jobs
    }
}

/// An estimate, so that tokenizing can wait for the workers.
fn likely_tokens(text: &str) -> usize {
    (text.len() / 4 + 2).min(256)
}
