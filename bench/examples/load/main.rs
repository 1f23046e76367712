//! A load generator: sends checks to a server, holds every verdict against the truth, and reports latency.
//!
//! With `--rate` the loop is open: each check is due at a fixed time whatever became of the others, and its latency
//! counts from then. With `--callers` each caller waits for its last verdict, which finds the most that a server carries.

#[path = "../../benches/support/peers.rs"]
mod peers;
mod traffic;

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use hdrhistogram::Histogram;
use proofhouse_proto::v1::verify_service_client::VerifyServiceClient;
use proofhouse_proto::{Client, v1};
use proofhouse_verifier::{RefusalKind, Verdict};
use tokio::task::JoinSet;
use traffic::{Kind, Traffic};

#[derive(Parser)]
#[command(about = "Loads a Proofhouse server, and checks every verdict")]
struct Args {
    /// The server
    #[arg(long, default_value = "http://127.0.0.1:7420")]
    server: String,
    /// What to send
    #[arg(long, value_enum, default_value = "dual")]
    kind: Kind,
    /// Checks to send in all
    #[arg(long, default_value_t = 30_000)]
    checks: usize,
    /// Distinct ML-DSA keys or streams [default: one for each check, up to 65,536]
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    keys: Option<u32>,
    /// Checks in each request
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    batch: u32,
    /// Checks a second, in an open loop
    #[arg(long, required_unless_present = "callers", value_parser = clap::value_parser!(u32).range(1..))]
    rate: Option<u32>,
    /// Callers with a connection each, in a closed loop
    #[arg(long, conflicts_with = "rate", value_parser = clap::value_parser!(u32).range(1..))]
    callers: Option<u32>,
    /// The server's process, if it is on this Linux machine: reports its CPU time and memory beside a peer's time
    #[arg(long)]
    pid: Option<u32>,
}

/// An open loop spreads over this many connections, and gives up on a request rather than hold more than this many.
const CONNECTIONS: u32 = 8;
const MOST_IN_FLIGHT: usize = 8192;

struct Tally {
    /// Microseconds, for each check that got a verdict, and for each that was refused.
    judged: Histogram<u64>,
    refused: Histogram<u64>,
    wrong: u64,
    unsent: usize,
}

type Answer = (Duration, Vec<(Verdict, bool)>);

impl Tally {
    fn count(&mut self, (latency, verdicts): Answer) {
        for (verdict, valid) in verdicts {
            let refused = matches!(verdict, Verdict::Refused(_));
            self.wrong += u64::from(!refused && (verdict == Verdict::Valid) != valid);
            if refused { &mut self.refused } else { &mut self.judged }.saturating_record(latency.as_micros() as u64);
        }
    }
}

fn percentiles(latencies: &Histogram<u64>) -> String {
    let at = |quantile| Duration::from_micros(latencies.value_at_quantile(quantile));
    format!(
        "50% {:.2?}, 90% {:.2?}, 99% {:.2?}, 99.9% {:.2?}, most {:.2?}",
        at(0.5),
        at(0.9),
        at(0.99),
        at(0.999),
        at(1.0)
    )
}

/// A process's seconds on a CPU, and its peak memory.
fn usage(pid: u32) -> Result<(f64, String)> {
    let mut nanoseconds = 0;
    for task in std::fs::read_dir(format!("/proc/{pid}/task"))? {
        let schedule = std::fs::read_to_string(task?.path().join("schedstat"))?;
        nanoseconds += schedule.split(' ').next().unwrap_or_default().parse::<u64>()?;
    }
    let status = std::fs::read_to_string(format!("/proc/{pid}/status"))?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).context("no peak memory")?;
    Ok((nanoseconds as f64 / 1e9, peak.trim().to_owned()))
}

async fn load(args: &Args, traffic: &Arc<Traffic>) -> Result<Tally> {
    let mut services = Vec::new();
    for _ in 0..args.callers.unwrap_or(CONNECTIONS) {
        services.push(VerifyServiceClient::new(
            Client::endpoint(&args.server)?.connect().await.context("cannot reach the server")?,
        ));
    }
    let histogram = || Histogram::new_with_max(3_600_000_000, 3);
    let mut tally = Tally { judged: histogram()?, refused: histogram()?, wrong: 0, unsent: 0 };
    let (mut in_flight, started) = (JoinSet::<Result<(usize, Answer)>>::new(), Instant::now());
    for (request, first) in (0..args.checks).step_by(args.batch as usize).enumerate() {
        let indices = first..args.checks.min(first + args.batch as usize);
        let (mut caller, mut due) = (request % services.len(), Instant::now());
        if let Some(rate) = args.rate {
            due = started + Duration::from_secs_f64(first as f64 / f64::from(rate));
            std::thread::sleep(due.saturating_duration_since(Instant::now()));
            while let Some(done) = in_flight.try_join_next() {
                tally.count(done??.1);
            }
            if in_flight.len() >= MOST_IN_FLIGHT {
                tally.unsent += indices.len();
                continue;
            }
        } else if request >= services.len() {
            let (free, answer) = in_flight.join_next().await.context("a caller is waiting")???;
            tally.count(answer);
            (caller, due) = (free, Instant::now());
        }
        let (mut service, traffic) = (services[caller].clone(), traffic.clone());
        in_flight.spawn(async move {
            let checks =
                indices.map(|index| traffic.check(index)).map(|(check, valid)| (v1::Check::from(&check), valid));
            let (checks, truths): (Vec<_>, Vec<_>) = checks.unzip();
            let verdicts: Vec<_> = match service.verify(v1::VerifyRequest { checks }).await {
                Err(status) if status.code() == tonic::Code::ResourceExhausted => {
                    vec![Verdict::Refused(RefusalKind::Busy.because(status.message())); truths.len()]
                }
                response => response?.into_inner().verdicts.into_iter().map(Verdict::from).collect(),
            };
            ensure!(verdicts.len() == truths.len(), "the server gave the wrong number of verdicts");
            Ok((caller, (due.elapsed(), verdicts.into_iter().zip(truths).collect())))
        });
    }
    while let Some(done) = in_flight.join_next().await {
        tally.count(done??.1);
    }
    Ok(tally)
}

/// The peer for this traffic, and its seconds for one check.
fn peer(kind: Kind, traffic: &Traffic) -> (&'static str, f64) {
    let (name, verify): (_, fn(&_)) = match kind {
        Kind::Dual => ("fips204 and fips205", peers::ledger),
        Kind::MlDsa => ("libcrux", peers::libcrux),
        Kind::Settlement => ("the sha3 crate", |check| assert_eq!(check.judge_plainly(), Verdict::Valid)),
    };
    let checks: Vec<_> = (0..64).map(|index| traffic.check(index).0).collect();
    let time = |_| {
        let started = Instant::now();
        checks.iter().for_each(verify);
        started.elapsed().as_secs_f64() / checks.len() as f64
    };
    (name, (0..10).map(time).fold(f64::INFINITY, f64::min))
}

fn main() -> Result<()> {
    let args = Args::parse();
    let keys = args.keys.map_or(args.checks.clamp(1, 1 << 16), |keys| keys as usize);
    eprintln!("making checks under {keys} keys");
    let traffic = Arc::new(Traffic::new(args.kind, keys, SystemTime::UNIX_EPOCH.elapsed()?.as_nanos() as u64));

    let (before, started) = (args.pid.map(usage).transpose()?, Instant::now());
    let tally = tokio::runtime::Runtime::new()?.block_on(load(&args, &traffic))?;
    let (seconds, judged) = (started.elapsed().as_secs_f64(), tally.judged.len());
    println!(
        "{judged} verdicts in {seconds:.2} s, {:.0} a second: {}",
        judged as f64 / seconds,
        percentiles(&tally.judged)
    );
    if !tally.refused.is_empty() {
        println!("{} refused: {}", tally.refused.len(), percentiles(&tally.refused));
    }
    if tally.unsent > 0 {
        println!("{} never sent, as {MOST_IN_FLIGHT} requests were unanswered", tally.unsent);
    }
    if let (Some(pid), Some((before, _))) = (args.pid, before) {
        let ((after, peak), (name, theirs)) = (usage(pid)?, peer(args.kind, &traffic));
        let ours = (after - before) / judged as f64;
        println!(
            "server: {:.1} µs of CPU a verdict, {:.2} times as fast as {name}; peak memory {peak}",
            1e6 * ours,
            theirs / ours
        );
    }
    ensure!(tally.wrong == 0, "{} verdicts were wrong", tally.wrong);
    Ok(())
}
