//! Checks the server once a second: whether it is ready, and its throughput and latency for the status page.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::Serialize;
use tokio::sync::watch;
use tokio::task::block_in_place;

use crate::cluster::Cluster;
use crate::jobs::JobService;
use crate::metrics::{Metrics, Recent};

const INTERVAL: Duration = Duration::from_secs(1);
const MAX_SAMPLES: usize = 300;
/// A check waits for the jobs' lock. If none has finished for this long, the database has hung.
const HUNG_AFTER: Duration = Duration::from_secs(15);

/// Keeps the result of the last readiness check, and the last few minutes of samples.
pub struct HealthSampler {
    jobs: Arc<JobService>,
    cluster: Option<Arc<Cluster>>,
    metrics: Metrics,
    stopping: watch::Receiver<bool>,
    /// Cached, so that unauthenticated readiness probes cause no work.
    last: Mutex<Readiness>,
    samples: Mutex<VecDeque<Sample>>,
}

struct Readiness {
    checked_at: Instant,
    unready_reasons: Vec<&'static str>,
}

impl Readiness {
    fn check(jobs: &JobService, cluster: Option<&Cluster>) -> Self {
        let mut unready_reasons = jobs.unready_reasons();
        unready_reasons.extend(cluster.filter(|cluster| !cluster.is_up()).map(|_| "NATS cannot be used"));
        Self { checked_at: Instant::now(), unready_reasons }
    }
}

/// The activity of one interval. Rates are per second, and latencies are in seconds.
#[derive(Clone, Serialize)]
pub struct Sample {
    verdicts: f64,
    claims: f64,
    median: Option<f64>,
    slowest_percent: Option<f64>,
}

impl HealthSampler {
    pub(crate) fn new(
        jobs: Arc<JobService>,
        cluster: Option<Arc<Cluster>>,
        metrics: Metrics,
        stopping: watch::Receiver<bool>,
    ) -> Self {
        let last = Mutex::new(Readiness::check(&jobs, cluster.as_deref()));
        Self { jobs, cluster, metrics, stopping, last, samples: Mutex::default() }
    }

    /// Checks and samples once a second until the unready reasons change, and returns the new ones. Returns `None` once
    /// the server is stopping. One task must call this in a loop.
    pub async fn run_until_change(&self) -> Option<Vec<&'static str>> {
        while !self.is_stopping() {
            tokio::time::sleep(INTERVAL).await;
            let readiness = block_in_place(|| Readiness::check(&self.jobs, self.cluster.as_deref()));
            let reasons = readiness.unready_reasons.clone();
            let previous = std::mem::replace(&mut *self.last.lock(), readiness);
            self.sample(previous.checked_at.elapsed().as_secs_f64());
            if reasons != previous.unready_reasons && !self.is_stopping() {
                return Some(reasons);
            }
        }
        None
    }

    fn sample(&self, seconds: f64) {
        let Recent { verdicts, claims, latencies } = self.metrics.take_recent();
        let latency = |quantile| (!latencies.is_empty()).then(|| latencies.value_at_quantile(quantile) as f64 / 1e6);
        let mut samples = self.samples.lock();
        if samples.len() == MAX_SAMPLES {
            samples.pop_front();
        }
        samples.push_back(Sample {
            verdicts: verdicts as f64 / seconds,
            claims: claims as f64 / seconds,
            median: latency(0.5),
            slowest_percent: latency(0.99),
        });
    }

    /// The samples, oldest first.
    pub fn samples(&self) -> Vec<Sample> {
        self.samples.lock().iter().cloned().collect()
    }

    /// Whether the server has begun to shut down.
    pub fn is_stopping(&self) -> bool {
        *self.stopping.borrow()
    }

    /// Why the server is not ready. Empty if it is.
    pub fn unready_reasons(&self) -> Vec<&'static str> {
        if self.is_stopping() {
            return vec!["the server is stopping"];
        }
        let last = self.last.lock();
        if last.checked_at.elapsed() > HUNG_AFTER {
            return vec!["the database does not answer"];
        }
        last.unready_reasons.clone()
    }
}
