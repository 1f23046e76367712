//! A worker's side. It keeps nothing, so it may stop at any moment.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};
use std::time::{Duration, Instant};

use async_nats::Subscriber;
use futures_util::StreamExt;
use tokio::sync::{oneshot, watch};
use tokio::time::{sleep, timeout};

use super::{Greeting, InHand, Link, LinkError, Report, Worker, encode};
use crate::jobs::{Bench, Codec, Name, Progress, Setback};

const SECOND: Duration = Duration::from_secs(1);

struct Hand {
    link: Link,
    codec: &'static dyn Codec,
    bench: Arc<dyn Bench>,
    /// The task in hand, and when it was taken.
    task: watch::Sender<Option<(Name, Instant)>>,
    percent: Arc<AtomicU8>,
}

/// Proves the tasks that servers offer it, one after another, until `stop`. It then gives back the one in hand.
pub async fn work(
    link: Link,
    codec: &'static dyn Codec,
    bench: Arc<dyn Bench>,
    worker: Worker,
    stop: impl Future<Output = ()>,
) -> Result<(), LinkError> {
    let offers = link.client.subscribe(Link::offers(&worker.name)).await?;
    let hand = Hand { link, codec, bench, task: watch::Sender::new(None), percent: Arc::default() };
    let keep_greeting = async {
        let mut changes = hand.task.subscribe();
        loop {
            hand.greet(worker.clone()).await;
            _ = timeout(SECOND.min(worker.lease / 4), changes.changed()).await;
        }
    };
    tokio::select! {
        () = hand.serve(offers) => return Err("the connection has closed".into()),
        () = keep_greeting => {}
        () = stop => {}
    }
    let leave = async {
        hand.greet(Worker { lease: Duration::ZERO, ..worker }).await;
        hand.link.client.flush().await
    };
    // Failing that, its lease runs out.
    _ = timeout(2 * SECOND, leave).await;
    Ok(())
}

impl Hand {
    async fn greet(&self, worker: Worker) {
        let percent = self.percent.load(Ordering::Relaxed);
        let in_hand =
            |(name, taken): &(Name, Instant)| InHand { name: name.to_string(), percent, elapsed: taken.elapsed() };
        let greeting = Greeting { worker, task: self.task.borrow().as_ref().map(in_hand) };
        _ = self.link.client.publish(Link::GREETINGS, encode(&greeting).into()).await;
    }

    async fn serve(&self, mut offers: Subscriber) {
        let mut was_failing = false;
        while let Some(offer) = offers.next().await {
            let Ok(task) = Name::parse("a task", &String::from_utf8_lossy(&offer.payload)) else { continue };
            self.percent.store(0, Ordering::Relaxed);
            self.task.send_replace(Some((task.clone(), Instant::now())));
            let done = self.finish(task.as_str()).await;
            self.task.send_replace(None);
            if let (Err(error), false) = (&done, std::mem::replace(&mut was_failing, done.is_err())) {
                tracing::warn!(%error, "NATS fails; the task will be offered again");
            }
        }
    }

    /// Reports on a task, unless its server stops wanting it.
    async fn finish(&self, task: &str) -> Result<(), LinkError> {
        // The checks are also gone for a moment when NATS comes back empty, and that should not cost the work.
        let unwanted = async {
            let mut misses = 0;
            while misses < 3 {
                sleep(SECOND).await;
                misses = if matches!(self.link.length(task).await, Ok(None)) { misses + 1 } else { 0 };
            }
        };
        tokio::select! {
            reported = self.report(task) => reported?,
            () = unwanted => {}
        }
        Ok(self.link.client.publish(Link::announcements(task), Vec::new().into()).await?)
    }

    async fn report(&self, task: &str) -> Result<(), LinkError> {
        // An offer may come twice. A server deletes the checks before the report, so they are asked for the other way round.
        if self.link.length(&Link::report(task)).await?.is_some() {
            return Ok(());
        }
        let (started, Some(checks)) = (Instant::now(), self.link.get(task, u64::MAX).await?) else { return Ok(()) };
        let (bench, codec, percent) = (self.bench.clone(), self.codec, self.percent.clone());
        let (presence, _in_hand) = oneshot::channel::<()>();
        let prove = move || -> Report {
            let decoded =
                codec.decode(&{ checks }).into_iter().collect::<Result<_, _>>().map_err(|refusal| refusal.reason)?;
            let wanted = &mut |progress| {
                if presence.is_closed() {
                    return ControlFlow::Break(());
                }
                if let Progress::Share(done) = progress {
                    percent.store((100.0 * done) as u8, Ordering::Relaxed);
                }
                ControlFlow::Continue(())
            };
            bench.prove(decoded, wanted).map(|bundle| bundle.proof().to_vec()).map_err(|setback| match setback {
                Setback::Failed(error) | Setback::Faulty(error) => error,
                Setback::Stopped => "it was stopped".into(),
            })
        };
        let report = tokio::task::spawn_blocking(prove).await?;
        match &report {
            Ok(proof) => {
                tracing::info!(task, bytes = proof.len(), seconds = started.elapsed().as_secs_f64(), "proved a bundle")
            }
            Err(error) => tracing::error!(task, error, "cannot prove a bundle"),
        }
        self.link.put(&Link::report(task), &encode(&report)).await
    }
}
