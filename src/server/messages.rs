//! Conversions between the API's messages and the types of `proofhouse-batch`.

use std::time::{Duration, SystemTime};

use proofhouse_batch::Limits;
use proofhouse_batch::jobs::{Details, Job, JobSpec, Name, State, Wait};
use proofhouse_batch::schedule::{ConsideredMove, Decision, Rule};
use proofhouse_proto::v1::{self, DecisionRule, JobState};
use proofhouse_verifier::Verdict;
use tonic::Status;

use super::access::{Caller, Right};
use super::errors::status;

pub fn feed(name: &str) -> Result<Name, Status> {
    Name::parse("feed", if name.is_empty() { "default" } else { name }).map_err(status)
}

/// The client whose jobs a request is about. That is the caller, unless an administrator names another client.
pub fn client(caller: &Caller, named: &str) -> Result<Name, Status> {
    match named {
        own if own.is_empty() || own == caller.name.as_str() => Ok(caller.name.clone()),
        other if caller.rights.contains(&Right::Administer) => Name::parse("client", other).map_err(status),
        _ => Err(Status::permission_denied("another client's jobs need the right `administer`")),
    }
}

/// Parses everything in a request but its checks, and checks that the caller may ask for it.
pub fn job_spec(caller: &Caller, request: &v1::SubmitJobRequest) -> Result<JobSpec, Status> {
    let feed = feed(&request.feed)?;
    let priority = request.priority.max(1);
    caller.allow_feed(&feed)?;
    if priority > caller.highest_priority {
        return Err(Status::permission_denied(format!(
            "the highest priority of client {} is {}",
            caller.name, caller.highest_priority
        )));
    }
    let deadline = request.deadline.map(SystemTime::try_from).transpose();
    Ok(JobSpec {
        client: caller.name.clone(),
        id: if request.job_id.is_empty() {
            Name::random()
        } else {
            Name::parse("job_id", &request.job_id).map_err(status)?
        },
        deadline: deadline.map_err(|_| Status::invalid_argument("deadline is not a time"))?,
        exclusive: request.exclusive,
        // A client may fetch its own bundle. If it may not read the feed, that bundle must hold no one else's jobs.
        private: caller.allow_reading(&feed).is_err(),
        feed,
        priority,
    })
}

/// Converts verdicts. Their reasons are truncated only if the response would otherwise exceed `max-message-bytes`.
pub fn verdict_messages(verdicts: Vec<Verdict>, limits: &Limits) -> Vec<v1::Verdict> {
    /// The bytes of a verdict apart from its reason, plus a share of the enclosing message's.
    const FRAMING: usize = 24;
    let max_reason_bytes = (limits.message_bytes as usize / verdicts.len().max(1)).saturating_sub(FRAMING);
    let fits =
        verdicts.iter().map(|verdict| FRAMING + verdict.reason().len()).sum::<usize>() as u64 <= limits.message_bytes;
    let message = |verdict: Verdict| {
        let mut message = v1::Verdict::from(&verdict);
        if !fits {
            message.reason.truncate(message.reason.floor_char_boundary(max_reason_bytes));
        }
        message
    };
    verdicts.into_iter().map(message).collect()
}

/// Refuses a message with so many checks that their verdicts could not be sent.
pub fn check_count(count: usize, limits: &Limits) -> Result<(), Status> {
    let max_count = limits.message_bytes / Limits::VERDICT_BYTES;
    if count as u64 <= max_count {
        return Ok(());
    }
    Err(Status::resource_exhausted(format!("the request has {count} items, and max-message-bytes allows {max_count}")))
}

/// A job without its verdicts.
pub fn job_message(job: &Job) -> v1::Job {
    let (state, error) = match &job.state {
        State::Queued => (JobState::Queued, ""),
        State::Proving => (JobState::Proving, ""),
        State::Done(_) => (JobState::Done, ""),
        State::Failed(error) => (JobState::Failed, error.as_str()),
        State::Cancelled => (JobState::Cancelled, ""),
        State::Expired => (JobState::Expired, ""),
    };
    let Details { arrived, ended, bytes, claims, priority, deadline, history } = &job.details;
    // To the microsecond, as they are stored.
    let time = |time: Option<SystemTime>| {
        let since = time?.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        Some((SystemTime::UNIX_EPOCH + Duration::new(since.as_secs(), 1000 * since.subsec_micros())).into())
    };
    v1::Job {
        job_id: job.id.to_string(),
        client: job.client.to_string(),
        feed: job.feed.to_string(),
        state: state.into(),
        verdicts: Vec::new(),
        sequence: job.state.published().map(|published| published.sequence),
        error: error.into(),
        first_claim: job.state.published().map_or(0, |published| published.first_claim),
        progress: job.progress,
        leaves: job.leaves as u64,
        leaves_done: job.leaves_done as u64,
        estimated_finish: job.finish.map(Into::into),
        submit_time: time(*arrived),
        judge_time: time(history.judged),
        start_time: time(history.started),
        end_time: time(*ended),
        bytes: *bytes,
        claims: *claims,
        priority: *priority,
        deadline: time(*deadline),
        workers: history.workers.clone().into_iter().collect(),
    }
}

/// Another client's job is named only if the caller may see it.
pub fn wait_message(wait: &Wait, may_see: impl Fn(&str) -> bool) -> String {
    match wait {
        Wait::TurnToBeJudged => "behind other jobs that are to get their verdicts".into(),
        Wait::Verdicts => "its checks are getting their verdicts".into(),
        Wait::AnyWorker => "no worker".into(),
        Wait::QuickerWorker => "no worker is forecast to meet its deadline".into(),
        Wait::Behind { client, id, worker } if may_see(client) => format!("behind job {id} on worker {worker}"),
        Wait::Behind { worker, .. } => format!("behind another client's job on worker {worker}"),
        Wait::Silent(worker) => format!("worker {worker} is silent, and its piece will go to another"),
        Wait::FreeWorker => "the workers are busy for other servers, or rest after failures".into(),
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
        piece: decision.piece.clone().unwrap_or_default(),
        forecast_seconds: decision.seconds,
        waiting_jobs: decision.waiting,
        price: decision.price,
        moves: move_messages(&decision.moves, may_see),
    }
}

fn move_messages(moves: &[ConsideredMove], may_see: &dyn Fn(&str) -> bool) -> Vec<v1::Move> {
    let message = |&ConsideredMove { ref worker, ref feed, jobs, seconds, gain, visits, value, taken, ref then }| {
        let worker = worker.clone();
        let feed = feed.clone().filter(|feed| may_see(feed)).unwrap_or_default();
        v1::Move { worker, feed, jobs, seconds, gain, visits, value, taken, then: move_messages(then, may_see) }
    };
    moves.iter().map(message).collect()
}

#[cfg(test)]
mod tests {
    use proofhouse_batch::schedule::{Costs, Policy, Scheduler, WorkerStatus};
    use proofhouse_batch::simulation::scenarios;

    use super::*;

    #[test]
    fn a_decision_names_no_feed_that_the_caller_may_not_see() {
        let mut scheduler = Scheduler::new(Policy::default());
        scheduler.set_workers([WorkerStatus { name: "worker".into(), initial_costs: Costs::CORE, backlog: 0.0 }], 0.0);
        for job in scenarios()[0].jobs(1).into_iter().take(30) {
            scheduler.add(job, 0.0);
        }
        let decision = scheduler.decide(0.0, |_| true).unwrap().decision;
        let names = |may_see: &dyn Fn(&str) -> bool| {
            format!("{:?}", decision_message(&decision, may_see)).matches("feed-").count()
        };
        assert!(names(&|_| true) > decision.moves.len() + 1 && names(&|_| false) == 0);
    }
}
