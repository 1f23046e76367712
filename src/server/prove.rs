//! `ProveService`: jobs and feeds. Whatever waits for the disk uses `block_in_place`, so that it delays no verdict.

use std::pin::Pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, SystemTime};

use futures_util::{FutureExt, Stream, StreamExt, stream};
use proofhouse_batch::Limits;
use proofhouse_batch::jobs::{Job, JobError, JobService, Name};
use proofhouse_proto::v1::prove_service_server::ProveService;
use proofhouse_proto::{parts, v1};
use tokio::sync::watch;
use tokio::task::block_in_place;
use tonic::{Request, Response, Status, Streaming};

use super::access::{Access, Caller, Right, Session};
use super::errors::status;
use super::messages::{bundle_message, check_count, client, decision_message, feed, job_message, job_spec};

type Responses<T> = Pin<Box<dyn Stream<Item = Result<T, Status>> + Send>>;

/// An upload that stalls for longer is dropped, which frees its share of the quotas.
const UPLOAD_IDLE_TIMEOUT: Duration = Duration::from_secs(600);
const DEFAULT_PAGE_SIZE: u32 = 100;
const MAX_PAGE_SIZE: u32 = 1000;

pub struct Service {
    pub jobs: Arc<JobService>,
    pub access: Access,
    pub limits: Limits,
    /// Turns true when the server stops.
    pub stopping: watch::Receiver<bool>,
}

/// Streams the responses, but fails the call as soon as `allow` no longer accepts its caller.
fn while_allowed<T: 'static>(
    session: Session,
    allow: impl Fn(&Caller) -> Result<(), Status> + Send + 'static,
    responses: impl Stream<Item = Result<T, Status>> + Send + 'static,
) -> Response<Responses<T>> {
    let mut revocation = session.revoked(allow).boxed().fuse();
    let mut responses = responses.boxed();
    Response::new(Box::pin(stream::poll_fn(move |context| match revocation.poll_unpin(context) {
        Poll::Ready(refusal) => Poll::Ready(Some(Err(refusal))),
        Poll::Pending => responses.poll_next_unpin(context),
    })))
}

impl Service {
    async fn receive_job(
        &self,
        session: Session,
        parts: impl Stream<Item = Result<v1::SubmitJobRequest, Status>>,
    ) -> Result<Option<v1::Job>, Status> {
        let mut parts = std::pin::pin!(parts);
        let mut next = async || {
            let part = tokio::time::timeout(UPLOAD_IDLE_TIMEOUT, parts.next()).await;
            part.map_err(|_| Status::deadline_exceeded("no part of the job came for ten minutes"))?.transpose()
        };
        let first = next().await?.ok_or_else(|| Status::invalid_argument("the upload has no part"))?;
        let spec = job_spec(&session.caller, &first)?;
        let feed = spec.feed.clone();
        let mut upload = block_in_place(|| self.jobs.upload(spec, session.caller.quota)).map_err(status)?;
        let mut part = Some(first);
        while let Some(v1::SubmitJobRequest { checks, .. }) = part {
            check_count(checks.len(), &self.limits).map_err(|refusal| Status::invalid_argument(refusal.message()))?;
            block_in_place(|| upload.add(parts::of(checks))).map_err(status)?;
            part = next().await?;
        }
        session.current()?.allow_feed(&feed)?;
        let job = block_in_place(|| upload.finish(SystemTime::now())).map_err(status)?;
        Ok(Some(job_message(&job, &self.limits)))
    }

    /// Parses the client and job that a request names, and calls `act` with them.
    fn with_job<T>(
        &self,
        caller: &Caller,
        named: &str,
        id: &str,
        act: impl FnOnce(&Name, &Name) -> Result<T, JobError>,
    ) -> Result<T, Status> {
        let client = client(caller, named)?;
        let id = Name::parse("job_id", id).map_err(status)?;
        block_in_place(|| act(&client, &id)).map_err(status)
    }

    fn message(&self, job: &Job) -> Option<v1::Job> {
        Some(job_message(job, &self.limits))
    }
}

#[tonic::async_trait]
impl ProveService for Service {
    type WatchJobStream = Responses<v1::WatchJobResponse>;
    type SubscribeStream = Responses<v1::SubscribeResponse>;

    async fn submit_job(
        &self,
        request: Request<v1::SubmitJobRequest>,
    ) -> Result<Response<v1::SubmitJobResponse>, Status> {
        let job = self.receive_job(Session::of(&request), stream::iter([Ok(request.into_inner())])).await?;
        Ok(Response::new(v1::SubmitJobResponse { job }))
    }

    async fn upload_job(
        &self,
        request: Request<Streaming<v1::UploadJobRequest>>,
    ) -> Result<Response<v1::UploadJobResponse>, Status> {
        let session = Session::of(&request);
        let parts = request.into_inner().map(|message| Ok(message?.part.unwrap_or_default()));
        Ok(Response::new(v1::UploadJobResponse { job: self.receive_job(session, parts).await? }))
    }

    async fn get_job(&self, request: Request<v1::GetJobRequest>) -> Result<Response<v1::GetJobResponse>, Status> {
        let v1::GetJobRequest { job_id, client } = request.get_ref();
        let job = self
            .with_job(&Caller::of(&request), client, job_id, |client, id| self.jobs.watch(client, id))?
            .borrow()
            .clone();
        Ok(Response::new(v1::GetJobResponse { job: self.message(&job) }))
    }

    async fn watch_job(&self, request: Request<v1::WatchJobRequest>) -> Result<Response<Self::WatchJobStream>, Status> {
        let v1::WatchJobRequest { job_id, client: named } = request.get_ref().clone();
        let limits = self.limits;
        let mut changes =
            self.with_job(&Caller::of(&request), &named, &job_id, |client, id| self.jobs.watch(client, id))?;
        changes.mark_changed();
        let watched = stream::unfold(Some((changes, self.stopping.clone())), move |watching| async move {
            let (mut changes, mut stopping) = watching?;
            tokio::select! {
                biased;
                changed = changes.changed() => changed.ok()?,
                _ = stopping.wait_for(|&stopping| stopping) => return Some((Err(status(JobError::Stopping)), None)),
            }
            let job = changes.borrow_and_update().clone();
            let response = v1::WatchJobResponse { job: Some(job_message(&job, &limits)) };
            Some((Ok(response), (!job.state.has_ended()).then_some((changes, stopping))))
        });
        Ok(while_allowed(Session::of(&request), move |caller| client(caller, &named).map(drop), watched))
    }

    async fn cancel_job(
        &self,
        request: Request<v1::CancelJobRequest>,
    ) -> Result<Response<v1::CancelJobResponse>, Status> {
        let v1::CancelJobRequest { job_id, client } = request.get_ref();
        let job = self.with_job(&Caller::of(&request), client, job_id, |client, id| self.jobs.cancel(client, id))?;
        Ok(Response::new(v1::CancelJobResponse { job: self.message(&job) }))
    }

    async fn retry_job(&self, request: Request<v1::RetryJobRequest>) -> Result<Response<v1::RetryJobResponse>, Status> {
        let caller = Caller::of(&request);
        let v1::RetryJobRequest { job_id, client } = request.get_ref();
        if !caller.rights.contains(&Right::Administer) {
            let job = self.with_job(&caller, client, job_id, |client, id| self.jobs.watch(client, id))?;
            caller.allow_feed(&job.borrow().feed)?;
        }
        let job = self
            .with_job(&caller, client, job_id, |client, id| self.jobs.retry(client, id, self.access.quota(client)))?;
        Ok(Response::new(v1::RetryJobResponse { job: self.message(&job) }))
    }

    async fn list_jobs(&self, request: Request<v1::ListJobsRequest>) -> Result<Response<v1::ListJobsResponse>, Status> {
        let caller = Caller::of(&request);
        let v1::ListJobsRequest { client: named, page_size, page_token } = request.into_inner();
        let sees_all = named.is_empty() && caller.rights.contains(&Right::Administer);
        let whose = (!sees_all).then(|| client(&caller, &named)).transpose()?;
        let page = (!page_token.is_empty()).then(|| page_token.parse()).transpose();
        let page = page.map_err(|_| Status::invalid_argument("page_token is not one that this server gave"))?;
        let count = if page_size == 0 { DEFAULT_PAGE_SIZE } else { page_size.min(MAX_PAGE_SIZE) };
        let (jobs, next) = block_in_place(|| self.jobs.list(whose.as_ref(), page, count)).map_err(status)?;
        let jobs = jobs.iter().flat_map(|job| self.message(job)).collect();
        let next_page_token = next.map(|next| next.to_string()).unwrap_or_default();
        Ok(Response::new(v1::ListJobsResponse { jobs, next_page_token }))
    }

    async fn explain_job(
        &self,
        request: Request<v1::ExplainJobRequest>,
    ) -> Result<Response<v1::ExplainJobResponse>, Status> {
        let caller = Caller::of(&request);
        let v1::ExplainJobRequest { job_id, client } = request.get_ref();
        let (job, decision) = self.with_job(&caller, client, job_id, |client, id| self.jobs.explain(client, id))?;
        let may_see = |feed: &str| caller.rights.contains(&Right::Administer) || feed == job.feed.as_str();
        let decision = decision.map(|decision| decision_message(&decision, &may_see));
        Ok(Response::new(v1::ExplainJobResponse { job: self.message(&job), decision }))
    }

    async fn get_feed(&self, request: Request<v1::GetFeedRequest>) -> Result<Response<v1::GetFeedResponse>, Status> {
        let name = feed(&request.get_ref().feed)?;
        Caller::of(&request).allow_reading(&name)?;
        let feed = block_in_place(|| self.jobs.feed(&name)).map_err(status)?;
        let oldest_sequence = feed.oldest().unwrap_or(0);
        Ok(Response::new(v1::GetFeedResponse { oldest_sequence, latest_sequence: feed.latest }))
    }

    async fn get_bundle(
        &self,
        request: Request<v1::GetBundleRequest>,
    ) -> Result<Response<v1::GetBundleResponse>, Status> {
        let name = feed(&request.get_ref().feed)?;
        let sequence = request.get_ref().sequence;
        let caller = Caller::of(&request);
        if let Err(refusal) = caller.allow_reading(&name) {
            let is_own = block_in_place(|| self.jobs.is_own_bundle(&caller.name, &name, sequence)).map_err(status)?;
            if !(is_own && caller.rights.contains(&Right::Submit)) {
                let reason = format!("{}, and that is not a bundle of its own jobs alone", refusal.message());
                return Err(Status::permission_denied(reason));
            }
        }
        let bundle = block_in_place(|| bundle_message(self.jobs.bundle(&name, sequence).map_err(status)?))?;
        Ok(Response::new(v1::GetBundleResponse { bundle }))
    }

    async fn subscribe(
        &self,
        request: Request<v1::SubscribeRequest>,
    ) -> Result<Response<Self::SubscribeStream>, Status> {
        let name = feed(&request.get_ref().feed)?;
        let v1::SubscribeRequest { from_sequence, after, .. } = request.get_ref();
        Caller::of(&request).allow_reading(&name)?;
        let subscription =
            block_in_place(|| self.jobs.subscribe(name.clone(), *from_sequence, after)).map_err(status)?;
        let bundles = stream::try_unfold(subscription, async |mut subscription| {
            let bundle = subscription.next().await.map_err(status)?;
            Ok(Some((v1::SubscribeResponse { bundle: block_in_place(|| bundle_message(bundle))? }, subscription)))
        });
        Ok(while_allowed(Session::of(&request), move |caller| caller.allow_reading(&name), bundles))
    }
}
