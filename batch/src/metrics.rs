//! Counters and histograms for Prometheus and the status page. No label's value comes from a client.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use proofhouse_verifier::{Judge, Verdict};

type Counters<const LABELS: usize> = Family<[(&'static str, &'static str); LABELS], Counter>;

/// Clones share the same counters.
#[derive(Clone)]
pub(crate) struct Metrics {
    verdicts: Counters<3>,
    verdict_seconds: Histogram,
    pub batch_checks: Histogram,
    jobs: Counters<1>,
    job_seconds: Histogram,
    pub bundles: Counters<1>,
    bundle_jobs: Histogram,
    claims: Counter,
    proof_seconds: Histogram,
    proof_bytes: Histogram,
    forecast_error: Histogram,
    pub deciding_seconds: Histogram,
    recent: Arc<Mutex<Recent>>,
}

/// The activity since the last call of [`Metrics::take_recent`].
pub(crate) struct Recent {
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

/// The figures of a published bundle.
#[derive(Clone, Copy)]
pub(crate) struct ProofStats {
    pub jobs: usize,
    pub claims: u64,
    pub bytes: usize,
    pub seconds: f64,
    /// Only a bundle of one leaf is forecast as a whole.
    pub forecast: Option<f64>,
}

/// The `backend` label of a verdict that needed no hashing, and the `kind` label of a check that could not be decoded.
pub(crate) const NONE: &str = "none";

/// Runs `work`, which uses `judge`, and returns its `backend` label: `gpu` if a device took part, or else the CPU's name.
pub(crate) fn with_backend<T>(judge: &Judge, work: impl FnOnce() -> T) -> (T, &'static str) {
    let engine = judge.engine();
    let before = engine.results_from_devices();
    let result = work();
    let backend = if engine.results_from_devices() > before { "gpu" } else { engine.cpu().name() };
    (result, backend)
}

/// An empty registry that prefixes its metrics' names with `proofhouse_`.
pub(crate) fn registry() -> Registry {
    Registry::with_prefix("proofhouse")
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
                "A forecast's error, divided by the proof's time",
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

    /// Returns the activity since the last call, and resets it.
    pub fn take_recent(&self) -> Recent {
        let fresh = Recent::default();
        std::mem::replace(&mut self.recent.lock(), fresh)
    }

    pub fn judged<'a>(&self, backend: &'static str, verdicts: impl Iterator<Item = (&'static str, &'a Verdict)>) {
        let mut count = 0;
        for (kind, verdict) in verdicts {
            self.verdicts.get_or_create(&[("kind", kind), ("outcome", verdict.outcome()), ("backend", backend)]).inc();
            count += 1;
        }
        self.recent.lock().verdicts += count;
    }

    pub fn answered(&self, took: Duration) {
        self.verdict_seconds.observe(took.as_secs_f64());
        self.recent.lock().latencies.saturating_record(took.as_micros() as u64);
    }

    pub fn job_ended(&self, outcome: &'static str, published_after: Option<Duration>) {
        self.jobs.get_or_create(&[("outcome", outcome)]).inc();
        if let Some(took) = published_after {
            self.job_seconds.observe(took.as_secs_f64());
        }
    }

    pub fn published(&self, ProofStats { jobs, claims, bytes, seconds, forecast }: ProofStats) {
        self.bundle_jobs.observe(jobs as f64);
        self.claims.inc_by(claims);
        self.proof_bytes.observe(bytes as f64);
        self.proof_seconds.observe(seconds);
        forecast.into_iter().for_each(|forecast| self.forecast_error.observe((forecast / seconds - 1.0).abs()));
        self.recent.lock().claims += claims;
    }
}

/// Counts what a server turns away under overload.
#[derive(Clone, Default)]
pub struct Refusals(Counters<1>);

impl Refusals {
    pub(crate) fn new(registry: &mut Registry) -> Self {
        let refusals = Self::default();
        registry.register(
            "overload",
            "Calls and connections that were refused or ended at a limit",
            refusals.0.clone(),
        );
        refusals
    }

    /// Counts one, by the name of the limit's option.
    pub fn count(&self, limit: &'static str) {
        self.0.get_or_create(&[("limit", limit)]).inc();
    }
}

#[cfg(test)]
impl Default for Metrics {
    /// Counters that no one scrapes.
    fn default() -> Self {
        Self::new(&mut Registry::default())
    }
}
