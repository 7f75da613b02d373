//! Runs the tasks' own arithmetic off the async threads, one piece a core.

use std::{sync::Arc, thread::available_parallelism};

use tokio::sync::Semaphore;

use super::TaskError;

/// Clones share their permits.
#[derive(Clone)]
pub struct Cores(Arc<Semaphore>);

impl Default for Cores {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(available_parallelism().map_or(1, usize::from))))
    }
}

impl Cores {
    pub async fn run<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Result<T, TaskError> {
        let core = Arc::clone(&self.0).acquire_owned().await;
        let working = tokio::task::spawn_blocking(move || {
            let _core = core;
            work()
        });
        working.await.map_err(|_| TaskError::Panicked)
    }
}
