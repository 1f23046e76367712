//! The in-memory state of the jobs that have not ended, which their watchers and the scheduler see.
//!
//! It holds no evidence and has no clock. Callers pass in the time.

mod bundles;
mod explain;
mod progress;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::SystemTime;

use proofhouse_verifier::Digest;
use tokio::sync::watch;

use super::cut::{CutBundle, ReadyPiece};
use super::peers::PeerJobs;
use super::quotas::Quotas;
use super::record::{Attempt, BundleMember, EvidenceId, JobRecord, JobSize, Urgency, seconds};
use super::types::{Job, JobSpec, Name, State};
use crate::metrics::Metrics;
use crate::schedule::{Decision, OpenBundle, Policy, Scheduler};

/// After this many worker faults the job fails.
pub(super) const FAULTS_TO_FAIL: u32 = 8;

pub(super) struct ActiveJobs {
    pub quotas: Quotas,
    pub scheduler: Scheduler,
    pub peers: PeerJobs,
    /// The kind of machine of each worker, which its forecasts are stored under.
    pub hardware: HashMap<Arc<str>, String>,
    metrics: Metrics,
    jobs: BTreeMap<Attempt, ActiveJob>,
    by_name: HashMap<(Name, Name), Attempt>,
    /// The most urgent first, and then by arrival.
    unjudged: BTreeSet<(Reverse<Urgency>, Attempt)>,
    /// The jobs that have been sealed and not yet unsealed, even if they have ended since.
    sealed: BTreeSet<Attempt>,
    deadlines: BTreeSet<(SystemTime, Attempt)>,
    /// The sealed bundles of several leaves, by their first jobs.
    open: BTreeMap<Attempt, Open>,
    last_decision: Option<Arc<Decision>>,
    decision_count: u64,
}

struct ActiveJob {
    record: JobRecord,
    job: watch::Sender<Job>,
    /// The decision that sealed it, while it is being proved.
    sealed_by: Option<Arc<Decision>>,
    /// How many decisions there had been when it was last queued.
    queued_after: u64,
    /// How many of its bundles were discarded because another job in them was cancelled.
    lost_bundles: u32,
    /// How many of its bundles or pieces have failed through a worker's fault, since a piece was last proved.
    faults: u32,
}

struct Open {
    members: Arc<[BundleMember]>,
    cut: Arc<CutBundle>,
    pieces: OpenBundle<Arc<[u8]>>,
    reported: Option<SystemTime>,
}

/// A job that has no verdicts yet.
pub(super) struct Unjudged {
    pub attempt: Attempt,
    pub id: Name,
    pub urgency: Urgency,
    pub evidence: EvidenceId,
    pub fingerprint: Digest,
}

/// What a worker is to do for the jobs of one bundle.
pub(super) struct Assignment {
    pub worker: Arc<str>,
    pub members: Arc<[BundleMember]>,
    /// `None` if the bundle has just been sealed. It is then to be cut, and the worker takes its first piece.
    pub piece: Option<ReadyPiece>,
    /// The forecast proving time, in seconds.
    pub forecast: f64,
}

impl ActiveJobs {
    pub fn new(quotas: Quotas, metrics: Metrics) -> Self {
        Self {
            quotas,
            scheduler: Scheduler::new(Policy::default()),
            metrics,
            jobs: BTreeMap::new(),
            by_name: HashMap::new(),
            unjudged: BTreeSet::new(),
            sealed: BTreeSet::new(),
            peers: PeerJobs::default(),
            hardware: HashMap::new(),
            deadlines: BTreeSet::new(),
            open: BTreeMap::new(),
            last_decision: None,
            decision_count: 0,
        }
    }

    /// Queues a job that has been stored. Its bytes are reserved regardless of the limits.
    pub fn add(
        &mut self,
        attempt: Attempt,
        record: JobRecord,
        verdict_bytes: u64,
        now: SystemTime,
    ) -> watch::Receiver<Job> {
        let JobSpec { client, id, deadline, .. } = record.spec.clone();
        let (is_judged, urgency) = (record.is_judged, record.urgency());
        // Another server may have cancelled the job and queued it again.
        self.find(&client, &id).into_iter().for_each(|replaced| self.forget(replaced));
        self.quotas.reserve(&client, record.size.bytes);
        self.quotas.jobs += 1;
        self.by_name.insert((client, id), attempt);
        self.deadlines.extend(deadline.map(|deadline| (deadline, attempt)));
        let (job, receiver) = watch::channel(Job { verdict_bytes, ..record.queued(attempt) });
        self.jobs.insert(
            attempt,
            ActiveJob { record, job, sealed_by: None, queued_after: u64::MAX, lost_bundles: 0, faults: 0 },
        );
        if is_judged {
            self.schedule(attempt, now);
        } else {
            self.unjudged.insert((Reverse(urgency), attempt));
        }
        receiver
    }

    fn schedule(&mut self, attempt: Attempt, now: SystemTime) {
        let Some(active) = self.jobs.get_mut(&attempt) else { return };
        active.sealed_by = None;
        active.queued_after = self.decision_count;
        self.scheduler.add(active.record.request(attempt), seconds(now));
    }

    pub fn find(&self, client: &Name, id: &Name) -> Option<Attempt> {
        self.by_name.get(&(client.clone(), id.clone())).copied()
    }

    /// The job now and at each change, unless it has ended.
    pub fn watch(&self, attempt: Attempt) -> Option<watch::Receiver<Job>> {
        self.jobs.get(&attempt).map(|active| active.job.subscribe())
    }

    /// The in-memory version of a stored job if it is active here, and otherwise what is known of it.
    pub fn current(&self, stored: Job) -> Job {
        match self.jobs.get(&stored.attempt) {
            _ if stored.state.has_ended() => stored,
            Some(active) => active.job.borrow().clone(),
            None => self.peers.current(stored),
        }
    }

    /// The active jobs, in order.
    pub fn attempts(&self, range: RangeInclusive<Attempt>) -> impl Iterator<Item = Attempt> {
        self.jobs.range(range).map(|(&attempt, _)| attempt)
    }

    fn proving(&self) -> impl Iterator<Item = &ActiveJob> {
        self.sealed.iter().filter_map(|attempt| self.jobs.get(attempt))
    }

    /// Whether a job can be added. One that was forgotten cannot, until the work on its last bundle has ended.
    pub fn can_add(&self, attempt: Attempt) -> bool {
        !(self.contains(attempt) || self.sealed.contains(&attempt))
    }

    pub fn contains(&self, attempt: Attempt) -> bool {
        self.jobs.contains_key(&attempt)
    }

    pub fn len(&self) -> usize {
        self.jobs.len()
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
        if state == State::Expired && self.contains(attempt) {
            self.scheduler.expire(attempt, seconds(now));
        }
        let Some(ActiveJob { record: JobRecord { spec, arrived, .. }, job, .. }) = self.remove(attempt) else { return };
        let is_late = state.published().is_some() && spec.deadline.is_some_and(|deadline| deadline < now);
        let outcome = if is_late { "late" } else { state.name() };
        let age = now.duration_since(arrived).unwrap_or_default();
        self.metrics.job_ended(outcome, state.published().map(|_| age));
        tracing::debug!(client = %spec.client, job = %spec.id, feed = %spec.feed, outcome, seconds = age.as_secs_f64(), "a job ended");
        job.send_modify(|job| {
            job.enter(state);
            job.details.ended = Some(now);
        });
    }

    /// Drops a job that another server has ended or taken. Its watchers then look in the store.
    pub fn forget(&mut self, attempt: Attempt) {
        self.remove(attempt);
    }

    fn remove(&mut self, attempt: Attempt) -> Option<ActiveJob> {
        let active = self.jobs.remove(&attempt)?;
        let JobRecord { spec, size, .. } = &active.record;
        self.scheduler.withdraw(attempt);
        self.quotas.release(&spec.client, size.bytes);
        self.quotas.jobs -= 1;
        self.by_name.remove(&(spec.client.clone(), spec.id.clone()));
        self.unjudged.remove(&(Reverse(active.record.urgency()), attempt));
        if let Some(deadline) = spec.deadline {
            self.deadlines.remove(&(deadline, attempt));
        }
        Some(active)
    }

    /// The urgency of the next job to judge.
    pub fn next_unjudged(&self) -> Option<Urgency> {
        self.unjudged.first().map(|&(Reverse(urgency), _)| urgency)
    }

    /// Takes the next job to judge.
    pub fn take_unjudged(&mut self) -> Option<Unjudged> {
        let (Reverse(urgency), attempt) = self.unjudged.pop_first()?;
        let JobRecord { evidence, fingerprint, ref spec, .. } = self.jobs[&attempt].record;
        Some(Unjudged { attempt, id: spec.id.clone(), urgency, evidence, fingerprint })
    }

    /// Queues a job whose judging was given up.
    pub fn return_unjudged(&mut self, job: &Unjudged) {
        if self.jobs.get(&job.attempt).is_some_and(|active| !active.record.is_judged) {
            self.unjudged.insert((Reverse(job.urgency), job.attempt));
        }
    }

    /// Whether a job of a higher priority than this is being proved.
    pub fn is_proving_above(&self, priority: u32) -> bool {
        self.proving().any(|active| active.record.spec.priority > priority)
    }

    /// Records that a job's verdicts are stored, and the size of its valid checks.
    pub fn judged(&mut self, attempt: Attempt, verdict_bytes: u64, valid: JobSize, now: SystemTime) {
        let Some(ActiveJob { record, job, .. }) = self.jobs.get_mut(&attempt) else { return };
        self.unjudged.remove(&(Reverse(record.urgency()), attempt));
        record.size = JobSize { bytes: record.size.bytes, ..valid };
        record.is_judged = true;
        job.send_modify(|job| {
            job.verdict_bytes = verdict_bytes;
            job.details.claims = valid.claims;
            // A job with no valid check has ended, and its history is stored already.
            job.details.history.judged = (valid.claims > 0).then_some(now);
        });
        if valid.claims == 0 { self.end(attempt, State::Done(None), now) } else { self.schedule(attempt, now) }
    }
}
