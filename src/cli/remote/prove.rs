//! Having a server prove checks, as one job.

use std::task::{Poll, ready};
use std::time::{Duration, SystemTime};

use anyhow::{Result, anyhow, bail, ensure};
use futures_util::stream;
use proofhouse_batch::jobs::Name;
use proofhouse_proto::v1::{self, JobState};
use proofhouse_verifier::{Check, Claim, Refusal, Verdict};
use prost::Message;
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::connect::{Credentials, Service, server_error};
use crate::cli::bundles::ProofOutcome;
use crate::cli::deadline::{self, time_left};
use crate::cli::io::Progress;

/// The size at which one message of an upload is sent.
const PART_BYTES: usize = 1 << 20;
/// How long to try cancelling a job whose deadline has passed.
const CANCEL_TIMEOUT: Duration = Duration::from_secs(2);

/// The options of a job on a server.
#[derive(clap::Args)]
pub struct JobOptions {
    /// The feed that the server also publishes the bundle on
    #[arg(long, value_name = "NAME", default_value = "default", requires = "server")]
    feed: String,
    /// The job's id on the server. Sending the same id and checks again resumes that job [default: a new id]
    #[arg(long, value_name = "ID", requires = "server")]
    job_id: Option<String>,
    /// The job's priority among the server's other jobs
    #[arg(long, value_name = "N", default_value_t = 1, requires = "server")]
    priority: u32,
}

/// Has a server prove the checks, and verifies its bundle here.
pub async fn prove(
    url: &str,
    credentials: &Credentials,
    options: &JobOptions,
    checks: impl Iterator<Item = Check>,
    deadline: Option<SystemTime>,
) -> Result<ProofOutcome> {
    let connected = timeout(time_left(deadline), credentials.prove_service(url)).await;
    let mut service = connected.map_err(|_| anyhow!(deadline::PASSED))??;
    let job_id = options.job_id.clone().unwrap_or_else(|| Name::random().to_string());
    let request = v1::SubmitJobRequest {
        job_id: job_id.clone(),
        feed: options.feed.clone(),
        priority: options.priority,
        deadline: deadline.map(Into::into),
        exclusive: true,
        ..Default::default()
    };
    let run = async {
        let (job, claims) = upload(&mut service, request, checks, deadline).await?;
        tracing::info!("the server has the job. If this command is cut off, run it again with --job-id {job_id}");
        anyhow::Ok((wait_for(&mut service, job).await?, claims))
    };
    let Ok(done) = timeout(time_left(deadline), run).await else {
        _ = timeout(CANCEL_TIMEOUT, service.cancel_job(v1::CancelJobRequest { job_id, ..Default::default() })).await;
        bail!(deadline::PASSED);
    };
    let (job, claims) = done?;
    fetch_outcome(&mut service, job, claims).await
}

/// Waits until a job is done. It is an error if it ends in any other way.
pub async fn wait_for(service: &mut Service, mut job: v1::Job) -> Result<v1::Job> {
    let progress = Progress::new("proving on the server");
    let request = v1::WatchJobRequest { job_id: job.job_id.clone(), ..Default::default() };
    let mut changes = service.watch_job(request).await.map_err(server_error)?.into_inner();
    while let Some(change) = changes.message().await.map_err(server_error)? {
        job = change.job.unwrap_or_default();
        _ = progress.set_fraction(job.progress);
    }
    ensure!(job.state() != JobState::Expired, deadline::PASSED);
    ensure!(job.state() == JobState::Done, "job {} ended as {:?}. {}", job.job_id, job.state(), job.error);
    Ok(job)
}

/// Sends the checks as they come, and keeps only their claims. The first message also carries the fields of `part`.
async fn upload(
    service: &mut Service,
    mut part: v1::SubmitJobRequest,
    mut checks: impl Iterator<Item = Check>,
    deadline: Option<SystemTime>,
) -> Result<(v1::Job, Vec<Result<Claim, Refusal>>)> {
    let mut claims = Vec::new();
    let (sender, mut receiver) = mpsc::channel(4);
    // When the stream ends, the server makes a job of what it has. So only an explicit `None` ends the stream. Dropping
    // the sender, as on an error, must not.
    let parts = stream::poll_fn(move |context| ready!(receiver.poll_recv(context)).map_or(Poll::Pending, Poll::Ready));
    let send = async {
        loop {
            let mut bytes = 0;
            while bytes < PART_BYTES
                && let Some(check) = checks.next()
            {
                claims.push(check.claim());
                let message = v1::Check::from(&check);
                bytes += message.encoded_len();
                part.checks.push(message);
            }
            deadline::ensure_not_passed(deadline)?;
            // If the server has stopped reading, its answer says why.
            let sent = sender.send(Some(v1::UploadJobRequest { part: Some(std::mem::take(&mut part)) })).await;
            if sent.is_err() || bytes < PART_BYTES {
                _ = sender.send(None).await;
                return Ok(());
            }
        }
    };
    let (response, ()) = tokio::try_join!(async { service.upload_job(parts).await.map_err(server_error) }, send)?;
    Ok((response.into_inner().job.unwrap_or_default(), claims))
}

/// Fetches the bundle of a job that is done, and verifies that it proves exactly the claims of the valid checks.
async fn fetch_outcome(
    service: &mut Service,
    job: v1::Job,
    claims: Vec<Result<Claim, Refusal>>,
) -> Result<ProofOutcome> {
    let verdicts: Vec<Verdict> = job.verdicts.into_iter().map(Into::into).collect();
    ensure!(verdicts.len() == claims.len(), "the server gave {} verdicts for {} checks", verdicts.len(), claims.len());
    let valid = claims.into_iter().zip(&verdicts).filter(|(_, verdict)| **verdict == Verdict::Valid);
    let claims: Vec<_> = valid.map(|(claim, _)| claim).collect::<Result<_, _>>()?;
    if claims.is_empty() {
        return Ok(ProofOutcome { verdicts, bundle: None });
    }
    let request = v1::GetBundleRequest { feed: job.feed, sequence: job.sequence.unwrap_or(0) };
    let bundle = service.get_bundle(request).await.map_err(server_error)?.into_inner().bundle.unwrap_or_default();
    let verified =
        bundle.clone().verify().map_err(|verdict| anyhow!("the server's bundle fails: {}", verdict.reason()))?;
    ensure!(verified.claims() == claims, "the server's bundle holds other claims than the valid checks'");
    Ok(ProofOutcome { verdicts, bundle: Some(bundle) })
}
