//! Verdicts through gRPC.
//!
//! In a closed loop, each caller waits for its last answer, which finds the server's peak rate. In an open loop, each
//! request is due at a fixed time regardless of the others, and its latency counts from that time.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use hdrhistogram::Histogram;
use proofhouse_proto::v1::verify_service_client::VerifyServiceClient;
use proofhouse_proto::{Connection, v1};
use proofhouse_verifier::{RefusalKind, Scheme, Verdict};
use tokio::task::JoinSet;
use tonic::Code;

use super::checks::{self, is_forged};
use super::comparison::{HASH_BASED, LATTICE, LEAVES, MainKernel, WALKS};
use super::error::{MeasureError, Result, ensure_correct};
use super::server::TargetServer;
use super::setup::BenchSetup;
use super::timing::{RUNS, summarize};
use super::traffic::{Source, Traffic};
use super::{flood, jobs};
use crate::results::{Latency, Row};

/// An open loop holds at most this many requests. Later ones wait, and their latency shows it.
const MAX_IN_FLIGHT: usize = 8192;

/// A workload of requests.
pub struct ServiceWorkload {
    pub name: &'static str,
    unit: &'static str,
    source: Source,
    kernel: MainKernel,
    /// The checks in each request.
    batch: usize,
    /// The requests of one run, for each core, in a standard run.
    requests: usize,
    pacing: Pacing,
    pub meanwhile: Meanwhile,
}

/// What else keeps the server busy.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Meanwhile {
    Nothing,
    Proving,
    /// Eight senders of the largest requests.
    Flooding,
}

#[derive(Clone, Copy)]
enum Pacing {
    /// This many callers for each core.
    Closed(usize),
    /// This many checks a second.
    Open(u32),
}

const SETTLEMENTS: ServiceWorkload = ServiceWorkload {
    name: "settlement",
    unit: "settlement",
    source: Source::Each(checks::settlement),
    kernel: WALKS,
    batch: 256,
    requests: 8,
    pacing: Pacing::Closed(2),
    meanwhile: Meanwhile::Nothing,
};
const DUALS: ServiceWorkload = ServiceWorkload {
    name: "dual",
    unit: "signature",
    source: Source::Duals,
    kernel: HASH_BASED,
    batch: 128,
    ..SETTLEMENTS
};
const LATENCY: ServiceWorkload =
    ServiceWorkload { name: "dual-latency", batch: 1, requests: 256, pacing: Pacing::Open(1000), ..DUALS };

pub static WORKLOADS: [ServiceWorkload; 8] = [
    SETTLEMENTS,
    ServiceWorkload {
        name: "storage",
        unit: "deal",
        source: Source::Each(checks::deal),
        kernel: LEAVES,
        batch: 64,
        ..SETTLEMENTS
    },
    ServiceWorkload {
        name: "ml-dsa-44",
        unit: "signature",
        source: Source::Each(|seed| checks::new_key(Scheme::MlDsa44, seed)),
        kernel: LATTICE,
        ..SETTLEMENTS
    },
    DUALS,
    ServiceWorkload { name: "dual-alone", batch: 1, requests: 512, pacing: Pacing::Closed(32), ..DUALS },
    LATENCY,
    ServiceWorkload { name: "dual-latency-proving", meanwhile: Meanwhile::Proving, ..LATENCY },
    ServiceWorkload { name: "dual-latency-flooded", meanwhile: Meanwhile::Flooding, ..LATENCY },
];

/// The latencies of checks, in microseconds.
struct Latencies {
    judged: Histogram<u64>,
    refused: Histogram<u64>,
    last_refusal: String,
}

/// The index of a request's first check, the request's latency, and its verdicts.
type Answer = (usize, Duration, Vec<Verdict>);

impl ServiceWorkload {
    pub fn measure(&self, setup: &BenchSetup, server: &TargetServer) -> Result<Row> {
        let pacing = server.rate.map_or(self.pacing, Pacing::Open);
        let cores = if matches!(self.pacing, Pacing::Open(_)) { 2 } else { setup.width };
        let usual = self.batch * self.requests * cores * setup.size.pick([1, 8, 16]) / 8;
        let each_run = server.checks.map_or(usual, |checks| checks.div_ceil(RUNS + 1));
        let traffic = Arc::new(Traffic::new(self.source, each_run * (RUNS + 1)));

        let mut latencies = Latencies::new();
        let before = server.device_results(self.kernel.0)?;
        let mut run = |run: usize| {
            let indices = run * each_run..(run + 1) * each_run;
            let judged_before = latencies.judged.len();
            let send = self.send(server, pacing, setup.width, &traffic, indices, &mut latencies);
            let (sent, run_time) = server.callers.time(send);
            match sent.map(|()| latencies.judged.len() - judged_before)? {
                0 => Err(MeasureError::Server(format!("refused every check: {}", latencies.last_refusal))),
                judged => Ok(run_time.per(judged)),
            }
        };
        let mut runs = || (0..=RUNS).map(&mut run).collect::<Result<Vec<_>>>();
        let run_times = match self.meanwhile {
            Meanwhile::Nothing => runs(),
            Meanwhile::Proving => jobs::while_proving(setup, server, runs),
            Meanwhile::Flooding => flood::while_flooding(server, runs),
        }?;
        let from_devices = server.device_results(self.kernel.0)?.saturating_sub(before);
        Ok(Row {
            workload: self.name.into(),
            unit: self.unit.into(),
            count: each_run as u64,
            check_bytes: checks::wire_bytes(&[traffic.check(0)]) as f64,
            device_share: self.kernel.share(from_devices, latencies.judged.len()),
            latency: Some(latencies.latency()),
            fixed_rate: if let Pacing::Open(rate) = pacing { Some(rate) } else { None },
            ..server.row(summarize(&run_times))
        })
    }

    async fn send(
        &self,
        server: &TargetServer,
        pacing: Pacing,
        cores: usize,
        traffic: &Arc<Traffic>,
        indices: Range<usize>,
        latencies: &mut Latencies,
    ) -> Result<()> {
        let mut in_flight = JoinSet::<Result<Answer>>::new();
        let started = Instant::now();
        let max_in_flight = if let Pacing::Closed(callers) = pacing { callers * cores } else { MAX_IN_FLIGHT };
        for (first, connection) in indices.clone().step_by(self.batch).zip(server.connections.iter().cycle()) {
            if in_flight.len() >= max_in_flight
                && let Some(answer) = in_flight.join_next().await
            {
                latencies.count(answer.map_err(std::io::Error::from)??)?;
            }
            let due = match pacing {
                Pacing::Closed(_) => Instant::now(),
                Pacing::Open(rate) => started + Duration::from_secs((first - indices.start) as u64) / rate,
            };
            // Tokio's timer rounds to a millisecond. Blocking is safe here, because this thread runs no other task.
            std::thread::sleep(due.saturating_duration_since(Instant::now()));
            let batch = first..indices.end.min(first + self.batch);
            in_flight.spawn(request(connection.clone(), traffic.clone(), batch, due));
        }
        in_flight.join_all().await.into_iter().try_for_each(|answer| latencies.count(answer?))
    }
}

async fn request(connection: Connection, traffic: Arc<Traffic>, batch: Range<usize>, due: Instant) -> Result<Answer> {
    let checks = batch.clone().map(|index| (&traffic.check(index)).into()).collect();
    let verdicts: Vec<_> = match VerifyServiceClient::new(connection).verify(v1::VerifyRequest { checks }).await {
        Err(status) if status.code() == Code::ResourceExhausted => {
            vec![Verdict::Refused(RefusalKind::Busy.because(status.message())); batch.len()]
        }
        response => response?.into_inner().verdicts.into_iter().map(Verdict::from).collect(),
    };
    ensure_correct(verdicts.len() == batch.len(), "the server").map(|()| (batch.start, due.elapsed(), verdicts))
}

impl Latencies {
    fn new() -> Self {
        let up_to_an_hour = || Histogram::new_with_max(3_600_000_000, 3).expect("the bounds are fixed");
        Self { judged: up_to_an_hour(), refused: up_to_an_hour(), last_refusal: String::new() }
    }

    fn count(&mut self, (first, latency, verdicts): Answer) -> Result<()> {
        let micros = latency.as_micros() as u64;
        for (index, verdict) in (first..).zip(verdicts) {
            if let Verdict::Refused(refusal) = verdict {
                self.refused.saturating_record(micros);
                self.last_refusal = refusal.to_string();
            } else {
                ensure_correct((verdict == Verdict::Valid) != is_forged(index), "the server")?;
                self.judged.saturating_record(micros);
            }
        }
        Ok(())
    }

    fn latency(&self) -> Latency {
        let at = |latencies: &Histogram<u64>, quantile| latencies.value_at_quantile(quantile) as f64 / 1e6;
        let median = at(&self.judged, 0.5);
        let p99 = at(&self.judged, 0.99);
        Latency { median, p99, refused: self.refused.len(), refusal_p99: at(&self.refused, 0.99) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_that_accepts_a_forgery_ends_the_run_and_one_that_refuses_is_counted() {
        let mut latencies = Latencies::new();
        let busy = Verdict::Refused(RefusalKind::Busy.because("full"));
        latencies.count((0, Duration::from_millis(1), vec![Verdict::Valid, busy])).unwrap();
        assert_eq!((latencies.judged.len(), latencies.latency().refused), (1, 1));
        assert!(latencies.count((0, Duration::ZERO, vec![Verdict::Valid; 2])).is_err());
    }
}
