//! What has happened, counted for Prometheus and for the status page. Every label's values are fixed by this build.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use proofhouse_verifier::{Check, Judge, Verdict};

type Counters<const LABELS: usize> = Family<[(&'static str, &'static str); LABELS], Counter>;

/// Clones count together.
#[derive(Clone)]
pub struct Metrics {
    verdicts: Counters<3>,
    verdict_seconds: Histogram,
    pub(crate) batch_checks: Histogram,
    jobs: Counters<1>,
    job_seconds: Histogram,
    pub(crate) bundles: Counters<1>,
    bundle_jobs: Histogram,
    claims: Counter,
    proof_seconds: Histogram,
    proof_bytes: Histogram,
    forecast_error: Histogram,
    pub(crate) deciding_seconds: Histogram,
    recent: Arc<Mutex<Recent>>,
}

/// What has happened since it was last asked for.
pub struct Recent {
    /// Checks that got their verdicts.
    pub verdicts: u64,
    /// Claims that were published.
    pub claims: u64,
    /// The microseconds that each request for verdicts took.
    pub latencies: hdrhistogram::Histogram<u64>,
}

impl Default for Recent {
    fn default() -> Self {
        let latencies = hdrhistogram::Histogram::new_with_max(3_600_000_000, 2).expect("the bounds are fixed");
        Self { verdicts: 0, claims: 0, latencies }
    }
}

/// A bundle that has been published.
#[derive(Clone, Copy)]
pub(crate) struct Proof {
    pub jobs: usize,
    pub claims: u64,
    pub bytes: usize,
    pub seconds: f64,
    pub forecast: f64,
}

/// The backend of a verdict that took no hashing, and the kind of a check that could not be read.
pub(crate) const NONE: &str = "none";

/// A check's name in the API.
pub(crate) fn kind(check: &Check) -> &'static str {
    match check {
        Check::Chain(_) => "chain",
        Check::Settlement(_) => "settlement",
        Check::Signature(_) => "signature",
        Check::Authorization(_) => "authorization",
        Check::Batch(_) => "batch",
        Check::Storage(_) => "storage",
        Check::Inclusion(_) => "inclusion",
        Check::Log(_) => "log",
        Check::Cohort(_) => "cohort",
        Check::State(_) => "state",
    }
}

/// Does some work on a judge, and names the backend: `gpu` if a device took part, and otherwise the CPU's.
pub(crate) fn with_backend<T>(judge: &Judge, work: impl FnOnce() -> T) -> (T, &'static str) {
    let (engine, before) = (judge.engine(), judge.engine().results_from_devices());
    (work(), if engine.results_from_devices() > before { "gpu" } else { engine.cpu().name() })
}

impl Metrics {
    /// Adds each metric to the registry.
    pub fn new(registry: &mut Registry) -> Self {
        let mut histogram = |name, help, first, factor, buckets| {
            let histogram = Histogram::new(exponential_buckets(first, factor, buckets));
            registry.register(name, help, histogram.clone());
            histogram
        };
        let metrics = Self {
            verdict_seconds: histogram("verdict_seconds", "From a request's checks to their verdicts", 25e-6, 2.0, 20),
            batch_checks: histogram("batch_checks", "Checks in each batch of verdicts", 1.0, 2.0, 16),
            job_seconds: histogram("job_seconds", "From a job's arrival to its bundle", 0.025, 2.0, 18),
            bundle_jobs: histogram("bundle_jobs", "Jobs in each published bundle", 1.0, 2.0, 14),
            proof_seconds: histogram("proof_seconds", "From sealing a bundle to its verified proof", 0.025, 2.0, 16),
            proof_bytes: histogram("proof_bytes", "The length of each published proof", 65536.0, 1.25, 16),
            forecast_error: histogram(
                "forecast_error_ratio",
                "A forecast's error, over the proof's time",
                0.025,
                2.0,
                8,
            ),
            deciding_seconds: histogram("deciding_seconds", "Each run of the scheduler", 10e-6, 2.0, 14),
            verdicts: Family::default(),
            jobs: Family::default(),
            bundles: Family::default(),
            claims: Counter::default(),
            recent: Arc::default(),
        };
        registry.register("verdicts", "Checks of requests and of jobs that got a verdict", metrics.verdicts.clone());
        registry.register("jobs", "Jobs that ended", metrics.jobs.clone());
        registry.register("bundles", "Bundles on which work ended", metrics.bundles.clone());
        registry.register("proved_claims", "Claims in published bundles", metrics.claims.clone());
        // A rate needs a sample from before the first event.
        for outcome in ["done", "late", "failed", "cancelled", "expired"] {
            metrics.jobs.get_or_create(&[("outcome", outcome)]).inc_by(0);
        }
        metrics
    }

    /// What has happened since the last call.
    pub fn take_recent(&self) -> Recent {
        let fresh = Recent::default();
        std::mem::replace(&mut self.recent.lock(), fresh)
    }

    pub(crate) fn judged<'a>(
        &self,
        backend: &'static str,
        verdicts: impl Iterator<Item = (&'static str, &'a Verdict)>,
    ) {
        let count = |(kind, verdict): (_, &Verdict)| {
            self.verdicts.get_or_create(&[("kind", kind), ("outcome", verdict.outcome()), ("backend", backend)]).inc();
        };
        let counted = verdicts.map(count).count();
        self.recent.lock().verdicts += counted as u64;
    }

    pub(crate) fn answered(&self, took: Duration) {
        self.verdict_seconds.observe(took.as_secs_f64());
        self.recent.lock().latencies.saturating_record(took.as_micros() as u64);
    }

    pub(crate) fn job_ended(&self, outcome: &'static str, published_after: Option<Duration>) {
        self.jobs.get_or_create(&[("outcome", outcome)]).inc();
        published_after.into_iter().for_each(|took| self.job_seconds.observe(took.as_secs_f64()));
    }

    pub(crate) fn published(&self, Proof { jobs, claims, bytes, seconds, forecast }: Proof) {
        self.bundle_jobs.observe(jobs as f64);
        self.claims.inc_by(claims);
        self.proof_bytes.observe(bytes as f64);
        self.proof_seconds.observe(seconds);
        self.forecast_error.observe((forecast / seconds - 1.0).abs());
        self.recent.lock().claims += claims;
    }
}

impl Default for Metrics {
    /// Counters that no one scrapes.
    fn default() -> Self {
        Self::new(&mut Registry::default())
    }
}
