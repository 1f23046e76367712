//! The calls of `ProveService` that are about jobs.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures_util::stream;
use proofhouse_batch::jobs::{Explanation, Job, JobError, JobFilter, JobService, Name, Upload};
use proofhouse_proto::{parts, v1};
use prost::Message;
use tonic::Status;

use super::access::{Caller, Right};
use super::budget::{Account, Held, Holding};
use super::call::{Answer, Call, Methods};
use super::errors::status;
use super::messages::{
    check_count, client, decision_message, feed, job_message, job_spec, verdict_messages, wait_message,
};
use super::prove::Service;
use super::replies::{Encoded, Reply};

/// An upload that stalls for longer is dropped, which frees its share of the quotas.
const UPLOAD_IDLE_TIMEOUT: Duration = Duration::from_secs(600);
/// A part ends once it has either. That is still enough to keep a GPU busy.
const PART_BYTES: usize = 16 << 20;
const PART_CHECKS: usize = 1 << 16;
const DEFAULT_PAGE_SIZE: u32 = 100;
const MAX_PAGE_SIZE: u32 = 1000;
/// A valid verdict is stored in two bytes, and takes this many times that on its way out.
const VERDICT_EXPANSION: u64 = 64;
/// A job's verdicts never take more than this many times `max-message-bytes`.
const MOST_MESSAGES: u64 = 6;

pub fn routes(methods: Methods<Service>) -> Methods<Service> {
    methods
        .add("SubmitJob", submit_job)
        .add("UploadJob", upload_job)
        .add("GetJob", get_job)
        .add("WatchJob", watch_job)
        .add("CancelJob", cancel_job)
        .add("RetryJob", retry_job)
        .add("ListJobs", list_jobs)
        .add("ExplainJob", explain_job)
        .add("ListWorkers", list_workers)
}

impl Service {
    /// Parses the client and job that a request names, and calls `act` with them.
    async fn with_job<T>(
        &self,
        caller: &Caller,
        [named, id]: [&str; 2],
        act: impl FnOnce(&JobService, &Name, &Name) -> Result<T, JobError>,
    ) -> Result<T, Status> {
        let (client, id) = (client(caller, named)?, Name::parse("job_id", id).map_err(status)?);
        self.stored(|jobs| act(jobs, &client, &id)).await
    }

    /// The reply that `wrap` makes of a job with its verdicts.
    async fn reply<M: Message>(
        &self,
        account: &Account,
        job: Job,
        wrap: fn(Option<v1::Job>) -> M,
    ) -> Result<Reply, Status> {
        let limits = account.limits();
        let bytes = (VERDICT_EXPANSION * job.verdict_bytes).min(limits.message_bytes.saturating_mul(MOST_MESSAGES));
        let room = account.reply_room(bytes as usize).await;
        let encode = |verdicts| Encoded::new(&wrap(Some(v1::Job { verdicts, ..job_message(&job) })));
        let encoded = match job.verdict_bytes {
            0 => encode(Vec::new()),
            _ => self.stored(|jobs| Ok(encode(verdict_messages(jobs.verdicts(&job)?, limits)))).await?,
        };
        account.reply_in(room, encoded)
    }

    async fn answer<M: Message>(&self, Call { account, .. }: Call, job: Job, wrap: fn(Option<v1::Job>) -> M) -> Answer {
        Ok(account.respond(self.reply(&account, job, wrap).await?))
    }
}

/// Takes a message's checks out as parts of a job. They are small, so that work on a job takes little memory at a time.
async fn split(
    account: &Account,
    request: Held<v1::SubmitJobRequest>,
) -> Result<Held<(v1::SubmitJobRequest, Vec<Vec<u8>>)>, Status> {
    check_count(request.value.checks.len(), account.limits())
        .map_err(|refusal| Status::invalid_argument(refusal.message()))?;
    let split = |mut request: v1::SubmitJobRequest| {
        let (mut checks, mut encoded) = (std::mem::take(&mut request.checks).into_iter().peekable(), Vec::new());
        while checks.peek().is_some() {
            let mut bytes = 0;
            let next = std::iter::from_fn(|| {
                checks.next_if(|_| bytes < PART_BYTES).inspect(|check| bytes += check.encoded_len())
            });
            encoded.push(parts::of(next.take(PART_CHECKS).collect()));
        }
        Ok((request, encoded))
    };
    request.map(split).await
}

async fn submit_job(service: Arc<Service>, mut call: Call) -> Answer {
    let Held { value: (request, mut parts), charge } = split(&call.account, call.requests.only().await?).await?;
    let caller = call.session.current()?;
    let spec = job_spec(&caller, &request)?;
    let store = move |jobs: &JobService| {
        let (mut upload, last) = (jobs.upload(spec, caller.quota)?, parts.pop().unwrap_or_default());
        parts.into_iter().try_for_each(|part| upload.add(&part))?;
        upload.finish(&last, SystemTime::now())
    };
    let job = service.stored(store).await?;
    drop(charge);
    service.answer(call, job, |job| v1::SubmitJobResponse { job }).await
}

async fn upload_job(service: Arc<Service>, mut call: Call) -> Answer {
    let (caller, mut started) = (call.session.caller.clone(), None::<(Upload, Name)>);
    let idle = |_| Status::deadline_exceeded("no part of the job came for ten minutes");
    while let Some(message) = tokio::time::timeout(UPLOAD_IDLE_TIMEOUT, call.requests.next()).await.map_err(idle)?? {
        let Held { value: v1::UploadJobRequest { part }, charge } = message;
        let request = Held { value: part.unwrap_or_default(), charge };
        let Held { value: (request, parts), charge: _charge } = split(&call.account, request).await?;
        let (upload, _) = match &mut started {
            Some(started) => started,
            None => {
                let spec = job_spec(&caller, &request)?;
                let feed = spec.feed.clone();
                started.insert((service.stored(|jobs| jobs.upload(spec, caller.quota)).await?, feed))
            }
        };
        service.stored(|_| parts.iter().try_for_each(|part| upload.add(part))).await?;
    }
    let (upload, feed) = started.ok_or_else(|| Status::invalid_argument("the upload has no part"))?;
    call.session.current()?.allow_feed(&feed)?;
    let job = service.stored(|_| upload.finish(&[], SystemTime::now())).await?;
    service.answer(call, job, |job| v1::UploadJobResponse { job }).await
}

async fn get_job(service: Arc<Service>, mut call: Call) -> Answer {
    let v1::GetJobRequest { job_id, client } = call.requests.only().await?.value;
    let job = service.with_job(&call.session.caller, [&client, &job_id], JobService::job).await?;
    service.answer(call, job, |job| v1::GetJobResponse { job }).await
}

async fn watch_job(service: Arc<Service>, mut call: Call) -> Answer {
    let v1::WatchJobRequest { job_id, client: named } = call.requests.only().await?.value;
    let changes = service.with_job(&call.session.caller, [&named, &job_id], JobService::watch).await?;
    let replies =
        stream::try_unfold((service, call.account.clone(), changes), async |(service, account, mut changes)| {
            let mut stopping = service.stopping.clone();
            let job = tokio::select! {
                biased;
                job = changes.next() => job.map_err(status)?,
                _ = stopping.wait_for(|&stopping| stopping) => return Err(status(JobError::Stopping)),
            };
            let Some(job) = job else { return Ok(None) };
            let reply = service.reply(&account, job, |job| v1::WatchJobResponse { job }).await?;
            Ok(Some((reply, (service, account, changes))))
        });
    let replies = call.session.while_allowed(move |caller| client(caller, &named).map(drop), replies);
    Ok(call.account.respond_with_all(Holding::Reply, replies))
}

async fn cancel_job(service: Arc<Service>, mut call: Call) -> Answer {
    let v1::CancelJobRequest { job_id, client } = call.requests.only().await?.value;
    let job = service.with_job(&call.session.caller, [&client, &job_id], JobService::cancel).await?;
    service.answer(call, job, |job| v1::CancelJobResponse { job }).await
}

async fn retry_job(service: Arc<Service>, mut call: Call) -> Answer {
    let v1::RetryJobRequest { job_id, client } = call.requests.only().await?.value;
    let (caller, names) = (&call.session.caller, [&*client, &job_id]);
    if !caller.rights.contains(&Right::Administer) {
        caller.allow_feed(&service.with_job(caller, names, JobService::job).await?.feed)?;
    }
    let job = service
        .with_job(caller, names, |jobs, client, id| jobs.retry(client, id, service.access.quota(client)))
        .await?;
    service.answer(call, job, |job| v1::RetryJobResponse { job }).await
}

async fn list_jobs(service: Arc<Service>, mut call: Call) -> Answer {
    let Held {
        value: v1::ListJobsRequest { client: named, page_size, page_token, feed: of_feed, states },
        charge: _charge,
    } = call.requests.only().await?;
    let caller = &call.session.caller;
    let sees_all = named.is_empty() && caller.rights.contains(&Right::Administer);
    let whose = (!sees_all).then(|| client(caller, &named)).transpose()?;
    let state_name = |state: i32| Some(format!("{:?}", v1::JobState::try_from(state).ok()?).to_lowercase());
    let states = states.into_iter().map(state_name).collect::<Option<BTreeSet<_>>>();
    let filter = JobFilter {
        client: whose,
        feed: (!of_feed.is_empty()).then(|| feed(&of_feed)).transpose()?,
        states: states
            .ok_or_else(|| Status::invalid_argument("states has one that this server lacks"))?
            .into_iter()
            .collect(),
    };
    let page = (!page_token.is_empty()).then(|| page_token.parse()).transpose();
    let page = page.map_err(|_| Status::invalid_argument("page_token is not one that this server gave"))?;
    let count = if page_size == 0 { DEFAULT_PAGE_SIZE } else { page_size.min(MAX_PAGE_SIZE) };
    // Names, an error and workers take about this for each job.
    let room = call.account.reply_room(count as usize * 2048).await;
    let (jobs, next) = service.stored(|jobs| jobs.list(&filter, page, count)).await?;
    let next_page_token = next.map(|next| next.to_string()).unwrap_or_default();
    let listed = v1::ListJobsResponse { jobs: jobs.iter().map(job_message).collect(), next_page_token };
    Ok(call.account.respond(call.account.reply_in(room, Encoded::new(&listed))?))
}

async fn explain_job(service: Arc<Service>, mut call: Call) -> Answer {
    let Held { value: v1::ExplainJobRequest { job_id, client }, charge } = call.requests.only().await?;
    let caller = &call.session.caller;
    let Explanation { job, decision, wait } = service.with_job(caller, [&client, &job_id], JobService::explain).await?;
    let may_see = |feed: &str| caller.rights.contains(&Right::Administer) || feed == job.feed.as_str();
    let decision = decision.map(|decision| decision_message(&decision, &may_see));
    let may_name = |client: &str| caller.rights.contains(&Right::Administer) || client == caller.name.as_str();
    let mut waiting_for = wait.map(|wait| wait_message(&wait, may_name)).unwrap_or_default();
    if !waiting_for.is_empty() && service.cluster.as_ref().is_some_and(|cluster| !cluster.is_up()) {
        waiting_for += "; NATS cannot be used";
    }
    let value = Encoded::new(&v1::ExplainJobResponse { job: Some(job_message(&job)), decision, waiting_for });
    call.answer(Held { value, charge }).await
}

async fn list_workers(service: Arc<Service>, mut call: Call) -> Answer {
    let Held { value: v1::ListWorkersRequest {}, charge } = call.requests.only().await?;
    let (overview, mut hardware) = service.stored(|jobs| Ok((jobs.overview(), jobs.hardware()))).await?;
    let workers = overview.workers.iter().map(|worker| v1::WorkerState {
        name: worker.name.to_string(),
        hardware: hardware.remove(&worker.name).unwrap_or_default(),
        health: worker.health().into(),
        busy: worker.is_busy,
        proved: worker.proved,
        failed: worker.failed,
    });
    call.answer(Held { value: Encoded::new(&v1::ListWorkersResponse { workers: workers.collect() }), charge }).await
}
