//! What the scheduler knows of one worker.

use std::sync::Arc;

use super::forecast::{CostModel, Forecaster, INITIAL_SPREAD};
use super::health::Health;
use super::work::{Costs, Work};

/// A worker whose own ratio is below this is flagged. That takes two failures in a row, and about three proofs undo it.
const FLAG_THRESHOLD: f64 = 0.1;
/// What was measured this many seconds ago says little about a worker.
pub(super) const STALE_SECONDS: f64 = 600.0;
/// The seconds without work after a failure. They double with each further failure.
const FIRST_BACKOFF: f64 = 0.1;
const MAX_BACKOFF: f64 = 30.0;
/// While there are healthy workers, a flagged one pauses after each bundle for this multiple of the bundle's time.
const FLAGGED_BACKOFF: f64 = 1.0;

/// A worker that is available for bundles.
#[derive(Clone, Debug)]
pub struct WorkerStatus {
    /// Unique among the workers.
    pub name: Arc<str>,
    /// The costs to assume until it has been measured.
    pub initial_costs: Costs,
    /// The seconds for which another server's bundle will still occupy it.
    pub backlog: f64,
}

/// How the work on a bundle ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// With a proof.
    Proved,
    /// Without a proof, through the worker's fault.
    Failed,
    /// Without a proof, for a reason unrelated to the worker.
    Abandoned,
}

/// A bundle that a worker is proving.
pub(super) struct Task {
    /// When the worker started on it.
    pub start: f64,
    pub work: Work,
    pub seconds: f64,
    pub worths_and_deadlines: Vec<(f64, f64)>,
}

pub(super) struct Worker {
    pub forecaster: Forecaster,
    pub health: Health,
    pub task: Option<Task>,
    pub backlog: f64,
    pub is_present: bool,
    pub last_seen: f64,
    pub backoff_until: f64,
    pub is_flagged: bool,
    pub proved: u64,
    pub failed: u64,
    failures_in_a_row: i32,
    pub measured_at: f64,
}

impl Worker {
    pub fn new(initial_costs: Costs, now: f64) -> Self {
        Self {
            forecaster: Forecaster::new(initial_costs),
            health: Health::PERFECT,
            task: None,
            backlog: 0.0,
            is_present: true,
            last_seen: now,
            backoff_until: f64::NEG_INFINITY,
            is_flagged: false,
            proved: 0,
            failed: 0,
            failures_in_a_row: 0,
            measured_at: f64::NEG_INFINITY,
        }
    }

    /// From 0 when it has just been measured, to 1.
    pub fn staleness(&self, now: f64) -> f64 {
        ((now - self.measured_at) / STALE_SECONDS).clamp(0.0, 1.0)
    }

    /// Its spread widens as its last measurement ages, so that a worker that was once slow is eventually tried again.
    pub fn cost_model(&self, now: f64) -> CostModel {
        let cost_model = self.forecaster.cost_model;
        CostModel { spread: cost_model.spread.max(INITIAL_SPREAD * self.staleness(now)), ..cost_model }
    }

    pub fn is_free(&self, now: f64) -> bool {
        // A backoff that ends more than `STALE_SECONDS` from now means that the clock has been set back.
        self.task.is_none() && (self.backoff_until <= now || self.backoff_until > now + STALE_SECONDS)
    }

    /// When it could start another bundle. A bundle that overruns is assumed to need an eighth of its time so far.
    pub fn free_at(&self, now: f64) -> f64 {
        match &self.task {
            Some(task) => (task.start + task.seconds).max(now + (now - task.start) / 8.0),
            None if self.is_free(now) => now + self.backlog,
            None => self.backoff_until,
        }
    }

    /// Its ratio without the service's `Ψ`, as it is not to blame for overload.
    pub fn ratio(&self, now: f64) -> f64 {
        self.health.ratio(0, f64::from(self.failures_in_a_row) / 2.0 + self.staleness(now) / 4.0)
    }

    /// Ends its task, and updates its forecasts, its health and the service's health.
    pub fn finish_task(&mut self, outcome: Outcome, service: &mut Health, others_are_healthy: bool, now: f64) {
        let Some(Task { start, work, seconds, worths_and_deadlines }) = self.task.take() else { return };
        let took = (now - start).max(0.0);
        let mut backoff = 0.0;
        match outcome {
            Outcome::Abandoned => return,
            Outcome::Failed => {
                backoff = (FIRST_BACKOFF * 2_f64.powi(self.failures_in_a_row)).min(MAX_BACKOFF);
                self.failed += 1;
                self.failures_in_a_row = self.failures_in_a_row.saturating_add(1);
                self.health.failed();
                service.failed();
            }
            Outcome::Proved => {
                let worth_on_time = |time: f64| {
                    worths_and_deadlines.iter().filter(|(_, due)| time <= *due).map(|(worth, _)| worth).sum::<f64>()
                };
                // A time that is not positive comes from a clock that was set back.
                let divergence = if took > 0.0 { self.forecaster.learn(work, took) } else { 0.0 };
                // The actual and the forecast rate of worth, both multiplied by `took * seconds`.
                let delivered = worth_on_time(now) * seconds;
                let forecast = worth_on_time(start + seconds) * took;
                self.health.proved(if forecast > 0.0 { delivered / forecast } else { 1.0 }, divergence);
                service.proved(worth_on_time(now) / worth_on_time(f64::NEG_INFINITY), divergence);
                self.proved += 1;
                self.failures_in_a_row = 0;
                self.measured_at = now;
            }
        }
        self.is_flagged = self.ratio(now) < FLAG_THRESHOLD;
        if self.is_flagged && others_are_healthy {
            backoff = backoff.max((FLAGGED_BACKOFF * took).min(STALE_SECONDS));
        }
        self.backoff_until = now + backoff;
    }
}
