//! Telling the jobs' watchers of progress, and of when the jobs should finish.

use std::collections::HashMap;
use std::time::{Duration, SystemTime};

use proofhouse_prover::Piece;

use super::{ActiveJobs, Assignment, Open};
use crate::jobs::record::{Attempt, BundleMember, seconds, time};

/// The least time between two reports of an open bundle's progress.
const REPORT_INTERVAL: Duration = Duration::from_millis(250);

impl ActiveJobs {
    /// Sends a piece's progress to the watchers of its jobs.
    pub fn report_progress(&mut self, bundle: &Assignment, piece: Piece, done: f64, now: SystemTime) {
        let first = bundle.members[0].attempt;
        if let Some(open) = self.open.get_mut(&first) {
            open.pieces.set_progress(piece, done);
            return self.report_pieces(first, now);
        }
        let finish = self.scheduler.bundle_eta(&bundle.worker, done, seconds(now));
        self.report(&bundle.members, (done, [0, 1]), finish);
    }

    /// Every change sends the whole job, and a large one has thousands of pieces, so small changes wait.
    pub(super) fn report_pieces(&mut self, first: Attempt, now: SystemTime) {
        let Some(open) = self.open.get_mut(&first) else { return };
        if open.reported.is_some_and(|last| now.duration_since(last).is_ok_and(|age| age < REPORT_INTERVAL)) {
            return;
        }
        open.reported = Some(now);
        let Open { members, pieces, .. } = &self.open[&first];
        self.report(members, (pieces.progress(), pieces.leaves()), pieces.eta(&self.scheduler, seconds(now)));
    }

    fn report(&self, members: &[BundleMember], (progress, leaves): (f64, [usize; 2]), finish: Option<f64>) {
        for active in members.iter().filter_map(|member| self.jobs.get(&member.attempt)) {
            active.job.send_modify(|job| {
                (job.progress, [job.leaves_done, job.leaves], job.finish) = (progress, leaves, finish.and_then(time));
            });
        }
    }

    /// Updates each waiting job's estimated finish. Small changes are dropped, as every change sends the whole job.
    pub fn update_etas(&self, now: SystemTime) {
        let finishes: HashMap<_, _> = self.scheduler.eta(seconds(now)).into_iter().collect();
        for (attempt, active) in self.jobs.iter().filter(|(_, active)| active.sealed_by.is_none()) {
            let finish = finishes.get(attempt).copied();
            active.job.send_if_modified(|job| {
                let is_significant = match (job.finish.map(seconds), finish) {
                    (Some(old), Some(new)) => (new - old).abs() > 1.0 + (new - seconds(now)) / 10.0,
                    (old, new) => old.is_some() != new.is_some(),
                };
                if is_significant {
                    job.finish = finish.and_then(time);
                }
                is_significant
            });
        }
    }
}
