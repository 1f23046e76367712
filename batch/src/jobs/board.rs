//! The jobs that have not ended, as their watchers and the scheduler see them. It is handed the time, and holds no evidence.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use proofhouse_verifier::{Digest, Verdict};
use tokio::sync::watch;

use super::entry::{Attempt, Entry, Member, Size, seconds, time};
use super::room::Room;
use super::store::Evidence;
use super::{Job, Name, Overview, State, Terms};
use crate::metrics::Metrics;
use crate::schedule::{Decision, Outcome, Policy, Scheduler};

/// A job that workers have failed on this often gets a bundle of its own, in case it is the cause.
const SUSPECT: u32 = 4;
/// After this many, it has failed.
pub(super) const MOST_FAULTS: u32 = 8;

pub(super) struct Board {
    pub room: Room,
    pub scheduler: Scheduler,
    metrics: Metrics,
    open: BTreeMap<Attempt, Open>,
    by_name: HashMap<(Name, Name), Attempt>,
    unjudged: BTreeSet<Attempt>,
    deadlines: BTreeSet<(SystemTime, Attempt)>,
    /// The last decision, and how many there have been.
    latest: (Option<Arc<Decision>>, u64),
}

struct Open {
    entry: Entry,
    job: watch::Sender<Job>,
    /// The decision that sealed it, while it is being proved.
    sealed_by: Option<Arc<Decision>>,
    /// How many decisions there had been when it was last queued.
    queued_after: u64,
    /// How many bundles it has lost to a bundle-mate's cancellation, and to a worker's fault.
    desertions: u32,
    faults: u32,
}

/// Jobs that a worker is to prove together.
pub(super) struct Sealed {
    pub worker: Arc<str>,
    pub members: Vec<Member>,
    /// In seconds.
    pub forecast: f64,
}

impl Board {
    pub fn new(room: Room, metrics: Metrics) -> Self {
        let (open, by_name, unjudged, deadlines, latest) = Default::default();
        Self { room, scheduler: Scheduler::new(Policy::default()), metrics, open, by_name, unjudged, deadlines, latest }
    }

    /// Queues a job that has been stored. It takes room whatever the limits are.
    pub fn add(
        &mut self,
        attempt: Attempt,
        entry: Entry,
        verdicts: Arc<[Verdict]>,
        now: SystemTime,
    ) -> watch::Receiver<Job> {
        let (Terms { client, id, feed, deadline, .. }, is_judged) = (entry.terms.clone(), entry.is_judged);
        self.room.take(&client, entry.size.bytes);
        self.by_name.insert((client.clone(), id.clone()), attempt);
        self.deadlines.extend(deadline.map(|deadline| (deadline, attempt)));
        let (job, receiver) =
            watch::channel(Job { client, id, feed, state: State::Queued, verdicts, progress: 0.0, finish: None });
        self.open
            .insert(attempt, Open { entry, job, sealed_by: None, queued_after: u64::MAX, desertions: 0, faults: 0 });
        if is_judged {
            self.schedule(attempt, now);
        } else {
            self.unjudged.insert(attempt);
        }
        receiver
    }

    fn schedule(&mut self, attempt: Attempt, now: SystemTime) {
        let Some(open) = self.open.get_mut(&attempt) else { return };
        (open.sealed_by, open.queued_after) = (None, self.latest.1);
        self.scheduler.add(open.entry.request(attempt), seconds(now));
    }

    pub fn find(&self, client: &Name, id: &Name) -> Option<Attempt> {
        self.by_name.get(&(client.clone(), id.clone())).copied()
    }

    /// The job now and at each change, unless it has ended.
    pub fn watch(&self, attempt: Attempt) -> Option<watch::Receiver<Job>> {
        self.open.get(&attempt).map(|open| open.job.subscribe())
    }

    pub fn is_open(&self, attempt: Attempt) -> bool {
        self.open.contains_key(&attempt)
    }

    pub fn len(&self) -> usize {
        self.open.len()
    }

    /// The decision that sealed a job, or else the last that passed it over.
    pub fn decision(&self, attempt: Attempt) -> Option<Arc<Decision>> {
        let (open, (latest, count)) = (self.open.get(&attempt)?, &self.latest);
        open.sealed_by.clone().or_else(|| latest.clone().filter(|_| open.queued_after < *count))
    }

    /// The waiting jobs whose deadline has passed.
    pub fn overdue(&self, now: SystemTime) -> Vec<Attempt> {
        self.deadlines.range(..=(now, Attempt::MAX)).map(|&(_, attempt)| attempt).collect()
    }

    pub fn next_deadline(&self) -> Option<SystemTime> {
        self.deadlines.first().map(|&(deadline, _)| deadline)
    }

    /// Ends a job whose end has been stored.
    pub fn end(&mut self, attempt: Attempt, state: State, now: SystemTime) {
        let Some(Open { entry: Entry { terms, size, arrived, .. }, job, .. }) = self.open.remove(&attempt) else {
            return;
        };
        match state {
            State::Expired => self.scheduler.expire(attempt, seconds(now)),
            _ => self.scheduler.withdraw(attempt),
        }
        let is_late = state.published().is_some() && terms.deadline.is_some_and(|deadline| deadline < now);
        let (outcome, age) =
            (if is_late { "late" } else { state.name() }, now.duration_since(arrived).unwrap_or_default());
        self.metrics.job_ended(outcome, state.published().map(|_| age));
        tracing::debug!(client = %terms.client, job = %terms.id, feed = %terms.feed, outcome, seconds = age.as_secs_f64(), "a job ended");

        self.room.release(&terms.client, size.bytes);
        self.by_name.remove(&(terms.client, terms.id));
        self.unjudged.remove(&attempt);
        terms.deadline.map(|deadline| self.deadlines.remove(&(deadline, attempt)));
        job.send_modify(|job| job.enter(state));
    }

    /// A job that has no verdicts yet, with the fingerprint of its evidence.
    pub fn take_unjudged(&mut self) -> Option<(Attempt, Evidence, Digest)> {
        let attempt = self.unjudged.pop_first()?;
        let Entry { evidence, fingerprint, .. } = self.open[&attempt].entry;
        Some((attempt, evidence, fingerprint))
    }

    /// Takes verdicts that have been stored, and the size of the valid checks.
    pub fn judged(&mut self, attempt: Attempt, verdicts: Arc<[Verdict]>, valid: Size, now: SystemTime) {
        let Some(Open { entry, job, .. }) = self.open.get_mut(&attempt) else { return };
        (entry.size, entry.is_judged) = (Size { bytes: entry.size.bytes, ..valid }, true);
        job.send_modify(|job| job.verdicts = verdicts);
        if valid.claims == 0 { self.end(attempt, State::Done(None), now) } else { self.schedule(attempt, now) }
    }

    /// The next bundle, if the scheduler wants one now and there is room for it.
    pub fn seal(&mut self, now: SystemTime) -> Option<Sealed> {
        let (mut total, mut admitted) = (Size::default(), HashMap::<(&Name, bool), &Entry>::new());
        let sealed = self.scheduler.decide(seconds(now), |attempt| {
            let entry = &self.open[&attempt].entry;
            let is_admitted =
                admitted.values().all(|other| entry.may_share_a_bundle(other)) && self.room.admits(total, entry.size);
            if is_admitted {
                total = total + entry.size;
                // One job stands for all of its client's that are as private.
                admitted.insert((&entry.terms.client, entry.terms.private), entry);
            }
            is_admitted
        })?;
        self.room.loaded += total.bytes;
        let (forecast, decision) = (sealed.decision.seconds, Some(Arc::new(sealed.decision)));
        let finish = self.scheduler.finish_of(&sealed.worker, 0.0, seconds(now)).and_then(time);
        let member = |attempt| {
            let open = self.open.get_mut(&attempt).expect("the scheduler has only open jobs");
            let Open { entry: Entry { terms, evidence, fingerprint, size, .. }, job, sealed_by, .. } = open;
            sealed_by.clone_from(&decision);
            terms.deadline.map(|deadline| self.deadlines.remove(&(deadline, attempt)));
            job.send_modify(|job| (job.state, job.finish) = (State::Proving, finish));
            let verdicts = job.borrow().verdicts.clone();
            Member {
                attempt,
                feed: terms.feed.clone(),
                evidence: *evidence,
                fingerprint: *fingerprint,
                size: *size,
                verdicts,
            }
        };
        let members = sealed.jobs.into_iter().map(member).collect();
        self.latest = (decision, self.latest.1 + 1);
        Some(Sealed { worker: sealed.worker, members, forecast })
    }

    /// Tells a bundle's watchers how far it is.
    pub fn report_progress(&self, bundle: &Sealed, done: f64, now: SystemTime) {
        let finish = self.scheduler.finish_of(&bundle.worker, done, seconds(now)).and_then(time);
        for open in bundle.members.iter().filter_map(|member| self.open.get(&member.attempt)) {
            open.job.send_modify(|job| (job.progress, job.finish) = (done, finish));
        }
    }

    /// Ends a worker's part in a bundle, and returns the jobs that workers have now failed on too often.
    pub fn finish(&mut self, bundle: &Sealed, outcome: Outcome, now: SystemTime) -> Vec<Attempt> {
        let was_flagged = self.scheduler.is_flagged(&bundle.worker);
        self.scheduler.finish(&bundle.worker, outcome, seconds(now));
        match (was_flagged, self.scheduler.is_flagged(&bundle.worker)) {
            (false, true) => tracing::warn!(worker = &*bundle.worker, "a worker is flagged, and gets less work"),
            (true, false) => tracing::info!(worker = &*bundle.worker, "a worker is no longer flagged"),
            _ => {}
        }
        // A worker that is known to be bad says nothing about a job, as long as a better one could try it.
        let is_held_against_jobs = outcome == Outcome::Failed && !(was_flagged && self.scheduler.has_sound_worker());
        let mut hopeless = Vec::new();
        for &Member { attempt, .. } in bundle.members.iter().filter(|_| is_held_against_jobs) {
            let Some(open) = self.open.get_mut(&attempt) else { continue };
            open.faults += 1;
            hopeless.extend((open.faults >= MOST_FAULTS).then_some(attempt));
        }
        hopeless
    }

    /// Frees a bundle's room. Those of its jobs that have not ended wait again, each for a bundle of its own if `apart`.
    pub fn unseal(&mut self, members: &[Member], apart: bool, now: SystemTime) {
        let is_deserted = !members.iter().all(|member| self.is_open(member.attempt));
        for &Member { attempt, size, .. } in members {
            self.room.loaded -= size.bytes;
            let Some(Open { entry, job, desertions, faults, .. }) = self.open.get_mut(&attempt) else { continue };
            *desertions += u32::from(is_deserted);
            // Or another client could keep it from ever being proved, by joining its bundle and cancelling.
            entry.terms.exclusive |= apart || *desertions >= 2 || *faults >= SUSPECT;
            job.send_modify(|job| job.enter(State::Queued));
            self.deadlines.extend(entry.terms.deadline.map(|deadline| (deadline, attempt)));
            self.schedule(attempt, now);
        }
    }

    /// Gives each waiting job its estimated finish. Watchers hear only of a large change, as they are sent the whole job.
    pub fn foresee(&self, now: SystemTime) {
        let finishes: HashMap<_, _> = self.scheduler.outlook(seconds(now)).into_iter().collect();
        for (attempt, open) in self.open.iter().filter(|(_, open)| open.sealed_by.is_none()) {
            let finish = finishes.get(attempt).copied();
            open.job.send_if_modified(|job| {
                let is_news = match (job.finish.map(seconds), finish) {
                    (Some(old), Some(new)) => (new - old).abs() > 1.0 + (new - seconds(now)) / 10.0,
                    (old, new) => old.is_some() != new.is_some(),
                };
                job.finish = if is_news { finish.and_then(time) } else { job.finish };
                is_news
            });
        }
    }

    pub fn overview(&self, now: SystemTime) -> Overview {
        let (mut feeds, mut oldest) = (HashMap::<Name, usize>::new(), Duration::ZERO);
        for Open { entry, .. } in self.open.values().filter(|open| open.sealed_by.is_none()) {
            *feeds.entry(entry.terms.feed.clone()).or_default() += 1;
            oldest = oldest.max(now.duration_since(entry.arrived).unwrap_or_default());
        }
        Overview {
            proving: self.open.len() - feeds.values().sum::<usize>(),
            waiting: feeds,
            oldest,
            bytes: self.room.held,
            ratio: self.scheduler.ratio(),
            workers: self.scheduler.reports(seconds(now)),
        }
    }
}
