//! A real run, beside its forecasts and its simulation.

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use proofhouse_batch::schedule::{Cost, Costs, Kind, Policy, Request, Work};
use proofhouse_batch::simulation::{Machine, simulate};
use proofhouse_bench::Workload;
use proofhouse_proto::v1::prove_service_client::ProveServiceClient;
use proofhouse_proto::v1::{self, JobState};
use rand::RngExt;
use tokio::task::JoinSet;
use tonic::transport::Channel;

use crate::quantile;

const KINDS: [Kind; 2] = [Kind::Chains, Kind::Trees];

/// A job as the server and as the simulator take it.
struct Job {
    message: v1::SubmitJobRequest,
    work: Work,
}

/// What became of one. Times are in seconds from the first submission.
struct Fate {
    arrived: f64,
    sealed: f64,
    done: f64,
    sequence: u64,
    decision: v1::Decision,
}

/// Settlements or storage deals, from one check to about a second of one core.
fn job(workload: &mut Workload, kind: Kind, feed: u32, exclusive: bool) -> Job {
    let count = 2_f64.powf(workload.0.random_range(0.0..7.0)) as usize;
    let check = |_| if kind == Kind::Trees { workload.typical_deal() } else { workload.typical_jump(512) };
    let checks = Vec::from_iter((0..count).map(check));
    let work = Work::of(kind, checks.iter().flat_map(|check| check.hashes()).sum());
    let (feed, checks) = (format!("replay-{feed}"), checks.iter().map(Into::into).collect());
    Job { message: v1::SubmitJobRequest { feed, checks, exclusive, ..Default::default() }, work }
}

/// Submits the jobs as fast as the server takes them. The server must be on this machine, whose clock it shares.
async fn prove(channel: &Channel, jobs: &[Job]) -> Result<Vec<Fate>> {
    let (mut service, started, mut fates) =
        (ProveServiceClient::new(channel.clone()), SystemTime::now(), JoinSet::new());
    let since = move |time: SystemTime| time.duration_since(started).unwrap_or_default().as_secs_f64();
    for (place, job) in jobs.iter().enumerate() {
        let job_id = service.submit_job(job.message.clone()).await?.into_inner().job.unwrap_or_default().job_id;
        let (mut service, arrived) = (service.clone(), since(SystemTime::now()));
        fates.spawn(async move {
            let request = v1::WatchJobRequest { job_id: job_id.clone(), ..Default::default() };
            let mut changes = service.watch_job(request).await?.into_inner();
            while changes.message().await?.is_some() {}
            let (done, request) = (since(SystemTime::now()), v1::ExplainJobRequest { job_id, ..Default::default() });
            let v1::ExplainJobResponse { job, decision } = service.explain_job(request).await?.into_inner();
            let (job, decision) = job.zip(decision).context("a job has no decision")?;
            ensure!(job.state() == JobState::Done, "a job was not proved: {}", job.error);
            let sealed = since(decision.time.unwrap_or_default().try_into()?);
            Ok((place, Fate { arrived, sealed, done, sequence: job.sequence(), decision }))
        });
    }
    Ok(fates.join_all().await.into_iter().collect::<Result<BTreeMap<_, _>>>()?.into_values().collect())
}

/// The line through pairs of hashes and seconds that has the least sum of squared relative errors.
fn fit(points: impl Iterator<Item = (f64, f64)>) -> Cost {
    let add = |sums: [f64; 5], (hashes, seconds): (f64, f64)| {
        let (x, y) = (1.0 / seconds, hashes / seconds);
        std::array::from_fn(|sum| sums[sum] + [x * x, x * y, y * y, x, y][sum])
    };
    let [xx, xy, yy, x, y] = points.fold([0.0; 5], add);
    let determinant = xx * yy - xy * xy;
    Cost { fixed: (x * yy - y * xy) / determinant, per_hash: (y * xx - x * xy) / determinant }
}

/// A first run warms the server's forecasts and calibrates the simulator. Both are judged on a second, of other jobs.
pub async fn run(channel: Channel, seed: u64) -> Result<()> {
    let mut workload = Workload::new(seed);
    let warm_up = Vec::from_iter((0..60).map(|place| job(&mut workload, KINDS[place % 2], 0, true)));
    let jobs =
        Vec::from_iter((0..150).map(|place| job(&mut workload, KINDS[place as usize % 2], place % 8, place % 3 == 0)));

    let (warmed, mut costs) = (prove(&channel, &warm_up).await?, Costs::CORE);
    for kind in KINDS {
        let points =
            warm_up.iter().zip(&warmed).map(|(job, fate)| (job.work.hashes(kind) as f64, fate.done - fate.sealed));
        let cost @ Cost { fixed, per_hash } = fit(points.filter(|&(hashes, _)| hashes > 0.0));
        println!("calibrated {kind:?}: {:.1} ms a bundle and {:.1} µs a hash", 1e3 * fixed, 1e6 * per_hash);
        costs.0[kind as usize] = cost;
    }

    let fates = prove(&channel, &jobs).await?;
    let bundles: BTreeMap<_, _> = fates.iter().map(|fate| ((&fate.decision.feed, fate.sequence), fate)).collect();
    let error = |fate: &&Fate| 100.0 * (fate.decision.forecast_seconds / (fate.done - fate.sealed) - 1.0).abs();
    let [median, most] = [0.5, 0.9].map(|share| quantile(bundles.values().map(error).collect(), share));
    println!(
        "forecasts of {} bundles: off by {median:.1}% at the median, and {most:.1}% at the 90th percentile",
        bundles.len()
    );

    let workers = BTreeSet::from_iter(fates.iter().map(|fate| &fate.decision.worker)).len();
    let request = |((job, fate), id): ((&Job, &Fate), i64)| {
        let (feed, exclusive) = (job.message.feed[..].into(), job.message.exclusive);
        Request { id, feed, work: job.work, worth: 1.0, arrived: fate.arrived, due: f64::INFINITY, exclusive }
    };
    let requests = Vec::from_iter(jobs.iter().zip(&fates).zip(0..).map(request));
    let simulated =
        simulate(&vec![Machine { guess: costs, ..Machine::sound(costs) }; workers], &requests, Policy::default(), seed);
    let hashes: u64 = jobs.iter().flat_map(|job| KINDS.map(|kind| job.work.hashes(kind))).sum();
    let [real, expected] =
        [fates.iter().map(|fate| fate.done).fold(0.0, f64::max), simulated.end].map(|end| hashes as f64 / end);
    println!(
        "{workers} workers proved {real:.0} hashes a second; simulated, {expected:.0} in {} bundles: {:+.1}%",
        simulated.bundles.len(),
        100.0 * (expected / real - 1.0)
    );
    Ok(())
}
