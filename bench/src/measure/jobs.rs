//! Proving through gRPC: from submitting jobs to holding their bundles.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use proofhouse_proto::v1::prove_service_client::ProveServiceClient;
use proofhouse_proto::{Connection, v1};
use proofhouse_verifier::Check;
use tokio::task::JoinSet;

use super::checks;
use super::error::{MeasureError, Result, ensure_correct};
use super::server::TargetServer;
use super::setup::BenchSetup;
use crate::results::Row;

pub const NAME: &str = "jobs";
pub const FEED: &str = "bench";

/// Two jobs for each prover, so that none is idle between jobs. Returns all their checks, and the number in each job.
fn enough_jobs(setup: &BenchSetup, server: &TargetServer) -> Result<(Vec<Check>, usize)> {
    let jobs = 2 * server.devices()?.len().max(1);
    let each = setup.size.pick([7, 62, 125]) * (setup.width / 2).clamp(1, 8);
    Ok((checks::make(checks::settlement, 0, jobs * each), each))
}

/// Does some work while the server proves one job after another.
pub fn while_proving<T>(setup: &BenchSetup, server: &TargetServer, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let (checks, each) = enough_jobs(setup, server)?;
    let is_over = Arc::new(AtomicBool::new(false));
    let mut provers = JoinSet::new();
    for job in checks.chunks(each) {
        let connection = server.connections[0].clone();
        let mut job = job.to_vec();
        let is_over = is_over.clone();
        let keep_proving = async move {
            while !is_over.load(Ordering::Relaxed) {
                (job, _) = prove(connection.clone(), job).await?;
            }
            Ok(())
        };
        provers.spawn_on(keep_proving, server.callers.runtime.handle());
    }
    let result = work();
    is_over.store(true, Ordering::Relaxed);
    let proved: Result<()> = server.callers.runtime.block_on(provers.join_all()).into_iter().collect();
    proved.and(result)
}

pub fn measure(setup: &BenchSetup, server: &TargetServer) -> Result<Row> {
    let (checks, each) = enough_jobs(setup, server)?;
    let count = checks.len() as u64;

    let before = server.device_results("proofs")?;
    let mut proved = 0;
    let time = setup.size.budget().time(count, || {
        let submit = |job: &[Check]| prove(server.connections[0].clone(), job.to_vec());
        let all = async { checks.chunks(each).map(submit).collect::<JoinSet<_>>().join_all().await };
        let (answers, run_time) = server.callers.time(all);
        for answer in answers {
            let (job, bundle) = answer?;
            let claims: Vec<_> = job.iter().flat_map(Check::claim).collect();
            ensure_correct(bundle.verify().is_ok_and(|bundle| bundle.claims() == claims), "the server")?;
            proved += 1;
        }
        Ok(run_time)
    })?;
    Ok(Row {
        workload: NAME.into(),
        unit: "settlement".into(),
        count,
        check_bytes: checks::wire_bytes(&checks) as f64 / count as f64,
        device_share: (server.device_results("proofs")?.saturating_sub(before) as f64 / f64::from(proved)).min(1.0),
        ..server.row(time)
    })
}

async fn prove(connection: Connection, checks: Vec<Check>) -> Result<(Vec<Check>, v1::Bundle)> {
    let mut service = ProveServiceClient::new(connection);
    let request = v1::SubmitJobRequest {
        feed: FEED.into(),
        checks: checks.iter().map(Into::into).collect(),
        exclusive: true,
        ..Default::default()
    };
    let mut job = service.submit_job(request).await?.into_inner().job.unwrap_or_default();
    let request = v1::WatchJobRequest { job_id: job.job_id.clone(), ..Default::default() };
    let mut changes = service.watch_job(request).await?.into_inner();
    while let Some(change) = changes.message().await? {
        job = change.job.unwrap_or_default();
    }
    let request =
        v1::GetBundleRequest { feed: FEED.into(), sequence: job.sequence.ok_or_else(|| MeasureError::unproved(&job))? };
    Ok((checks, service.get_bundle(request).await?.into_inner().bundle.unwrap_or_default()))
}
