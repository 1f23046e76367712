//! Runs real jobs on a server, and compares the result with the scheduler's forecasts and with the simulator.

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use proofhouse_batch::schedule::{Cost, Costs, Kind, Policy, Request, Work};
use proofhouse_batch::simulation::{Machine, simulate};
use proofhouse_proto::Connection;
use proofhouse_proto::v1::prove_service_client::ProveServiceClient;
use proofhouse_proto::v1::{self, JobState};
use rand::RngExt;
use tokio::task::JoinSet;

use super::seed::FIRST_SEED;
use crate::Workload;
use crate::measure::error::{MeasureError, Result};
use crate::measure::jobs::FEED;
use crate::measure::server::TargetServer;
use crate::measure::size::RunSize;
use crate::measure::timing::median;
use crate::results::Replay;

const KINDS: [Kind; 2] = [Kind::Chains, Kind::Trees];

/// A job in both forms: the server's request, and the simulator's work.
struct Job {
    message: v1::SubmitJobRequest,
    work: Work,
}

/// What happened to a job. Times are in seconds since the first submission.
struct JobOutcome {
    arrived: f64,
    sealed: f64,
    done: f64,
    sequence: u64,
    decision: v1::Decision,
}

/// A job of between one and `most` settlements or storage deals, on a logarithmic scale.
fn job(workload: &mut Workload, kind: Kind, most: f64, feed: usize, exclusive: bool) -> Job {
    let count = most.powf(workload.0.random()) as usize;
    let check = |_| if kind == Kind::Trees { workload.typical_deal() } else { workload.typical_jump(512) };
    let checks = Vec::from_iter((0..count).map(check));
    let work = Work::of(kind, checks.iter().flat_map(|check| check.hashes()).sum());
    let feed = format!("{FEED}-{feed}");
    let checks = checks.iter().map(Into::into).collect();
    Job { message: v1::SubmitJobRequest { feed, checks, exclusive, ..Default::default() }, work }
}

/// Submits the jobs as fast as the server takes them. The server's clock must agree with ours.
async fn prove(connection: &Connection, jobs: &[Job]) -> Result<Vec<JobOutcome>> {
    let mut service = ProveServiceClient::new(connection.clone());
    let started = SystemTime::now();
    let mut outcomes = JoinSet::new();
    let since = move |time: SystemTime| time.duration_since(started).unwrap_or_default().as_secs_f64();
    for (place, job) in jobs.iter().enumerate() {
        let job_id = service.submit_job(job.message.clone()).await?.into_inner().job.unwrap_or_default().job_id;
        let mut service = service.clone();
        let arrived = since(SystemTime::now());
        outcomes.spawn(async move {
            let request = v1::WatchJobRequest { job_id: job_id.clone(), ..Default::default() };
            let mut changes = service.watch_job(request).await?.into_inner();
            while changes.message().await?.is_some() {}
            let done = since(SystemTime::now());
            let request = v1::ExplainJobRequest { job_id, ..Default::default() };
            let v1::ExplainJobResponse { job, decision, .. } = service.explain_job(request).await?.into_inner();
            let job = job.unwrap_or_default();
            let decision = decision.unwrap_or_default();
            let sealed = decision.time.and_then(|time| time.try_into().ok()).filter(|_| job.state() == JobState::Done);
            let sealed = since(sealed.ok_or_else(|| MeasureError::unproved(&job))?);
            Ok((place, JobOutcome { arrived, sealed, done, sequence: job.sequence(), decision }))
        });
    }
    Ok(outcomes.join_all().await.into_iter().collect::<Result<BTreeMap<_, _>>>()?.into_values().collect())
}

/// Fits a line to pairs of hashes and seconds, minimizing the sum of squared relative errors.
fn fit(points: impl Iterator<Item = (f64, f64)>) -> Cost {
    let add = |sums: [f64; 5], (hashes, seconds): (f64, f64)| {
        let (x, y) = (1.0 / seconds, hashes / seconds);
        std::array::from_fn(|sum| sums[sum] + [x * x, x * y, y * y, x, y][sum])
    };
    let [xx, xy, yy, x, y] = points.fold([0.0; 5], add);
    let determinant = xx * yy - xy * xy;
    // With few points, noise can make a coefficient negative, and the simulator needs positive times.
    let [fixed, per_hash] = [x * yy - y * xy, y * xx - x * xy].map(|minor| (minor / determinant).max(1e-9));
    Cost { fixed, per_hash }
}

/// A first run trains the server's forecasts and calibrates the simulator. A second run, of other jobs, tests both.
pub fn measure(size: RunSize, server: &TargetServer) -> Result<Replay> {
    let (warming, judged, most) = size.pick([(8, 6, 16.0), (30, 60, 128.0), (60, 150, 128.0)]);
    let mut workload = Workload::new(FIRST_SEED);
    let warm_up = Vec::from_iter((0..warming).map(|place| job(&mut workload, KINDS[place % 2], most, 0, true)));
    let jobs = (0..judged).map(|place| job(&mut workload, KINDS[place % 2], most, place % 8, place % 3 == 0));
    let jobs = Vec::from_iter(jobs);
    let run = |jobs| server.callers.runtime.block_on(prove(&server.connections[0], jobs));

    let warmed = run(&warm_up)?;
    let mut costs = Costs::CORE;
    for kind in KINDS {
        let points = warm_up
            .iter()
            .zip(&warmed)
            .map(|(job, outcome)| (job.work.hashes(kind) as f64, outcome.done - outcome.sealed));
        costs.0[kind as usize] = fit(points.filter(|&(hashes, _)| hashes > 0.0));
    }

    let outcomes = run(&jobs)?;
    let bundles: BTreeMap<_, _> =
        outcomes.iter().map(|outcome| ((&outcome.decision.feed, outcome.sequence), outcome)).collect();
    let error =
        |outcome: &&JobOutcome| (outcome.decision.forecast_seconds / (outcome.done - outcome.sealed) - 1.0).abs();
    let forecast_error = median(bundles.values().map(error).collect());

    let workers = BTreeSet::from_iter(outcomes.iter().map(|outcome| &outcome.decision.worker)).len();
    let request = |((job, outcome), id): ((&Job, &JobOutcome), i64)| {
        let feed = job.message.feed[..].into();
        let exclusive = job.message.exclusive;
        Request { id, feed, work: job.work, worth: 1.0, arrived: outcome.arrived, due: f64::INFINITY, exclusive }
    };
    let requests = Vec::from_iter(jobs.iter().zip(&outcomes).zip(0..).map(request));
    let simulated = simulate(
        &vec![Machine { initial_costs: costs, ..Machine::healthy(costs) }; workers],
        &requests,
        Policy::default(),
        FIRST_SEED,
    );
    let hashes: u64 = jobs.iter().flat_map(|job| KINDS.map(|kind| job.work.hashes(kind))).sum();
    let [rate, simulated_rate] =
        [outcomes.iter().map(|outcome| outcome.done).fold(0.0, f64::max), simulated.end].map(|end| hashes as f64 / end);
    Ok(Replay { workers, bundles: bundles.len(), forecast_error, rate, simulated_rate })
}
