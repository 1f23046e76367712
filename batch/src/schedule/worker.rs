//! What the scheduler knows of one worker.

use std::sync::Arc;

use super::forecast::{Forecaster, Pace, WIDEST};
use super::health::Record;
use super::work::{Costs, Work};

/// A worker whose own ratio is lower is flagged. Two failures in a row do it, and about three bundles undo it.
const SUNK: f64 = 0.1;
/// What was measured this many seconds ago says little about a worker.
pub(super) const STALE: f64 = 600.0;
/// The rest after a failure, which doubles with each further one.
const FIRST_REST: f64 = 0.1;
const LONGEST_REST: f64 = 30.0;
/// While there are sound workers, a flagged one rests this many times as long as it has worked.
const FLAGGED_REST: f64 = 1.0;

/// A worker that is there to be given bundles.
#[derive(Clone, Debug)]
pub struct Presence {
    /// Its own.
    pub name: Arc<str>,
    /// Its costs, as far as they are known before it has proved anything.
    pub guess: Costs,
    /// The seconds for which another server's bundle will still occupy it.
    pub backlog: f64,
}

/// How the work on a bundle ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// With a proof.
    Proved,
    /// With none, by the worker's fault.
    Failed,
    /// With none, for a reason that says nothing of the worker.
    Abandoned,
}

/// A bundle that a worker has in hand.
pub(super) struct Task {
    /// When the worker got to it.
    pub start: f64,
    pub work: Work,
    pub seconds: f64,
    /// The worth and the deadline of each job.
    pub stakes: Vec<(f64, f64)>,
}

pub(super) struct Worker {
    pub forecaster: Forecaster,
    pub record: Record,
    pub task: Option<Task>,
    pub backlog: f64,
    pub is_present: bool,
    pub last_seen: f64,
    pub rests_until: f64,
    pub is_flagged: bool,
    pub proved: u64,
    pub failed: u64,
    failures_in_a_row: i32,
    pub measured: f64,
}

impl Worker {
    pub fn new(guess: Costs, now: f64) -> Self {
        Self {
            forecaster: Forecaster::new(guess),
            record: Record::CLEAN,
            task: None,
            backlog: 0.0,
            is_present: true,
            last_seen: now,
            rests_until: f64::NEG_INFINITY,
            is_flagged: false,
            proved: 0,
            failed: 0,
            failures_in_a_row: 0,
            measured: f64::NEG_INFINITY,
        }
    }

    /// From 0 when it has just been measured, to 1.
    pub fn staleness(&self, now: f64) -> f64 {
        ((now - self.measured) / STALE).clamp(0.0, 1.0)
    }

    /// Forecasts widen as they age, so that a worker that was once slow is not passed over for good.
    pub fn pace(&self, now: f64) -> Pace {
        let pace = self.forecaster.pace;
        Pace { spread: pace.spread.max(WIDEST * self.staleness(now)), ..pace }
    }

    pub fn is_free(&self, now: f64) -> bool {
        // No rest is longer, unless the clock has been set back.
        self.task.is_none() && (self.rests_until <= now || self.rests_until > now + STALE)
    }

    /// When it could start on another bundle. One that is overdue is taken to need a share more of what it has had.
    pub fn free_at(&self, now: f64) -> f64 {
        match &self.task {
            Some(task) => (task.start + task.seconds).max(now + (now - task.start) / 8.0),
            None if self.is_free(now) => now + self.backlog,
            None => self.rests_until,
        }
    }

    /// Its ratio without the service's `Ψ`, as it is not to blame for overload.
    pub fn ratio(&self, now: f64) -> f64 {
        self.record.ratio(0, f64::from(self.failures_in_a_row) / 2.0 + self.staleness(now) / 4.0)
    }

    /// Learns from the task that it had, as does the service's record.
    pub fn settle(&mut self, outcome: Outcome, service: &mut Record, others_are_sound: bool, now: f64) {
        let Some(Task { start, work, seconds, stakes }) = self.task.take() else { return };
        let took = (now - start).max(0.0);
        let mut rest = 0.0;
        match outcome {
            Outcome::Abandoned => return,
            Outcome::Failed => {
                rest = (FIRST_REST * 2_f64.powi(self.failures_in_a_row)).min(LONGEST_REST);
                (self.failed, self.failures_in_a_row) = (self.failed + 1, self.failures_in_a_row.saturating_add(1));
                self.record.failed();
                service.failed();
            }
            Outcome::Proved => {
                let by = |time: f64| stakes.iter().filter(|(_, due)| time <= *due).map(|(worth, _)| worth).sum::<f64>();
                // A time that is not positive comes from a clock that was set back.
                let divergence = if took > 0.0 { self.forecaster.learn(work, took) } else { 0.0 };
                let (delivered, promised) = (by(now) * seconds, by(start + seconds) * took);
                self.record.proved(if promised > 0.0 { delivered / promised } else { 1.0 }, divergence);
                service.proved(by(now) / by(f64::NEG_INFINITY), divergence);
                (self.proved, self.failures_in_a_row, self.measured) = (self.proved + 1, 0, now);
            }
        }
        self.is_flagged = self.ratio(now) < SUNK;
        if self.is_flagged && others_are_sound {
            rest = rest.max((FLAGGED_REST * took).min(STALE));
        }
        self.rests_until = now + rest;
    }
}
