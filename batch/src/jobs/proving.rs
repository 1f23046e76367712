//! One assignment, on its own thread: cutting a new bundle, having a piece proved, and publishing the bundle after its last.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;
use proofhouse_prover::{Plan, ProveError};
use proofhouse_verifier::Backend;

use super::active::{Assignment, FAULTS_TO_FAIL};
use super::cut::{CutBundle, ReadyPiece};
use super::record::{Attempt, seconds};
use super::runtime::JobRuntime;
use super::worker::{Progress, ProofWorker, WorkerError, catch_panic};
use crate::metrics::ProofStats;
use crate::schedule::Outcome;

/// The least time between two reports of a piece's progress.
const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);

/// What a piece came to, once verified.
enum Proved {
    Piece(Arc<[u8]>),
    /// The encoded bundle, and figures for the log and the metrics.
    Bundle(Vec<u8>, ProofStats),
}

struct Run<'a> {
    runtime: &'a JobRuntime,
    assignment: &'a Assignment,
    attempts: Vec<Attempt>,
}

/// Carries out an assignment. A new bundle is cut into leaves that take at most `leaf_bytes`.
pub(super) fn run(runtime: &JobRuntime, worker: &dyn ProofWorker, assignment: &Assignment, leaf_bytes: u64) {
    let run = Run { runtime, assignment, attempts: assignment.members.iter().map(|member| member.attempt).collect() };
    let first = assignment.piece.is_none().then(|| catch_panic(|| run.cut(leaf_bytes))).transpose();
    if first.is_err() {
        runtime.pause_if_store_fails();
    }
    let ready = first.as_ref().map(|first| first.as_ref().or(assignment.piece.as_ref()).expect("there is one of them"));
    let result = ready.map_err(Clone::clone).and_then(|ready| catch_panic(|| run.prove(worker, ready)));
    // Shutting down can itself cause an error, which is neither the worker's fault nor a job's.
    run.settle(ready.ok(), result.map_err(|error| if runtime.is_stopped() { WorkerError::Stopped } else { error }));
}

impl Run<'_> {
    /// For the log: the ids of its jobs, or of the first few.
    fn job_ids(&self) -> String {
        Vec::from_iter(self.assignment.members.iter().take(16).map(|member| member.id.as_str())).join(",")
    }

    fn cut(&self, leaf_bytes: u64) -> Result<ReadyPiece, WorkerError> {
        let (manager, members) = (&self.runtime.manager, &self.assignment.members);
        let (started, _crash_guard) = (Instant::now(), self.runtime.crashes.guard(&self.attempts));
        // Fail early if the feed's row is damaged, since the bundle could not be published.
        manager.store.feed(&members[0].feed)?;
        let checks = manager.load(members);
        // A job that has just been cancelled may have lost its evidence. That is not damage, so check for it first.
        if self.runtime.should_continue(&self.attempts).is_break() {
            return Err(WorkerError::Stopped);
        }
        let checks = checks?;
        if checks.len() as u64 != members.iter().map(|member| member.size.claims).sum::<u64>() {
            return Err(WorkerError::Failed("some of its checks are missing from the database".into()));
        }
        let plan = Plan::new(Backend::detect(), &Vec::from_iter(&checks), leaf_bytes)?;

        // A stored piece that cannot be read, or does not verify, is just proved again.
        let stored = manager.store.pieces(self.attempts[0]).unwrap_or_default().into_iter();
        let done = stored.filter(|(piece, proof)| plan.accept(*piece, proof).is_ok());
        let done = Vec::from_iter(done.map(|(piece, proof)| (piece, proof.into())));
        let leaf_bytes = plan.leaves().iter().map(|leaf| leaf.cost.bytes).max().unwrap_or(0);
        let cut = Arc::new(CutBundle { checks, plan, leaf_bytes, started, _crash_guard });
        let first = manager.change(|active| active.start_pieces(self.assignment, cut, done, SystemTime::now()));
        first.ok_or(WorkerError::Stopped)
    }

    fn prove(&self, worker: &dyn ProofWorker, ready: &ReadyPiece) -> Result<Proved, WorkerError> {
        let (manager, assignment) = (&self.runtime.manager, self.assignment);
        let (CutBundle { checks, plan, started, .. }, piece) = (&*ready.bundle, ready.piece);
        let times = Mutex::new((*started, Instant::now()));
        let proof = worker.prove(&plan.input(piece, checks, &ready.children), &|progress| {
            let (mut active, (started, reported)) = (manager.active.lock(), &mut *times.lock());
            if self.runtime.is_stopped() || !active.wants(&assignment.members, ready) {
                return ControlFlow::Break(());
            }
            match progress {
                Progress::Waiting => {
                    *started = if plan.leaves().len() == 1 { Instant::now() } else { *started };
                    active.scheduler.restart_timing(&assignment.worker, seconds(SystemTime::now()));
                }
                Progress::Share(done) if reported.elapsed() >= PROGRESS_INTERVAL => {
                    *reported = Instant::now();
                    active.report_progress(assignment, piece, done, SystemTime::now());
                }
                Progress::Share(_) => {}
            }
            ControlFlow::Continue(())
        })?;

        let faulty = |error: ProveError| WorkerError::Faulty(format!("its proof of {piece} is not accepted: {error}"));
        if piece != plan.tree().top() {
            plan.accept(piece, &proof).map_err(faulty)?;
            return Ok(Proved::Piece(proof.into()));
        }
        let verified = plan.bundle(&proof).map_err(faulty)?;
        let message = manager.codec.bundle(&verified);
        manager.check_message_size(&message).map_err(|error| WorkerError::Failed(error.to_string()))?;
        let stats = ProofStats {
            jobs: self.attempts.len(),
            claims: checks.len() as u64,
            bytes: verified.proof().len(),
            seconds: times.into_inner().0.elapsed().as_secs_f64(),
            forecast: (plan.leaves().len() == 1).then_some(assignment.forecast),
        };
        Ok(Proved::Bundle(message, stats))
    }

    /// Stores or publishes a result, or else queues the work again.
    ///
    /// If the jobs may be the cause of a failure, each is retried in a bundle of its own. One that fails there has failed.
    fn settle(&self, ready: Option<&ReadyPiece>, result: Result<Proved, WorkerError>) {
        let (runtime, manager, members) = (self.runtime, &self.runtime.manager, &self.assignment.members);
        let (worker, feed, jobs) = (&*self.assignment.worker, members[0].feed.as_str(), members.len());
        // Taken before writing, so that waiting for the disk does not count as the worker's time.
        let ended = SystemTime::now();
        let (outcome, label) = match result {
            Ok(Proved::Piece(_)) => (Outcome::Proved, None),
            Ok(Proved::Bundle(..)) => (Outcome::Proved, Some("proved")),
            Err(WorkerError::Stopped) => (Outcome::Abandoned, Some("stopped")),
            Err(WorkerError::Failed(_)) => (Outcome::Abandoned, Some("failed")),
            Err(WorkerError::Faulty(_)) => (Outcome::Failed, Some("worker_failed")),
        };
        label.into_iter().for_each(|label| _ = manager.metrics.bundles.get_or_create(&[("outcome", label)]).inc());
        match (&result, ready) {
            (Ok(Proved::Bundle(message, stats)), Some(ready)) => self.publish(message, stats, ready),
            (Ok(Proved::Piece(proof)), Some(ReadyPiece { bundle, piece, .. })) => {
                tracing::debug!(feed, job = self.job_ids(), worker, %piece, "proved a piece");
                // Storing it only saves time after a restart, so the work goes on without.
                _ = manager.store.add_piece(self.attempts[0], (*piece, proof), bundle.plan.tree().children(*piece));
            }
            _ => {}
        }

        let exhausted = manager.active.lock().finish(self.assignment, outcome, ended);
        match &result {
            Err(WorkerError::Failed(error)) => {
                tracing::error!(feed, jobs, job = self.job_ids(), worker, error, "proving failed");
                if let [only] = self.attempts[..] {
                    runtime.fail(only, error);
                }
            }
            Err(WorkerError::Faulty(error)) => {
                tracing::error!(feed, jobs, job = self.job_ids(), worker, error, "a worker gave no good proof");
                let error =
                    format!("{FAULTS_TO_FAIL} tries gave no good proof. The last was on worker {worker}: {error}");
                exhausted.into_iter().for_each(|attempt| runtime.fail(attempt, &error));
            }
            Ok(_) | Err(WorkerError::Stopped) => {}
        }

        let (is_to_blame, now) = (matches!(result, Err(WorkerError::Failed(_))), SystemTime::now());
        manager.change(|active| match (ready.filter(|ready| ready.bundle.plan.leaves().len() > 1), result) {
            (None, _) => active.unseal(members, is_to_blame, now),
            (Some(ready), _) if !active.wants(members, ready) => {}
            (Some(ready), Ok(Proved::Piece(proof))) => active.finish_piece(members, ready, Some(proof), now),
            (Some(_), Ok(Proved::Bundle(..)) | Err(WorkerError::Failed(_))) => {
                active.close(self.attempts[0], is_to_blame, now);
            }
            (Some(ready), Err(_)) => active.finish_piece(members, ready, None, now),
        });
    }

    fn publish(&self, message: &[u8], stats: &ProofStats, ready: &ReadyPiece) {
        let (manager, Assignment { worker, members, .. }) = (&self.runtime.manager, self.assignment);
        if let Some(Some(sequence)) = self.runtime.retry_write(|now| manager.publish(members, message, now)) {
            let (&ProofStats { jobs, claims, bytes, seconds, forecast }, worker) = (stats, &**worker);
            let (feed, leaves) = (members[0].feed.as_str(), ready.bundle.plan.leaves().len());
            tracing::info!(
                feed,
                sequence,
                jobs,
                job = self.job_ids(),
                claims,
                leaves,
                bytes,
                worker,
                seconds,
                forecast,
                "published a bundle"
            );
            manager.metrics.published(*stats);
        }
    }
}
