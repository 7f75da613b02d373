//! Calls whose replies are streams. Each holds a slot until it ends or its reader goes.

use std::{future::pending, panic::AssertUnwindSafe, sync::Arc};

use futures_util::FutureExt;
use tokio::sync::{Semaphore, mpsc};
use tokio_stream::wrappers::ReceiverStream;

use super::{ServiceError, limits::MOST_STREAMS};

/// It ends without an error only if it is whole.
pub type Replies<T> = ReceiverStream<Result<T, ServiceError>>;

/// Clones share their slots.
#[derive(Clone)]
pub(super) struct Streams(Arc<Semaphore>);

pub(super) struct Outlet<T>(mpsc::Sender<Result<T, ServiceError>>);

impl Default for Streams {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(MOST_STREAMS)))
    }
}

impl Streams {
    /// Runs `produce` as a task of its own, and drops it if the reader goes.
    pub fn open<T: Send + 'static, F>(&self, produce: impl FnOnce(Outlet<T>) -> F) -> Result<Replies<T>, ServiceError>
    where
        F: Future<Output = Result<(), ServiceError>> + Send + 'static,
    {
        let slot = Arc::clone(&self.0).try_acquire_owned().map_err(|_| ServiceError::TooManyStreams)?;
        let (sender, receiver) = mpsc::channel(1);
        let producing = AssertUnwindSafe(produce(Outlet(sender.clone()))).catch_unwind();
        tokio::spawn(async move {
            let outcome = tokio::select! {
                outcome = producing => outcome.unwrap_or(Err(ServiceError::Panicked)),
                () = sender.closed() => return,
            };
            drop(slot);
            if let Err(error) = outcome {
                sender.send(Err(error)).await.ok();
            }
        });
        Ok(ReceiverStream::new(receiver))
    }
}

impl<T> Outlet<T> {
    /// Waits for the reader. If that has gone it never returns, and the producer is dropped.
    pub async fn send(&self, reply: T) {
        if self.0.send(Ok(reply)).await.is_err() {
            pending().await
        }
    }
}
