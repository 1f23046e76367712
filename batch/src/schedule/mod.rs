//! Decides which waiting jobs form the next bundle, and which worker proves it. `docs/scheduler.md` explains the method.
//!
//! ```text
//! queue, workers ─► snapshot ─► search model ─► tree search ─► bundle ─► outcome ─► forecasts, health
//! ```
//!
//! A job's *worth* is its priority, and its *density* is its worth for each second of proving. When there is more work
//! than the workers can do, a job needs a minimum density to be chosen. That minimum is the *price*.
//!
//! A large job waits as its first leaf. Once sealed it is an `OpenBundle`, which queues its pieces one at a time, so that
//! each competes with the other jobs.
//!
//! [`Scheduler`] has no clock, thread or randomness: callers pass in the time, in seconds. So the server and the
//! [simulator](crate::simulation) run the same code.

mod decision;
mod eta;
mod forecast;
mod health;
mod model;
mod open_bundle;
mod policy;
mod queue;
mod search;
mod snapshot;
#[cfg(test)]
mod tests;
mod work;
mod worker;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use self::decision::{ConsideredMove, Decision, Rule};
use self::health::Health;
use self::model::{MAX_SLOTS, WorkerSlot};
pub(crate) use self::open_bundle::OpenBundle;
use self::policy::Choice;
pub use self::policy::Policy;
pub use self::queue::Request;
use self::queue::{Queue, Waiting};
use self::snapshot::QueueSnapshot;
pub use self::work::{Cost, Costs, Kind, Work};
pub use self::worker::{Outcome, WorkerStatus};
use self::worker::{STALE_SECONDS, Task, Worker};

/// The share of proving time that goes to starving jobs, for as long as there are any.
const STARVATION_SHARE: f64 = 0.1;
/// A job that is forecast to be late is tried anyway only if the worker's last measurement is this many seconds old.
const TRIAL_INTERVAL: f64 = 30.0;
/// One failure takes a worker below this, and three proofs bring it back.
const SOUND_SUCCESS: f64 = 0.9;

/// The waiting jobs, the workers, and what has been learnt of both.
pub struct Scheduler {
    policy: Policy,
    queue: Queue,
    workers: BTreeMap<Arc<str>, Worker>,
    health: Health,
    /// Seconds of other work to assign before a starving job is served again.
    starvation_cooldown: f64,
}

/// A bundle that a worker is to prove.
#[derive(Debug)]
pub struct Assignment {
    /// The worker.
    pub worker: Arc<str>,
    /// Its jobs, oldest first. For a later piece of an open bundle, just the bundle's first.
    pub jobs: Vec<i64>,
    /// Why it was chosen.
    pub decision: Decision,
}

/// A worker as an operator sees it.
#[derive(Clone, Debug)]
pub struct WorkerReport {
    /// Its name.
    pub name: Arc<str>,
    /// Its persistence ratio.
    pub ratio: f64,
    /// Whether its own failures have lowered its ratio so far that it gets less work.
    pub is_flagged: bool,
    /// Whether it has failed on one of its last few bundles.
    pub has_failed_lately: bool,
    /// Whether it has a bundle.
    pub is_busy: bool,
    /// The bundles that it has proved.
    pub proved: u64,
    /// The bundles on which it has failed.
    pub failed: u64,
    /// Its estimated costs.
    pub costs: Costs,
}

impl WorkerReport {
    /// Its health in a word: `sound`, `unsteady` or `flagged`.
    pub fn health(&self) -> &'static str {
        match self {
            Self { is_flagged: true, .. } => "flagged",
            Self { has_failed_lately: true, .. } => "unsteady",
            _ => "sound",
        }
    }
}

impl Scheduler {
    /// A scheduler with no jobs and no workers.
    pub fn new(policy: Policy) -> Self {
        Self {
            policy,
            queue: Queue::new(),
            workers: BTreeMap::new(),
            health: Health::PERFECT,
            starvation_cooldown: 0.0,
        }
    }

    /// Queues a job.
    pub fn add(&mut self, request: Request, now: f64) {
        self.queue.add(request, now);
    }

    /// Forgets a job that is no longer wanted, if it is waiting.
    pub(crate) fn withdraw(&mut self, id: i64) {
        self.queue.remove(id);
    }

    /// Forgets a job whose deadline has passed, if it is waiting.
    pub(crate) fn expire(&mut self, id: i64, now: f64) {
        if self.queue.expire(id, now).is_some() {
            self.health.delivered(0.0);
        }
    }

    /// Replaces the set of available workers. A worker that leaves and soon returns keeps its history.
    pub fn set_workers(&mut self, present: impl IntoIterator<Item = WorkerStatus>, now: f64) {
        for worker in self.workers.values_mut() {
            worker.is_present = false;
        }
        for WorkerStatus { name, initial_costs, backlog } in present {
            let worker = self.workers.entry(name).or_insert_with(|| Worker::new(initial_costs, now));
            worker.is_present = true;
            worker.last_seen = now;
            worker.backlog = backlog;
        }
        self.workers.retain(|_, worker| worker.task.is_some() || now - worker.last_seen < STALE_SECONDS);
    }

    /// The next bundle, if there should be one now. Ask again after any change, and at [`Self::next_wake`].
    ///
    /// `admit` is called for each job in turn, but not for an open bundle's pieces. It says whether the job fits in the bundle with those admitted before.
    pub fn decide(&mut self, now: f64, mut admit: impl FnMut(i64) -> bool) -> Option<Assignment> {
        let waiting = u32::try_from(self.queue.iter().len()).ok().filter(|&waiting| waiting > 0)?;
        let (name, worker) = self.quickest(self.present().filter(|(_, worker)| worker.is_free(now)), now)?;
        let name = &name.clone();
        if !self.queue.resumed.is_empty() {
            let (cost_model, capacity, start) = (worker.cost_model(now), self.capacity(worker), worker.free_at(now));
            self.queue.waive_deadlines(|Waiting { request, later, .. }| {
                start + cost_model.forecast_job(request.work, *later, capacity).soonest() > request.due
            });
        }
        let worker = &self.workers[name];
        let snapshot = self.snapshot(worker, worker.free_at(now), now);
        let starving = snapshot.starving.filter(|_| self.policy.weighs_worth() && self.starvation_cooldown <= 0.0);
        let (rule, Choice { jobs: chosen, min_density, moves }) = match starving {
            Some(lead) => (Rule::Starvation, Choice::led_by(lead, snapshot.price)),
            None if snapshot.candidates.is_empty() && self.is_time_for_a_trial(worker, now) => {
                let time_ratio = |job: &Request| (job.due - now) / snapshot.cost_model.costs.seconds(job.work);
                let jobs = self.queue.iter().map(|waiting| &waiting.request).filter(|job| job.due > now);
                (Rule::Trial, Choice::led_by(jobs.max_by(|a, b| time_ratio(a).total_cmp(&time_ratio(b)))?, 0.0))
            }
            None => (Rule::Search, self.policy.choose(&snapshot, || self.slots(name, now))?),
        };

        // Only an open bundle's progress frees the memory that a job which is not admitted waits for.
        let is_resumed = |job: &&Request| self.queue.resumed.contains(&job.id);
        let lead = Some(chosen[0]).filter(|lead| is_resumed(lead) || admit(lead.id));
        let lead = lead.or_else(|| snapshot.candidates.iter().map(|candidate| candidate.request).find(is_resumed))?;
        let mut draft = snapshot.draft(lead);
        let mut jobs = vec![lead.id];
        let dense = snapshot.candidates.iter().filter(|candidate| candidate.density >= min_density);
        let others = dense.map(|candidate| candidate.request).filter(|job| job.may_join(lead));
        let others = others.filter(|job| chosen.iter().all(|it| it.id != job.id));
        for job in chosen[1..].iter().copied().filter(|job| job.may_join(lead)).chain(others) {
            if draft.has_time_for(job) && admit(job.id) {
                draft.add(job);
                jobs.push(job.id);
            }
        }
        jobs.sort_unstable();

        let name = name.clone();
        let work = draft.work;
        let price = snapshot.price;
        let seconds = snapshot.cost_model.costs.seconds(work);
        let feed = lead.feed.to_string();
        let mut worths_and_deadlines = Vec::with_capacity(jobs.len());
        for &id in &jobs {
            worths_and_deadlines.extend(self.queue.serve(id).map(|job| (job.worth, job.due)));
        }
        self.workers.get_mut(&name)?.task = Some(Task { start: now, work, seconds, worths_and_deadlines });
        self.starvation_cooldown = match rule {
            Rule::Starvation => seconds * (1.0 - STARVATION_SHARE) / STARVATION_SHARE,
            Rule::Search | Rule::Trial => self.starvation_cooldown - seconds,
        };
        let decision = Decision {
            at: now,
            rule,
            worker: name.to_string(),
            feed,
            jobs: jobs.len() as u32,
            piece: None,
            seconds,
            waiting,
            price,
            moves,
        };
        Some(Assignment { worker: name, jobs, decision })
    }

    /// Records how a worker's bundle ended. Unless it was proved, the caller adds its jobs again.
    pub fn finish(&mut self, name: &str, outcome: Outcome, now: f64) {
        let others_are_healthy = self.present().any(|(other, worker)| **other != *name && !worker.is_flagged);
        if let Some(worker) = self.workers.get_mut(name) {
            worker.finish_task(outcome, &mut self.health, others_are_healthy, now);
        }
    }

    /// Says what a worker's task has turned out to be, once its bundle has been cut into leaves.
    fn revise_task(&mut self, name: &str, work: Work, now: f64) {
        if let Some(Worker { task: Some(task), forecaster, .. }) = self.workers.get_mut(name) {
            (task.start, task.work, task.seconds) = (now, work, forecaster.cost_model.costs.seconds(work));
        }
    }

    /// Restarts the timing of a worker's bundle, because the worker has been busy for another server until now.
    pub(crate) fn restart_timing(&mut self, name: &str, now: f64) {
        if let Some(task) = self.workers.get_mut(name).and_then(|worker| worker.task.as_mut()) {
            task.start = now;
        }
    }

    /// Whether a worker's own failures have lowered its ratio so far that it gets less work.
    pub(crate) fn is_flagged(&self, name: &str) -> bool {
        self.workers.get(name).is_some_and(|worker| worker.is_flagged)
    }

    /// Whether any available worker is not flagged.
    pub(crate) fn has_healthy_worker(&self) -> bool {
        self.present().any(|(_, worker)| !worker.is_flagged)
    }

    /// The number of available workers.
    pub(crate) fn worker_count(&self) -> usize {
        self.present().count()
    }

    /// When the next worker's backoff ends.
    pub fn next_wake(&self, now: f64) -> Option<f64> {
        self.present().map(|(_, worker)| worker.backoff_until).filter(|&until| until > now).min_by(f64::total_cmp)
    }

    /// When a worker should finish its bundle, given the share that is `done`. As that share grows, the estimate relies
    /// more on the speed so far and less on the forecast.
    pub(crate) fn bundle_eta(&self, name: &str, done: f64, now: f64) -> Option<f64> {
        let Task { start, seconds, .. } = self.workers.get(name)?.task.as_ref()?;
        let whole = (now - start).max(0.0) + (1.0 - done) * seconds;
        Some(now + (1.0 - done) * whole)
    }

    /// When each waiting job should finish if no more jobs arrive. Jobs that would be late are left out.
    pub(crate) fn eta(&self, now: f64) -> Vec<(i64, f64)> {
        let Some((_, quickest)) = self.quickest(self.present(), now) else { return Vec::new() };
        let workers = Vec::from_iter(self.present().map(|(_, worker)| worker));
        eta::finishes(&self.snapshot(quickest, now, now), &workers)
    }

    /// The persistence ratio of the whole service. With no worker it is 0.
    pub(crate) fn ratio(&self) -> f64 {
        let workers = self.worker_count();
        let log_success: f64 = self.present().map(|(_, worker)| worker.health.success.ln()).sum();
        if workers == 0 { 0.0 } else { self.health.ratio(workers, 0.0) * (log_success / workers as f64).exp() }
    }

    /// The workers that are present, worst first.
    pub(crate) fn reports(&self, now: f64) -> Vec<WorkerReport> {
        let parent = self.ratio().min(1.0);
        let mut workers = Vec::from_iter(self.present());
        workers.sort_by(|(_, a), (_, b)| a.ratio(now).total_cmp(&b.ratio(now)));
        let report = |(name, worker): (&Arc<str>, &Worker)| WorkerReport {
            name: name.clone(),
            ratio: parent * worker.ratio(now),
            is_flagged: worker.is_flagged,
            has_failed_lately: worker.health.success < SOUND_SUCCESS,
            is_busy: worker.task.is_some(),
            proved: worker.proved,
            failed: worker.failed,
            costs: worker.forecaster.cost_model.costs,
        };
        workers.into_iter().map(report).collect()
    }

    fn present(&self) -> impl Iterator<Item = Named<'_>> {
        self.workers.iter().filter(|(_, worker)| worker.is_present)
    }

    fn is_time_for_a_trial(&self, worker: &Worker, now: f64) -> bool {
        now - worker.measured_at > TRIAL_INTERVAL && self.present().all(|(_, other)| other.task.is_none())
    }

    fn typical_seconds(&self, worker: &Worker) -> f64 {
        worker.forecaster.cost_model.costs.seconds(self.queue.typical)
    }

    /// The worker expected to finish a typical job first. Flagged workers come last. A worker that has not been measured
    /// lately counts as up to twice as fast, so that it is measured again.
    fn quickest<'a>(&self, workers: impl Iterator<Item = Named<'a>>, now: f64) -> Option<Named<'a>> {
        let seconds = |worker: &Worker| {
            worker.backlog + self.typical_seconds(worker) / (worker.health.success * (1.0 + worker.staleness(now)))
        };
        let ranked = workers.map(|named| (named.1.is_flagged, seconds(named.1), named));
        ranked.min_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1))).map(|(.., named)| named)
    }

    fn snapshot(&self, worker: &Worker, start: f64, now: f64) -> QueueSnapshot<'_> {
        QueueSnapshot::new(&self.queue, worker.cost_model(now), self.capacity(worker), start, now)
    }

    /// The speed of all workers together, as a multiple of this one's.
    fn capacity(&self, worker: &Worker) -> f64 {
        let rate: f64 = self.present().map(|(_, other)| other.health.success / self.typical_seconds(other)).sum();
        rate * self.typical_seconds(worker)
    }

    /// The workers of the search model: `first`, and then those that would finish a typical job soonest.
    fn slots<'a>(&'a self, first: &'a Arc<str>, now: f64) -> Vec<WorkerSlot<'a>> {
        let others = self.present().filter(|(name, _)| !Arc::ptr_eq(name, first));
        let finish = |(_, worker): Named<'_>| worker.free_at(now) + self.typical_seconds(worker);
        let mut others = Vec::from_iter(others.map(|named| (finish(named), named)));
        if others.len() >= MAX_SLOTS {
            others.select_nth_unstable_by(MAX_SLOTS - 1, |a, b| a.0.total_cmp(&b.0));
            others.truncate(MAX_SLOTS - 1);
        }
        let unit = self.typical_seconds(&self.workers[first]);
        let slot = |(name, worker): Named<'a>| WorkerSlot {
            name,
            cost_model: worker.cost_model(now),
            free_at: worker.free_at(now),
            success: worker.health.success,
            speed: unit / self.typical_seconds(worker),
        };
        [(first, &self.workers[first])]
            .into_iter()
            .chain(others.into_iter().map(|(_, named)| named))
            .map(slot)
            .collect()
    }
}

type Named<'a> = (&'a Arc<str>, &'a Worker);
