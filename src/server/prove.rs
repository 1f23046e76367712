//! `ProveService`: jobs and feeds.

use std::pin::Pin;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures_util::{Stream, stream};
use proofhouse_batch::Limits;
use proofhouse_batch::jobs::{Bundle, Job, JobError, Name, Proving, State, Submission};
use proofhouse_proto::v1::prove_service_server::ProveService;
use proofhouse_proto::v1::{self, JobState};
use proofhouse_verifier::{Check, Claim, Refusal};
use prost::Message;
use tokio::task::block_in_place;
use tonic::{Code, Request, Response, Status, Streaming};

use super::{allow_count, come_back, verdict_messages};

type Responses<T> = Pin<Box<dyn Stream<Item = Result<T, Status>> + Send>>;

/// An upload that stalls for longer gives up its room.
const LONGEST_PAUSE: Duration = Duration::from_secs(600);

pub struct Service {
    pub proving: Arc<Proving>,
    pub limits: Limits,
}

fn status(error: JobError) -> Status {
    let code = match error {
        JobError::Name { .. } | JobError::TooLarge { .. } | JobError::Unprovable(_) => Code::InvalidArgument,
        JobError::Conflict(_) => Code::AlreadyExists,
        JobError::NoJob(_) | JobError::NoFeed(_) | JobError::NoBundle { .. } => Code::NotFound,
        JobError::PastNext { .. } => Code::OutOfRange,
        JobError::Diverged { .. } => Code::FailedPrecondition,
        JobError::Full { .. } => return come_back(error.to_string()),
    };
    Status::new(code, error.to_string())
}

fn job_id(id: &str) -> Result<Name, Status> {
    Name::parse("job_id", id).map_err(status)
}

fn feed(name: &str) -> Result<Name, Status> {
    Name::parse("feed", if name.is_empty() { "default" } else { name }).map_err(status)
}

/// A job, read from one message or from several.
struct Arriving {
    submission: Submission,
    fingerprint: blake3::Hasher,
}

impl Arriving {
    /// Reads all but the checks.
    fn new(request: &v1::SubmitJobRequest) -> Result<Self, Status> {
        let deadline = request.deadline.map(SystemTime::try_from).transpose();
        let submission = Submission {
            deadline: deadline.map_err(|_| Status::invalid_argument("deadline is not a time"))?,
            id: if request.job_id.is_empty() { Name::random() } else { job_id(&request.job_id)? },
            feed: feed(&request.feed)?,
            priority: request.priority.max(1),
            exclusive: request.exclusive,
            checks: Vec::new(),
            claim_bytes: 0,
            fingerprint: Default::default(),
        };
        Ok(Self { submission, fingerprint: blake3::Hasher::new() })
    }

    /// Returns the checks that it added.
    fn add(&mut self, checks: Vec<v1::Check>, limits: &Limits) -> Result<&[Result<Check, Refusal>], Status> {
        let (before, all) = (self.submission.checks.len(), &mut self.submission.checks);
        allow_count(before + checks.len(), limits)?;
        checks.iter().for_each(|check| _ = self.fingerprint.update(&check.encode_length_delimited_to_vec()));
        all.extend(checks.into_iter().map(Check::try_from));
        let in_bundle =
            |claim: Claim| v1::Bundle { claims: vec![(&claim).into()], ..v1::Bundle::default() }.encoded_len() as u64;
        self.submission.claim_bytes +=
            all[before..].iter().flatten().flat_map(Check::claim).map(in_bundle).sum::<u64>();
        Ok(&all[before..])
    }

    fn finish(self) -> Submission {
        Submission { fingerprint: self.fingerprint.finalize().into(), ..self.submission }
    }
}

fn job_message(job: &Job, limits: &Limits) -> Option<v1::Job> {
    let (state, published, error) = match &job.state {
        State::Queued => (JobState::Queued, None, ""),
        State::Proving => (JobState::Proving, None, ""),
        State::Done(published) => (JobState::Done, *published, ""),
        State::Failed(error) => (JobState::Failed, None, error.as_str()),
        State::Cancelled => (JobState::Cancelled, None, ""),
        State::Expired => (JobState::Expired, None, ""),
    };
    Some(v1::Job {
        job_id: job.id.to_string(),
        feed: job.feed.to_string(),
        state: state.into(),
        verdicts: verdict_messages(&job.verdicts, limits),
        sequence: published.map(|published| published.sequence),
        error: error.into(),
        first_claim: published.map_or(0, |published| published.first_claim),
    })
}

fn bundle_message(bundle: &Bundle) -> Option<v1::Bundle> {
    let (feed, sequence, bundle_id) = (bundle.feed.to_string(), bundle.sequence, bundle.id.into());
    Some(v1::Bundle { feed, sequence, bundle_id, ..v1::Bundle::standalone(&bundle.verified) })
}

#[tonic::async_trait]
impl ProveService for Service {
    type WatchJobStream = Responses<v1::WatchJobResponse>;
    type SubscribeStream = Responses<v1::SubscribeResponse>;

    async fn submit_job(
        &self,
        request: Request<v1::SubmitJobRequest>,
    ) -> Result<Response<v1::SubmitJobResponse>, Status> {
        let mut job = Arriving::new(request.get_ref())?;
        // Reading a large job would hold up the verdicts that share this thread.
        let job = block_in_place(|| {
            job.add(request.into_inner().checks, &self.limits)?;
            self.proving.submit(job.finish()).map_err(status)
        })?;
        Ok(Response::new(v1::SubmitJobResponse { job: job_message(&job, &self.limits) }))
    }

    async fn upload_job(
        &self,
        request: Request<Streaming<v1::UploadJobRequest>>,
    ) -> Result<Response<v1::UploadJobResponse>, Status> {
        let (mut parts, mut room) = (request.into_inner(), self.proving.upload());
        let mut next = async || {
            let message = tokio::time::timeout(LONGEST_PAUSE, parts.message()).await;
            let message =
                message.map_err(|_| Status::deadline_exceeded("no part of the job came for ten minutes"))??;
            Ok::<_, Status>(message.map(|message| message.part.unwrap_or_default()))
        };
        let first = next().await?.ok_or_else(|| Status::invalid_argument("the upload has no part"))?;
        let (mut job, mut part) = (Arriving::new(&first)?, Some(first));
        while let Some(v1::SubmitJobRequest { checks, .. }) = part {
            block_in_place(|| room.hold(job.add(checks, &self.limits)?).map_err(status))?;
            part = next().await?;
        }
        let job = block_in_place(|| room.submit(job.finish())).map_err(status)?;
        Ok(Response::new(v1::UploadJobResponse { job: job_message(&job, &self.limits) }))
    }

    async fn get_job(&self, request: Request<v1::GetJobRequest>) -> Result<Response<v1::GetJobResponse>, Status> {
        let job = self.proving.watch(&job_id(&request.get_ref().job_id)?).map_err(status)?.borrow().clone();
        Ok(Response::new(v1::GetJobResponse { job: job_message(&job, &self.limits) }))
    }

    async fn watch_job(&self, request: Request<v1::WatchJobRequest>) -> Result<Response<Self::WatchJobStream>, Status> {
        let mut changes = self.proving.watch(&job_id(&request.get_ref().job_id)?).map_err(status)?;
        changes.mark_changed();
        let limits = self.limits;
        Ok(Response::new(Box::pin(stream::unfold(Some(changes), move |changes| async move {
            let mut changes = changes?;
            changes.changed().await.ok()?;
            let job = changes.borrow_and_update().clone();
            Some((
                Ok(v1::WatchJobResponse { job: job_message(&job, &limits) }),
                (!job.state.has_ended()).then_some(changes),
            ))
        }))))
    }

    async fn cancel_job(
        &self,
        request: Request<v1::CancelJobRequest>,
    ) -> Result<Response<v1::CancelJobResponse>, Status> {
        let job = self.proving.cancel(&job_id(&request.get_ref().job_id)?).map_err(status)?;
        Ok(Response::new(v1::CancelJobResponse { job: job_message(&job, &self.limits) }))
    }

    async fn get_feed(&self, request: Request<v1::GetFeedRequest>) -> Result<Response<v1::GetFeedResponse>, Status> {
        let latest_sequence = self.proving.latest(&feed(&request.get_ref().feed)?).map_err(status)?;
        Ok(Response::new(v1::GetFeedResponse { oldest_sequence: latest_sequence.min(1), latest_sequence }))
    }

    async fn get_bundle(
        &self,
        request: Request<v1::GetBundleRequest>,
    ) -> Result<Response<v1::GetBundleResponse>, Status> {
        let request = request.into_inner();
        let bundle = self.proving.bundle(&feed(&request.feed)?, request.sequence).map_err(status)?;
        Ok(Response::new(v1::GetBundleResponse { bundle: bundle_message(&bundle) }))
    }

    async fn subscribe(
        &self,
        request: Request<v1::SubscribeRequest>,
    ) -> Result<Response<Self::SubscribeStream>, Status> {
        let request = request.into_inner();
        let subscription =
            self.proving.subscribe(feed(&request.feed)?, request.from_sequence, &request.after).map_err(status)?;
        Ok(Response::new(Box::pin(stream::unfold(subscription, async |mut subscription| {
            let bundle = subscription.next().await;
            Some((Ok(v1::SubscribeResponse { bundle: bundle_message(&bundle) }), subscription))
        }))))
    }
}
