//! The bounded queue through which concurrent callers share batches, and all models share the cores.

use std::{collections::VecDeque, iter::zip, sync::Arc, thread};

use itertools::Itertools;
use parking_lot::{Condvar, Mutex};
use prometheus::IntGauge;
use rayon::prelude::*;
use tokenizers::Tokenizer;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

use super::{
    Encoded, EncoderError,
    engine::Engine,
    metrics::{BATCH_TOKENS, QUEUE_JOBS},
    tokens::{Batch, Output, Sequence},
};

/// How many jobs may wait in one lane. Further callers wait for room.
const LANE_CAPACITY: usize = 1024;

/// A request of more tokens than this is bulk work.
const MOST_INTERACTIVE_TOKENS: usize = 1024;

/// A request of no more multiplications than this is quick: 190 tokens of the default encoder.
const MOST_QUICK_WORK: usize = 2_000_000_000;

/// How soon work is wanted. It passes the work of later lanes between two layers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Lane {
    /// It takes a few milliseconds, as a question does.
    Quick,
    /// Somebody is waiting for it.
    Interactive,
    /// Throughput matters more than latency.
    Bulk,
}

impl Lane {
    const ALL: [Self; 3] = [Self::Quick, Self::Interactive, Self::Bulk];

    fn depth(self) -> IntGauge {
        QUEUE_JOBS.with_label_values(&[["quick", "interactive", "bulk"][self as usize]])
    }

    fn of(model: &Model, tokens: usize) -> Self {
        match tokens {
            _ if tokens * model.engine.work_per_token() <= MOST_QUICK_WORK => Self::Quick,
            ..=MOST_INTERACTIVE_TOKENS => Self::Interactive,
            _ => Self::Bulk,
        }
    }
}

type Outcome = Result<Vec<Encoded>, EncoderError>;

pub(super) struct Model {
    pub tokenizer: Tokenizer,
    pub engine: Engine,
}

pub(super) enum Input {
    /// It is tokenized by the worker that takes it.
    Text(String),
    Sequence(Sequence),
}

/// Some of one caller's texts: a batch at most.
struct Job {
    model: Arc<Model>,
    output: Output,
    inputs: Vec<Input>,
    tokens: usize,
    reply: oneshot::Sender<Outcome>,
    _room: OwnedSemaphorePermit,
}

#[derive(Default)]
struct Waiting {
    lanes: [VecDeque<Job>; Lane::ALL.len()],
    idle: usize,
    closed: bool,
}

#[derive(Default)]
struct Shared {
    waiting: Mutex<Waiting>,
    arrived: Condvar,
}

pub(super) struct Queue {
    shared: Arc<Shared>,
    room: [Arc<Semaphore>; Lane::ALL.len()],
    workers: usize,
}

impl Queue {
    pub fn start(workers: usize) -> Self {
        let shared = Arc::new(Shared::default());
        for _ in 0..workers {
            let shared = Arc::clone(&shared);
            thread::spawn(move || shared.work());
        }
        Lane::ALL.into_iter().for_each(|lane| lane.depth().add(0));
        let room = Lane::ALL.map(|_| Arc::new(Semaphore::new(LANE_CAPACITY)));
        Self { shared, room, workers }
    }

    /// What `keep` makes of each result, in order.
    pub async fn run<T>(
        &self,
        model: &Arc<Model>,
        inputs: Vec<Input>,
        output: Output,
        keep: impl Fn(Encoded) -> T,
    ) -> Result<Vec<T>, EncoderError> {
        let mut remaining: usize = inputs.iter().map(Input::likely_tokens).sum();
        let lane = Lane::of(model, remaining);
        let (mut kept, mut replies) = (Vec::with_capacity(inputs.len()), VecDeque::new());
        let mut inputs = inputs.into_iter().peekable();
        loop {
            // Just enough jobs to keep every worker busy, so that large requests take turns.
            while inputs.peek().is_some() && replies.len() < 4 * self.workers {
                // Jobs shrink towards the end, so that the workers finish together. Below a quarter
                // of a batch, waking another worker costs more than it saves.
                let job_tokens = remaining
                    .div_ceil(self.workers)
                    .clamp(model.engine.batch_tokens() / 4, model.engine.batch_tokens());
                let (mut part, mut tokens) = (Vec::new(), 0);
                while let Some(input) = inputs.next_if(|_| tokens < job_tokens) {
                    tokens += input.likely_tokens();
                    part.push(input);
                }
                remaining -= tokens;
                let room = Arc::clone(&self.room[lane as usize]).acquire_owned().await.map_err(EncoderError::failed)?;
                let (reply, outcome) = oneshot::channel();
                let job = Job { model: Arc::clone(model), output, inputs: part, tokens, reply, _room: room };
                lane.depth().inc();
                self.shared.waiting.lock().lanes[lane as usize].push_back(job);
                self.shared.arrived.notify_one();
                replies.push_back(outcome);
            }
            let Some(reply) = replies.pop_front() else { return Ok(kept) };
            kept.extend(reply.await.map_err(EncoderError::failed)??.into_iter().map(&keep));
        }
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
            waiting.idle += 1;
            self.arrived
                .wait_while(&mut waiting, |waiting| !waiting.closed && waiting.lanes.iter().all(VecDeque::is_empty));
            waiting.idle -= 1;
            if waiting.closed {
                return;
            }
            drop(waiting);
            Lane::ALL.into_iter().for_each(|lane| self.serve(lane));
        }
    }

    /// Runs one batch from a lane, if it holds any work that is still wanted.
    fn serve(&self, lane: Lane) {
        self.answer(self.take(lane), lane);
    }

    fn answer(&self, jobs: Vec<Job>, lane: Lane) {
        // A caller may have gone meanwhile, and then its reply is dropped.
        match EncoderError::catching(|| self.encode(&jobs, lane)) {
            Ok(encoded) => {
                let mut encoded = encoded.into_iter();
                jobs.into_iter()
                    .for_each(|job| drop(job.reply.send(Ok(encoded.by_ref().take(job.inputs.len()).collect()))));
            }
            // One caller's text must not fail those who shared its batch.
            Err(_) if jobs.len() > 1 => jobs.into_iter().for_each(|job| self.answer(vec![job], lane)),
            Err(error) => jobs.into_iter().for_each(|job| drop(job.reply.send(Err(error.clone())))),
        }
    }

    fn encode(&self, jobs: &[Job], lane: Lane) -> Outcome {
        let Some(Job { model, output, .. }) = jobs.first() else { return Ok(Vec::new()) };
        let inputs = jobs.iter().flat_map(|job| &job.inputs).collect_vec();
        let tokenize = |input: &&Input| match input {
            Input::Text(text) => Sequence::single(&model.tokenizer, text),
            Input::Sequence(sequence) => Ok(sequence.clone()),
        };
        // A GPU has one worker, and would mostly wait for it.
        let sequences: Vec<_> = match model.engine.is_on_gpu() && inputs.len() > 8 {
            true => inputs.par_iter().map(tokenize).collect::<Result<_, _>>()?,
            false => inputs.iter().map(tokenize).try_collect()?,
        };
        // Texts of like length go together, so that little is padding.
        let sequences = sequences.into_iter().enumerate().sorted_by_key(|(_, text)| text.len());
        let (mut sequences, mut encoded) = (sequences.peekable(), Vec::new());
        while sequences.peek().is_some() {
            let mut count = 0;
            let fitting = sequences.peeking_take_while(|(_, text)| {
                count += 1;
                count == 1 || model.engine.can_batch(count, text.len())
            });
            let (places, texts): (Vec<_>, Vec<_>) = fitting.unzip();
            encoded.extend(zip(places, self.forward(model, Batch::new(texts, *output), lane)?));
        }
        Ok(encoded.into_iter().sorted_by_key(|&(place, _)| place).map(|(_, text)| text).collect())
    }

    fn forward(&self, model: &Model, batch: Batch, lane: Lane) -> Outcome {
        BATCH_TOKENS.observe(batch.len() as f64);
        let states = model.engine.forward(&batch, &mut || {
            Lane::ALL[..lane as usize].iter().for_each(|&sooner| self.serve(sooner));
            self.waiting.lock().idle
        })?;
        Ok(batch.split(&states, model.engine.config().hidden_size))
    }

    fn take(&self, lane: Lane) -> Vec<Job> {
        let mut waiting = self.waiting.lock();
        let queue = &mut waiting.lanes[lane as usize];
        let (mut jobs, mut tokens) = (Vec::<Job>::new(), 0);
        // Half a batch is as efficient as a whole one, and leaves work for the other workers.
        while let Some(job) = queue.pop_front_if(|job| {
            jobs.first().is_none_or(|first| {
                Arc::ptr_eq(&first.model, &job.model)
                    && first.output == job.output
                    && tokens + job.tokens <= job.model.engine.batch_tokens() / 2
            })
        }) {
            lane.depth().dec();
            if !job.reply.is_closed() {
                tokens += job.tokens;
                jobs.push(job);
            }
        }
        jobs
    }
}

impl Input {
    fn likely_tokens(&self) -> usize {
        match self {
            Self::Text(text) => (text.len() / 4 + 2).min(super::MOST_TOKENS),
            Self::Sequence(sequence) => sequence.tokens.ids.len(),
        }
    }
}

#[cfg(test)]
mod tests;
