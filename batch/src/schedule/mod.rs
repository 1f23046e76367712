//! Which waiting jobs to seal into a bundle, for which worker, and when. `docs/scheduler.md` explains the method.
//!
//! ```text
//! queue, workers ─► survey: what could be in time, and the price of a second
//!                      └─► table: a small copy of both ─► search ─► bundle ─► outcome ─► forecasts, health
//! ```
//!
//! [`Scheduler`] is handed the time, in seconds, and has no clock, thread or randomness. The server and the
//! [simulator](crate::simulation) run the same one.

mod decision;
mod forecast;
mod health;
mod outlook;
mod policy;
mod queue;
mod search;
mod survey;
mod table;
#[cfg(test)]
mod tests;
mod work;
mod worker;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use self::decision::{Considered, Decision, Rule};
use self::health::Record;
use self::policy::Choice;
pub use self::policy::Policy;
use self::queue::Queue;
pub use self::queue::Request;
use self::survey::Survey;
use self::table::{SEATS, Seat};
pub use self::work::{Cost, Costs, Kind, Work};
pub use self::worker::{Outcome, Presence};
use self::worker::{STALE, Task, Worker};

/// The share of proving time that goes to starving jobs, for as long as there are any.
const RELIEF: f64 = 0.1;
/// A worker that was measured fewer seconds ago is not given a job that seems hopeless.
const BETWEEN_TRIALS: f64 = 30.0;

/// The waiting jobs, the workers, and what has been learnt of both.
pub struct Scheduler {
    policy: Policy,
    queue: Queue,
    workers: BTreeMap<Arc<str>, Worker>,
    record: Record,
    /// The seconds of other bundles that must be sealed before the next for a starving job.
    relief_debt: f64,
}

/// A bundle that a worker is to prove.
#[derive(Debug)]
pub struct Sealed {
    /// The worker.
    pub worker: Arc<str>,
    /// Its jobs, oldest first.
    pub jobs: Vec<i64>,
    /// Why.
    pub decision: Decision,
}

/// A worker as an operator sees it.
#[derive(Clone, Debug)]
pub struct WorkerReport {
    /// Its name.
    pub name: Arc<str>,
    /// Its persistence ratio.
    pub ratio: f64,
    /// Whether its ratio has sunk by its own fault, so that it gets less work.
    pub is_flagged: bool,
    /// Whether it has a bundle.
    pub is_busy: bool,
    /// The bundles that it has proved.
    pub proved: u64,
    /// Those that it has failed.
    pub failed: u64,
    /// Its pooled forecasts.
    pub costs: Costs,
}

impl Scheduler {
    /// One with no job and no worker.
    pub fn new(policy: Policy) -> Self {
        Self { policy, queue: Queue::new(), workers: BTreeMap::new(), record: Record::CLEAN, relief_debt: 0.0 }
    }

    /// Queues a job.
    pub fn add(&mut self, request: Request, now: f64) {
        self.queue.add(request, now);
    }

    /// Forgets a job that is no longer wanted, if it is waiting.
    pub fn withdraw(&mut self, id: i64) {
        self.queue.remove(id);
    }

    /// Forgets a job whose deadline has passed, if it is waiting.
    pub fn expire(&mut self, id: i64, now: f64) {
        if self.queue.expire(id, now).is_some() {
            self.record.delivered(0.0);
        }
    }

    /// Takes the workers that there are now. One that comes back soon keeps its record.
    pub fn attend(&mut self, present: impl IntoIterator<Item = Presence>, now: f64) {
        self.workers.values_mut().for_each(|worker| worker.is_present = false);
        for Presence { name, guess, backlog } in present {
            let worker = self.workers.entry(name).or_insert_with(|| Worker::new(guess, now));
            (worker.is_present, worker.last_seen, worker.backlog) = (true, now, backlog);
        }
        self.workers.retain(|_, worker| worker.task.is_some() || now - worker.last_seen < STALE);
    }

    /// The next bundle, if there should be one now. Ask again after any change, and at [`Self::next_wake`].
    ///
    /// `admit` is offered the bundle's jobs in turn, and says of each whether it fits beside those that it has let in.
    pub fn decide(&mut self, now: f64, mut admit: impl FnMut(i64) -> bool) -> Option<Sealed> {
        let waiting = u32::try_from(self.queue.iter().len()).ok().filter(|&waiting| waiting > 0)?;
        let (name, worker) = self.quickest(self.present().filter(|(_, worker)| worker.is_free(now)), now)?;
        let survey = self.survey(worker, worker.free_at(now), now);
        let starving = survey.starving.filter(|_| self.policy.weighs_worth() && self.relief_debt <= 0.0);
        let (rule, Choice { jobs: chosen, least_density, moves }) = match starving {
            Some(lead) => (Rule::Starvation, Choice::led_by(lead, survey.price)),
            None if survey.candidates.is_empty() && self.is_time_for_a_trial(worker, now) => {
                let leeway = |job: &Request| (job.due - now) / survey.pace.costs.seconds(job.work);
                let jobs = self.queue.iter().map(|waiting| &waiting.request).filter(|job| job.due > now);
                (Rule::Trial, Choice::led_by(jobs.max_by(|a, b| leeway(a).total_cmp(&leeway(b)))?, 0.0))
            }
            None => (Rule::Search, self.policy.choose(&survey, || self.seats(name, now))?),
        };

        let lead = Some(chosen[0]).filter(|lead| admit(lead.id))?;
        let (mut draft, mut jobs) = (survey.draft(lead), vec![lead.id]);
        let dense = survey.candidates.iter().filter(|candidate| candidate.density >= least_density);
        let others = dense.map(|candidate| candidate.request).filter(|job| job.may_join(lead));
        for job in chosen[1..].iter().copied().chain(others.filter(|job| chosen.iter().all(|it| it.id != job.id))) {
            if draft.has_time_for(job) && admit(job.id) {
                draft.add(job);
                jobs.push(job.id);
            }
        }
        jobs.sort_unstable();

        let (name, work, price) = (name.clone(), draft.work, survey.price);
        let (seconds, feed) = (survey.pace.costs.seconds(work), lead.feed.to_string());
        let stakes = jobs.iter().flat_map(|&id| self.queue.serve(id)).map(|job| (job.worth, job.due)).collect();
        self.workers.get_mut(&name)?.task = Some(Task { start: now, work, seconds, stakes });
        self.relief_debt = match rule {
            Rule::Starvation => seconds * (1.0 - RELIEF) / RELIEF,
            Rule::Search | Rule::Trial => self.relief_debt - seconds,
        };
        let (worker, count) = (name.to_string(), jobs.len() as u32);
        let decision = Decision { at: now, rule, worker, feed, jobs: count, seconds, waiting, price, moves };
        Some(Sealed { worker: name, jobs, decision })
    }

    /// Ends a worker's bundle, whose jobs are to be added again unless they were proved.
    pub fn finish(&mut self, name: &str, outcome: Outcome, now: f64) {
        let others_are_sound = self.present().any(|(other, worker)| **other != *name && !worker.is_flagged);
        if let Some(worker) = self.workers.get_mut(name) {
            worker.settle(outcome, &mut self.record, others_are_sound, now);
        }
    }

    /// Takes it that a worker has been busy for another server until now, which is no part of its bundle's time.
    pub fn delay(&mut self, name: &str, now: f64) {
        if let Some(task) = self.workers.get_mut(name).and_then(|worker| worker.task.as_mut()) {
            task.start = now;
        }
    }

    /// Whether a worker's ratio has sunk by its own fault.
    pub fn is_flagged(&self, name: &str) -> bool {
        self.workers.get(name).is_some_and(|worker| worker.is_flagged)
    }

    /// Whether any that is present is not flagged.
    pub fn has_sound_worker(&self) -> bool {
        self.present().any(|(_, worker)| !worker.is_flagged)
    }

    /// How many are present.
    pub fn workers(&self) -> usize {
        self.present().count()
    }

    /// When the next worker that is resting may work again.
    pub fn next_wake(&self, now: f64) -> Option<f64> {
        self.present().map(|(_, worker)| worker.rests_until).filter(|&until| until > now).min_by(f64::total_cmp)
    }

    /// When a worker should finish its bundle, of which it has done this share. The further it is, the more its own
    /// speed counts, and the less the forecast.
    pub fn finish_of(&self, name: &str, done: f64, now: f64) -> Option<f64> {
        let Task { start, seconds, .. } = self.workers.get(name)?.task.as_ref()?;
        let whole = (now - start).max(0.0) + (1.0 - done) * seconds;
        Some(now + (1.0 - done) * whole)
    }

    /// When each waiting job should be finished if no other came, apart from those that would be late.
    pub fn outlook(&self, now: f64) -> Vec<(i64, f64)> {
        let Some((_, quickest)) = self.quickest(self.present(), now) else { return Vec::new() };
        let workers = Vec::from_iter(self.present().map(|(_, worker)| worker));
        outlook::finishes(&self.survey(quickest, now, now), &workers)
    }

    /// The persistence ratio of the whole service. With no worker it is 0.
    pub fn ratio(&self) -> f64 {
        let workers = self.workers();
        let log_success: f64 = self.present().map(|(_, worker)| worker.record.success.ln()).sum();
        if workers == 0 { 0.0 } else { self.record.ratio(workers, 0.0) * (log_success / workers as f64).exp() }
    }

    /// The workers that are present, worst first.
    pub fn reports(&self, now: f64) -> Vec<WorkerReport> {
        let parent = self.ratio().min(1.0);
        let mut workers = Vec::from_iter(self.present());
        workers.sort_by(|(_, a), (_, b)| a.ratio(now).total_cmp(&b.ratio(now)));
        let report = |(name, worker): (&Arc<str>, &Worker)| WorkerReport {
            name: name.clone(),
            ratio: parent * worker.ratio(now),
            is_flagged: worker.is_flagged,
            is_busy: worker.task.is_some(),
            proved: worker.proved,
            failed: worker.failed,
            costs: worker.forecaster.pace.costs,
        };
        workers.into_iter().map(report).collect()
    }

    fn present(&self) -> impl Iterator<Item = Named<'_>> {
        self.workers.iter().filter(|(_, worker)| worker.is_present)
    }

    fn is_time_for_a_trial(&self, worker: &Worker, now: f64) -> bool {
        now - worker.measured > BETWEEN_TRIALS && self.present().all(|(_, other)| other.task.is_none())
    }

    fn typical_seconds(&self, worker: &Worker) -> f64 {
        worker.forecaster.pace.costs.seconds(self.queue.typical)
    }

    /// Sound workers come before flagged ones. One that has not been measured lately gets the benefit of the doubt.
    fn quickest<'a>(&self, workers: impl Iterator<Item = Named<'a>>, now: f64) -> Option<Named<'a>> {
        let seconds = |worker: &Worker| {
            worker.backlog + self.typical_seconds(worker) / (worker.record.success * (1.0 + worker.staleness(now)))
        };
        let ranked = workers.map(|named| (named.1.is_flagged, seconds(named.1), named));
        ranked.min_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1))).map(|(.., named)| named)
    }

    fn survey(&self, worker: &Worker, start: f64, now: f64) -> Survey<'_> {
        let rate: f64 = self.present().map(|(_, other)| other.record.success / self.typical_seconds(other)).sum();
        Survey::new(&self.queue, worker.pace(now), rate * self.typical_seconds(worker), start, now)
    }

    /// This worker, and then those that would finish a typical job soonest.
    fn seats<'a>(&'a self, first: &'a Arc<str>, now: f64) -> Vec<Seat<'a>> {
        let others = self.present().filter(|(name, _)| !Arc::ptr_eq(name, first));
        let mut others = Vec::from_iter(others.map(|it| (it.1.free_at(now) + self.typical_seconds(it.1), it)));
        if others.len() >= SEATS {
            others.select_nth_unstable_by(SEATS - 1, |a, b| a.0.total_cmp(&b.0));
            others.truncate(SEATS - 1);
        }
        let unit = self.typical_seconds(&self.workers[first]);
        let seat = |(name, worker): Named<'a>| Seat {
            name,
            pace: worker.pace(now),
            free_at: worker.free_at(now),
            success: worker.record.success,
            speed: unit / self.typical_seconds(worker),
        };
        [(first, &self.workers[first])]
            .into_iter()
            .chain(others.into_iter().map(|(_, named)| named))
            .map(seat)
            .collect()
    }
}

type Named<'a> = (&'a Arc<str>, &'a Worker);
