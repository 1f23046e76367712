//! Every change to a job: first in the store, and only then on the board, where callers see it. It is handed the time.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use parking_lot::{Condvar, Mutex, MutexGuard};
use proofhouse_prover::Prover;
use proofhouse_verifier::{Check, Verdict};
use tokio::sync::watch;

use super::board::Board;
use super::entry::{Attempt, Entry, Member, Size, work};
use super::room::{BUNDLE_FRAMING, Room, within};
use super::store::{Evidence, Store, StoreError};
use super::{Codec, Job, JobError, Name, Published, State};
use crate::Limits;
use crate::metrics::Metrics;
use crate::schedule::Decision;

/// A job that this many crashes have interrupted gets a bundle of its own, in case it is their cause.
const SUSPECT: u32 = 2;
/// One that this many have fails, so that it cannot stop the service for good.
const GUILTY: u32 = 10;

/// How long a job that ended unproved keeps its evidence, so that it can be retried.
const RETRY_WINDOW: Duration = Duration::from_secs(24 * 3600);

pub(super) struct Desk {
    pub store: Store,
    pub codec: &'static dyn Codec,
    pub limits: Limits,
    pub metrics: Metrics,
    /// The evidence of the jobs that are still arriving, which is no orphan.
    pub arriving: Mutex<HashSet<Evidence>>,
    /// Signals a new bundle on any feed.
    pub published: watch::Sender<()>,
    /// Held across each write about a job, so that no two race.
    pub board: Mutex<Board>,
    pub changed: Condvar,
}

impl Desk {
    /// Takes up the jobs that had not ended.
    pub fn open(
        folder: &Path,
        codec: &'static dyn Codec,
        limits: Limits,
        prover: Prover,
        metrics: Metrics,
        now: SystemTime,
    ) -> Result<Self, StoreError> {
        let (store, mut board) = (Store::open(folder, codec)?, Board::new(Room::new(limits, prover), metrics.clone()));
        for (attempt, job) in store.unfinished()? {
            let (mut entry, verdicts) = match job {
                Err(error @ StoreError::Damaged(_)) => {
                    tracing::error!(%error, "a job cannot be taken up again");
                    store.end(&[attempt], &State::Failed(error.to_string()), &[], now)?;
                    continue;
                }
                job => job?,
            };
            if entry.interruptions >= GUILTY {
                tracing::error!(client = %entry.terms.client, job = %entry.terms.id, "failed, as the server keeps dying while working on it");
                store.end(
                    &[attempt],
                    &State::Failed(format!("the server died {GUILTY} times while working on this job")),
                    &[],
                    now,
                )?;
                continue;
            }
            entry.terms.exclusive |= entry.interruptions >= SUSPECT;
            board.add(attempt, entry, verdicts, now);
        }
        let (arriving, published, changed) = Default::default();
        Ok(Self { store, codec, limits, metrics, arriving, published, board: board.into(), changed })
    }

    /// Locks the board, and afterwards wakes whoever waits for work.
    pub fn change<T>(&self, change: impl FnOnce(&mut MutexGuard<'_, Board>) -> T) -> T {
        let result = change(&mut self.board.lock());
        self.changed.notify_all();
        result
    }

    /// What one check that is to be hashed adds to a job, apart from its bytes.
    pub fn size(&self, (check, hashes): &(Check, u64)) -> Size {
        let claim_bytes = check.claim().map_or(0, |claim| self.codec.claim_bytes(&claim));
        let load = check.load();
        Size { bytes: 0, claims: 1, claim_bytes, hashes: *hashes, work: work(check, *hashes, load), load }
    }

    /// Stores a job and queues it, in room that the caller has just let go of.
    pub fn queue(&self, board: &mut Board, entry: Entry, last_part: Option<(u32, &[u8])>) -> Result<Job, JobError> {
        let (attempt, now) = (self.store.insert(&entry, last_part)?, entry.arrived);
        let job = board.add(attempt, entry, Arc::default(), now);
        // It is stored, so the caller must be told so. If it cannot be expired now, it is later.
        _ = self.expire(board, now);
        Ok(job.borrow().clone())
    }

    pub fn watch(&self, client: &Name, id: &Name) -> Result<watch::Receiver<Job>, JobError> {
        let board = self.board.lock();
        match board.find(client, id).and_then(|attempt| board.watch(attempt)) {
            Some(open) => Ok(open),
            None => Ok(watch::channel(self.store.find(client, id)?.ok_or_else(|| JobError::NoJob(id.clone()))?.job).1),
        }
    }

    /// A job, with the decision that sealed it or else the last that passed it over.
    pub fn explain(&self, client: &Name, id: &Name) -> Result<(Job, Option<Arc<Decision>>), JobError> {
        let board = self.board.lock();
        let stored = self.store.find(client, id)?.ok_or_else(|| JobError::NoJob(id.clone()))?;
        let decision = match board.find(client, id) {
            Some(attempt) => board.decision(attempt),
            None => self.store.decision(client, id)?.map(Arc::new),
        };
        Ok((Job { verdicts: Arc::default(), ..current(&board, stored.job) }, decision))
    }

    pub fn cancel(&self, client: &Name, id: &Name, now: SystemTime) -> Result<Job, JobError> {
        let job = self.watch(client, id)?;
        self.change(|board| {
            let open = board.find(client, id);
            self.end(board, open.as_slice(), &State::Cancelled, now)
        })?;
        Ok(job.borrow().clone())
    }

    /// Queues a job that ended unproved again, with no deadline. Any other stays as it is.
    pub fn retry(&self, client: &Name, id: &Name, quota: u64, now: SystemTime) -> Result<Job, JobError> {
        self.change(|board| {
            let stored = self.store.find(client, id)?.ok_or_else(|| JobError::NoJob(id.clone()))?;
            if !stored.job.state.can_be_retried() {
                return Ok(current(board, stored.job));
            }
            let mut entry = stored.entry.ok_or_else(|| JobError::EvidenceGone(id.clone()))?;
            (entry.arrived, entry.terms.deadline, entry.is_judged) = (now, None, false);
            board.room.hold(client, quota, Size::default(), entry.size)?;
            board.room.release(client, entry.size.bytes);
            self.queue(board, entry, None)
        })
    }

    fn end(&self, board: &mut Board, attempts: &[Attempt], state: &State, now: SystemTime) -> Result<(), StoreError> {
        let open: Vec<_> = attempts.iter().copied().filter(|&attempt| board.is_open(attempt)).collect();
        if !open.is_empty() {
            // A client that withdraws a job does not ask why it waited.
            let why = if *state == State::Cancelled { Vec::new() } else { decisions(board, open.iter().copied()) };
            self.store.end(&open, state, &why, now)?;
        }
        open.into_iter().for_each(|attempt| board.end(attempt, state.clone(), now));
        Ok(())
    }

    pub fn expire(&self, board: &mut Board, now: SystemTime) -> Result<(), StoreError> {
        self.end(board, &board.overdue(now), &State::Expired, now)
    }

    pub fn fail(&self, attempt: Attempt, error: &str, now: SystemTime) -> Result<(), StoreError> {
        self.change(|board| self.end(board, &[attempt], &State::Failed(error.into()), now))
    }

    /// Keeps a job's verdicts and the size of its valid checks, unless it has ended meanwhile.
    pub fn judged(
        &self,
        attempt: Attempt,
        verdicts: &Arc<[Verdict]>,
        valid: Size,
        now: SystemTime,
    ) -> Result<(), StoreError> {
        self.change(|board| {
            if board.is_open(attempt) {
                self.store.judge(attempt, verdicts.clone(), valid, now)?;
                board.judged(attempt, verdicts.clone(), valid, now);
            }
            Ok(())
        })
    }

    /// The valid checks of a bundle's jobs, in order.
    pub fn load(&self, members: &[Member]) -> Result<Vec<Check>, StoreError> {
        let mut checks = Vec::new();
        for member in members {
            let mut verdicts = member.verdicts.iter();
            for part in self.store.parts(member.evidence, member.fingerprint) {
                let judged = self.codec.decode(&part?).into_iter().zip(verdicts.by_ref());
                checks.extend(judged.filter(|(_, verdict)| **verdict == Verdict::Valid).flat_map(|(check, _)| check));
            }
        }
        Ok(checks)
    }

    /// Whether a bundle's message can be sent. A worker with little memory may have made a longer proof than was foreseen.
    pub fn allow(&self, message: &[u8]) -> Result<(), JobError> {
        within("max-message-bytes", BUNDLE_FRAMING + message.len() as u64, self.limits.message_bytes)
    }

    /// Publishes a bundle and ends its jobs, unless one was cancelled meanwhile: a job is in at most one bundle.
    pub fn publish(&self, members: &[Member], message: &[u8], now: SystemTime) -> Result<Option<u64>, StoreError> {
        let (mut claims, mut places) = (0, Vec::new());
        for member in members {
            places.push((member.attempt, claims));
            claims += member.size.claims;
        }
        self.change(|board| {
            if !members.iter().all(|member| board.is_open(member.attempt)) {
                return Ok(None);
            }
            let why = decisions(board, members.iter().map(|member| member.attempt));
            let sequence = self.store.publish(&members[0].feed, message, &places, &why, now)?;
            for (attempt, first_claim) in places {
                board.end(attempt, State::Done(Some(Published { sequence, first_claim })), now);
            }
            self.published.send_replace(());
            Ok(Some(sequence))
        })
    }

    /// Deletes what is no longer needed, in steps so small that no other write waits long.
    pub fn sweep(&self, retention: Option<Duration>, now: SystemTime) -> Result<(), StoreError> {
        let before = |span: Duration| now.checked_sub(span).unwrap_or(SystemTime::UNIX_EPOCH);
        // A retry reads a job's evidence and writes it back under the board's lock.
        let locked = |write: &dyn Fn() -> Result<bool, StoreError>| (self.board.lock(), write()).1;
        locked(&|| self.store.disown_evidence(before(RETRY_WINDOW), self.limits.waiting_job_bytes / 4).map(|()| true))?;
        let mut pruned = Ok(true);
        while let (Some(retention), Ok(true)) = (retention, &pruned) {
            pruned = locked(&|| self.store.prune(before(retention)));
        }
        // An upload is listed before its first part is written, and until its job is.
        let orphans = self.store.orphans()?.into_iter().filter(|evidence| !self.arriving.lock().contains(evidence));
        orphans.collect::<Vec<_>>().into_iter().try_for_each(|evidence| self.store.delete_parts(evidence))?;
        pruned.map(drop)
    }
}

fn decisions(board: &Board, attempts: impl Iterator<Item = Attempt>) -> Vec<(Attempt, Arc<Decision>)> {
    attempts.filter_map(|attempt| Some((attempt, board.decision(attempt)?))).collect()
}

/// A stored job as the board has it, if it has not ended.
pub(super) fn current(board: &Board, stored: Job) -> Job {
    let open = board.find(&stored.client, &stored.id).and_then(|attempt| board.watch(attempt));
    open.map_or(stored, |job| job.borrow().clone())
}
