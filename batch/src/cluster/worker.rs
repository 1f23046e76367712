//! The worker's side of the cluster. It stores nothing, so it may stop at any moment.

use std::borrow::Cow;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use async_nats::Subscriber;
use bytes::Bytes;
use futures_util::StreamExt;
use proofhouse_prover::Input;
use tokio::sync::{oneshot, watch};
use tokio::time::{sleep, timeout};

use super::error::NatsError;
use super::messages::{Heartbeat, NO_ROOM, Report, TaskHeader, TaskStatus, WorkerInfo, decode_first, encode};
use super::nats::NatsConnection;
use super::objects::is_full;
use crate::jobs::{Codec, Name, OnProgress, Progress, ProofWorker, WorkerError};

const SECOND: Duration = Duration::from_secs(1);

struct TaskRunner {
    nats: NatsConnection,
    codec: &'static dyn Codec,
    prover: Arc<dyn ProofWorker>,
    /// The current task, and when it was started.
    task: watch::Sender<Option<(Name, Instant)>>,
    percent: Arc<AtomicU8>,
    activity: Arc<Activity>,
    stopping: watch::Receiver<Stopping>,
}

/// How far a worker has been asked to stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stopping {
    /// It is to go on.
    No,
    /// It is to finish its current task, and take no other.
    AfterTask,
    /// It is to give up its current task too.
    Now,
}

/// What a process's workers have done.
#[derive(Default)]
pub struct Activity {
    pub(crate) busy: AtomicU64,
    pub(crate) proved: AtomicU64,
    pub(crate) failed: AtomicU64,
}

/// Proves the tasks that servers offer, one after another, until it is to stop. It then gives up its lease.
pub async fn run_worker(
    nats: NatsConnection,
    codec: &'static dyn Codec,
    prover: Arc<dyn ProofWorker>,
    worker: WorkerInfo,
    activity: Arc<Activity>,
    mut stopping: watch::Receiver<Stopping>,
) -> Result<(), NatsError> {
    let offers = nats.client.subscribe(NatsConnection::offers(&worker.name)).await?;
    let runner = TaskRunner {
        nats,
        codec,
        prover,
        task: watch::Sender::new(None),
        percent: Arc::default(),
        activity,
        stopping: stopping.clone(),
    };
    let send_heartbeats = async {
        let mut changes = runner.task.subscribe();
        loop {
            runner.send_heartbeat(worker.clone()).await;
            _ = timeout(SECOND.min(worker.lease / 4), changes.changed()).await;
        }
    };
    tokio::select! {
        served = runner.serve(offers) => served?,
        () = send_heartbeats => {}
        _ = stopping.wait_for(|&stopping| stopping == Stopping::Now) => {}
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
        let is_draining = *self.stopping.borrow() > Stopping::No;
        let heartbeat = Heartbeat { worker, task: self.task.borrow().as_ref().map(status), is_draining };
        _ = self.nats.client.publish(NatsConnection::HEARTBEATS, encode(&heartbeat).into()).await;
    }

    async fn serve(&self, mut offers: Subscriber) -> Result<(), NatsError> {
        let (mut was_failing, mut last, mut stopping) = (false, None, self.stopping.clone());
        loop {
            let offer = tokio::select! {
                biased;
                _ = stopping.wait_for(|&stopping| stopping > Stopping::No) => break,
                offer = offers.next() => offer.ok_or("the connection has closed")?,
            };
            let Ok(task) = Name::parse("a task", &String::from_utf8_lossy(&offer.payload)) else { continue };
            self.percent.store(0, Ordering::Relaxed);
            self.task.send_replace(Some((task.clone(), Instant::now())));
            self.activity.busy.fetch_add(1, Ordering::Relaxed);
            let done = self.run_task(task, &mut last).await;
            self.activity.busy.fetch_sub(1, Ordering::Relaxed);
            self.task.send_replace(None);
            if let Err(error) = &done
                && !was_failing
            {
                tracing::warn!(%error, "a NATS operation failed; the task will be offered again");
            }
            was_failing = done.is_err();
        }
        // A server gives up on the task of a worker that has left, so it must have fetched the last report by then.
        let fetched = async {
            while let Some((task, _)) = &last
                && let Ok(true) = self.nats.objects.has(&NatsConnection::input(task.as_str())).await
            {
                sleep(SECOND / 20).await;
            }
        };
        _ = timeout(5 * SECOND, fetched).await;
        Ok(())
    }

    /// Proves a task and sends its report. It stops early if the server cancels the task by deleting its input.
    ///
    /// A task is offered again if its report is lost, so the `last` report is kept.
    async fn run_task(&self, name: Name, last: &mut Option<(Name, Bytes)>) -> Result<(), NatsError> {
        let (objects, task) = (&self.nats.objects, name.as_str());
        // The input is also missing briefly after NATS restarts without its data, so one miss is not enough.
        let cancelled = async {
            let mut misses = 0;
            while misses < 5 {
                sleep(SECOND).await;
                misses =
                    if matches!(objects.has(&NatsConnection::input(task)).await, Ok(false)) { misses + 1 } else { 0 };
            }
        };
        let report = match last {
            Some((reported, report)) if *reported == name => Some(report.clone()),
            _ => tokio::select! {
                report = self.prove(task) => report?,
                () = cancelled => None,
            },
        };
        let Some(report) = report else { return Ok(()) };
        *last = Some((name.clone(), report.clone()));
        let stored = objects.put(&NatsConnection::report(task), report, &mut Vec::new()).await;
        if stored.is_err() {
            _ = objects.delete(&NatsConnection::report(task), &mut Vec::new()).await;
        }
        let news = if stored.as_ref().is_err_and(is_full) { NO_ROOM } else { "" };
        self.nats.client.publish(NatsConnection::announcements(task), news.into()).await?;
        // The server deletes the input and then any report, and may have done so before there was one.
        let (objects, task) = (objects.clone(), task.to_owned());
        tokio::spawn(async move {
            if let Ok(false) = objects.has(&NatsConnection::input(&task)).await {
                _ = objects.delete(&NatsConnection::report(&task), &mut Vec::new()).await;
            }
        });
        stored
    }

    /// A task's encoded report, unless its input is gone.
    async fn prove(&self, task: &str) -> Result<Option<Bytes>, NatsError> {
        let started = Instant::now();
        let Some(input) = self.nats.objects.get(&NatsConnection::input(task), usize::MAX, &mut Vec::new()).await?
        else {
            return Ok(None);
        };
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
        let count = if report.is_ok() { &self.activity.proved } else { &self.activity.failed };
        count.fetch_add(1, Ordering::Relaxed);
        match &report {
            Ok(proof) => {
                tracing::info!(task, bytes = proof.len(), seconds = started.elapsed().as_secs_f64(), "proved a piece")
            }
            Err(error) => tracing::error!(task, error, "cannot prove a piece"),
        }
        Ok(Some(encode(&report).into()))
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
