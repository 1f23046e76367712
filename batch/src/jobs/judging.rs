//! The thread that gives each check of a new job its verdict. It gives way to more urgent jobs, as proving does.

use std::collections::HashSet;
use std::ops::ControlFlow;

use proofhouse_verifier::{Check, Judge, Rejection, Verdict};

use super::active::{ActiveJobs, Unjudged};
use super::record::JobSize;
use super::runtime::{JobRuntime, TICK};
use super::worker::{WorkerError, catch_panic};
use crate::metrics::{NONE, with_backend};
use crate::verdicts::{for_proof, judge_watched, valid};

/// The most jobs that are set aside for more urgent ones. Each keeps a part in memory, so any further job is started again later.
const MAX_SET_ASIDE: usize = 1;
/// The reasons that one job keeps. A million empty checks would otherwise have fifty times their own bytes of them.
const MAX_REASON_BYTES: usize = 8 << 20;

/// Judges jobs until the service stops.
pub(super) fn run(runtime: &JobRuntime, judge: &Judge) {
    while let Some(job) = runtime.wait_for(ActiveJobs::take_unjudged) {
        judge_and_store(runtime, judge, &job, 0);
    }
}

fn judge_and_store(runtime: &JobRuntime, judge: &Judge, job: &Unjudged, set_aside: usize) {
    let guard = runtime.crashes.guard(&[job.attempt]);
    let judged = catch_panic(|| judge_job(runtime, judge, job, &mut || give_way(runtime, judge, job, set_aside)));
    drop(guard);
    match judged {
        Ok((verdicts, size)) => {
            runtime.retry_write(|now| runtime.manager.judged(job.attempt, &verdicts, size, now));
        }
        Err(_) if runtime.should_continue(&[job.attempt]).is_break() => {}
        Err(WorkerError::Failed(error) | WorkerError::Faulty(error)) => {
            tracing::error!(job = %job.id, error, "a job cannot be judged");
            runtime.fail(job.attempt, &error);
        }
        Err(WorkerError::Stopped) => {
            runtime.manager.active.lock().return_unjudged(job);
            runtime.pause_if_store_fails();
        }
    }
}

/// Runs between two slices of a job's hashing. `Break` ends the work on that job.
fn give_way(runtime: &JobRuntime, judge: &Judge, job: &Unjudged, set_aside: usize) -> ControlFlow<()> {
    let (manager, (priority, _)) = (&runtime.manager, job.urgency);
    let is_overtaken = |active: &ActiveJobs| active.next_unjudged() > Some(job.urgency);
    loop {
        runtime.should_continue(&[job.attempt])?;
        let mut active = manager.active.lock();
        // Judging shares the cores with proving. It still does a slice at every tick, so that it cannot be starved.
        let yields = |active: &mut ActiveJobs| active.is_proving_above(priority) && !is_overtaken(active);
        manager.changed.wait_while_for(&mut active, yields, TICK);
        if !is_overtaken(&active) {
            return ControlFlow::Continue(());
        }
        let Some(urgent) = (set_aside < MAX_SET_ASIDE).then(|| active.take_unjudged()).flatten() else {
            return ControlFlow::Break(());
        };
        drop(active);
        judge_and_store(runtime, judge, &urgent, set_aside + 1);
    }
}

/// A job's verdicts and the size of its valid checks. It reads one part at a time, so a large job needs little memory.
fn judge_job(
    runtime: &JobRuntime,
    judge: &Judge,
    &Unjudged { evidence, fingerprint, .. }: &Unjudged,
    between_slices: &mut dyn FnMut() -> ControlFlow<()>,
) -> Result<(Vec<Verdict>, JobSize), WorkerError> {
    let (manager, limits) = (&runtime.manager, runtime.manager.limits());
    let (mut all_verdicts, mut reason_bytes) = (Vec::new(), 0);
    let (mut size, mut batches) = (JobSize::default(), HashSet::new());
    for part in manager.store.parts(evidence, fingerprint) {
        if !all_verdicts.is_empty() && between_slices().is_break() {
            return Err(WorkerError::Stopped);
        }
        let checks = manager.codec.decode(&part?);
        let kinds = Vec::from_iter(checks.iter().map(|check| check.as_ref().map_or(NONE, Check::kind)));
        let prechecked = Vec::from_iter(checks.into_iter().map(|check| limits.precheck(check)));
        let (verdicts, backend) = with_backend(judge, || {
            judge_watched(judge, &prechecked, &mut |done| {
                if done < 1.0 { between_slices() } else { ControlFlow::Continue(()) }
            })
        });
        let verdicts = for_proof(&prechecked, verdicts.ok_or(WorkerError::Stopped)?);
        for (backend, was_hashed) in [(backend, true), (NONE, false)] {
            let all = kinds.iter().copied().zip(&verdicts).zip(&prechecked);
            let of_backend = all.filter(|(_, check)| check.is_ok() == was_hashed);
            manager.metrics.judged(backend, of_backend.map(|(judged, _)| judged));
        }
        size = valid(&prechecked, &verdicts).fold(size, |size, check| size + manager.size(check, &mut batches));
        all_verdicts.extend(verdicts.into_iter().map(|verdict| {
            reason_bytes += verdict.reason().len();
            if reason_bytes > MAX_REASON_BYTES { without_reason(verdict) } else { verdict }
        }));
    }
    Ok((all_verdicts, size))
}

fn without_reason(verdict: Verdict) -> Verdict {
    match verdict {
        Verdict::Valid => Verdict::Valid,
        Verdict::Invalid(_) => Verdict::Invalid(Rejection("".into())),
        Verdict::Refused(refusal) => Verdict::Refused(refusal.kind.because("")),
    }
}
