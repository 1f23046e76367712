//! What the active jobs wait for, and which decisions concern them.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::{ActiveJob, ActiveJobs};
use crate::jobs::history::Wait;
use crate::jobs::record::{Attempt, Epilogue, seconds};
use crate::jobs::types::{Explanation, Job, Name, Overview};
use crate::schedule::Decision;

impl ActiveJobs {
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

    /// The decision that put a job in its bundle, or else the last decision that left it waiting.
    fn decision(&self, active: &ActiveJob) -> Option<Arc<Decision>> {
        let was_considered = active.queued_after < self.decision_count;
        active.sealed_by.clone().or_else(|| self.last_decision.clone().filter(|_| was_considered))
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
