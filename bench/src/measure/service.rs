//! Verdicts through gRPC.
//!
//! In a closed loop each caller waits for its last answer, which finds the most that a server carries. In an open one
//! each request is due at a fixed time whatever became of the others, and its latency counts from then.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use hdrhistogram::Histogram;
use proofhouse_proto::v1::verify_service_client::VerifyServiceClient;
use proofhouse_proto::{Connection, v1};
use proofhouse_verifier::{RefusalKind, Scheme, Verdict};
use tokio::runtime::Handle;
use tokio::task::JoinSet;
use tonic::{Code, Status};

use super::checks::{self, is_forged};
use super::timing::{Lap, RUNS, summarize};
use super::traffic::{Source, Traffic};
use super::verdicts::{HASH_BASED, LATTICE, LEAVES, MainKernel, WALKS};
use super::{MeasureError, Result, Rig, expect_right, jobs};
use crate::results::{Group, Latency, Row, Scope, Time};

/// An open loop holds at most this many requests. Later ones wait, and their latency shows it.
const MOST_IN_FLIGHT: usize = 8192;

/// A server to load.
pub struct Server {
    /// As the rows show it.
    pub name: String,
    /// Whether it is this process's own.
    pub is_local: bool,
    /// At least one. Requests take turns on them.
    pub connections: Vec<Connection>,
    /// What the connections run on.
    pub runtime: Handle,
    /// Checks a second. It makes every loop an open one.
    pub rate: Option<u32>,
    /// The checks to send for each workload, in place of what the size of the run gives.
    pub checks: Option<usize>,
}

/// A workload of requests.
pub struct Load {
    pub name: &'static str,
    unit: &'static str,
    source: Source,
    kernel: MainKernel,
    /// The checks in each request.
    batch: usize,
    /// The requests of one run, for each core, in a standard run.
    requests: usize,
    pacing: Pacing,
    /// Whether the server proves all the while.
    pub beside_proofs: bool,
}

#[derive(Clone, Copy)]
enum Pacing {
    /// This many callers for each core.
    Closed(usize),
    /// This many checks a second.
    Open(u32),
}

const SETTLEMENTS: Load = Load {
    name: "settlement",
    unit: "settlement",
    source: Source::Each(checks::settlement),
    kernel: WALKS,
    batch: 256,
    requests: 8,
    pacing: Pacing::Closed(2),
    beside_proofs: false,
};
const DUALS: Load =
    Load { name: "dual", unit: "signature", source: Source::Duals, kernel: HASH_BASED, batch: 128, ..SETTLEMENTS };
const LATENCY: Load = Load { name: "dual-latency", batch: 1, requests: 256, pacing: Pacing::Open(1000), ..DUALS };

pub static LOADS: [Load; 7] = [
    SETTLEMENTS,
    Load {
        name: "storage",
        unit: "deal",
        source: Source::Each(checks::deal),
        kernel: LEAVES,
        batch: 64,
        ..SETTLEMENTS
    },
    Load {
        name: "ml-dsa-44",
        unit: "signature",
        source: Source::Each(|seed| checks::new_key(Scheme::MlDsa44, seed)),
        kernel: LATTICE,
        ..SETTLEMENTS
    },
    DUALS,
    Load { name: "dual-alone", batch: 1, requests: 512, pacing: Pacing::Closed(32), ..DUALS },
    LATENCY,
    Load { name: "dual-latency-proving", beside_proofs: true, ..LATENCY },
];

/// The latencies of checks, in microseconds.
struct Tally {
    judged: Histogram<u64>,
    refused: Histogram<u64>,
    last_refusal: String,
}

/// The first check of a request, how long it took, and the verdicts.
type Answer = (usize, Duration, Vec<Verdict>);

impl From<Status> for MeasureError {
    fn from(status: Status) -> Self {
        Self::Server(format!("answered {:?}: {}", status.code(), status.message()))
    }
}

impl Load {
    pub fn measure(&self, rig: &Rig, server: &Server) -> Result<Row> {
        let pacing = server.rate.map_or(self.pacing, Pacing::Open);
        let cores = if matches!(self.pacing, Pacing::Open(_)) { 2 } else { rig.width };
        let usual = self.batch * self.requests * cores * rig.size.pick([1, 8, 16]) / 8;
        let each_run = server.checks.map_or(usual, |checks| checks.div_ceil(RUNS + 1));
        let traffic = Arc::new(Traffic::new(self.source, each_run * (RUNS + 1)));

        let (mut tally, before) = (Tally::new(), server.device_results(self.kernel.0)?);
        let mut run = |run: usize| {
            let (indices, judged_before) = (run * each_run..(run + 1) * each_run, tally.judged.len());
            let send = self.send(server, pacing, rig.width, &traffic, indices, &mut tally);
            let (sent, lap) = Lap::of(|| server.runtime.block_on(send));
            match sent.map(|()| tally.judged.len() - judged_before)? {
                0 => Err(MeasureError::Server(format!("refused every check: {}", tally.last_refusal))),
                judged => Ok(lap.per(judged)),
            }
        };
        let mut runs = || (0..=RUNS).map(&mut run).collect::<Result<Vec<_>>>();
        let laps = if self.beside_proofs { jobs::while_proving(rig, server, runs) } else { runs() }?;
        let from_devices = server.device_results(self.kernel.0)?.saturating_sub(before);
        Ok(Row {
            workload: self.name.into(),
            unit: self.unit.into(),
            count: each_run as u64,
            check_bytes: checks::wire_bytes(&[traffic.check(0)]) as f64,
            device_share: self.kernel.share(from_devices, tally.judged.len()),
            latency: Some(tally.latency()),
            ..server.row(summarize(&laps))
        })
    }

    async fn send(
        &self,
        server: &Server,
        pacing: Pacing,
        cores: usize,
        traffic: &Arc<Traffic>,
        indices: Range<usize>,
        tally: &mut Tally,
    ) -> Result<()> {
        let (mut in_flight, started) = (JoinSet::<Result<Answer>>::new(), Instant::now());
        let room = if let Pacing::Closed(callers) = pacing { callers * cores } else { MOST_IN_FLIGHT };
        for (first, connection) in indices.clone().step_by(self.batch).zip(server.connections.iter().cycle()) {
            if in_flight.len() >= room
                && let Some(answer) = in_flight.join_next().await
            {
                tally.count(answer.map_err(std::io::Error::from)??)?;
            }
            let due = match pacing {
                Pacing::Closed(_) => Instant::now(),
                Pacing::Open(rate) => started + Duration::from_secs((first - indices.start) as u64) / rate,
            };
            // Tokio's timer would round to a millisecond, and this thread runs no task but this one.
            std::thread::sleep(due.saturating_duration_since(Instant::now()));
            let batch = first..indices.end.min(first + self.batch);
            in_flight.spawn(request(connection.clone(), traffic.clone(), batch, due));
        }
        in_flight.join_all().await.into_iter().try_for_each(|answer| tally.count(answer?))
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
    expect_right(verdicts.len() == batch.len(), "the server").map(|()| (batch.start, due.elapsed(), verdicts))
}

impl Tally {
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
                expect_right((verdict == Verdict::Valid) != is_forged(index), "the server")?;
                self.judged.saturating_record(micros);
            }
        }
        Ok(())
    }

    fn latency(&self) -> Latency {
        let at = |latencies: &Histogram<u64>, quantile| latencies.value_at_quantile(quantile) as f64 / 1e6;
        let (median, p99) = (at(&self.judged, 0.5), at(&self.judged, 0.99));
        Latency { median, p99, refused: self.refused.len(), refusal_p99: at(&self.refused, 0.99) }
    }
}

impl Server {
    /// Its GPUs, as it reports them.
    pub(super) fn devices(&self) -> Result<Vec<v1::Device>> {
        let mut service = VerifyServiceClient::new(self.connections[0].clone());
        let devices = self.runtime.block_on(service.get_info(v1::GetInfoRequest {}))?.into_inner().devices;
        match devices.iter().find(|device| device.quarantined.is_some() || (self.is_local && device.faults > 0)) {
            Some(device) => Err(MeasureError::Faulted(device.id.clone())),
            None => Ok(devices),
        }
    }

    /// The results that its GPUs have given from this kernel.
    pub(super) fn device_results(&self, kernel: &str) -> Result<u64> {
        Ok(self.devices()?.iter().filter_map(|device| device.results.get(kernel)).sum())
    }

    pub(super) fn row(&self, time: Time) -> Row {
        let scope = if self.is_local { Scope::Machine } else { Scope::Remote };
        Row { group: Group::Service, runner: self.name.clone(), scope, time, ..Row::default() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_that_accepts_a_forgery_ends_the_run_and_one_that_refuses_is_counted() {
        let (mut tally, busy) = (Tally::new(), Verdict::Refused(RefusalKind::Busy.because("full")));
        tally.count((0, Duration::from_millis(1), vec![Verdict::Valid, busy])).unwrap();
        assert_eq!((tally.judged.len(), tally.latency().refused), (1, 1));
        assert!(tally.count((0, Duration::ZERO, vec![Verdict::Valid; 2])).is_err());
    }
}
