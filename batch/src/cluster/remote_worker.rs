//! A worker on another machine, with the interface of a local one.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use async_nats::Subscriber;
use bytes::Bytes;
use futures_util::StreamExt;
use proofhouse_prover::Input;
use tokio::runtime::Handle;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::error::NatsError;
use super::messages::{Heartbeat, NO_ROOM, Report, TaskHeader, TaskStatus, decode, encode};
use super::nats::NatsConnection;
use super::objects::{Sequences, is_full};
use crate::jobs::{Codec, Name, OnProgress, Progress, ProofWorker, WorkerError, initial_costs};
use crate::schedule::WorkerStatus;

/// The longest lease that a server honours.
pub const MAX_LEASE: Duration = Duration::from_secs(3600);
/// How often a task's objects are polled.
const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// Far more than any piece's proof.
const MAX_REPORT_BYTES: usize = 4 << 20;
/// How often a task is sent to one worker, and how often its deletion is tried.
const MAX_TRIES: u32 = 8;

/// What all of a server's remote workers share.
pub(super) struct Shared {
    pub nats: NatsConnection,
    pub runtime: Handle,
    pub codec: &'static dyn Codec,
    /// The prefix of the names of this server's tasks.
    pub prefix: Name,
    pub is_up: AtomicBool,
    pub failures: AtomicU64,
}

pub(super) struct RemoteWorker {
    pub shared: Arc<Shared>,
    pub name: Arc<str>,
    pub last_heartbeat: watch::Sender<(Heartbeat, Instant)>,
}

impl RemoteWorker {
    /// Whether it has sent no heartbeat for `span`, or for its lease if that is shorter.
    pub fn has_been_silent_for(&self, span: Duration) -> bool {
        let (heartbeat, heard) = &*self.last_heartbeat.borrow();
        heard.elapsed() >= span.min(heartbeat.worker.lease)
    }

    fn current_task(&self) -> Option<TaskStatus> {
        self.last_heartbeat.borrow().0.task.clone()
    }

    /// Sends a task once, and waits for its report for as long as the worker has it or is busy with another.
    async fn try_task(
        &self,
        task: &str,
        input: &Bytes,
        announcements: &mut Subscriber,
        seen: &mut Sequences,
    ) -> Result<Report, NatsError> {
        let Shared { nats, .. } = &*self.shared;
        // NATS may have lost its data, and given those numbers to other messages.
        seen.clear();
        if let Err(error) = nats.objects.put(&NatsConnection::input(task), input.clone(), seen).await {
            // Half an input must not keep other tasks out.
            _ = nats.objects.delete(task, seen).await;
            return Err(error);
        }
        nats.client.publish(NatsConnection::offers(&self.name), task.to_owned().into()).await?;
        loop {
            let is_announced = match timeout(POLL_INTERVAL, announcements.next()).await {
                Ok(None) => return Err("the connection has closed".into()),
                Ok(Some(announcement)) if announcement.payload == NO_ROOM => return Err(NO_ROOM.into()),
                announced => announced.is_ok(),
            };
            let is_busy = self.current_task().is_some();
            if let Some(report) = nats.objects.get(&NatsConnection::report(task), MAX_REPORT_BYTES, seen).await? {
                return Ok(decode(&report).unwrap_or(Err("its report cannot be read".into())));
            }
            // A replica may lag behind an announcement.
            if !(is_announced || is_busy && nats.objects.has(&NatsConnection::input(task)).await?) {
                return Err("the task or its report was lost".into());
            }
        }
    }

    async fn run_task(&self, task: &str, input: Bytes, seen: &mut Sequences) -> Result<Vec<u8>, WorkerError> {
        let Shared { nats, is_up, failures, .. } = &*self.shared;
        let announcements = nats.client.subscribe(NatsConnection::announcements(task)).await;
        let (mut announcements, mut tries) = (announcements.map_err(|_| WorkerError::Stopped)?, 0);
        loop {
            let error = match self.try_task(task, &input, &mut announcements, seen).await {
                Ok(report) => return report.map_err(|error| WorkerError::Faulty(format!("{error:.256}"))),
                Err(error) => error,
            };
            failures.fetch_add(1, Ordering::Relaxed);
            tries += 1;
            if tries == 1 {
                tracing::warn!(%error, worker = &*self.name, "a task did not get through NATS, and will be sent again");
            } else if tries == MAX_TRIES {
                return Err(match error {
                    _ if !is_up.load(Ordering::Relaxed) => WorkerError::Stopped,
                    error if is_full(&error) || error.to_string() == NO_ROOM => {
                        WorkerError::Failed(format!("NATS has no room for a piece of {} bytes: {error}", input.len()))
                    }
                    error => WorkerError::Faulty(format!("its task was sent {MAX_TRIES} times: {error}")),
                });
            }
            sleep(POLL_INTERVAL).await;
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
        match self.shared.nats.is_connected() {
            true if !has_left => WorkerError::Faulty("it stopped sending heartbeats".into()),
            _ => WorkerError::Stopped,
        }
    }
}

impl ProofWorker for RemoteWorker {
    fn status(&self) -> WorkerStatus {
        let Heartbeat { worker, task, .. } = &self.last_heartbeat.borrow().0;
        let foreign = task.as_ref().filter(|task| !task.name.starts_with(self.shared.prefix.as_str()));
        let backlog = foreign.map_or(0.0, |TaskStatus { percent, elapsed, .. }| {
            let done = f64::from(*percent.clamp(&10, &100)) / 100.0;
            // The clamps give a task that has only just begun a small backlog, and not zero or infinity.
            elapsed.clamp(&(POLL_INTERVAL / 10), &MAX_LEASE).as_secs_f64() * (1.0 - done) / done
        });
        WorkerStatus { name: self.name.clone(), initial_costs: initial_costs(worker.threads, worker.slowness), backlog }
    }

    fn hardware(&self) -> String {
        self.last_heartbeat.borrow().0.worker.hardware.clone()
    }

    fn memory(&self) -> u64 {
        self.last_heartbeat.borrow().0.worker.memory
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
        let mut seen = Sequences::new();
        let reported = runtime.block_on(async {
            tokio::select! {
                reported = self.run_task(&task, encoded.concat().into(), &mut seen) => reported,
                error = self.track_progress(&task, on_progress) => Err(error),
            }
        });
        // Deleting the input tells the worker to stop. An object that cannot be deleted expires later.
        let objects = nats.objects.clone();
        runtime.spawn(async move {
            for _ in 0..MAX_TRIES {
                if objects.delete(&task, &mut seen).await.is_ok() {
                    return;
                }
                sleep(4 * POLL_INTERVAL).await;
            }
        });
        reported
    }
}
