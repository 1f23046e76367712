//! Checking and proving on a server.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use futures_util::{StreamExt, stream};
use indicatif::ProgressBar;
use proofhouse_proto::v1::prove_service_client::ProveServiceClient;
use proofhouse_proto::v1::{self, JobState};
use proofhouse_proto::{Client, ClientOptions};
use proofhouse_verifier::Verdict;
use tonic::Status;
use tonic::transport::Channel;

use super::check::Parsed;
use super::io::Progress;

pub async fn connect(url: &str) -> Result<Channel> {
    let endpoint = Client::endpoint(url).with_context(|| format!("{url} is not a URL like http://127.0.0.1:7420"))?;
    endpoint.connect().await.map_err(|error| anyhow!("cannot reach {url}: {}", anyhow!(error).root_cause()))
}

fn refused(status: Status) -> anyhow::Error {
    anyhow!("the server answered {:?}: {}", status.code(), status.message())
}

pub async fn check(url: &str, checks: &[Parsed]) -> Result<Vec<Verdict>> {
    /// Enough to keep a server busy, and far below what it will queue.
    const AT_ONCE: usize = 2048;
    // A dead link shows in the keepalives, so a long chain may take as long as it needs.
    let client = Client::over(connect(url).await?, ClientOptions { timeout: Duration::MAX });
    let progress = Progress::counting("checking", checks.len() as u64);
    let verdict = async |check: &Parsed| match check {
        Ok(check) => client.verify(check).await,
        Err(refusal) => Verdict::Refused(refusal.clone()),
    };
    Ok(stream::iter(checks).map(verdict).buffered(AT_ONCE).inspect(|_| _ = progress.add(1)).collect().await)
}

/// Submits a job and waits until it is done.
pub async fn run_job(service: &mut ProveServiceClient<Channel>, request: v1::SubmitJobRequest) -> Result<v1::Job> {
    let mut job = service.submit_job(request).await.map_err(refused)?.into_inner().job.unwrap_or_default();

    let spinner = ProgressBar::new_spinner().with_message("proving on the server");
    spinner.enable_steady_tick(Duration::from_millis(100));
    let request = v1::WatchJobRequest { job_id: job.job_id.clone() };
    let mut changes = service.watch_job(request).await.map_err(refused)?.into_inner();
    while let Some(change) = changes.message().await.map_err(refused)? {
        job = change.job.unwrap_or_default();
    }
    spinner.finish_and_clear();
    if job.state() != JobState::Done {
        bail!("job {} ended as {:?}. {}", job.job_id, job.state(), job.error);
    }
    Ok(job)
}

/// The verdicts, and the bundle of the valid checks, verified here.
pub async fn prove(url: &str, checks: &[Parsed]) -> Result<(Vec<Verdict>, Option<v1::Bundle>)> {
    let mut service = ProveServiceClient::new(connect(url).await?).max_decoding_message_size(usize::MAX);
    let sent: Vec<_> = checks.iter().flatten().collect();
    let request = v1::SubmitJobRequest {
        checks: sent.iter().copied().map(Into::into).collect(),
        exclusive: true,
        ..Default::default()
    };
    let job = run_job(&mut service, request).await?;
    ensure!(
        job.verdicts.len() == sent.len(),
        "the server gave {} verdicts for {} checks",
        job.verdicts.len(),
        sent.len()
    );
    let given: Vec<Verdict> = job.verdicts.into_iter().map(Into::into).collect();
    let valid = sent.iter().zip(&given).filter(|(_, verdict)| **verdict == Verdict::Valid);
    let claims: Vec<_> = valid.map(|(check, _)| check.claim()).collect::<Result<_, _>>()?;
    let mut bundle = None;
    if !claims.is_empty() {
        let request = v1::GetBundleRequest { feed: job.feed, sequence: job.sequence.unwrap_or(0) };
        let received = service.get_bundle(request).await.map_err(refused)?.into_inner().bundle.unwrap_or_default();
        let verified =
            received.clone().verify().map_err(|verdict| anyhow!("the server's bundle fails: {}", verdict.reason()))?;
        ensure!(verified.claims() == claims, "the server's bundle holds other claims than the valid checks'");
        bundle = Some(received);
    }

    let mut given = given.into_iter();
    let verdict = |check: &Parsed| {
        check.as_ref().map_or_else(|refusal| Some(Verdict::Refused(refusal.clone())), |_| given.next())
    };
    Ok((checks.iter().filter_map(verdict).collect(), bundle))
}
