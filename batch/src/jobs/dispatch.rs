//! Hands the scheduler's decisions to workers. One thread decides, and each assignment gets a thread of its own.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use parking_lot::MutexGuard;

use super::active::ActiveJobs;
use super::proving;
use super::record::seconds;
use super::runtime::{JobRuntime, TICK};
use super::worker::ProofWorker;
use crate::schedule::{Costs, Outcome};

/// The least time between two refreshes of the list of workers.
const REFRESH_INTERVAL: Duration = Duration::from_millis(100);
/// The time between two updates of the ETAs, for each active job. It limits their cost to about 1% of a core.
const ETA_INTERVAL_PER_JOB: Duration = Duration::from_micros(100);

/// Returns the workers that are available now.
pub(crate) type WorkerSource = Box<dyn Fn() -> Vec<Arc<dyn ProofWorker>> + Send>;

/// The workers that the scheduler was last told of, by name.
pub(super) struct WorkerRegistry {
    source: WorkerSource,
    by_name: HashMap<Arc<str>, Arc<dyn ProofWorker>>,
    /// Leaves are cut so that any of them can take any.
    least_memory: u64,
    refreshed_at: Instant,
    /// What each kind of machine had been measured at when the server started.
    forecasts: HashMap<String, Costs>,
}

impl WorkerRegistry {
    pub fn new(source: WorkerSource, forecasts: HashMap<String, Costs>, active: &mut ActiveJobs) -> Self {
        let mut registry =
            Self { source, by_name: HashMap::new(), least_memory: 0, refreshed_at: Instant::now(), forecasts };
        registry.refresh(active);
        registry
    }

    fn refresh(&mut self, active: &mut ActiveJobs) {
        let workers = (self.source)();
        // A worker that is too small for the leaves under way waits until they are done.
        let most_memory = workers.iter().map(|worker| worker.memory()).max().unwrap_or(u64::MAX);
        let needed = active.fit_bundles_to(most_memory, SystemTime::now());
        let fitting = workers.into_iter().filter(|worker| worker.memory() >= needed);
        active.hardware.clear();
        let workers = Vec::from_iter(fitting.map(|worker| {
            let (mut status, hardware) = (worker.status(), worker.hardware());
            status.initial_costs = self.forecasts.get(&hardware).copied().unwrap_or(status.initial_costs);
            active.hardware.insert(status.name.clone(), hardware);
            (status, worker)
        }));
        active.scheduler.set_workers(workers.iter().map(|(status, _)| status.clone()), seconds(SystemTime::now()));
        self.least_memory = workers.iter().map(|(_, worker)| worker.memory()).fold(u64::MAX, u64::min);
        self.by_name = workers.into_iter().map(|(status, worker)| (status.name, worker)).collect();
        self.refreshed_at = Instant::now();
    }
}

/// Gives bundles and their pieces to free workers, until the service stops.
pub(super) fn run(runtime: &Arc<JobRuntime>, mut registry: WorkerRegistry) {
    let manager = &runtime.manager;
    let mut active = manager.active.lock();
    let mut etas_updated_at = Instant::now();
    while !runtime.is_stopped() {
        if registry.refreshed_at.elapsed() >= REFRESH_INTERVAL {
            registry.refresh(&mut active);
        }
        let started = Instant::now();
        let now = SystemTime::now();
        let sealed = active.assign(now);
        if active.len() > 0 {
            manager.metrics.deciding_seconds.observe(started.elapsed().as_secs_f64());
        }
        if let Some(bundle) = sealed.map(Arc::new) {
            let worker = registry.by_name[&bundle.worker].clone();
            let shared = bundle.clone();
            let leaf_bytes = registry.least_memory.min(manager.leaf_bytes);
            let Err(error) = runtime.spawn(move |runtime| proving::run(&runtime, &*worker, &shared, leaf_bytes)) else {
                // Many free workers mean many decisions in a row, so let waiting callers take the lock in between.
                MutexGuard::bump(&mut active);
                continue;
            };
            tracing::error!(%error, "cannot prove more pieces at once");
            active.finish(&bundle, Outcome::Abandoned, now);
            match &bundle.piece {
                Some(ready) => active.finish_piece(&bundle.members, ready, None, now),
                None => active.unseal(&bundle.members, false, now),
            }
        }
        if etas_updated_at.elapsed() >= ETA_INTERVAL_PER_JOB * active.len() as u32 {
            active.update_etas(now);
            etas_updated_at = Instant::now();
        }
        let until_wake = active.scheduler.next_wake(seconds(now)).map(|wake| wake - seconds(now));
        manager.changed.wait_for(&mut active, until_wake.map_or(TICK, Duration::from_secs_f64).min(TICK));
    }
}
