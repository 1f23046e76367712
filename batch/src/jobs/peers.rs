//! What servers that share a database tell each other about their active jobs, so that any of them can show any job.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::history::{Details, History, Wait};
use super::record::Attempt;
use super::types::{Explanation, Job, State};
use crate::schedule::Decision;

/// The most jobs in one server's status. Any others are shown as queued, with no estimate.
const MAX_JOBS: usize = 1024;

/// One server's jobs.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Status {
    jobs: Vec<(Attempt, Progress, Option<usize>)>,
    /// The jobs' decisions, by their indices.
    decisions: Vec<Arc<Decision>>,
}

#[derive(Serialize, Deserialize)]
struct Progress {
    is_proving: bool,
    share: f64,
    leaves: [usize; 2],
    finish: Option<SystemTime>,
    history: History,
    wait: Option<Wait>,
}

/// The jobs of all the other servers.
#[derive(Default)]
pub(super) struct PeerJobs(HashMap<Attempt, (Progress, Option<Arc<Decision>>)>);

impl Status {
    pub fn of(jobs: impl Iterator<Item = Explanation>) -> Self {
        let (mut status, mut indices) = (Self::default(), HashMap::new());
        for Explanation { job, decision, wait } in jobs.take(MAX_JOBS) {
            let Job { attempt, state, progress, leaves, leaves_done, finish, details, .. } = job;
            let decision = decision.map(|decision| {
                *indices.entry(Arc::as_ptr(&decision)).or_insert_with(|| {
                    status.decisions.push(decision);
                    status.decisions.len() - 1
                })
            });
            let is_proving = state == State::Proving;
            let progress = Progress {
                is_proving,
                share: progress,
                leaves: [leaves_done, leaves],
                finish,
                history: details.history,
                wait,
            };
            status.jobs.push((attempt, progress, decision));
        }
        status
    }
}

impl FromIterator<Status> for PeerJobs {
    fn from_iter<I: IntoIterator<Item = Status>>(statuses: I) -> Self {
        let jobs = statuses.into_iter().flat_map(|Status { jobs, decisions }| {
            jobs.into_iter().map(move |(attempt, progress, index)| {
                (attempt, (progress, index.and_then(|index| decisions.get(index).cloned())))
            })
        });
        Self(jobs.collect())
    }
}

impl PeerJobs {
    /// A stored job that has not ended, with the progress that its server last told of.
    pub fn current(&self, stored: Job) -> Job {
        let Some(&(Progress { is_proving, share, leaves: [leaves_done, leaves], finish, ref history, .. }, _)) =
            self.0.get(&stored.attempt)
        else {
            return stored;
        };
        let state = if is_proving { State::Proving } else { State::Queued };
        let details = Details { history: history.clone(), ..stored.details };
        Job { state, progress: share, leaves, leaves_done, finish, details, ..stored }
    }

    pub fn explain(&self, job: Job) -> Explanation {
        let told = self.0.get(&job.attempt).map(|(progress, decision)| (progress.wait.clone(), decision.clone()));
        let (wait, decision) = told.unwrap_or_default();
        Explanation { job, decision, wait }
    }
}
