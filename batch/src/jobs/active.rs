//! The in-memory state of the jobs that have not ended, which their watchers and the scheduler see.
//!
//! It holds no evidence and has no clock. Callers pass in the time.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use proofhouse_prover::Piece;
use proofhouse_verifier::Digest;
use tokio::sync::watch;

use super::cut::{CutBundle, ReadyPiece};
use super::history::Wait;
use super::peers::PeerJobs;
use super::quotas::Quotas;
use super::record::{Attempt, BundleMember, Epilogue, EvidenceId, JobRecord, JobSize, Urgency, seconds, time};
use super::types::{Explanation, Job, JobSpec, Name, Overview, State};
use crate::metrics::Metrics;
use crate::schedule::{Decision, OpenBundle, Outcome, Policy, Request, Scheduler};

/// After this many worker faults on a job, it gets a bundle of its own, in case it is their cause.
const FAULTS_TO_ISOLATE: u32 = 4;
/// After this many worker faults the job fails.
pub(super) const FAULTS_TO_FAIL: u32 = 8;
/// After losing this many bundles because another job in them was cancelled, a job gets a bundle of its own. Otherwise
/// another client could keep it from ever being proved, by joining its bundles and cancelling.
const LOST_BUNDLES_TO_ISOLATE: u32 = 2;
/// The least time between two reports of an open bundle's progress.
const REPORT_INTERVAL: Duration = Duration::from_millis(250);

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

    /// Those that are being proved, and then those that wait.
    pub fn explain_all(&self) -> impl Iterator<Item = Explanation> {
        let waiting = self.jobs.values().filter(|active| active.sealed_by.is_none());
        self.proving().chain(waiting).map(|active| self.explain(active.job.borrow().clone()))
    }

    /// Explains a job that has not ended.
    pub fn explain(&self, job: Job) -> Explanation {
        let Some(active) = self.jobs.get(&job.attempt) else { return self.peers.explain(job) };
        let behind = self.proving().next().and_then(|ActiveJob { record, sealed_by, .. }| {
            let (client, id) = (record.spec.client.to_string(), record.spec.id.to_string());
            Some(Wait::Behind { client, id, worker: sealed_by.as_ref()?.worker.clone() })
        });
        let wait = match &active.record {
            record if self.unjudged.contains(&(Reverse(record.urgency()), job.attempt)) => Wait::TurnToBeJudged,
            record if !record.is_judged => Wait::Verdicts,
            _ if self.scheduler.worker_count() == 0 => Wait::AnyWorker,
            record if record.spec.deadline.is_some() && job.finish.is_none() => Wait::QuickerWorker,
            _ => behind.unwrap_or(Wait::FreeWorker),
        };
        let wait = match &active.sealed_by {
            Some(sealed) if job.progress == 0.0 && !self.hardware.contains_key(&*sealed.worker) => {
                Some(Wait::Silent(sealed.worker.clone()))
            }
            Some(_) => Some(wait).filter(|wait| *wait == Wait::AnyWorker),
            None => Some(wait),
        };
        Explanation { decision: self.decision(active), wait, job }
    }

    /// What to store with the ends of these jobs.
    pub fn epilogues(&self, attempts: impl IntoIterator<Item = Attempt>) -> Vec<Epilogue> {
        let epilogue = |attempt| {
            let active = self.jobs.get(&attempt)?;
            Some(Epilogue {
                attempt,
                decision: self.decision(active),
                history: active.job.borrow().details.history.clone(),
            })
        };
        attempts.into_iter().filter_map(epilogue).collect()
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

    /// The decision that put a job in its bundle, or else the last decision that left it waiting.
    fn decision(&self, active: &ActiveJob) -> Option<Arc<Decision>> {
        let was_considered = active.queued_after < self.decision_count;
        active.sealed_by.clone().or_else(|| self.last_decision.clone().filter(|_| was_considered))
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
    fn report_pieces(&mut self, first: Attempt, now: SystemTime) {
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

    pub fn overview(&self, now: SystemTime) -> Overview {
        let mut feeds = HashMap::<Name, usize>::new();
        let mut oldest = Duration::ZERO;
        for ActiveJob { record, .. } in self.jobs.values().filter(|active| active.sealed_by.is_none()) {
            *feeds.entry(record.spec.feed.clone()).or_default() += 1;
            oldest = oldest.max(now.duration_since(record.arrived).unwrap_or_default());
        }
        Overview {
            proving: self.jobs.len() - feeds.values().sum::<usize>(),
            waiting: feeds,
            oldest,
            bytes: self.quotas.reserved,
            ratio: self.scheduler.ratio(),
            workers: self.scheduler.reports(seconds(now)),
        }
    }
}
