//! Starts the parts of a server and connects them.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use prometheus_client::registry::Registry;
use proofhouse_hardware::Fleet;
use proofhouse_verifier::Judge;
use rayon::ThreadPoolBuildError;
use thiserror::Error;
use tokio::sync::watch;
use tokio::task::block_in_place;

use crate::cluster::{Cluster, NatsConnection, NatsError};
use crate::health::HealthSampler;
use crate::jobs::{self, Codec, JobService, Location, ProofWorker, StoreError, local_workers};
use crate::limits::Limits;
use crate::metrics::{self, Metrics, Refusals};
use crate::verdicts::Batcher;

/// How to run a server.
pub struct Settings<'a> {
    /// This machine's CPU and GPUs.
    pub fleet: Fleet,
    /// The number of threads in each pool.
    pub threads: usize,
    /// What the server accepts.
    pub limits: Limits,
    /// Where jobs and feeds are kept.
    pub location: Location<'a>,
    /// How long bundles and ended jobs are kept. `None` keeps them forever.
    pub retention: Option<Duration>,
    /// The connection to a cluster's workers, if there is a cluster.
    pub nats: Option<NatsConnection>,
    /// Whether this machine proves bundles too.
    pub proves_locally: bool,
}

/// Why a server cannot start.
#[derive(Debug, Error)]
#[expect(missing_docs, reason = "each variant's message says what it is")]
pub enum StartError {
    #[error("cannot use NATS: {0}")]
    Nats(NatsError),
    #[error("cannot use the data directory {}", path.display())]
    DataDirectory { path: PathBuf, source: StoreError },
    #[error("cannot use the database")]
    Database(#[source] StoreError),
    #[error(transparent)]
    Threads(#[from] ThreadPoolBuildError),
}

/// The running parts of a server.
pub struct Services {
    /// Gives verdicts.
    pub batcher: Arc<Batcher>,
    /// Proves jobs and keeps feeds.
    pub jobs: Arc<JobService>,
    /// The workers on other machines, if there is a cluster.
    pub cluster: Option<Arc<Cluster>>,
    /// This machine's CPU and GPUs.
    pub fleet: Fleet,
    /// Says whether the server is ready.
    pub health: HealthSampler,
    /// Counts the calls and connections that are turned away, by the limit.
    pub refusals: Refusals,
    /// When its TLS certificate expires, in seconds since 1970. It is 0 if there is none.
    pub certificate_expiry: AtomicU64,
    pub(crate) judge: Judge,
    /// The counters and histograms. Gauges are read at each scrape.
    pub(crate) registry: Registry,
}

impl Settings<'_> {
    /// The error for a store that cannot be used.
    pub fn store_error(&self, source: StoreError) -> StartError {
        match self.location {
            Location::Folder(path) => StartError::DataDirectory { path: path.into(), source },
            Location::Postgres(_) => StartError::Database(source),
        }
    }
}

impl Services {
    /// Starts every part. It needs Tokio's multi-threaded runtime. `stopping` turns true when the server shuts down.
    pub async fn start(
        settings: &Settings<'_>,
        codec: &'static dyn Codec,
        stopping: watch::Receiver<bool>,
    ) -> Result<Self, StartError> {
        let &Settings { ref fleet, threads, limits, .. } = settings;
        let cluster = match settings.nats.clone() {
            Some(nats) => Some(Cluster::join(nats, codec).await.map_err(StartError::Nats)?),
            None => None,
        };
        let judge = Judge::new(fleet.engine());
        let mut registry = metrics::registry();
        let metrics = Metrics::new(&mut registry);

        let refusals = Refusals::new(&mut registry);

        let jobs = block_in_place(|| start_jobs(settings, codec, judge.clone(), cluster.clone(), metrics.clone()));
        let jobs = Arc::new(jobs.map_err(|error| settings.store_error(error))?);
        let bulk = fleet.bulk_engines().into_iter().map(|engine| judge.on(engine)).collect();
        let batcher = Batcher::new(judge.on(fleet.small_batch_engine()), threads, bulk, limits, metrics.clone())?;
        let health = block_in_place(|| HealthSampler::new(jobs.clone(), cluster.clone(), metrics, stopping));
        Ok(Self {
            batcher: batcher.into(),
            jobs,
            cluster,
            fleet: fleet.clone(),
            health,
            refusals,
            certificate_expiry: 0.into(),
            judge,
            registry,
        })
    }

    /// Applies other limits from now on, but for the memory for proving. It may block on the database.
    pub fn set_limits(&self, limits: Limits) {
        self.batcher.set_limits(limits);
        self.jobs.set_limits(limits);
    }
}

fn start_jobs(
    settings: &Settings<'_>,
    codec: &'static dyn Codec,
    judge: Judge,
    cluster: Option<Arc<Cluster>>,
    metrics: Metrics,
) -> Result<JobService, StoreError> {
    let &Settings { ref fleet, threads, limits, location, retention, proves_locally, .. } = settings;
    let local = if proves_locally { local_workers("local", fleet, threads, limits.proving_bytes)? } else { Vec::new() };
    let leaf_bytes = local.first().map_or(limits.proving_bytes, ProofWorker::memory);
    let local = Vec::from_iter(local.into_iter().map(|worker| Arc::new(worker) as Arc<dyn ProofWorker>));
    let workers = move || cluster.iter().flat_map(|cluster| cluster.proof_workers()).chain(local.clone()).collect();
    let settings = jobs::Settings { location, retention, codec, limits, leaf_bytes, judge, threads, metrics };
    JobService::start(settings, Box::new(workers))
}
