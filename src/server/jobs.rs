//! Jobs, bundles and their errors as the API has them.

use std::time::SystemTime;

use proofhouse_batch::Limits;
use proofhouse_batch::jobs::{Bundle, Job, JobError, Name, State, StoreError, Terms};
use proofhouse_proto::v1::{self, JobState};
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
    if caller.feeds.as_ref().is_some_and(|feeds| !feeds.contains(&feed)) {
        return Err(Status::permission_denied(format!("client {} may not submit to feed {feed}", caller.name)));
    }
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
    }
}

pub fn bundle_message(Bundle { feed, sequence, id, message }: Bundle) -> Result<Option<v1::Bundle>, Status> {
    let stored = v1::Bundle::decode(&message[..]).map_err(|_| Status::data_loss("the stored bundle is damaged"))?;
    Ok(Some(v1::Bundle { feed: feed.to_string(), sequence, bundle_id: id.into(), ..stored }))
}
