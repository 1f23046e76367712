//! Jobs, bundles and their errors as the API has them.

use std::time::{Duration, SystemTime};

use proofhouse_batch::Limits;
use proofhouse_batch::jobs::{Bundle, Job, JobError, Name, State, StoreError, Terms};
use proofhouse_batch::schedule::{Considered, Decision, Rule};
use proofhouse_proto::v1::{self, DecisionRule, JobState};
use prost::Message;
use tonic::{Code, Status};

use super::access::{Caller, Right};
use super::{come_back, verdict_messages};

pub fn status(error: JobError) -> Status {
    let code = match error {
        JobError::Name { .. } | JobError::TooLarge { .. } | JobError::Unprovable(_) => Code::InvalidArgument,
        JobError::Conflict(_) => Code::AlreadyExists,
        JobError::NoJob(_) | JobError::NoFeed(_) | JobError::NoBundle { .. } => Code::NotFound,
        JobError::PastNext { .. } | JobError::Pruned { .. } => Code::OutOfRange,
        JobError::Diverged { .. } | JobError::EvidenceGone(_) => Code::FailedPrecondition,
        JobError::EndedMeanwhile(_) => Code::Aborted,
        JobError::Full { .. } | JobError::Store(StoreError::Full) => return come_back(error.to_string()),
        JobError::Store(StoreError::Damaged(_) | StoreError::Corrupt(_)) => {
            tracing::error!(%error, "a call met damaged data");
            Code::DataLoss
        }
        JobError::Stopping | JobError::Store(_) => Code::Unavailable,
    };
    Status::new(code, error.to_string())
}

pub fn feed(name: &str) -> Result<Name, Status> {
    Name::parse("feed", if name.is_empty() { "default" } else { name }).map_err(status)
}

/// The client that a request is about: its caller, unless one who may administer names another.
pub fn client(caller: &Caller, named: &str) -> Result<Name, Status> {
    match named {
        own if own.is_empty() || own == caller.name.as_str() => Ok(caller.name.clone()),
        other if caller.rights.contains(&Right::Administer) => Name::parse("client", other).map_err(status),
        _ => Err(Status::permission_denied("another client's jobs need the right `administer`")),
    }
}

/// All of a job but its checks, if this caller may ask for it.
pub fn terms(caller: &Caller, request: &v1::SubmitJobRequest) -> Result<Terms, Status> {
    let (feed, priority) = (feed(&request.feed)?, request.priority.max(1));
    caller.allow_feed(&feed)?;
    if priority > caller.highest_priority {
        return Err(Status::permission_denied(format!(
            "the highest priority of client {} is {}",
            caller.name, caller.highest_priority
        )));
    }
    let deadline = request.deadline.map(SystemTime::try_from).transpose();
    Ok(Terms {
        client: caller.name.clone(),
        id: if request.job_id.is_empty() {
            Name::random()
        } else {
            Name::parse("job_id", &request.job_id).map_err(status)?
        },
        deadline: deadline.map_err(|_| Status::invalid_argument("deadline is not a time"))?,
        exclusive: request.exclusive,
        // It may fetch its bundle, which must then show it nothing of the feed that it may not read.
        private: caller.allow_reading(&feed).is_err(),
        feed,
        priority,
    })
}

pub fn job_message(job: &Job, limits: &Limits) -> v1::Job {
    let (state, error) = match &job.state {
        State::Queued => (JobState::Queued, ""),
        State::Proving => (JobState::Proving, ""),
        State::Done(_) => (JobState::Done, ""),
        State::Failed(error) => (JobState::Failed, error.as_str()),
        State::Cancelled => (JobState::Cancelled, ""),
        State::Expired => (JobState::Expired, ""),
    };
    v1::Job {
        job_id: job.id.to_string(),
        client: job.client.to_string(),
        feed: job.feed.to_string(),
        state: state.into(),
        verdicts: verdict_messages(&job.verdicts, limits),
        sequence: job.state.published().map(|published| published.sequence),
        error: error.into(),
        first_claim: job.state.published().map_or(0, |published| published.first_claim),
        progress: job.progress,
        estimated_finish: job.finish.map(Into::into),
    }
}

/// The names of feeds that the caller may not see are left empty.
pub fn decision_message(decision: &Decision, may_see: &dyn Fn(&str) -> bool) -> v1::Decision {
    let rule = match decision.rule {
        Rule::Search => DecisionRule::Search,
        Rule::Starvation => DecisionRule::Starvation,
        Rule::Trial => DecisionRule::Trial,
    };
    v1::Decision {
        time: Duration::try_from_secs_f64(decision.at).ok().map(|since| (SystemTime::UNIX_EPOCH + since).into()),
        rule: rule.into(),
        worker: decision.worker.clone(),
        feed: Some(decision.feed.clone()).filter(|feed| may_see(feed)).unwrap_or_default(),
        jobs: decision.jobs,
        forecast_seconds: decision.seconds,
        waiting_jobs: decision.waiting,
        price: decision.price,
        moves: move_messages(&decision.moves, may_see),
    }
}

fn move_messages(moves: &[Considered], may_see: &dyn Fn(&str) -> bool) -> Vec<v1::Move> {
    let message = |&Considered { ref worker, ref feed, jobs, seconds, gain, visits, value, taken, ref then }| {
        let (worker, feed) = (worker.clone(), feed.clone().filter(|feed| may_see(feed)).unwrap_or_default());
        v1::Move { worker, feed, jobs, seconds, gain, visits, value, taken, then: move_messages(then, may_see) }
    };
    moves.iter().map(message).collect()
}

pub fn bundle_message(Bundle { feed, sequence, id, message }: Bundle) -> Result<Option<v1::Bundle>, Status> {
    let stored = v1::Bundle::decode(&message[..]).map_err(|_| Status::data_loss("the stored bundle is damaged"))?;
    Ok(Some(v1::Bundle { feed: feed.to_string(), sequence, bundle_id: id.into(), ..stored }))
}

#[cfg(test)]
mod tests {
    use proofhouse_batch::schedule::{Costs, Policy, Presence, Scheduler};
    use proofhouse_batch::simulation::scenarios;

    use super::*;

    #[test]
    fn a_decision_names_no_feed_that_the_caller_may_not_see() {
        let mut scheduler = Scheduler::new(Policy::default());
        scheduler.attend([Presence { name: "worker".into(), guess: Costs::CORE, backlog: 0.0 }], 0.0);
        scenarios()[0].jobs(1).into_iter().take(30).for_each(|job| scheduler.add(job, 0.0));
        let decision = scheduler.decide(0.0, |_| true).unwrap().decision;
        let names = |may_see: &dyn Fn(&str) -> bool| {
            format!("{:?}", decision_message(&decision, may_see)).matches("feed-").count()
        };
        assert!(names(&|_| true) > decision.moves.len() + 1 && names(&|_| false) == 0);
    }
}
