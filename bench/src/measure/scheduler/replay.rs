//! A real run, beside its forecasts and its simulation.

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use proofhouse_batch::schedule::{Cost, Costs, Kind, Policy, Request, Work};
use proofhouse_batch::simulation::{Machine, simulate};
use proofhouse_proto::Connection;
use proofhouse_proto::v1::prove_service_client::ProveServiceClient;
use proofhouse_proto::v1::{self, JobState};
use rand::RngExt;
use tokio::task::JoinSet;

use super::FIRST_SEED;
use crate::Workload;
use crate::measure::jobs::FEED;
use crate::measure::timing::median;
use crate::measure::{MeasureError, Result, Server, Size};
use crate::results::Replay;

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

/// From one to `most` settlements or storage deals.
fn job(workload: &mut Workload, kind: Kind, most: f64, feed: usize, exclusive: bool) -> Job {
    let count = most.powf(workload.0.random()) as usize;
    let check = |_| if kind == Kind::Trees { workload.typical_deal() } else { workload.typical_jump(512) };
    let checks = Vec::from_iter((0..count).map(check));
    let work = Work::of(kind, checks.iter().flat_map(|check| check.hashes()).sum());
    let (feed, checks) = (format!("{FEED}-{feed}"), checks.iter().map(Into::into).collect());
    Job { message: v1::SubmitJobRequest { feed, checks, exclusive, ..Default::default() }, work }
}

/// Submits the jobs as fast as the server takes them. The server's clock must agree with ours.
async fn prove(connection: &Connection, jobs: &[Job]) -> Result<Vec<Fate>> {
    let (mut service, started, mut fates) =
        (ProveServiceClient::new(connection.clone()), SystemTime::now(), JoinSet::new());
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
            let (job, decision) = (job.unwrap_or_default(), decision.unwrap_or_default());
            let sealed = decision.time.and_then(|time| time.try_into().ok()).filter(|_| job.state() == JobState::Done);
            let sealed = since(sealed.ok_or_else(|| MeasureError::unproved(&job))?);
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
    // Noise can tip a line through few points below zero, and no simulated time may be.
    let [fixed, per_hash] = [x * yy - y * xy, y * xx - x * xy].map(|minor| (minor / determinant).max(1e-9));
    Cost { fixed, per_hash }
}

/// A first run warms the server's forecasts and calibrates the simulator. Both are judged on a second, of other jobs.
pub fn measure(size: Size, server: &Server) -> Result<Replay> {
    let (warming, judged, most) = size.pick([(8, 6, 16.0), (30, 60, 128.0), (60, 150, 128.0)]);
    let mut workload = Workload::new(FIRST_SEED);
    let warm_up = Vec::from_iter((0..warming).map(|place| job(&mut workload, KINDS[place % 2], most, 0, true)));
    let jobs = (0..judged).map(|place| job(&mut workload, KINDS[place % 2], most, place % 8, place % 3 == 0));
    let (jobs, run) = (Vec::from_iter(jobs), |jobs| server.runtime.block_on(prove(&server.connections[0], jobs)));

    let (warmed, mut costs) = (run(&warm_up)?, Costs::CORE);
    for kind in KINDS {
        let points =
            warm_up.iter().zip(&warmed).map(|(job, fate)| (job.work.hashes(kind) as f64, fate.done - fate.sealed));
        costs.0[kind as usize] = fit(points.filter(|&(hashes, _)| hashes > 0.0));
    }

    let fates = run(&jobs)?;
    let bundles: BTreeMap<_, _> = fates.iter().map(|fate| ((&fate.decision.feed, fate.sequence), fate)).collect();
    let error = |fate: &&Fate| (fate.decision.forecast_seconds / (fate.done - fate.sealed) - 1.0).abs();
    let forecast_error = median(bundles.values().map(error).collect());

    let workers = BTreeSet::from_iter(fates.iter().map(|fate| &fate.decision.worker)).len();
    let request = |((job, fate), id): ((&Job, &Fate), i64)| {
        let (feed, exclusive) = (job.message.feed[..].into(), job.message.exclusive);
        Request { id, feed, work: job.work, worth: 1.0, arrived: fate.arrived, due: f64::INFINITY, exclusive }
    };
    let requests = Vec::from_iter(jobs.iter().zip(&fates).zip(0..).map(request));
    let simulated = simulate(
        &vec![Machine { guess: costs, ..Machine::sound(costs) }; workers],
        &requests,
        Policy::default(),
        FIRST_SEED,
    );
    let hashes: u64 = jobs.iter().flat_map(|job| KINDS.map(|kind| job.work.hashes(kind))).sum();
    let [rate, simulated_rate] =
        [fates.iter().map(|fate| fate.done).fold(0.0, f64::max), simulated.end].map(|end| hashes as f64 / end);
    Ok(Replay { workers, bundles: bundles.len(), forecast_error, rate, simulated_rate })
}
