//! The server's side of the cluster: it tracks the remote workers, and gives each the interface of a local one.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use async_nats::connection::State;
use futures_util::StreamExt;
use parking_lot::Mutex;
use proofhouse_prover::{Input, LEAF_BYTES};
use tokio::runtime::Handle;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::messages::{Heartbeat, Report, TaskHeader, TaskStatus, WorkerInfo, decode, encode};
use super::nats::{NatsConnection, NatsError};
use crate::jobs::{Codec, Name, OnProgress, Progress, ProofWorker, WorkerError, initial_costs};
use crate::schedule::WorkerStatus;

/// A worker gets no more pieces after this long without a heartbeat, or after its lease if that is shorter.
const HEARTBEAT_TIMEOUT: Duration = Duration::from_secs(5);
/// The longest lease that a server honours.
pub const MAX_LEASE: Duration = Duration::from_secs(3600);
const MAX_WORKERS: usize = 4096;
/// A longer heartbeat is cut short, and so fails to decode.
const MAX_HEARTBEAT_BYTES: usize = 1024;
/// How often a task's objects are polled.
const POLL_INTERVAL: Duration = Duration::from_secs(1);

/// The workers, as one server sees them.
pub struct Cluster {
    shared: Arc<Shared>,
    remotes: Mutex<BTreeMap<Arc<str>, Arc<RemoteWorker>>>,
}

/// What all of a server's remote workers share.
struct Shared {
    nats: NatsConnection,
    runtime: Handle,
    codec: &'static dyn Codec,
    max_report_bytes: u64,
    /// The prefix of the names of this server's tasks.
    prefix: Name,
}

/// The server's proxy for a worker on another machine.
struct RemoteWorker {
    shared: Arc<Shared>,
    name: Arc<str>,
    last_heartbeat: watch::Sender<(Heartbeat, Instant)>,
}

impl Cluster {
    /// Starts listening for workers, on the current Tokio runtime.
    pub(crate) async fn join(
        nats: NatsConnection,
        codec: &'static dyn Codec,
        max_report_bytes: u64,
    ) -> Result<Arc<Self>, NatsError> {
        let mut heartbeats = nats.client.subscribe(NatsConnection::HEARTBEATS).await?;
        let shared = Shared { nats, runtime: Handle::current(), codec, max_report_bytes, prefix: Name::random() };
        let cluster = Arc::new(Self { shared: shared.into(), remotes: Mutex::default() });
        let listener = Arc::downgrade(&cluster);
        tokio::spawn(async move {
            while let Some(heartbeat) = heartbeats.next().await
                && let Some(cluster) = Weak::upgrade(&listener)
            {
                let payload = &heartbeat.payload[..heartbeat.payload.len().min(MAX_HEARTBEAT_BYTES)];
                if let Some(heartbeat) = decode(payload) {
                    cluster.record_heartbeat(heartbeat);
                }
            }
        });
        Ok(cluster)
    }

    fn record_heartbeat(&self, heartbeat: Heartbeat) {
        let mut remotes = self.remotes.lock();
        let WorkerInfo { name, hardware, .. } = &heartbeat.worker;
        if let Some(remote) = remotes.get(&**name) {
            remote.last_heartbeat.send_replace((heartbeat, Instant::now()));
        } else if remotes.len() < MAX_WORKERS && Name::parse("a worker's name", name).is_ok() {
            tracing::info!(worker = name, hardware, "a worker has joined");
            let name = Arc::<str>::from(&**name);
            let last_heartbeat = watch::Sender::new((heartbeat, Instant::now()));
            remotes.insert(name.clone(), RemoteWorker { shared: self.shared.clone(), name, last_heartbeat }.into());
        }
    }

    fn present(&self) -> Vec<Arc<RemoteWorker>> {
        let mut remotes = self.remotes.lock();
        for (worker, _) in remotes.extract_if(.., |_, remote| remote.has_been_silent_for(MAX_LEASE)) {
            tracing::info!(worker = &*worker, "a worker has left");
        }
        remotes.values().filter(|remote| !remote.has_been_silent_for(HEARTBEAT_TIMEOUT)).cloned().collect()
    }

    /// The workers that have sent a heartbeat recently.
    pub fn workers(&self) -> Vec<WorkerInfo> {
        self.present().iter().map(|remote| remote.last_heartbeat.borrow().0.worker.clone()).collect()
    }

    /// The same workers, ready to be given pieces.
    pub(crate) fn proof_workers(&self) -> Vec<Arc<dyn ProofWorker>> {
        self.present().into_iter().map(|remote| remote as Arc<dyn ProofWorker>).collect()
    }
}

impl RemoteWorker {
    /// Whether it has sent no heartbeat for `span`, or for its lease if that is shorter.
    fn has_been_silent_for(&self, span: Duration) -> bool {
        let (heartbeat, heard) = &*self.last_heartbeat.borrow();
        heard.elapsed() >= span.min(heartbeat.worker.lease)
    }

    fn current_task(&self) -> Option<TaskStatus> {
        self.last_heartbeat.borrow().0.task.clone()
    }

    /// Returns the task's report if there is one. Otherwise it sends the input and the offer, if they are missing.
    async fn poll(&self, task: &str, input: &[u8], is_first: bool) -> Result<Option<Vec<u8>>, NatsError> {
        let Shared { nats, max_report_bytes, .. } = &*self.shared;
        if !is_first && let Some(report) = nats.get(&NatsConnection::report(task), *max_report_bytes).await? {
            return Ok(Some(report));
        }
        if is_first || nats.length(task).await?.is_none() {
            nats.put(task, input).await?;
        }
        // A busy worker queues the offer. If the worker is idle, the offer was lost.
        if is_first || self.current_task().is_none() {
            nats.client.publish(NatsConnection::offers(&self.name), task.to_owned().into()).await?;
        }
        Ok(None)
    }

    async fn report(&self, task: &str, input: &[u8]) -> Report {
        let mut announcements = self.shared.nats.client.subscribe(NatsConnection::announcements(task)).await.ok();
        let mut is_first = true;
        let mut was_failing = false;
        loop {
            match self.poll(task, input, is_first).await {
                Ok(Some(report)) => return decode(&report).unwrap_or(Err("its report cannot be read".into())),
                Ok(None) => was_failing = false,
                Err(_) if was_failing => {}
                Err(error) => {
                    tracing::warn!(%error, "a NATS operation failed; the task will be sent again");
                    was_failing = true;
                }
            }
            is_first = false;
            let announced = async { announcements.as_mut()?.next().await };
            if let Ok(None) = timeout(POLL_INTERVAL, announced).await {
                sleep(POLL_INTERVAL).await;
            }
        }
    }

    /// Forwards the worker's progress. Returns only when the task is cancelled or the worker's lease runs out.
    async fn track_progress(&self, task: &str, on_progress: OnProgress<'_>) -> WorkerError {
        let mut heartbeats = self.last_heartbeat.subscribe();
        let mut done = 0.0;
        while !self.has_been_silent_for(MAX_LEASE) {
            let is_waiting = self.current_task().is_some_and(|current_task| current_task.name != task);
            _ = timeout(POLL_INTERVAL / 4, heartbeats.changed()).await;
            let own = self.current_task().filter(|current_task| current_task.name == task);
            done = own.map_or(done, |own| f64::from(own.percent.min(100)) / 100.0);
            let progress = if is_waiting && done == 0.0 { Progress::Waiting } else { Progress::Share(done) };
            if on_progress(progress).is_break() {
                return WorkerError::Stopped;
            }
        }
        let has_left = self.last_heartbeat.borrow().0.worker.lease.is_zero();
        match self.shared.nats.client.connection_state() {
            State::Connected if !has_left => WorkerError::Faulty("it stopped sending heartbeats".into()),
            _ => WorkerError::Stopped,
        }
    }
}

impl ProofWorker for RemoteWorker {
    fn status(&self) -> WorkerStatus {
        let Heartbeat { worker, task } = &self.last_heartbeat.borrow().0;
        let foreign = task.as_ref().filter(|task| !task.name.starts_with(self.shared.prefix.as_str()));
        let backlog = foreign.map_or(0.0, |TaskStatus { percent, elapsed, .. }| {
            let done = f64::from(*percent.clamp(&10, &100)) / 100.0;
            // The clamps give a task that has only just begun a small backlog, and not zero or infinity.
            elapsed.clamp(&(POLL_INTERVAL / 10), &MAX_LEASE).as_secs_f64() * (1.0 - done) / done
        });
        WorkerStatus { name: self.name.clone(), initial_costs: initial_costs(worker.threads), backlog }
    }

    /// Every leaf is cut to suit the smallest worker, so none is believed that would make them tiny.
    fn memory(&self) -> u64 {
        self.last_heartbeat.borrow().0.worker.memory.max(LEAF_BYTES / 2)
    }

    fn prove(&self, input: &Input<'_>, on_progress: OnProgress<'_>) -> Result<Vec<u8>, WorkerError> {
        let Shared { nats, runtime, codec, prefix, .. } = &*self.shared;
        let task = format!("{prefix}-{}", Name::random());
        let encoded = match input {
            Input::Leaf(leaf, checks) => [
                encode(&TaskHeader::Leaf(Box::new((*leaf).clone()))),
                codec.encode(&Vec::from_iter(checks.iter().map(AsRef::as_ref))),
            ],
            Input::Node(node, children) => [
                encode(&TaskHeader::Node(*node, children.iter().map(|child| child.len()).collect())),
                children.concat(),
            ],
        };
        let encoded = encoded.concat();
        let reported = runtime.block_on(async {
            tokio::select! {
                report = self.report(&task, &encoded) => report.map_err(|error| WorkerError::Faulty(format!("{error:.256}"))),
                error = self.track_progress(&task, on_progress) => Err(error),
            }
        });
        // Deleting the input tells the worker to stop. An object that cannot be deleted expires later.
        let nats = nats.clone();
        runtime.spawn(async move {
            _ = nats.delete(&task).await;
            _ = nats.delete(&NatsConnection::report(&task)).await;
        });
        reported
    }
}
