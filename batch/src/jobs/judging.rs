//! The thread that gives each check of a new job its verdict.

use std::collections::HashSet;
use std::sync::Arc;

use proofhouse_verifier::{Check, Digest, Judge, Verdict};

use super::active::ActiveJobs;
use super::record::{Attempt, EvidenceId, JobSize};
use super::runtime::JobRuntime;
use super::worker::{WorkerError, catch_panic};
use crate::metrics::{NONE, with_backend};
use crate::verdicts::{for_proof, judge_watched, valid};

/// Judges jobs in order of arrival, until the service stops.
pub(super) fn run(runtime: &JobRuntime, judge: &Judge) {
    while let Some((attempt, evidence, fingerprint)) = runtime.wait_for(ActiveJobs::take_unjudged) {
        let guard = runtime.crashes.guard(&[attempt]);
        let judged = catch_panic(|| judge_job(runtime, judge, attempt, evidence, fingerprint));
        drop(guard);
        match judged {
            Ok((verdicts, size)) => {
                runtime.retry_write(|now| runtime.manager.judged(attempt, &verdicts, size, now));
            }
            Err(WorkerError::Failed(error) | WorkerError::Faulty(error))
                if runtime.should_continue(&[attempt]).is_continue() =>
            {
                tracing::error!(error, "a job cannot be judged");
                runtime.fail(attempt, &error);
            }
            Err(_) => {}
        }
    }
}

/// A job's verdicts and the size of its valid checks. It reads one part at a time, so a large job needs little memory.
fn judge_job(
    runtime: &JobRuntime,
    judge: &Judge,
    attempt: Attempt,
    evidence: EvidenceId,
    fingerprint: Digest,
) -> Result<(Arc<[Verdict]>, JobSize), WorkerError> {
    let manager = &runtime.manager;
    let mut all_verdicts = Vec::new();
    let (mut size, mut batches) = (JobSize::default(), HashSet::new());
    for part in manager.store.parts(evidence, fingerprint) {
        let checks = manager.codec.decode(&part?);
        let kinds = Vec::from_iter(checks.iter().map(|check| check.as_ref().map_or(NONE, Check::kind)));
        let prechecked = Vec::from_iter(checks.into_iter().map(|check| manager.limits.precheck(check)));
        let (verdicts, backend) =
            with_backend(judge, || judge_watched(judge, &prechecked, &mut |_| runtime.should_continue(&[attempt])));
        let verdicts = for_proof(&prechecked, verdicts.ok_or(WorkerError::Stopped)?);
        for (backend, was_hashed) in [(backend, true), (NONE, false)] {
            let all = kinds.iter().copied().zip(&verdicts).zip(&prechecked);
            let of_backend = all.filter(|(_, check)| check.is_ok() == was_hashed);
            manager.metrics.judged(backend, of_backend.map(|(judged, _)| judged));
        }
        size = valid(&prechecked, &verdicts).fold(size, |size, check| size + manager.size(check, &mut batches));
        all_verdicts.extend(verdicts);
    }
    Ok((all_verdicts.into(), size))
}
