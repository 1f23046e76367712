//! A look at the service each second: whether it is ready, and a point for the status page's charts.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use proofhouse_batch::jobs::Proving;
use proofhouse_batch::metrics::{Metrics, Recent};
use proofhouse_proto::v1::{prove_service_server, stream_service_server, verify_service_server};
use serde::Serialize;
use tokio::sync::watch;
use tokio::task::block_in_place;
use tonic_health::ServingStatus;
use tonic_health::server::HealthReporter;

const BEAT: Duration = Duration::from_secs(1);
const SAMPLES: usize = 300;
/// A look waits for the jobs' lock. If that takes longer than this, the disk has hung.
const STUCK: Duration = Duration::from_secs(15);

pub struct Pulse {
    proving: Arc<Proving>,
    metrics: Metrics,
    health: HealthReporter,
    stopping: watch::Receiver<bool>,
    /// Kept, so that strangers who ask about readiness cause no work.
    last: Mutex<(Instant, Vec<&'static str>)>,
    samples: Mutex<VecDeque<Sample>>,
}

/// One beat. Rates are for each second, and latencies in seconds.
#[derive(Clone, Serialize)]
pub struct Sample {
    verdicts: f64,
    claims: f64,
    median: Option<f64>,
    slowest_percent: Option<f64>,
}

impl Pulse {
    pub async fn new(
        proving: Arc<Proving>,
        metrics: Metrics,
        health: HealthReporter,
        stopping: watch::Receiver<bool>,
    ) -> Self {
        let last = Mutex::new((Instant::now(), block_in_place(|| proving.hindrances())));
        let pulse = Self { proving, metrics, health, stopping, last, samples: Mutex::default() };
        pulse.report_health().await;
        pulse
    }

    pub async fn run(self: Arc<Self>) {
        while !*self.stopping.borrow() {
            tokio::time::sleep(BEAT).await;
            let hindrances = block_in_place(|| self.proving.hindrances());
            let (looked, before) = std::mem::replace(&mut *self.last.lock(), (Instant::now(), hindrances.clone()));
            self.sample(looked.elapsed().as_secs_f64());
            if hindrances != before && !*self.stopping.borrow() {
                match &hindrances[..] {
                    [] => tracing::info!("ready"),
                    causes => tracing::warn!(causes = causes.join("; "), "not ready"),
                }
                self.report_health().await;
            }
        }
    }

    fn sample(&self, seconds: f64) {
        let Recent { verdicts, claims, latencies } = self.metrics.take_recent();
        let at = |quantile| (!latencies.is_empty()).then(|| latencies.value_at_quantile(quantile) as f64 / 1e6);
        let mut samples = self.samples.lock();
        if samples.len() == SAMPLES {
            samples.pop_front();
        }
        let (verdicts, claims) = (verdicts as f64 / seconds, claims as f64 / seconds);
        samples.push_back(Sample { verdicts, claims, median: at(0.5), slowest_percent: at(0.99) });
    }

    /// Oldest first.
    pub fn samples(&self) -> Vec<Sample> {
        self.samples.lock().iter().cloned().collect()
    }

    /// Why the server could not do all that it is asked. With no cause, it is ready.
    pub fn hindrances(&self) -> Vec<&'static str> {
        match &*self.last.lock() {
            _ if *self.stopping.borrow() => vec!["the server is stopping"],
            (looked, _) if looked.elapsed() > STUCK => vec!["the data directory does not answer"],
            (_, hindrances) => hindrances.clone(),
        }
    }

    /// For gRPC health, where the empty name is the whole server. Verdicts and streams need neither disk nor workers.
    pub async fn report_health(&self) {
        let (is_ready, is_up) = (self.hindrances().is_empty(), !*self.stopping.borrow());
        for (service, serves) in [
            ("", is_ready),
            (prove_service_server::SERVICE_NAME, is_ready),
            (verify_service_server::SERVICE_NAME, is_up),
            (stream_service_server::SERVICE_NAME, is_up),
        ] {
            let status = if serves { ServingStatus::Serving } else { ServingStatus::NotServing };
            self.health.set_service_status(service, status).await;
        }
    }
}
