use std::pin::pin;

use futures_util::{FutureExt, future::join_all};

use super::*;
use crate::encoder::{DeviceChoice, Encoder, EncoderOptions, Tokens};

/// No request can name a token that the model lacks, so the panic is caused here.
#[tokio::test]
async fn a_panic_fails_only_its_own_call_in_a_shared_batch() {
    let encoder = Encoder::load(&EncoderOptions { device: DeviceChoice::Cpu, ..Default::default() }).await.unwrap();
    let queue = Queue { shared: Arc::default(), room: Lane::ALL.map(|_| Arc::new(Semaphore::new(3))), workers: 1 };
    let calls = [100, u32::MAX, 101].map(|id| {
        let text = Sequence { tokens: Tokens { ids: vec![id], spans: Vec::new() }, ..Default::default() };
        queue.run(&encoder.model, vec![Input::Sequence(text)], Output::Sum, drop)
    });
    let mut calls = pin!(join_all(calls));
    assert!(calls.as_mut().now_or_never().is_none());
    queue.shared.serve(Lane::Quick);
    let outcomes = calls.now_or_never().expect("one batch held all three");
    assert_eq!(outcomes.iter().map(Result::is_ok).collect::<Vec<_>>(), [true, false, true]);
}
