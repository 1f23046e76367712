//! Jobs and bundles as callers see them.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use thiserror::Error;

use super::history::{Details, Wait};
use super::store::StoreError;
use crate::schedule::{Decision, WorkerReport};

/// The name of a job, a feed or a client: 1 to 128 letters, digits and `._-:/`, and so safe in any log.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Name(Arc<str>);

impl Name {
    /// Checks a name. The error calls it `field`.
    pub fn parse(field: &'static str, name: &str) -> Result<Self, JobError> {
        let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._-:/".contains(&byte);
        let well_formed = (1..=128).contains(&name.len()) && name.bytes().all(allowed);
        well_formed.then(|| Self(name.into())).ok_or(JobError::Name { field })
    }

    /// Its text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// A unique name.
    pub fn random() -> Self {
        Self(hex::encode(random_id()).into())
    }
}

impl From<&Name> for Arc<str> {
    fn from(name: &Name) -> Self {
        name.0.clone()
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

pub(super) fn random_id() -> [u8; 16] {
    let mut id = [0; 16];
    getrandom::fill(&mut id).expect("the system has randomness");
    id
}

/// What a client asks for when it submits a job, apart from the checks.
#[derive(Clone, Debug)]
pub struct JobSpec {
    /// The client that owns it.
    pub client: Name,
    /// That client's idempotency key.
    pub id: Name,
    /// Where its bundle is published.
    pub feed: Name,
    /// When it expires if it is still waiting.
    pub deadline: Option<SystemTime>,
    /// Its worth to the scheduler, at least 1.
    pub priority: u32,
    /// Whether it gets a bundle of its own.
    pub exclusive: bool,
    /// Whether it is merged only with jobs of its own client.
    pub private: bool,
}

/// A snapshot of a job.
#[derive(Clone, Debug, PartialEq)]
pub struct Job {
    /// The number of this submission of it.
    pub(super) attempt: i64,
    /// The client that owns it.
    pub client: Name,
    /// Its id.
    pub id: Name,
    /// Its feed.
    pub feed: Name,
    /// How far it has come.
    pub state: State,
    /// The length of its stored [verdicts](super::JobService::verdicts). It is 0 until the job has been judged, and in a list.
    pub verdict_bytes: u64,
    /// The progress of its proof, from 0 to 1.
    pub progress: f64,
    /// How many leaves its bundle has, while it is being proved.
    pub leaves: usize,
    /// How many of them are done.
    pub leaves_done: usize,
    /// When it should be done. `None` before it is judged, after it ends, and while it is forecast to expire.
    pub finish: Option<SystemTime>,
    /// Its size and its times.
    pub details: Details,
}

impl Job {
    pub(super) fn new(attempt: i64, client: Name, id: Name, feed: Name, state: State) -> Self {
        let mut job = Self {
            attempt,
            client,
            id,
            feed,
            state: State::Queued,
            verdict_bytes: 0,
            progress: 0.0,
            leaves: 0,
            leaves_done: 0,
            finish: None,
            details: Details::default(),
        };
        job.enter(state);
        job
    }

    pub(super) fn without_verdicts(self) -> Self {
        Self { verdict_bytes: 0, ..self }
    }

    /// Moves to any state but [`State::Proving`].
    pub(super) fn enter(&mut self, state: State) {
        self.progress = if matches!(state, State::Done(_)) { 1.0 } else { 0.0 };
        (self.leaves, self.leaves_done, self.finish) = (0, 0, None);
        self.state = state;
    }
}

/// Why a job is where it is.
#[derive(Clone, Debug)]
pub struct Explanation {
    /// The job, without its verdicts.
    pub job: Job,
    /// The decision that put it in a bundle, or else the last that left it waiting.
    pub decision: Option<Arc<Decision>>,
    /// What it waits for, if it is queued.
    pub wait: Option<Wait>,
}

/// A snapshot of the active jobs and the workers.
#[derive(Clone, Debug)]
pub struct Overview {
    /// How many jobs wait, for each feed that has any.
    pub waiting: HashMap<Name, usize>,
    /// The age of the oldest of them.
    pub oldest: Duration,
    /// How many are being proved.
    pub proving: usize,
    /// The bytes reserved by active jobs and by uploads.
    pub bytes: u64,
    /// The service's persistence ratio.
    pub ratio: f64,
    /// The workers, least healthy first.
    pub workers: Vec<WorkerReport>,
}

/// How far a job has come.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum State {
    /// Waiting for its verdicts or its proof.
    Queued,
    /// In the bundle that is being proved.
    Proving,
    /// Published, or with no valid check to publish.
    Done(Option<Published>),
    /// It could not be proved, for this reason.
    Failed(String),
    /// Withdrawn by its client.
    Cancelled,
    /// Its deadline passed while it waited.
    Expired,
}

impl State {
    /// Whether the job stays as it is unless it is submitted again.
    pub fn has_ended(&self) -> bool {
        !matches!(self, Self::Queued | Self::Proving)
    }

    /// Whether the job failed, expired or was cancelled.
    pub fn can_be_retried(&self) -> bool {
        matches!(self, Self::Failed(_) | Self::Cancelled | Self::Expired)
    }

    /// Where its claims are, if it has any in a bundle.
    pub fn published(&self) -> Option<Published> {
        if let Self::Done(published) = self { *published } else { None }
    }

    /// The name under which it is stored and shown.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Queued => "queued",
            Self::Proving => "proving",
            Self::Done(_) => "done",
            Self::Failed(_) => "failed",
            Self::Cancelled => "cancelled",
            Self::Expired => "expired",
        }
    }
}

/// Where a job's claims are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Published {
    /// The bundle's number in the job's feed.
    pub sequence: u64,
    /// Where the job's valid claims start among the bundle's.
    pub first_claim: u64,
}

/// A proof on a feed.
#[derive(Debug)]
pub struct Bundle {
    /// The feed.
    pub feed: Name,
    /// Its number there, from 1 with no gap.
    pub sequence: u64,
    /// Random, so that a subscriber can tell it from a bundle with the same number on a replaced server.
    pub id: [u8; 16],
    /// The claims and their verified proof, encoded by the [`Codec`](super::Codec).
    pub message: Vec<u8>,
}

/// The range of a feed's bundles.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Feed {
    /// The number of the last bundle that has been deleted, or 0.
    pub pruned: u64,
    /// The number of the last bundle that has been published, or 0.
    pub latest: u64,
}

impl Feed {
    /// The number of the oldest bundle that is still stored, if any is.
    pub fn oldest(&self) -> Option<u64> {
        (self.pruned < self.latest).then_some(self.pruned + 1)
    }
}

/// Why a call about jobs or feeds fails.
#[derive(Debug, Error)]
#[expect(missing_docs, reason = "each variant's message says what it is")]
pub enum JobError {
    #[error("{field} must be 1 to 128 letters, digits and ._-:/")]
    Name { field: &'static str },
    #[error("the job is too large: it needs {needed}, and {limit} is {allowed}; split it")]
    TooLarge { limit: &'static str, needed: u64, allowed: u64 },
    #[error("the job cannot be proved within max-proving-bytes: {0}")]
    Unprovable(#[from] proofhouse_prover::ProveError),
    #[error("the jobs waiting are at {limit}, {allowed}; send this one again later")]
    Full { limit: &'static str, allowed: u64 },
    #[error("job {0} exists with another feed or other checks")]
    Conflict(Name),
    #[error("there is no job {0}")]
    NoJob(Name),
    #[error("there is no feed {0}")]
    NoFeed(Name),
    #[error("feed {feed} has no bundle {sequence}")]
    NoBundle { feed: Name, sequence: u64 },
    #[error("sequence {sequence} is past the feed's next, which is {next}")]
    PastNext { sequence: u64, next: u64 },
    #[error("`after` is not the id of this feed's bundle before {sequence}: the server may have been replaced")]
    Diverged { sequence: u64 },
    #[error("bundle {sequence} has been pruned; the feed now starts at {oldest}")]
    Pruned { sequence: u64, oldest: u64 },
    #[error("the checks of job {0} are no longer kept: submit it again")]
    EvidenceGone(Name),
    #[error("job {0} ended while it was being sent again: send it once more")]
    EndedMeanwhile(Name),
    #[error("the server is stopping")]
    Stopping,
    #[error("the server's database cannot be used: {0}")]
    Store(#[from] StoreError),
}
