//! Having a server prove checks, as one job.

use std::time::{Duration, SystemTime};

use anyhow::{Result, anyhow, bail, ensure};
use proofhouse_batch::jobs::Name;
use proofhouse_proto::v1::{self, JobState};
use proofhouse_proto::{Connection, Servers};
use proofhouse_verifier::{Check, Claim, Refusal, Verdict};
use tokio::sync::Mutex;
use tokio::time::timeout;

use super::connect::{PATIENCE, Server, log_outage, server_error};
use super::upload::Upload;
use crate::cli::bundles::ProofOutcome;
use crate::cli::deadline::{self, time_left};
use crate::cli::io::Progress;

/// How long to try cancelling a job whose deadline has passed.
const CANCEL_TIMEOUT: Duration = Duration::from_secs(2);

/// The options of a job on a server.
#[derive(clap::Args)]
pub struct JobOptions {
    /// The feed that the server publishes the bundle on [default: default]
    #[arg(long, value_name = "NAME")]
    feed: Option<String>,
    /// The job's id on the server. Sending the same id and checks again resumes that job [default: a new id]
    #[arg(long, value_name = "ID")]
    job_id: Option<String>,
    /// The job's priority among the server's other jobs [default: 1]
    #[arg(long, value_name = "N")]
    priority: Option<u32>,
}

impl JobOptions {
    pub fn are_given(&self) -> bool {
        self.feed.is_some() || self.job_id.is_some() || self.priority.is_some()
    }

    /// The job's fields. It always has an id, so that it can be sent again.
    pub fn request(&self, deadline: Option<SystemTime>) -> v1::SubmitJobRequest {
        v1::SubmitJobRequest {
            job_id: self.job_id.clone().unwrap_or_else(|| Name::random().to_string()),
            feed: self.feed.clone().unwrap_or_default(),
            priority: self.priority.unwrap_or(1),
            deadline: deadline.map(Into::into),
            ..Default::default()
        }
    }
}

/// Has a server prove the checks, and verifies its bundle here.
pub async fn prove(
    server: &Server,
    options: &JobOptions,
    checks: impl Iterator<Item = Check>,
    deadline: Option<SystemTime>,
) -> Result<ProofOutcome> {
    let connected = timeout(time_left(deadline), server.connect()).await;
    let servers = &connected.map_err(|_| anyhow!(deadline::PASSED))??;
    let request = v1::SubmitJobRequest { exclusive: true, ..options.request(deadline) };
    let job_id = request.job_id.clone();
    let run = async {
        let (job, claims) = submit(servers, request, checks, deadline).await?;
        tracing::info!("the server has the job. If this command is cut off, run it again with --job-id {job_id}");
        anyhow::Ok((wait_for(servers, job).await?, claims))
    };
    let Ok(done) = timeout(time_left(deadline), run).await else {
        let mut service = servers.current().prove_service();
        _ = timeout(CANCEL_TIMEOUT, service.cancel_job(v1::CancelJobRequest { job_id, ..Default::default() })).await;
        bail!(deadline::PASSED);
    };
    let (job, claims) = done?;
    fetch_outcome(servers, job, claims).await
}

/// Submits the checks as the job of `request`, which must have an id. Returns the job, and the claim of each check.
pub async fn submit(
    servers: &Servers,
    request: v1::SubmitJobRequest,
    checks: impl Iterator<Item = Check>,
    deadline: Option<SystemTime>,
) -> Result<(v1::Job, Vec<Result<Claim, Refusal>>)> {
    let mut claims = Vec::new();
    let upload = Mutex::new(Upload::new(request, checks, &mut claims, deadline));
    let job =
        servers.persist(PATIENCE, log_outage, |connection| async { upload.lock().await.send(connection).await }).await;
    drop(upload);
    if job.is_err() {
        deadline::ensure_not_passed(deadline)?;
    }
    Ok((job.map_err(server_error)?, claims))
}

/// Waits until a job is done. It is an error if it ends in any other way.
pub async fn wait_for(servers: &Servers, mut job: v1::Job) -> Result<v1::Job> {
    let progress = Progress::new("proving on the server");
    let request = v1::WatchJobRequest { job_id: job.job_id.clone(), ..Default::default() };
    let mut changes = servers.watch(request, PATIENCE, log_outage);
    while let Some(changed) = changes.next().await.map_err(server_error)? {
        job = changed;
        _ = progress.set_fraction(job.progress);
    }
    ensure!(job.state() != JobState::Expired, deadline::PASSED);
    ensure!(job.state() == JobState::Done, "job {} ended as {:?}. {}", job.job_id, job.state(), job.error);
    Ok(job)
}

/// Fetches the bundle of a job that is done, and verifies that it proves exactly the claims of the valid checks.
async fn fetch_outcome(servers: &Servers, job: v1::Job, claims: Vec<Result<Claim, Refusal>>) -> Result<ProofOutcome> {
    let verdicts: Vec<Verdict> = job.verdicts.into_iter().map(Into::into).collect();
    ensure!(verdicts.len() == claims.len(), "the server gave {} verdicts for {} checks", verdicts.len(), claims.len());
    let valid = claims.into_iter().zip(&verdicts).filter(|(_, verdict)| **verdict == Verdict::Valid);
    let claims: Vec<_> = valid.map(|(claim, _)| claim).collect::<Result<_, _>>()?;
    if claims.is_empty() {
        return Ok(ProofOutcome { verdicts, bundle: None });
    }
    let request = v1::GetBundleRequest { feed: job.feed, sequence: job.sequence.unwrap_or(0) };
    let get = |connection: Connection| async { connection.prove_service().get_bundle(request.clone()).await };
    let bundle =
        servers.persist(PATIENCE, log_outage, get).await.map_err(server_error)?.into_inner().bundle.unwrap_or_default();
    let verified =
        bundle.clone().verify().map_err(|verdict| anyhow!("the server's bundle fails: {}", verdict.reason()))?;
    ensure!(verified.claims() == claims, "the server's bundle holds other claims than the valid checks'");
    Ok(ProofOutcome { verdicts, bundle: Some(bundle) })
}
