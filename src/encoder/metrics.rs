//! What the queue tells Prometheus.

use std::sync::LazyLock;

use prometheus::{Histogram, IntGaugeVec, exponential_buckets, register_histogram, register_int_gauge_vec};

const SOUND: &str = "the metric is well formed, and registered once";

pub static QUEUE_JOBS: LazyLock<IntGaugeVec> = LazyLock::new(|| {
    register_int_gauge_vec!("factmem_queue_jobs", "Jobs that wait for a model", &["lane"]).expect(SOUND)
});

pub static BATCH_TOKENS: LazyLock<Histogram> = LazyLock::new(|| {
    exponential_buckets(8.0, 2.0, 11)
        .and_then(|buckets| {
            register_histogram!("factmem_batch_tokens", "The tokens in each batch that a model ran", buckets)
        })
        .expect(SOUND)
});
