//! What proving costs a verdict.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use proofhouse_bench::Workload;
use proofhouse_proto::v1::prove_service_client::ProveServiceClient;
use proofhouse_proto::v1::verify_service_client::VerifyServiceClient;
use proofhouse_proto::v1::{self, JobState};
use proofhouse_verifier::Scheme;
use tokio::time::sleep;
use tonic::transport::Channel;

use crate::quantile;

/// Idle and busy take turns, so that both meet the same machine.
const ROUNDS: usize = 5;
const CHECKS: usize = 1000;
const PAUSE: Duration = Duration::from_millis(2);

/// The milliseconds of each check, sent alone.
async fn probe(channel: &Channel, checks: &[v1::Check]) -> Result<Vec<f64>> {
    let (mut service, mut times) = (VerifyServiceClient::new(channel.clone()), Vec::new());
    for check in checks {
        sleep(PAUSE).await;
        let (request, started) = (v1::VerifyRequest { checks: vec![check.clone()] }, Instant::now());
        let verdicts = service.verify(request).await?.into_inner().verdicts;
        times.push(1e3 * started.elapsed().as_secs_f64());
        ensure!(
            verdicts.iter().map(v1::Verdict::outcome).eq([v1::Outcome::Valid]),
            "a good signature got {verdicts:?}"
        );
    }
    Ok(times)
}

/// [`probe`] while the server proves these long jobs one after another.
async fn probe_while_proving(channel: &Channel, checks: &[v1::Check], long: &v1::Check) -> Result<Vec<f64>> {
    let (mut service, mut ids) = (ProveServiceClient::new(channel.clone()), Vec::new());
    for _ in 0..16 {
        let job = v1::SubmitJobRequest { checks: vec![long.clone()], exclusive: true, ..Default::default() };
        ids.push(service.submit_job(job).await?.into_inner().job.unwrap_or_default().job_id);
    }
    let request = v1::WatchJobRequest { job_id: ids[0].clone(), ..Default::default() };
    let mut first = service.watch_job(request).await?.into_inner();
    while first.message().await?.is_some_and(|change| change.job.unwrap_or_default().state() == JobState::Queued) {}

    let (times, mut unfinished) = (probe(channel, checks).await?, 0);
    for job_id in ids.into_iter().rev() {
        let job = service.cancel_job(v1::CancelJobRequest { job_id, ..Default::default() }).await?.into_inner().job;
        unfinished += usize::from(job.unwrap_or_default().state() == JobState::Cancelled);
    }
    ensure!(unfinished > 0, "the server ran out of proofs to make");
    // Until the proof has noticed.
    sleep(Duration::from_secs(1)).await;
    Ok(times)
}

pub async fn run(channel: Channel, seed: u64) -> Result<()> {
    let mut workload = Workload::new(seed);
    let (long, signer) = ((&workload.chain(1 << 18)).into(), workload.signer(Scheme::MlDsa44));
    let (mut idle, mut busy) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        let checks = Vec::from_iter((0..2 * CHECKS).map(|_| v1::Check::from(&workload.signature(&signer))));
        idle.extend(probe(&channel, &checks[..CHECKS]).await?);
        busy.extend(probe_while_proving(&channel, &checks[CHECKS..], &long).await?);
    }
    for share in [0.5, 0.99, 0.999] {
        let [idle, busy] = [&idle, &busy].map(|times| quantile(times.clone(), share));
        println!("{:.1}%: {idle:.3} ms idle, {busy:.3} ms while proving: {:.1} times", 100.0 * share, busy / idle);
    }
    Ok(())
}
