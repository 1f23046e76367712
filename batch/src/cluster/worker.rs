//! A worker's side. It keeps nothing, so it may stop at any moment.

use std::convert::Infallible;
use std::ops::ControlFlow;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_nats::jetstream::{AckKind, Message};
use futures_util::StreamExt;
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};

use super::link::WORKERS;
use super::{Link, LinkError, Report, Worker, encode};
use crate::jobs::{Bench, Codec, Setback};

/// How long one request for a task waits.
const PULL: Duration = Duration::from_secs(2);
/// A task that this many workers have taken and never answered may be what ends them.
const MOST_DELIVERIES: i64 = 8;

struct Hand {
    link: Link,
    codec: &'static dyn Codec,
    bench: Arc<dyn Bench>,
    name: String,
}

/// Proves one task after another on the bench until `stop`, and then gives back the one in hand.
///
/// `lease` is how long the task of a worker that has fallen silent stays with it, unless the queue already has one.
pub async fn work(
    link: Link,
    codec: &'static dyn Codec,
    bench: Arc<dyn Bench>,
    worker: Worker,
    lease: Duration,
    stop: impl Future<Output = ()>,
) {
    let (hand, mut stop, mut was_failing) = (Hand { link, codec, bench, name: worker.name.clone() }, pin!(stop), false);
    let greet = async {
        loop {
            _ = hand.link.client.publish(WORKERS, encode(&worker).into()).await;
            sleep(Duration::from_secs(1)).await;
        }
    };
    let serve = async {
        loop {
            let taken = tokio::select! {
                taken = hand.take(lease) => taken,
                () = &mut stop => return,
            };
            let done = match taken {
                Ok(Some((message, lease))) => tokio::select! {
                    done = hand.finish(&message, lease) => done,
                    () = &mut stop => {
                        _ = timeout(PULL, message.double_ack_with(AckKind::Nak(None))).await;
                        return;
                    }
                },
                none => none.map(drop),
            };
            if let (Err(error), false) = (&done, std::mem::replace(&mut was_failing, done.is_err())) {
                tracing::warn!(%error, "NATS fails; trying again");
            }
            if done.is_err() {
                sleep(PULL / 4).await;
            }
        }
    };
    tokio::select! {
        () = serve => {}
        never = greet => match never as Infallible {},
    }
}

impl Hand {
    async fn take(&self, lease: Duration) -> Result<Option<(Message, Duration)>, LinkError> {
        let tasks = self.link.tasks(lease).await?;
        let message = timeout(3 * PULL, async {
            tasks.batch().max_messages(1).expires(PULL).messages().await?.next().await.transpose()
        })
        .await??;
        Ok(message.map(|message| (message, tasks.cached_info().config.ack_wait)))
    }

    /// Reports on a task while extending its lease, unless its server stops wanting it.
    async fn finish(&self, message: &Message, lease: Duration) -> Result<(), LinkError> {
        let task = message.subject.rsplit('.').next().unwrap_or_default();
        let extend = async {
            loop {
                sleep(lease / 4).await;
                _ = message.ack_with(AckKind::Progress).await;
            }
        };
        // The checks are also gone for a moment when NATS comes back empty, and that should not cost the work.
        let unwanted = async {
            let mut misses = 0;
            while misses < 3 {
                sleep(Duration::from_secs(1)).await;
                misses = if matches!(self.link.length(task).await, Ok(None)) { misses + 1 } else { 0 };
            }
        };
        tokio::select! {
            reported = self.report(task, message.info()?.delivered) => reported?,
            () = unwanted => {}
            never = extend => match never as Infallible {},
        }
        // A task that is delivered twice is only proved twice, so this need not be sure to arrive.
        message.ack().await?;
        Ok(self.link.client.publish(Link::announcements(task), Vec::new().into()).await?)
    }

    async fn report(&self, task: &str, deliveries: i64) -> Result<(), LinkError> {
        let started = Instant::now();
        let proof = if deliveries > MOST_DELIVERIES {
            Err(format!("{MOST_DELIVERIES} workers died or fell silent while proving it"))
        } else {
            let Some(checks) = self.link.get(task, u64::MAX).await? else { return Ok(()) };
            let (bench, codec, (presence, _in_hand)) = (self.bench.clone(), self.codec, oneshot::channel::<()>());
            let prove = move || {
                let decoded = codec
                    .decode(&{ checks })
                    .into_iter()
                    .collect::<Result<_, _>>()
                    .map_err(|refusal| refusal.reason)?;
                let wanted =
                    &mut || if presence.is_closed() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
                bench.prove(decoded, wanted).map(|bundle| bundle.proof().to_vec()).map_err(|setback| match setback {
                    Setback::Failed(error) => error,
                    Setback::Stopped => "it was stopped".into(),
                })
            };
            tokio::task::spawn_blocking(prove).await?
        };
        match &proof {
            Ok(proof) => tracing::info!(task, bytes = proof.len(), took = ?started.elapsed(), "proved a bundle"),
            Err(error) => tracing::error!(task, error, "cannot prove a bundle"),
        }
        self.link.put(&Link::report(task), &encode(&Report { worker: self.name.clone(), proof })).await
    }
}
