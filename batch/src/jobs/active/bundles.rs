//! Sealing jobs into bundles, handing out their pieces, and queueing the jobs again if a bundle comes to nothing.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::SystemTime;

use proofhouse_prover::Piece;

use super::{ActiveJob, ActiveJobs, Assignment, FAULTS_TO_FAIL, Open};
use crate::jobs::cut::{CutBundle, ReadyPiece};
use crate::jobs::record::{Attempt, BundleMember, JobRecord, JobSize, seconds, time};
use crate::jobs::types::{Name, State};
use crate::schedule::{Decision, OpenBundle, Outcome, Request};

/// After this many worker faults on a job, it gets a bundle of its own, in case it is their cause.
const FAULTS_TO_ISOLATE: u32 = 4;
/// After losing this many bundles because another job in them was cancelled, a job gets a bundle of its own. Otherwise
/// another client could keep it from ever being proved, by joining its bundles and cancelling.
const LOST_BUNDLES_TO_ISOLATE: u32 = 2;

impl ActiveJobs {
    /// Forms the next bundle or hands out an open one's next piece, if the scheduler chooses to and the limits allow it.
    pub fn assign(&mut self, now: SystemTime) -> Option<Assignment> {
        let has_lost_a_job = |open: &Open| open.members.iter().any(|member| !self.jobs.contains_key(&member.attempt));
        for first in Vec::from_iter(self.open.iter().filter(|(_, open)| has_lost_a_job(open)).map(|(&first, _)| first))
        {
            self.close(first, false, now);
        }
        let mut total = JobSize::default();
        let mut admitted = HashMap::<(&Name, bool), &JobRecord>::new();
        let mut assignment = self.scheduler.decide(seconds(now), |attempt| {
            let record = &self.jobs[&attempt].record;
            let is_admitted = admitted.values().all(|other| record.may_share_a_bundle(other))
                && self.quotas.admits(total, record.size);
            if is_admitted {
                total = total + record.size;
                // Whether two jobs may share a bundle depends only on this key, so one job for each key is enough.
                admitted.insert((&record.spec.client, record.spec.private), record);
            }
            is_admitted
        })?;
        let (worker, forecast) = (assignment.worker, assignment.decision.seconds);
        self.decision_count += 1;
        if let Some(open) = self.open.get_mut(&assignment.jobs[0]) {
            let (piece, children) = open.pieces.take(&mut self.scheduler, &worker, seconds(now));
            (assignment.decision.piece, assignment.decision.jobs) =
                (Some(piece.to_string()), open.members.len() as u32);
            self.last_decision = Some(assignment.decision.into());
            for active in open.members.iter().filter_map(|member| self.jobs.get(&member.attempt)) {
                // Watchers hear of it with the next report of progress.
                active.job.send_if_modified(|job| {
                    job.details.history.count_piece(&worker, now);
                    false
                });
            }
            let piece = Some(ReadyPiece { bundle: open.cut.clone(), piece, children });
            return Some(Assignment { worker, members: open.members.clone(), piece, forecast });
        }
        self.quotas.proving_bytes += total.bytes;
        assignment.decision.piece = (total.work.leaves() > 1).then(|| "the first leaf".into());
        let decision = Arc::new(assignment.decision);
        let finish = self.scheduler.bundle_eta(&worker, 0.0, seconds(now)).and_then(time);
        let members =
            assignment.jobs.into_iter().map(|attempt| self.start_proving(attempt, &decision, finish, now)).collect();
        self.last_decision = Some(decision);
        Some(Assignment { worker, members, piece: None, forecast })
    }

    /// Gives the worker of a bundle that has just been cut its first piece, and queues the rest. `done` has the pieces that
    /// need no proving. Returns `None` if one of its jobs has ended.
    pub fn start_pieces(
        &mut self,
        Assignment { worker, members, .. }: &Assignment,
        cut: Arc<CutBundle>,
        done: Vec<(Piece, Arc<[u8]>)>,
        now: SystemTime,
    ) -> Option<ReadyPiece> {
        let request = |member: &BundleMember| Some(self.jobs.get(&member.attempt)?.record.request(member.attempt));
        let request = Request::merged(members.iter().map(request).collect::<Option<Vec<_>>>()?.into_iter());
        let weights = Vec::from_iter(cut.plan.leaves().iter().map(|leaf| leaf.cost.seconds()));
        let mut pieces = OpenBundle::new(request, &weights, done);
        let (piece, children) = pieces.take(&mut self.scheduler, worker, seconds(now));
        if weights.len() > 1 {
            self.open.insert(
                members[0].attempt,
                Open { members: members.clone(), cut: cut.clone(), pieces, reported: None },
            );
            self.report_pieces(members[0].attempt, now);
        }
        Some(ReadyPiece { bundle: cut, piece, children })
    }

    /// Gives up the open bundles whose leaves take more than `memory`, to cut them again. Returns the most that the rest take.
    pub fn fit_bundles_to(&mut self, memory: u64, now: SystemTime) -> u64 {
        let too_large = self.open.iter().filter(|(_, open)| open.cut.leaf_bytes > memory);
        for first in Vec::from_iter(too_large.map(|(&first, _)| first)) {
            self.close(first, false, now);
        }
        self.open.values().map(|open| open.cut.leaf_bytes).max().unwrap_or(0)
    }

    /// Whether a piece is still wanted for the bundle of these jobs.
    pub fn wants(&self, members: &[BundleMember], ready: &ReadyPiece) -> bool {
        let is_open = self.open.get(&members[0].attempt).is_some_and(|open| Arc::ptr_eq(&open.cut, &ready.bundle));
        (is_open || ready.bundle.plan.leaves().len() == 1) && members.iter().all(|member| self.contains(member.attempt))
    }

    /// Ends the work on a piece of an open bundle. Without a proof, the piece is queued again.
    pub fn finish_piece(
        &mut self,
        members: &[BundleMember],
        ready: &ReadyPiece,
        proof: Option<Arc<[u8]>>,
        now: SystemTime,
    ) {
        let is_wanted = self.wants(members, ready);
        let Some(open) = self.open.get_mut(&members[0].attempt).filter(|_| is_wanted) else { return };
        for member in members.iter().filter(|_| proof.is_some()) {
            self.jobs.entry(member.attempt).and_modify(|active| active.faults = 0);
        }
        open.pieces.finish(&mut self.scheduler, ready.piece, proof, seconds(now));
        self.report_pieces(members[0].attempt, now);
    }

    /// Ends the work on an open bundle, and requeues those of its jobs that are active.
    pub fn close(&mut self, first: Attempt, isolate: bool, now: SystemTime) {
        if let Some(open) = self.open.remove(&first) {
            self.scheduler.withdraw(first);
            self.unseal(&open.members, isolate, now);
        }
    }

    fn start_proving(
        &mut self,
        attempt: Attempt,
        decision: &Arc<Decision>,
        finish: Option<SystemTime>,
        now: SystemTime,
    ) -> BundleMember {
        let ActiveJob { record, job, sealed_by, .. } =
            self.jobs.get_mut(&attempt).expect("the scheduler has only active jobs");
        *sealed_by = Some(decision.clone());
        self.sealed.insert(attempt);
        // A job that is being proved does not expire.
        if let Some(deadline) = record.spec.deadline {
            self.deadlines.remove(&(deadline, attempt));
        }
        job.send_modify(|job| {
            job.state = State::Proving;
            job.details.history.count_piece(&decision.worker, now);
            job.finish = finish;
        });
        let JobRecord { evidence, fingerprint, size, .. } = *record;
        BundleMember {
            attempt,
            id: record.spec.id.clone(),
            feed: record.spec.feed.clone(),
            evidence,
            fingerprint,
            size,
        }
    }

    /// Records how a worker's assignment ended. Returns the jobs that have now had too many worker faults.
    pub fn finish(&mut self, bundle: &Assignment, outcome: Outcome, now: SystemTime) -> Vec<Attempt> {
        let was_flagged = self.scheduler.is_flagged(&bundle.worker);
        self.scheduler.finish(&bundle.worker, outcome, seconds(now));
        match (was_flagged, self.scheduler.is_flagged(&bundle.worker)) {
            (false, true) => tracing::warn!(worker = &*bundle.worker, "a worker is flagged, and gets less work"),
            (true, false) => tracing::info!(worker = &*bundle.worker, "a worker is no longer flagged"),
            _ => {}
        }
        // A flagged worker's failure does not count against a job while a healthy worker could try it.
        if outcome != Outcome::Failed || (was_flagged && self.scheduler.has_healthy_worker()) {
            return Vec::new();
        }
        let mut exhausted = Vec::new();
        for &BundleMember { attempt, .. } in bundle.members.iter() {
            let Some(active) = self.jobs.get_mut(&attempt) else { continue };
            active.faults += 1;
            if active.faults >= FAULTS_TO_FAIL {
                exhausted.push(attempt);
            }
        }
        exhausted
    }

    /// Releases a bundle's memory and requeues its active jobs. With `isolate`, each gets a bundle of its own.
    pub fn unseal(&mut self, members: &[BundleMember], isolate: bool, now: SystemTime) {
        let lost_a_member = !members.iter().all(|member| self.contains(member.attempt));
        for &BundleMember { attempt, size, .. } in members {
            self.quotas.proving_bytes -= size.bytes;
            self.sealed.remove(&attempt);
            let Some(ActiveJob { record, job, lost_bundles, faults, .. }) = self.jobs.get_mut(&attempt) else {
                continue;
            };
            *lost_bundles += u32::from(lost_a_member);
            record.spec.exclusive |=
                isolate || *lost_bundles >= LOST_BUNDLES_TO_ISOLATE || *faults >= FAULTS_TO_ISOLATE;
            job.send_modify(|job| job.enter(State::Queued));
            self.deadlines.extend(record.spec.deadline.map(|deadline| (deadline, attempt)));
            self.schedule(attempt, now);
        }
    }
}
