//! Publishes the server's readiness through the standard gRPC health service.

use std::sync::Arc;

use proofhouse_batch::Services;
use proofhouse_proto::v1::{data_service_server, prove_service_server, stream_service_server, verify_service_server};
use tonic_health::ServingStatus;
use tonic_health::server::HealthReporter;

#[derive(Clone)]
pub struct GrpcHealth {
    pub services: Arc<Services>,
    pub reporter: HealthReporter,
}

impl GrpcHealth {
    /// Logs and reports each change of readiness, until the server stops.
    pub async fn run(self) {
        while let Some(reasons) = self.services.health.run_until_change().await {
            match &reasons[..] {
                [] => tracing::info!("ready"),
                causes => tracing::warn!(causes = causes.join("; "), "not ready"),
            }
            self.report().await;
        }
    }

    /// The empty name stands for the whole server. Verdicts, data roots and streams need neither the disk nor workers.
    pub async fn report(&self) {
        let is_ready = self.services.health.unready_reasons().is_empty();
        let is_up = !self.services.health.is_stopping();
        for (service, serves) in [
            ("", is_ready),
            (prove_service_server::SERVICE_NAME, is_ready),
            (verify_service_server::SERVICE_NAME, is_up),
            (data_service_server::SERVICE_NAME, is_up),
            (stream_service_server::SERVICE_NAME, is_up),
        ] {
            let status = if serves { ServingStatus::Serving } else { ServingStatus::NotServing };
            self.reporter.set_service_status(service, status).await;
        }
    }
}
