//! The standard health service. The server as a whole is healthy only if both its services are.

use tokio::sync::watch;
use tonic_health::{ServingStatus, server::HealthReporter};

use crate::{
    api::{memory_service_server, query_service_server},
    store::Health,
};

const SERVICES: [&str; 3] = ["", memory_service_server::SERVICE_NAME, query_service_server::SERVICE_NAME];

/// Reports each change, for as long as it is polled.
pub async fn follow(reporter: &HealthReporter, mut health: watch::Receiver<Health>) {
    loop {
        let present = *health.borrow_and_update();
        report(reporter, present == Health::Sound, present != Health::CutOff).await;
        if health.changed().await.is_err() {
            return;
        }
    }
}

async fn report(reporter: &HealthReporter, can_write: bool, can_read: bool) {
    for (service, is_serving) in SERVICES.into_iter().zip([can_write && can_read, can_write, can_read]) {
        reporter
            .set_service_status(service, if is_serving { ServingStatus::Serving } else { ServingStatus::NotServing })
            .await;
    }
}

/// Tells those who watch, and then ends their watches, which would keep a stopping server open.
pub async fn withdraw(mut reporter: HealthReporter) {
    report(&reporter, false, false).await;
    for service in SERVICES {
        reporter.clear_service_status(service).await;
    }
}
