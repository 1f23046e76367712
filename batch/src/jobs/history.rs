//! What an operator asks of a job: when things happened to it, and what it waits for.

use std::collections::BTreeMap;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

/// The most workers that one job's history names.
const MAX_WORKERS: usize = 64;

/// What was asked for, and when.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Details {
    /// When it was submitted, or queued again.
    pub arrived: Option<SystemTime>,
    /// When it ended.
    pub ended: Option<SystemTime>,
    /// What it counts for against quotas.
    pub bytes: u64,
    /// Its valid checks, or those that may be valid until it is judged.
    pub claims: u64,
    /// Its priority.
    pub priority: u32,
    /// Its deadline.
    pub deadline: Option<SystemTime>,
    /// What has been done for it.
    pub history: History,
}

/// What the server that last scheduled a job did for it. It is stored as JSON when the job ends, so a new field needs a default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct History {
    /// When it got its verdicts.
    pub judged: Option<SystemTime>,
    /// When it was first sealed into a bundle.
    pub started: Option<SystemTime>,
    /// How many pieces each worker was given.
    pub workers: BTreeMap<String, u32>,
}

/// What a job waits for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Wait {
    /// Other jobs are to get their verdicts first.
    TurnToBeJudged,
    /// It is being judged.
    Verdicts,
    /// There is no worker.
    AnyWorker,
    /// No worker is forecast to meet its deadline.
    QuickerWorker,
    /// This job, among others, is being proved.
    #[expect(missing_docs, reason = "they name the job, and one of its workers")]
    Behind { client: String, id: String, worker: String },
    /// It was given to this worker, which has not been heard from since.
    Silent(String),
    /// The workers are resting after failures, or are busy for other servers.
    FreeWorker,
}

impl History {
    pub(super) fn count_piece(&mut self, worker: &str, now: SystemTime) {
        self.started.get_or_insert(now);
        if self.workers.len() < MAX_WORKERS || self.workers.contains_key(worker) {
            *self.workers.entry(worker.into()).or_default() += 1;
        }
    }
}
