//! The jobs that have not ended, and which to work on next. It is handed the time, and holds no evidence.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Add;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use proofhouse_prover::Prover;
use proofhouse_verifier::proof::segments::Load;
use proofhouse_verifier::{Digest, Verdict};
use tokio::sync::watch;

use super::store::Evidence;
use super::types::{Job, JobError, Name, State, Terms};
use crate::Limits;

/// One submission of a job, in the order of arrival. A job that is submitted again gets a new one, so that work on the
/// old cannot end the new.
pub(super) type Attempt = i64;

/// What a bundle takes besides claims and proof: its feed, sequence and id, and their framing.
pub(super) const BUNDLE_FRAMING: u64 = 256;

pub(super) struct Board {
    limits: Limits,
    prover: Prover,
    open: BTreeMap<Attempt, Open>,
    by_name: HashMap<(Name, Name), Attempt>,
    unjudged: BTreeSet<Attempt>,
    deadlines: BTreeSet<(SystemTime, Attempt)>,
    /// The bytes of the open jobs and of those that are still arriving, in all and for each client.
    held: u64,
    held_by: HashMap<Name, u64>,
    /// The bytes of the jobs that are being proved, which are in memory.
    loaded: u64,
    /// Of the last bundle, for keeping deadlines when merging.
    seconds_per_hash: f64,
}

/// What is known of a job besides its state.
#[derive(Clone)]
pub(super) struct Entry {
    pub terms: Terms,
    /// A hash of the checks as they were sent, which tells a repeat from another job.
    pub fingerprint: Digest,
    pub arrived: SystemTime,
    pub evidence: Evidence,
    pub size: Size,
    pub is_judged: bool,
    /// How often the process had ended while working on it, when this process started.
    pub interruptions: u32,
}

struct Open {
    entry: Entry,
    job: watch::Sender<Job>,
    /// How many bundles it has lost to a bundle-mate's cancellation.
    desertions: u32,
}

/// `bytes` are of all of a job's checks. The rest counts every hashed check until the verdicts are known, and then the valid ones.
#[derive(Clone, Copy, Default)]
pub(super) struct Size {
    pub bytes: u64,
    pub claims: u64,
    pub claim_bytes: u64,
    pub hashes: u64,
    pub load: Load,
}

impl Add for Size {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            bytes: self.bytes + other.bytes,
            claims: self.claims + other.claims,
            claim_bytes: self.claim_bytes + other.claim_bytes,
            hashes: self.hashes.saturating_add(other.hashes),
            load: self.load + other.load,
        }
    }
}

/// A job in a bundle that is being proved.
pub(super) struct Member {
    pub attempt: Attempt,
    pub feed: Name,
    pub evidence: Evidence,
    pub size: Size,
    pub verdicts: Arc<[Verdict]>,
}

impl Board {
    pub fn new(limits: Limits, prover: Prover) -> Self {
        let (open, by_name, unjudged, deadlines, held_by) = Default::default();
        Self { limits, prover, open, by_name, unjudged, deadlines, held: 0, held_by, loaded: 0, seconds_per_hash: 0.0 }
    }

    /// Takes room for more of a job that already has some, within its client's quota.
    pub fn hold(&mut self, client: &Name, quota: u64, had: Size, more: Size) -> Result<(), JobError> {
        self.fits_a_bundle(had + more)?;
        let own = self.held_by.get(client).copied().unwrap_or(0);
        for (limit, held, allowed) in
            [("max-waiting-job-bytes", self.held, self.limits.waiting_job_bytes), ("the client's quota", own, quota)]
        {
            within(limit, had.bytes + more.bytes, allowed)?;
            if held + more.bytes > allowed {
                return Err(JobError::Full { limit, allowed });
            }
        }
        self.take(client, more.bytes);
        Ok(())
    }

    fn take(&mut self, client: &Name, bytes: u64) {
        self.held += bytes;
        *self.held_by.entry(client.clone()).or_default() += bytes;
    }

    pub fn release(&mut self, client: &Name, bytes: u64) {
        self.held -= bytes;
        self.held_by.entry(client.clone()).and_modify(|held| *held -= bytes);
    }

    fn fits_a_bundle(&self, size: Size) -> Result<(), JobError> {
        within("max-job-bytes", size.bytes, self.limits.job_bytes)?;
        within("max-job-hashes", size.hashes, self.limits.job_hashes)?;
        let bytes = BUNDLE_FRAMING + size.claim_bytes + self.prover.proof_bytes(size.load)?;
        within("max-message-bytes", bytes, self.limits.message_bytes)
    }

    /// Queues a job that has been stored. It takes room whatever the limits are.
    pub fn add(&mut self, attempt: Attempt, entry: Entry, verdicts: Arc<[Verdict]>) -> watch::Receiver<Job> {
        let Terms { client, id, feed, deadline, .. } = entry.terms.clone();
        self.take(&client, entry.size.bytes);
        self.by_name.insert((client.clone(), id.clone()), attempt);
        self.unjudged.extend((!entry.is_judged).then_some(attempt));
        self.deadlines.extend(deadline.map(|deadline| (deadline, attempt)));
        let (job, receiver) = watch::channel(Job { client, id, feed, state: State::Queued, verdicts });
        self.open.insert(attempt, Open { entry, job, desertions: 0 });
        receiver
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

    /// The waiting jobs whose deadline has passed.
    pub fn overdue(&self, now: SystemTime) -> Vec<Attempt> {
        self.deadlines.range(..=(now, Attempt::MAX)).map(|&(_, attempt)| attempt).collect()
    }

    pub fn next_deadline(&self) -> Option<SystemTime> {
        self.deadlines.first().map(|&(deadline, _)| deadline)
    }

    /// Ends a job whose end has been stored.
    pub fn end(&mut self, attempt: Attempt, state: State) {
        let Some(Open { entry: Entry { terms, size, .. }, job, .. }) = self.open.remove(&attempt) else { return };
        self.release(&terms.client, size.bytes);
        self.by_name.remove(&(terms.client, terms.id));
        self.unjudged.remove(&attempt);
        terms.deadline.map(|deadline| self.deadlines.remove(&(deadline, attempt)));
        job.send_modify(|job| job.state = state);
    }

    pub fn take_unjudged(&mut self) -> Option<(Attempt, Evidence)> {
        self.unjudged.pop_first().map(|attempt| (attempt, self.open[&attempt].entry.evidence))
    }

    /// Takes verdicts that have been stored, and the size of the valid checks.
    pub fn judged(&mut self, attempt: Attempt, verdicts: Arc<[Verdict]>, valid: Size) {
        let Some(Open { entry, job, .. }) = self.open.get_mut(&attempt) else { return };
        (entry.size, entry.is_judged) = (Size { bytes: entry.size.bytes, ..valid }, true);
        job.send_modify(|job| job.verdicts = verdicts);
        if valid.claims == 0 {
            self.end(attempt, State::Done(None));
        }
    }

    /// The jobs of the next bundle. The one that has waited longest for its priority leads, so that no feed starves,
    /// and the others of its feed join it as far as they fit and no deadline is put at risk.
    ///
    /// All the bundles that are being proved together hold no more checks than one job may.
    pub fn seal(&mut self, now: SystemTime) -> Option<Vec<Member>> {
        let is_ready = |open: &Open| {
            open.entry.is_judged
                && open.job.borrow().state == State::Queued
                && open.entry.terms.deadline.is_none_or(|deadline| now < deadline)
        };
        let ready =
            || self.open.iter().filter(|(_, open)| is_ready(open)).map(|(&attempt, open)| (attempt, &open.entry));
        let urgency = |entry: &Entry| {
            (now.duration_since(entry.arrived).unwrap_or_default().as_micros() + 1) * u128::from(entry.terms.priority)
        };
        let fits_in_memory = |size: Size| self.loaded + size.bytes <= self.limits.job_bytes;
        let (first, lead) = ready()
            .rev()
            .max_by_key(|(_, entry)| urgency(entry))
            .filter(|(_, lead)| self.loaded == 0 || fits_in_memory(lead.size))?;

        let (mut chosen, mut total, mut deadline) = (BTreeSet::from([first]), lead.size, lead.terms.deadline);
        let may_join =
            |entry: &Entry| !lead.terms.exclusive && !entry.terms.exclusive && entry.terms.feed == lead.terms.feed;
        for (attempt, entry) in ready().filter(|&(attempt, entry)| attempt != first && may_join(entry)) {
            let merged = total + entry.size;
            let finish = now + Duration::from_secs_f64(merged.hashes as f64 * self.seconds_per_hash);
            if self.fits_a_bundle(merged).is_ok()
                && fits_in_memory(merged)
                && deadline.is_none_or(|deadline| finish <= deadline)
            {
                (total, deadline) = (merged, deadline.into_iter().chain(entry.terms.deadline).min());
                chosen.insert(attempt);
            }
        }

        self.loaded += total.bytes;
        let member = |attempt| {
            let Open { entry: Entry { terms, evidence, size, .. }, job, .. } = &self.open[&attempt];
            terms.deadline.map(|deadline| self.deadlines.remove(&(deadline, attempt)));
            job.send_modify(|job| job.state = State::Proving);
            Member {
                attempt,
                feed: terms.feed.clone(),
                evidence: *evidence,
                size: *size,
                verdicts: job.borrow().verdicts.clone(),
            }
        };
        Some(chosen.into_iter().map(member).collect())
    }

    /// Ends the work on a sealed bundle. Those of its jobs that have not ended wait again, each for a bundle of its own if `apart`.
    pub fn unseal(&mut self, members: Vec<Member>, apart: bool) {
        let is_deserted = !members.iter().all(|member| self.is_open(member.attempt));
        for Member { attempt, size, .. } in members {
            self.loaded -= size.bytes;
            let Some(Open { entry, job, desertions }) = self.open.get_mut(&attempt) else { continue };
            *desertions += u32::from(is_deserted);
            // Or another client could keep it from ever being proved, by joining its bundle and cancelling.
            entry.terms.exclusive |= apart || *desertions >= 2;
            job.send_modify(|job| job.state = State::Queued);
            self.deadlines.extend(entry.terms.deadline.map(|deadline| (deadline, attempt)));
        }
    }

    pub fn learn_speed(&mut self, hashes: u64, took: Duration) {
        // A small bundle's time is mostly the fixed cost, which about this many hashes would also take.
        self.seconds_per_hash = took.as_secs_f64() / (hashes + 2048) as f64;
    }
}

pub(super) fn within(limit: &'static str, needed: u64, allowed: u64) -> Result<(), JobError> {
    if needed <= allowed { Ok(()) } else { Err(JobError::TooLarge { limit, needed, allowed }) }
}
