//! A client of etcd that moves on to the next member when one fails.

use std::{
    sync::atomic::{AtomicUsize, Ordering},
    time::Duration,
};

use tokio::time::{Instant, sleep, timeout};
use tonic::{
    Code, Request, Response, Status, Streaming,
    metadata::MetadataValue,
    transport::{Channel, Endpoint},
};

pub use generated::*;

use crate::{store::StoreError, text::root_cause};

#[allow(clippy::all, reason = "generated")]
mod generated {
    tonic::include_proto!("etcdserverpb");
}

/// A member drops the requests that it had passed to a leader that died, and says nothing for seconds.
const ATTEMPT: Duration = Duration::from_millis(1500);
const PAUSE: Duration = Duration::from_millis(50);
/// Longer than an election takes.
const PATIENCE: Duration = Duration::from_secs(8);
/// etcd hangs up on those who ping more often than every 5 s.
const PING_INTERVAL: Duration = Duration::from_secs(10);

pub struct Etcd {
    members: Vec<Channel>,
    current: AtomicUsize,
}

impl Etcd {
    /// There must be some members. None is contacted yet.
    pub fn new(members: &[Endpoint]) -> Self {
        let connect = |member: &Endpoint| {
            member
                .clone()
                .connect_timeout(ATTEMPT)
                .http2_keep_alive_interval(PING_INTERVAL)
                .keep_alive_timeout(PATIENCE)
                .connect_lazy()
        };
        Self { members: members.iter().map(connect).collect(), current: AtomicUsize::new(rand::random::<u16>().into()) }
    }

    /// Reads all these at one moment, later than every write that was acknowledged before.
    pub async fn read<const N: usize>(&self, gets: [RequestOp; N]) -> Result<[RangeResponse; N], StoreError> {
        self.transact(|_| TxnRequest::of(gets.clone())).await?.results()
    }

    /// `request` is told whether an earlier attempt may have been applied, or may yet be.
    pub async fn transact(&self, request: impl Fn(bool) -> TxnRequest) -> Result<TxnResponse, StoreError> {
        self.call(PATIENCE, |channel, is_retry| send(channel, request(is_retry))).await
    }

    /// etcd's present revision, if its majority answers within this time.
    pub async fn revision(&self, patience: Duration) -> Result<i64, StoreError> {
        // A transaction that reads nothing would be answered by one member alone.
        let reading =
            self.call(patience, |channel, _| send(channel, TxnRequest::of([Keys::one("factmem".into()).get()])));
        Ok(reading.await?.header.unwrap_or_default().revision)
    }

    /// Drops etcd's own history, which counts against its quota.
    pub async fn compact(&self) -> Result<(), StoreError> {
        let revision = self.revision(PATIENCE).await?;
        let compact = async move |channel, _| match kv_client::KvClient::new(channel)
            .compact(CompactionRequest { revision })
            .await
        {
            // Somebody else was quicker.
            Err(status) if status.code() == Code::OutOfRange => Ok(Response::new(Ignored {})),
            reply => reply,
        };
        self.call(PATIENCE, |channel, is_retry| compact(channel, is_retry)).await.map(drop)
    }

    /// Returns once the watch has begun. It is cancelled if its member loses touch with the leader.
    pub async fn watch(&self, keys: Keys) -> Result<Streaming<WatchResponse>, StoreError> {
        self.call(PATIENCE, |channel, _| {
            let create = tokio_stream::once(WatchRequest { create: Some(keys.clone()) });
            let request = with_leader(futures_util::StreamExt::chain(create, tokio_stream::pending()));
            async {
                let mut events = watch_client::WatchClient::new(channel).watch(request).await?;
                events.get_mut().message().await?;
                Ok(events)
            }
        })
        .await
    }

    pub async fn grant(&self, lifetime: Duration) -> Result<LeaseId, StoreError> {
        let lifetime = Lifetime { seconds: lifetime.as_secs() as i64 };
        let granting = self.call(PATIENCE, |channel, _| async move { leases(channel).lease_grant(lifetime).await });
        Ok(LeaseId { id: granting.await?.id })
    }

    pub async fn renew(&self, lease: LeaseId) -> Result<(), StoreError> {
        self.call(PATIENCE, |channel, _| async move {
            let mut replies = leases(channel).lease_keep_alive(tokio_stream::once(lease)).await?;
            replies.get_mut().message().await.map(|_| Response::new(()))
        })
        .await
    }

    pub async fn revoke(&self, lease: LeaseId) -> Result<(), StoreError> {
        self.call(PATIENCE, |channel, _| async move { leases(channel).lease_revoke(lease).await }).await.map(drop)
    }

    async fn call<T, F>(&self, patience: Duration, attempt: impl Fn(Channel, bool) -> F) -> Result<T, StoreError>
    where
        F: Future<Output = Result<Response<T>, Status>>,
    {
        let (deadline, mut is_retry) = (Instant::now() + patience, false);
        loop {
            let current = self.current.load(Ordering::Relaxed);
            let outcome = timeout(ATTEMPT, attempt(self.members[current % self.members.len()].clone(), is_retry)).await;
            let status = match outcome.unwrap_or_else(|_| Err(Status::unavailable("it does not answer"))) {
                Ok(reply) => return Ok(reply.into_inner()),
                Err(status) => status,
            };
            let may_pass = matches!(
                status.code(),
                Code::Unavailable | Code::Unknown | Code::Cancelled | Code::DeadlineExceeded | Code::Internal
            );
            // A process that was paused has used up its time without really trying.
            if !may_pass || is_retry && Instant::now() > deadline {
                let cause = std::error::Error::source(&status).map_or_else(|| status.message().into(), root_cause);
                return Err(StoreError::Etcd(cause));
            }
            self.current.compare_exchange(current, current + 1, Ordering::Relaxed, Ordering::Relaxed).ok();
            is_retry = true;
            sleep(PAUSE).await;
        }
    }
}

async fn send(channel: Channel, request: TxnRequest) -> Result<Response<TxnResponse>, Status> {
    kv_client::KvClient::new(channel).max_decoding_message_size(usize::MAX).txn(with_leader(request)).await
}

fn leases(channel: Channel) -> lease_client::LeaseClient<Channel> {
    lease_client::LeaseClient::new(channel)
}

/// A member that has no leader then fails it at once.
fn with_leader<T>(message: T) -> Request<T> {
    let mut request = Request::new(message);
    request.metadata_mut().insert("hasleader", MetadataValue::from_static("true"));
    request
}
