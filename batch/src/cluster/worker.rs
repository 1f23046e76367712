//! The worker's side of the cluster. It stores nothing, so it may stop at any moment.

use std::borrow::Cow;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};
use std::time::{Duration, Instant};

use async_nats::Subscriber;
use futures_util::StreamExt;
use proofhouse_prover::Input;
use tokio::sync::{oneshot, watch};
use tokio::time::{sleep, timeout};

use super::messages::{Heartbeat, Report, TaskHeader, TaskStatus, WorkerInfo, decode_first, encode};
use super::nats::{NatsConnection, NatsError};
use crate::jobs::{Codec, Name, OnProgress, Progress, ProofWorker, WorkerError};

const SECOND: Duration = Duration::from_secs(1);

struct TaskRunner {
    nats: NatsConnection,
    codec: &'static dyn Codec,
    prover: Arc<dyn ProofWorker>,
    /// The current task, and when it was started.
    task: watch::Sender<Option<(Name, Instant)>>,
    percent: Arc<AtomicU8>,
}

/// Proves the tasks that servers offer, one after another, until `stop`. It then gives up its lease and its current task.
pub async fn run_worker(
    nats: NatsConnection,
    codec: &'static dyn Codec,
    prover: Arc<dyn ProofWorker>,
    worker: WorkerInfo,
    stop: impl Future<Output = ()>,
) -> Result<(), NatsError> {
    let offers = nats.client.subscribe(NatsConnection::offers(&worker.name)).await?;
    let runner = TaskRunner { nats, codec, prover, task: watch::Sender::new(None), percent: Arc::default() };
    let send_heartbeats = async {
        let mut changes = runner.task.subscribe();
        loop {
            runner.send_heartbeat(worker.clone()).await;
            _ = timeout(SECOND.min(worker.lease / 4), changes.changed()).await;
        }
    };
    tokio::select! {
        () = runner.serve(offers) => return Err("the connection has closed".into()),
        () = send_heartbeats => {}
        () = stop => {}
    }
    let leave = async {
        runner.send_heartbeat(WorkerInfo { lease: Duration::ZERO, ..worker }).await;
        runner.nats.client.flush().await
    };
    // If the servers are not told, they notice when the lease runs out.
    _ = timeout(2 * SECOND, leave).await;
    Ok(())
}

impl TaskRunner {
    async fn send_heartbeat(&self, worker: WorkerInfo) {
        let percent = self.percent.load(Ordering::Relaxed);
        let status =
            |(name, taken): &(Name, Instant)| TaskStatus { name: name.to_string(), percent, elapsed: taken.elapsed() };
        let heartbeat = Heartbeat { worker, task: self.task.borrow().as_ref().map(status) };
        _ = self.nats.client.publish(NatsConnection::HEARTBEATS, encode(&heartbeat).into()).await;
    }

    async fn serve(&self, mut offers: Subscriber) {
        let mut was_failing = false;
        while let Some(offer) = offers.next().await {
            let Ok(task) = Name::parse("a task", &String::from_utf8_lossy(&offer.payload)) else { continue };
            self.percent.store(0, Ordering::Relaxed);
            self.task.send_replace(Some((task.clone(), Instant::now())));
            let done = self.run_task(task.as_str()).await;
            self.task.send_replace(None);
            if let Err(error) = &done
                && !was_failing
            {
                tracing::warn!(%error, "a NATS operation failed; the task will be offered again");
            }
            was_failing = done.is_err();
        }
    }

    /// Proves a task and announces its report. It stops early if the server cancels the task by deleting its input.
    async fn run_task(&self, task: &str) -> Result<(), NatsError> {
        // The input is also missing briefly after NATS restarts without its data, so one miss is not enough.
        let cancelled = async {
            let mut misses = 0;
            while misses < 3 {
                sleep(SECOND).await;
                misses = if matches!(self.nats.length(task).await, Ok(None)) { misses + 1 } else { 0 };
            }
        };
        tokio::select! {
            reported = self.report(task) => reported?,
            () = cancelled => {}
        }
        Ok(self.nats.client.publish(NatsConnection::announcements(task), Vec::new().into()).await?)
    }

    async fn report(&self, task: &str) -> Result<(), NatsError> {
        // An offer may come twice. A server deletes the input first and the report second, so looking in the opposite
        // order never mistakes a finished task for a new one.
        if self.nats.length(&NatsConnection::report(task)).await?.is_some() {
            return Ok(());
        }
        let started = Instant::now();
        let Some(input) = self.nats.get(task, u64::MAX).await? else { return Ok(()) };
        let prover = self.prover.clone();
        let codec = self.codec;
        let percent = self.percent.clone();
        let (caller, _dropped_with_the_future) = oneshot::channel::<()>();
        let work = move || -> Report {
            let on_progress = &|progress| {
                if caller.is_closed() {
                    return ControlFlow::Break(());
                }
                if let Progress::Share(done) = progress {
                    percent.store((100.0 * done) as u8, Ordering::Relaxed);
                }
                ControlFlow::Continue(())
            };
            prove(&*prover, codec, &input, on_progress).map_err(|error| match error {
                WorkerError::Failed(error) | WorkerError::Faulty(error) => error,
                WorkerError::Stopped => "it was stopped".into(),
            })
        };
        let report = tokio::task::spawn_blocking(work).await?;
        match &report {
            Ok(proof) => {
                tracing::info!(task, bytes = proof.len(), seconds = started.elapsed().as_secs_f64(), "proved a piece")
            }
            Err(error) => tracing::error!(task, error, "cannot prove a piece"),
        }
        self.nats.put(&NatsConnection::report(task), &encode(&report)).await
    }
}

fn prove(
    worker: &dyn ProofWorker,
    codec: &dyn Codec,
    input: &[u8],
    on_progress: OnProgress<'_>,
) -> Result<Vec<u8>, WorkerError> {
    let unreadable = || WorkerError::Failed("its input cannot be read".into());
    let (header, mut evidence) = decode_first(input).ok_or_else(unreadable)?;
    match header {
        TaskHeader::Leaf(leaf) => {
            let checks = codec.decode(evidence).into_iter().collect::<Result<Vec<_>, _>>().map_err(|_| unreadable())?;
            worker.prove(&Input::Leaf(&leaf, checks.into_iter().map(Cow::Owned).collect()), on_progress)
        }
        TaskHeader::Node(node, lengths) => {
            let children = lengths.into_iter().map(|length| evidence.split_off(..length)).collect::<Option<_>>();
            worker.prove(&Input::Node(node, children.ok_or_else(unreadable)?), on_progress)
        }
    }
}
