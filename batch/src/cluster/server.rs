//! A server's side: a bench for each worker that is about.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use parking_lot::Mutex;
use proofhouse_verifier::{Check, Claim, VerifiedBundle};
use tokio::runtime::Handle;
use tokio::time::{sleep, timeout};

use super::link::WORKERS;
use super::{Link, LinkError, Report, Worker, decode};
use crate::jobs::{Bench, Codec, Name, Setback, Wanted};

/// A worker that has said nothing for this long has left.
const SILENCE: Duration = Duration::from_secs(5);
const MOST_WORKERS: usize = 4096;
/// How often a task is looked for.
const LOOK: Duration = Duration::from_secs(1);
/// A bundle that gets this many reports with no good proof has failed.
const MOST_REPORTS: u32 = 8;

/// The workers, as one server sees them.
pub struct Cluster {
    link: Link,
    runtime: Handle,
    codec: &'static dyn Codec,
    largest_report: u64,
    workers: Mutex<BTreeMap<String, (Worker, Instant)>>,
}

/// The `number`th bundle that a server has out at once.
struct Seat {
    cluster: Arc<Cluster>,
    number: usize,
}

impl Cluster {
    /// Starts listening for workers, on the current Tokio runtime.
    pub async fn join(link: Link, codec: &'static dyn Codec, largest_report: u64) -> Result<Arc<Self>, LinkError> {
        let mut greetings = link.client.subscribe(WORKERS).await?;
        let cluster =
            Arc::new(Self { link, runtime: Handle::current(), codec, largest_report, workers: Mutex::default() });
        let listener = Arc::downgrade(&cluster);
        tokio::spawn(async move {
            while let Some(greeting) = greetings.next().await
                && let Some(cluster) = Weak::upgrade(&listener)
            {
                decode(&greeting.payload[..greeting.payload.len().min(1024)])
                    .into_iter()
                    .for_each(|worker| cluster.greet(worker));
            }
        });
        Ok(cluster)
    }

    fn greet(&self, worker: Worker) {
        let mut workers = self.workers.lock();
        let has_room = workers.len() < MOST_WORKERS || workers.contains_key(&worker.name);
        if has_room && workers.insert(worker.name.clone(), (worker.clone(), Instant::now())).is_none() {
            tracing::info!(worker = worker.name, hardware = worker.hardware, "a worker has joined");
        }
    }

    fn count(&self) -> usize {
        let mut workers = self.workers.lock();
        for (worker, _) in workers.extract_if(.., |_, (_, seen)| seen.elapsed() > SILENCE) {
            tracing::info!(worker, "a worker has left");
        }
        workers.len()
    }

    /// The workers that are about.
    pub fn workers(&self) -> Vec<Worker> {
        self.count();
        self.workers.lock().values().map(|(worker, _)| worker.clone()).collect()
    }

    /// The first of its benches.
    pub fn bench(self: &Arc<Self>) -> Box<dyn Bench> {
        Box::new(Seat { cluster: self.clone(), number: 0 })
    }

    /// Takes the task's report if there is one, and otherwise sees to it that the task is in the queue.
    async fn look(&self, task: &str, checks: &[u8]) -> Result<Option<Vec<u8>>, LinkError> {
        // A worker reports before it takes the task off the queue, so the two are asked for the other way round.
        let is_queued = self.link.is_queued(task).await?;
        if let Some(report) = self.link.get(&Link::report(task), self.largest_report).await? {
            return self.link.delete(&Link::report(task)).await.map(|()| Some(report));
        }
        if self.link.length(task).await?.is_none() {
            self.link.put(task, checks).await?;
        }
        if !is_queued {
            self.link.enqueue(task).await?;
        }
        Ok(None)
    }

    async fn report(&self, task: &str, checks: &[u8]) -> Vec<u8> {
        let (mut announcements, mut was_failing) =
            (self.link.client.subscribe(Link::announcements(task)).await.ok(), false);
        loop {
            match self.look(task, checks).await {
                Ok(Some(report)) => return report,
                Ok(None) => was_failing = false,
                Err(error) if !std::mem::replace(&mut was_failing, true) => {
                    tracing::warn!(%error, "NATS fails; the task will be sent again")
                }
                Err(_) => {}
            }
            let announced = async { announcements.as_mut()?.next().await };
            if let Ok(None) = timeout(LOOK, announced).await {
                sleep(LOOK).await;
            }
        }
    }

    async fn proof(&self, task: &str, claims: &[Claim], checks: &[u8]) -> Result<VerifiedBundle, Setback> {
        let mut last = String::new();
        for tries in 0..MOST_REPORTS {
            let report = decode(&self.report(task, checks).await);
            let Report { worker, proof } =
                report.unwrap_or(Report { worker: String::new(), proof: Err("its report cannot be read".into()) });
            let verify = |proof| {
                VerifiedBundle::verify(claims.to_vec(), proof)
                    .map_err(|error| format!("its proof does not verify: {error}"))
            };
            match proof.and_then(verify) {
                Ok(bundle) => return Ok(bundle),
                Err(error) => last = format!("worker {worker:.64}: {error:.256}"),
            }
            tracing::error!(cause = last, "a worker gave no good proof");
            // Meanwhile a worker that fails quickly takes other tasks, and a sound one may come free.
            sleep(Duration::from_millis(100) * (1 << tries)).await;
        }
        Err(Setback::Failed(format!("{MOST_REPORTS} tries on workers gave no good proof. The last was {last}")))
    }
}

impl Bench for Seat {
    fn is_open(&self) -> bool {
        self.number < self.cluster.count()
    }

    fn next(&self) -> Option<Box<dyn Bench>> {
        Some(Box::new(Self { cluster: self.cluster.clone(), number: self.number + 1 }))
    }

    fn prove(&self, checks: Vec<Check>, wanted: Wanted<'_>) -> Result<VerifiedBundle, Setback> {
        let (cluster, task) = (&self.cluster, Name::random().to_string());
        let (claims, encoded): (Vec<_>, _) =
            (checks.iter().flat_map(Check::claim).collect(), cluster.codec.encode(&checks));
        drop(checks);
        // With no worker for long, the jobs go back to the board: to this machine, or to their deadlines. A short
        // silence may be only NATS restarting, while the work goes on.
        let given_up = async {
            let mut staffed = Instant::now();
            while wanted().is_continue() && staffed.elapsed() < 4 * SILENCE {
                sleep(LOOK / 4).await;
                staffed = if cluster.count() > 0 { Instant::now() } else { staffed };
            }
        };
        let outcome = cluster.runtime.block_on(async {
            tokio::select! {
                outcome = cluster.proof(&task, &claims, &encoded) => outcome,
                () = given_up => Err(Setback::Stopped),
            }
        });
        // A worker that finds the checks gone stops. Whatever this misses ages out.
        let link = cluster.link.clone();
        cluster.runtime.spawn(async move { _ = (link.delete(&task).await, link.delete(&Link::report(&task)).await) });
        outcome
    }
}
