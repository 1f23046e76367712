//! Turns the scheduler's decisions into published bundles. One thread decides, and each bundle gets a thread of its own.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use parking_lot::MutexGuard;

use super::active::{ActiveJobs, FAULTS_TO_FAIL, SealedBundle};
use super::record::{Attempt, seconds};
use super::runtime::{JobRuntime, TICK};
use super::worker::{Progress, ProofWorker, WorkerError, catch_panic};
use crate::metrics::ProofStats;
use crate::schedule::Outcome;

/// The least time between two refreshes of the list of workers.
const REFRESH_INTERVAL: Duration = Duration::from_millis(100);
/// The least time between two progress reports to a bundle's watchers.
const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);
/// The time between two updates of the ETAs, for each active job. It limits their cost to about 1% of a core.
const ETA_INTERVAL_PER_JOB: Duration = Duration::from_micros(100);

/// Returns the workers that are available now.
pub(crate) type WorkerSource = Box<dyn Fn() -> Vec<Arc<dyn ProofWorker>> + Send>;

/// The workers that the scheduler was last told of, by name.
pub(super) struct WorkerRegistry {
    source: WorkerSource,
    by_name: HashMap<Arc<str>, Arc<dyn ProofWorker>>,
    refreshed_at: Instant,
}

impl WorkerRegistry {
    pub fn new(source: WorkerSource, active: &mut ActiveJobs) -> Self {
        let mut registry = Self { source, by_name: HashMap::new(), refreshed_at: Instant::now() };
        registry.refresh(active);
        registry
    }

    fn refresh(&mut self, active: &mut ActiveJobs) {
        let workers = Vec::from_iter((self.source)().into_iter().map(|worker| (worker.status(), worker)));
        active.scheduler.set_workers(workers.iter().map(|(status, _)| status.clone()), seconds(SystemTime::now()));
        self.by_name = workers.into_iter().map(|(status, worker)| (status.name, worker)).collect();
        self.refreshed_at = Instant::now();
    }
}

/// Gives bundles to free workers, until the service stops.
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
        let sealed = active.seal(now);
        if active.len() > 0 {
            manager.metrics.deciding_seconds.observe(started.elapsed().as_secs_f64());
        }
        if let Some(bundle) = sealed.map(Arc::new) {
            let worker = registry.by_name[&bundle.worker].clone();
            let shared = bundle.clone();
            let Err(error) = runtime.spawn(move |runtime| prove_and_publish(&runtime, &*worker, &shared)) else {
                // Many free workers mean many decisions in a row, so let waiting callers take the lock in between.
                MutexGuard::bump(&mut active);
                continue;
            };
            tracing::error!(%error, "cannot prove more bundles at once");
            active.finish(&bundle, Outcome::Abandoned, now);
            active.unseal(&bundle.members, false, now);
        }
        if etas_updated_at.elapsed() >= ETA_INTERVAL_PER_JOB * active.len() as u32 {
            active.update_etas(now);
            etas_updated_at = Instant::now();
        }
        let until_wake = active.scheduler.next_wake(seconds(now)).map(|wake| wake - seconds(now));
        manager.changed.wait_for(&mut active, until_wake.map_or(TICK, Duration::from_secs_f64).min(TICK));
    }
}

/// Proves a bundle and publishes it, or else queues its jobs again.
///
/// If the jobs may be the cause of a failure, each is retried in a bundle of its own. One that fails there has failed.
fn prove_and_publish(runtime: &JobRuntime, prover: &dyn ProofWorker, bundle: &SealedBundle) {
    let manager = &runtime.manager;
    let members = &bundle.members;
    let attempts = Vec::from_iter(members.iter().map(|member| member.attempt));
    let result = runtime.with_crash_count(&attempts, || catch_panic(|| prove(runtime, prover, bundle, &attempts)));
    // Taken before publishing, so that waiting for the disk does not count as the worker's time.
    let ended = SystemTime::now();
    // Shutting down can itself cause an error, which is neither the worker's fault nor a job's.
    let result = result.map_err(|error| if runtime.is_stopped() { WorkerError::Stopped } else { error });
    let (outcome, label) = match result {
        Ok(_) => (Outcome::Proved, "proved"),
        Err(WorkerError::Stopped) => (Outcome::Abandoned, "stopped"),
        Err(WorkerError::Failed(_)) => (Outcome::Abandoned, "failed"),
        Err(WorkerError::Faulty(_)) => (Outcome::Failed, "worker_failed"),
    };
    manager.metrics.bundles.get_or_create(&[("outcome", label)]).inc();

    let worker = &*bundle.worker;
    let feed = members[0].feed.as_str();
    let jobs = members.len();
    if let Ok((message, stats)) = &result
        && let Some(Some(sequence)) = runtime.retry_write(|now| manager.publish(members, message, now))
    {
        let &ProofStats { claims, bytes, seconds, forecast, .. } = stats;
        tracing::info!(feed, sequence, jobs, claims, bytes, worker, seconds, forecast, "published a bundle");
        manager.metrics.published(*stats);
    }

    let exhausted = manager.active.lock().finish(bundle, outcome, ended);
    match &result {
        Err(WorkerError::Failed(error)) => {
            tracing::error!(feed, jobs, worker, error, "proving failed");
            if let [only] = attempts[..] {
                runtime.fail(only, error);
            }
        }
        Err(WorkerError::Faulty(error)) => {
            tracing::error!(feed, jobs, worker, error, "a worker gave no good proof");
            let error = format!("{FAULTS_TO_FAIL} tries gave no good proof. The last was on worker {worker}: {error}");
            for attempt in exhausted {
                runtime.fail(attempt, &error);
            }
        }
        Ok(_) | Err(WorkerError::Stopped) => {}
    }
    let isolate = matches!(result, Err(WorkerError::Failed(_)));
    manager.change(|active| active.unseal(members, isolate, SystemTime::now()));
}

/// Returns the encoded bundle, and figures for the log and the metrics.
fn prove(
    runtime: &JobRuntime,
    prover: &dyn ProofWorker,
    bundle: &SealedBundle,
    attempts: &[Attempt],
) -> Result<(Vec<u8>, ProofStats), WorkerError> {
    let manager = &runtime.manager;
    let mut started = Instant::now();
    let mut reported = Instant::now();
    let claims = bundle.members.iter().map(|member| member.size.claims).sum::<u64>();
    // Fail early if the feed's row is damaged, since the bundle could not be published.
    manager.store.feed(&bundle.members[0].feed)?;
    let checks = manager.load(&bundle.members);
    // A job that has just been cancelled may have lost its evidence. That is not damage, so check for it first.
    if runtime.should_continue(attempts).is_break() {
        return Err(WorkerError::Stopped);
    }
    let checks = checks?;
    if checks.len() as u64 != claims {
        return Err(WorkerError::Failed("some of its checks are missing from the data directory".into()));
    }
    let verified = prover.prove(checks, &mut |progress| {
        match progress {
            Progress::Waiting => {
                started = Instant::now();
                manager.active.lock().scheduler.restart_timing(&bundle.worker, seconds(SystemTime::now()));
            }
            Progress::Share(done) if reported.elapsed() >= PROGRESS_INTERVAL => {
                reported = Instant::now();
                manager.active.lock().report_progress(bundle, done, SystemTime::now());
            }
            Progress::Share(_) => {}
        }
        runtime.should_continue(attempts)
    })?;
    let message = manager.codec.bundle(&verified);
    manager.check_message_size(&message).map_err(|error| WorkerError::Failed(error.to_string()))?;
    let stats = ProofStats {
        jobs: attempts.len(),
        claims,
        bytes: verified.proof().len(),
        seconds: started.elapsed().as_secs_f64(),
        forecast: bundle.forecast,
    };
    Ok((message, stats))
}
