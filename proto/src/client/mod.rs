//! A client that a validator can drop in: one check in, one verdict out.

mod backoff;
mod connection;
mod error;
mod follow;
mod servers;
mod token;

use std::borrow::Borrow;
use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use proofhouse_verifier::{Check, RefusalKind, Verdict};
use tokio::sync::{Semaphore, mpsc, oneshot};
use tonic::transport::{Channel, Endpoint};
use tonic::{Code, Status};

pub use self::connection::Connection;
pub use self::error::ClientError;
pub use self::follow::{JobChanges, Subscription};
pub use self::servers::{Servers, is_outage};
pub use self::token::Token;
use crate::v1::verify_service_client::VerifyServiceClient;
use crate::v1::{self, VerifyRequest};
use crate::{MESSAGE_BYTES, PROXIED_BYTES};

/// A request is answered only when all its checks are, so its size and cost are capped. A long chain is sent alone.
const REQUEST_BYTES: usize = PROXIED_BYTES;
const REQUEST_HASHES: u64 = 1 << 19;
const REQUESTS_IN_FLIGHT: usize = 64;
/// The most checks that wait for a request. Further callers wait for space in the queue.
const QUEUE: usize = 4096;

/// Asks a Proofhouse server for verdicts.
///
/// Checks that are submitted at the same time, from any clones, share requests, and several requests can be in flight.
/// If a server is out of reach, its requests go to the next, and a later request reconnects.
///
/// A service that is down, slow or overloaded gives [`Verdict::Refused`], never [`Verdict::Invalid`].
#[derive(Clone, Debug)]
pub struct Client {
    queue: mpsc::Sender<PendingCheck>,
    timeout: Duration,
}

/// How a [`Client`] behaves.
#[derive(Clone, Debug)]
pub struct ClientOptions {
    /// The bearer token that identifies this client to the service.
    pub token: Token,
    /// How long [`Client::verify`] waits, queueing included.
    pub timeout: Duration,
}

impl Default for ClientOptions {
    fn default() -> Self {
        Self { token: Token::default(), timeout: Duration::from_secs(10) }
    }
}

#[derive(Debug)]
struct PendingCheck {
    check: v1::Check,
    hashes: u64,
    reply: oneshot::Sender<Verdict>,
}

impl Client {
    /// An endpoint tuned for this service, from `http://host:port`, `https://host:port` or just `host:port`. TLS trusts
    /// the system's certificates, unless the endpoint is then given its own.
    pub fn endpoint(url: &str) -> Result<Endpoint, tonic::transport::Error> {
        servers::endpoint(url)
    }

    /// A client of the service at `url`, which need not be up yet, or of [several](Servers) with commas between. Call it inside a
    /// Tokio runtime.
    pub fn new(url: &str, ClientOptions { token, timeout }: ClientOptions) -> Result<Self, ClientError> {
        let endpoints = Servers::endpoints(url)?;
        endpoints.iter().try_for_each(|endpoint| token.allow(endpoint))?;
        Ok(Self::of(Servers::new(endpoints.iter().map(|endpoint| token.clone().on(endpoint.connect_lazy()))), timeout))
    }

    /// A client over a channel of the caller's own. Call it inside a Tokio runtime.
    pub fn over(channel: Channel, ClientOptions { token, timeout }: ClientOptions) -> Self {
        Self::of(Servers::new([token.on(channel)]), timeout)
    }

    /// The same over several. The timeout is as in [`ClientOptions`].
    pub fn of(servers: Servers, timeout: Duration) -> Self {
        let (queue, waiting) = mpsc::channel(QUEUE);
        tokio::spawn(dispatch(servers, waiting));
        Self { queue, timeout }
    }

    /// The service's verdict. Dropping the future withdraws the check.
    pub async fn verify(&self, check: &Check) -> Verdict {
        self.verify_all(&[check]).await.remove(0)
    }

    /// A verdict for each check, in order. They are sent in as many requests as it takes, and all have one timeout.
    pub async fn verify_all(&self, checks: &[impl Borrow<Check>]) -> Vec<Verdict> {
        let (mut replies, mut verdicts) = (Vec::new(), Vec::new());
        let late = || Verdict::Refused(RefusalKind::Busy.because("the service gave no verdict in time"));
        let exchange = async {
            for check in checks.iter().map(Borrow::borrow) {
                let (reply, verdict) = oneshot::channel();
                replies.push(verdict);
                _ = self
                    .queue
                    .send(PendingCheck { check: check.into(), hashes: check.hashes().unwrap_or(0), reply })
                    .await;
            }
            for reply in &mut replies {
                verdicts.push(reply.await.unwrap_or_else(|_| late()));
            }
        };
        _ = tokio::time::timeout(self.timeout, exchange).await;
        let answered = replies.iter_mut().skip(verdicts.len()).map(|reply| reply.try_recv().unwrap_or_else(|_| late()));
        verdicts.extend(answered);
        verdicts.resize_with(checks.len(), late);
        verdicts
    }
}

/// Whenever a request may start, sends all the checks that are waiting. It does not delay to collect more.
async fn dispatch(servers: Servers, mut queue: mpsc::Receiver<PendingCheck>) {
    let in_flight = Arc::new(Semaphore::new(REQUESTS_IN_FLIGHT));
    let mut held = None;
    while let Ok(permit) = in_flight.clone().acquire_owned().await {
        let mut next = if held.is_some() { held.take() } else { queue.recv().await };
        if next.is_none() {
            return;
        }
        let mut batch = Vec::new();
        let mut bytes = 0;
        let mut hashes = 0_u64;
        while let Some(waiting) = next.take().or_else(|| queue.try_recv().ok()) {
            if waiting.reply.is_closed() {
                continue;
            }
            bytes += prost::encoding::message::encoded_len(1, &waiting.check);
            hashes = hashes.saturating_add(waiting.hashes);
            if !batch.is_empty() && (bytes > REQUEST_BYTES || hashes > REQUEST_HASHES) {
                held = Some(waiting);
                break;
            }
            batch.push(waiting);
        }
        let servers = servers.clone();
        tokio::spawn(async move {
            exchange(&servers, batch).await;
            drop(permit);
        });
    }
}

async fn exchange(servers: &Servers, batch: Vec<PendingCheck>) {
    let (mut checks, mut replies): (Vec<_>, Vec<_>) =
        batch.into_iter().map(|waiting| (waiting.check, waiting.reply)).unzip();
    let all_gone = async {
        for reply in &mut replies {
            reply.closed().await;
        }
    };
    let verify = |connection| {
        let checks = if servers.calls_once() { std::mem::take(&mut checks) } else { checks.clone() };
        let mut service = VerifyServiceClient::new(connection).max_decoding_message_size(MESSAGE_BYTES);
        async move { service.verify(VerifyRequest { checks }).await }
    };
    let response = tokio::select! {
        biased;
        () = all_gone => return,
        response = servers.call(verify) => response,
    };
    let verdicts = match response.map(|response| response.into_inner().verdicts) {
        Ok(verdicts) if verdicts.len() == replies.len() => verdicts.into_iter().map(Verdict::from).collect(),
        Ok(_) => {
            vec![refusal(&Status::internal("it answered with the wrong number of verdicts"), false); replies.len()]
        }
        Err(status) => vec![refusal(&status, replies.len() == 1); replies.len()],
    };
    for (reply, verdict) in replies.into_iter().zip(verdicts) {
        reply.send(verdict).ok();
    }
}

/// The verdict for a failed request. A request that is too large means a limit only if the check was `alone` in it.
fn refusal(status: &Status, alone: bool) -> Verdict {
    let kind = match status.code() {
        Code::OutOfRange if alone => RefusalKind::Limit,
        Code::Unauthenticated | Code::PermissionDenied => RefusalKind::Unsupported,
        _ => RefusalKind::Busy,
    };
    let cause = std::iter::successors(status.source(), |&error| error.source()).last();
    let cause = cause.map_or_else(|| status.message().to_owned(), ToString::to_string);
    Verdict::Refused(kind.because(format!("the service gave no verdict: {cause}")))
}
