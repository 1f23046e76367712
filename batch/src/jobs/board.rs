//! Every job and feed, and the rules by which jobs move. It does no work, and is handed the time.
//!
//! ```text
//! submit ─► unjudged ─► judged ─► proving ─► done          a job that has not ended can be cancelled,
//!                                    └─────► failed        and one that is waiting can expire
//! ```

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use proofhouse_prover::Prover;
use proofhouse_verifier::proof::segments::Load;
use proofhouse_verifier::{Check, Digest, Verdict, VerifiedBundle};
use tokio::sync::watch;

use super::types::{Bundle, Job, JobError, Name, Published, State, Submission, random_id};
use crate::Limits;
use crate::verdicts::valid;

/// One submission of a job, in the order of arrival. A job that is submitted again gets a new one, so that work on the
/// old cannot end the new.
pub(super) type Attempt = u64;

pub(super) type Screened = Arc<[Result<(Check, u64), Verdict>]>;

/// What a bundle takes besides claims and proof: its feed, sequence and id, and their framing.
const BUNDLE_FRAMING: u64 = 256;

pub(super) struct Board {
    limits: Limits,
    prover: Prover,
    jobs: HashMap<Name, Record>,
    /// The jobs that have not ended.
    open: BTreeMap<Attempt, Open>,
    unjudged: BTreeSet<Attempt>,
    deadlines: BTreeSet<(SystemTime, Attempt)>,
    /// Theirs, and those of the jobs that are still arriving.
    open_bytes: u64,
    feeds: HashMap<Name, Vec<Arc<Bundle>>>,
    next_attempt: Attempt,
    /// Of the last bundle, for keeping deadlines when merging.
    seconds_per_hash: f64,
}

struct Record {
    fingerprint: Digest,
    attempt: Attempt,
    job: watch::Sender<Job>,
}

struct Open {
    job: watch::Sender<Job>,
    checks: Screened,
    bytes: u64,
    /// Counts every hashed check until the verdicts are known, and then the valid ones.
    size: Size,
    arrived: SystemTime,
    deadline: Option<SystemTime>,
    priority: u32,
    exclusive: bool,
}

#[derive(Clone, Copy, Default)]
struct Size {
    load: Load,
    claims: u64,
    claim_bytes: u64,
    hashes: u64,
}

impl std::ops::Add for Size {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            load: self.load + other.load,
            claims: self.claims + other.claims,
            claim_bytes: self.claim_bytes + other.claim_bytes,
            hashes: self.hashes.saturating_add(other.hashes),
        }
    }
}

/// A job in a bundle that is being proved.
pub(super) struct Member {
    pub attempt: Attempt,
    checks: Screened,
    verdicts: Arc<[Verdict]>,
}

impl Member {
    pub fn valid_checks(&self) -> impl Iterator<Item = &Check> {
        valid(&self.checks, &self.verdicts).map(|(check, _)| check)
    }
}

/// About how much memory some entries of a job hold.
pub(super) fn bytes<'a>(checks: impl Iterator<Item = Option<&'a Check>>) -> u64 {
    checks.map(|check| size_of::<Result<(Check, u64), Verdict>>() as u64 + check.map_or(0, Check::bytes)).sum()
}

fn size<'a>(checks: impl Iterator<Item = &'a (Check, u64)>, claim_bytes: u64) -> Size {
    checks.fold(Size { claim_bytes, ..Size::default() }, |size, (check, hashes)| {
        size + Size { load: check.load(), claims: 1, claim_bytes: 0, hashes: *hashes }
    })
}

impl Board {
    pub fn new(limits: Limits, prover: Prover) -> Self {
        Self {
            limits,
            prover,
            jobs: HashMap::new(),
            open: BTreeMap::new(),
            unjudged: BTreeSet::new(),
            deadlines: BTreeSet::new(),
            open_bytes: 0,
            feeds: HashMap::new(),
            next_attempt: 0,
            seconds_per_hash: 0.0,
        }
    }

    pub fn submit(&mut self, submission: Submission, now: SystemTime) -> Result<Job, JobError> {
        let Submission { id, feed, checks, fingerprint, claim_bytes, deadline, priority, exclusive } = submission;
        if let Some(record) = self.jobs.get(&id) {
            let job = record.job.borrow();
            if (record.fingerprint, &job.feed) != (fingerprint, &feed) {
                return Err(JobError::Conflict(id));
            }
            if matches!(job.state, State::Queued | State::Proving | State::Done(_)) {
                return Ok(job.clone());
            }
        }

        let checks: Screened = checks.into_iter().map(|check| self.limits.screen_for_proof(check)).collect();
        let bytes = bytes(checks.iter().map(|check| check.as_ref().ok().map(|(check, _)| check)));
        let size = size(checks.iter().flatten(), claim_bytes);
        self.fits_a_bundle(size)?;
        self.hold(0, bytes)?;

        let attempt = self.next_attempt;
        self.next_attempt += 1;
        self.feeds.entry(feed.clone()).or_default();
        let job = watch::Sender::new(Job { id: id.clone(), feed, state: State::Queued, verdicts: Arc::default() });
        self.jobs.insert(id, Record { fingerprint, attempt, job: job.clone() });
        self.open.insert(
            attempt,
            Open { job: job.clone(), checks, bytes, size, arrived: now, deadline, priority, exclusive },
        );
        self.unjudged.insert(attempt);
        self.deadlines.extend(deadline.map(|deadline| (deadline, attempt)));
        self.expire(now);
        Ok(job.borrow().clone())
    }

    /// Takes room for more bytes of a job that already has some.
    pub fn hold(&mut self, held: u64, more: u64) -> Result<(), JobError> {
        within("max-job-bytes", held + more, self.limits.job_bytes)?;
        within("max-waiting-job-bytes", held + more, self.limits.waiting_job_bytes)?;
        if self.open_bytes + more > self.limits.waiting_job_bytes {
            return Err(JobError::Full { allowed: self.limits.waiting_job_bytes });
        }
        self.open_bytes += more;
        Ok(())
    }

    pub fn release(&mut self, bytes: u64) {
        self.open_bytes -= bytes;
    }

    fn fits_a_bundle(&self, size: Size) -> Result<(), JobError> {
        within("max-job-hashes", size.hashes, self.limits.job_hashes)?;
        let bytes = BUNDLE_FRAMING + size.claim_bytes + self.prover.proof_bytes(size.load)?;
        within("max-message-bytes", bytes, self.limits.message_bytes)
    }

    fn record(&self, id: &Name) -> Result<&Record, JobError> {
        self.jobs.get(id).ok_or_else(|| JobError::NoJob(id.clone()))
    }

    pub fn watch(&self, id: &Name) -> Result<watch::Receiver<Job>, JobError> {
        Ok(self.record(id)?.job.subscribe())
    }

    pub fn cancel(&mut self, id: &Name) -> Result<Job, JobError> {
        self.end(self.record(id)?.attempt, State::Cancelled);
        Ok(self.record(id)?.job.borrow().clone())
    }

    pub fn feed(&self, feed: &Name) -> Option<&[Arc<Bundle>]> {
        self.feeds.get(feed).map(Vec::as_slice)
    }

    pub fn is_open(&self, attempt: Attempt) -> bool {
        self.open.contains_key(&attempt)
    }

    /// Ends the waiting jobs whose deadline has passed, and returns the next deadline.
    pub fn expire(&mut self, now: SystemTime) -> Option<SystemTime> {
        loop {
            let &(deadline, attempt) = self.deadlines.first()?;
            if deadline > now {
                return Some(deadline);
            }
            self.end(attempt, State::Expired);
        }
    }

    /// Does nothing to an attempt that has ended.
    fn end(&mut self, attempt: Attempt, state: State) {
        let Some(open) = self.open.remove(&attempt) else { return };
        self.release(open.bytes);
        self.unjudged.remove(&attempt);
        open.deadline.map(|deadline| self.deadlines.remove(&(deadline, attempt)));
        open.job.send_modify(|job| job.state = state);
    }

    pub fn take_unjudged(&mut self) -> Option<(Attempt, Screened)> {
        self.unjudged.pop_first().map(|attempt| (attempt, self.open[&attempt].checks.clone()))
    }

    pub fn judged(&mut self, attempt: Attempt, verdicts: Result<Vec<Verdict>, String>) {
        let Some(open) = self.open.get_mut(&attempt) else { return };
        let verdicts = match verdicts {
            Ok(verdicts) => verdicts,
            Err(error) => return self.end(attempt, State::Failed(error)),
        };
        open.size = size(valid(&open.checks, &verdicts), open.size.claim_bytes);
        open.job.send_modify(|job| job.verdicts = verdicts.into());
        if open.size.claims == 0 {
            self.end(attempt, State::Done(None));
        }
    }

    /// The jobs of the next bundle. The one that has waited longest for its priority leads, so that no feed starves,
    /// and the others of its feed join it as far as they fit and no deadline is put at risk.
    pub fn seal(&mut self, now: SystemTime) -> Option<Vec<Member>> {
        self.expire(now);
        let ready = || self.open.iter().filter(|(_, open)| open.is_ready());
        let urgency = |open: &Open| {
            (now.duration_since(open.arrived).unwrap_or_default().as_micros() + 1) * u128::from(open.priority)
        };
        let (&first, lead) = ready().rev().max_by_key(|(_, open)| urgency(open))?;

        let (mut chosen, mut total, mut deadline) = (BTreeSet::from([first]), lead.size, lead.deadline);
        let feed = lead.job.borrow().feed.clone();
        let may_join = |open: &Open| !lead.exclusive && !open.exclusive && open.job.borrow().feed == feed;
        for (&attempt, open) in ready().filter(|&(&attempt, open)| attempt != first && may_join(open)) {
            let merged = total + open.size;
            let finish = now + Duration::from_secs_f64(merged.hashes as f64 * self.seconds_per_hash);
            if self.fits_a_bundle(merged).is_ok() && deadline.is_none_or(|deadline| finish <= deadline) {
                (total, deadline) = (merged, deadline.into_iter().chain(open.deadline).min());
                chosen.insert(attempt);
            }
        }

        let member = |attempt| {
            let open = &self.open[&attempt];
            open.deadline.map(|deadline| self.deadlines.remove(&(deadline, attempt)));
            open.job.send_modify(|job| job.state = State::Proving);
            Member { attempt, checks: open.checks.clone(), verdicts: open.job.borrow().verdicts.clone() }
        };
        Some(chosen.into_iter().map(member).collect())
    }

    /// Publishes a bundle and ends its jobs, unless one was cancelled meanwhile: a job is in at most one bundle.
    pub fn publish(&mut self, members: &[Member], verified: VerifiedBundle, took: Duration) -> Option<Arc<Bundle>> {
        if !members.iter().all(|member| self.is_open(member.attempt)) {
            self.requeue(members, false);
            return None;
        }
        let feed = self.open[&members.first()?.attempt].job.borrow().feed.clone();
        let bundles = self.feeds.entry(feed.clone()).or_default();
        let bundle = Arc::new(Bundle { feed, sequence: bundles.len() as u64 + 1, id: random_id(), verified });
        bundles.push(bundle.clone());

        let mut before = Size::default();
        for member in members {
            let published = Published { sequence: bundle.sequence, first_claim: before.claims };
            before = before + self.open[&member.attempt].size;
            self.end(member.attempt, State::Done(Some(published)));
        }
        // A small bundle's time is mostly the fixed cost, which about this many hashes would also take.
        self.seconds_per_hash = took.as_secs_f64() / (before.hashes + 2048) as f64;
        Some(bundle)
    }

    /// A job that fails alone has failed. Jobs that fail together are each tried alone.
    pub fn fail(&mut self, members: &[Member], error: String) {
        match members {
            [alone] => self.end(alone.attempt, State::Failed(error)),
            _ => self.requeue(members, true),
        }
    }

    pub fn requeue(&mut self, members: &[Member], apart: bool) {
        for member in members {
            let Some(open) = self.open.get_mut(&member.attempt) else { continue };
            open.exclusive |= apart;
            open.job.send_modify(|job| job.state = State::Queued);
            self.deadlines.extend(open.deadline.map(|deadline| (deadline, member.attempt)));
        }
    }
}

impl Open {
    fn is_ready(&self) -> bool {
        let job = self.job.borrow();
        job.state == State::Queued && !job.verdicts.is_empty()
    }
}

fn within(limit: &'static str, needed: u64, allowed: u64) -> Result<(), JobError> {
    if needed <= allowed { Ok(()) } else { Err(JobError::TooLarge { limit, needed, allowed }) }
}
