//! Bounds the memory of request messages that are still arriving.
//!
//! A message is buffered whole before any other limit applies, and HTTP/2 lets thousands arrive at once. So each one
//! reserves its length as soon as its prefix has been read, and is refused immediately if the budget is used up.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use http_body::{Body as HttpBody, Frame};
use proofhouse_batch::Limits;
use prost::bytes::Bytes;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Sleep, sleep};
use tonic::Status;
use tonic::body::Body;

use super::errors::retry_later;

/// A message up to this size needs no reservation, so that a flood cannot block health checks or cancellations.
const SMALL_MESSAGE_BYTES: u32 = 64 << 10;
/// The budget, as a number of messages of the largest size.
const BUDGET_IN_MESSAGES: u64 = 2;
/// A message loses its reservation if its next bytes take this long.
const STALL_TIMEOUT: Duration = Duration::from_secs(30);
const PREFIX_BYTES: usize = 5;

#[derive(Clone)]
pub struct ReceiveBudget {
    available: Arc<Semaphore>,
    max_message_bytes: u64,
    stall_timeout: Duration,
}

/// A request's body: a sequence of messages, each prefixed by a flag byte and a big-endian `u32` length.
struct MeteredBody {
    body: Body,
    budget: ReceiveBudget,
    prefix: Vec<u8>,
    /// The bytes of the current message that have not arrived yet.
    unread: usize,
    reserved: Option<OwnedSemaphorePermit>,
    /// Runs only while we wait for the client, so that our own backpressure never counts against it.
    stall_timer: Option<Pin<Box<Sleep>>>,
}

impl ReceiveBudget {
    pub fn new(limits: &Limits) -> Self {
        let max_message_bytes = limits.message_bytes.min(u32::MAX.into());
        Self {
            available: Semaphore::new((BUDGET_IN_MESSAGES * max_message_bytes) as usize).into(),
            max_message_bytes,
            stall_timeout: STALL_TIMEOUT,
        }
    }

    pub fn meter(&self, body: Body) -> Body {
        Body::new(MeteredBody::new(body, self.clone()))
    }

    fn reserve(&self, length: u32) -> Result<Option<OwnedSemaphorePermit>, Status> {
        // A message that is too large is left to the decoder, whose error says so.
        if length <= SMALL_MESSAGE_BYTES || u64::from(length) > self.max_message_bytes {
            return Ok(None);
        }
        let busy =
            |_| retry_later("too many large messages are arriving at once, twice max-message-bytes; send it again");
        self.available.clone().try_acquire_many_owned(length).map(Some).map_err(busy)
    }
}

impl MeteredBody {
    fn new(body: Body, budget: ReceiveBudget) -> Self {
        Self { body, budget, prefix: Vec::new(), unread: 0, reserved: None, stall_timer: None }
    }

    /// Ready with an error once a message that has a reservation has stalled.
    fn poll_stall(&mut self, context: &mut Context<'_>) -> Poll<Status> {
        let stall_timeout = self.budget.stall_timeout;
        if self.reserved.is_none() {
            return Poll::Pending;
        }
        let timer = self.stall_timer.get_or_insert_with(|| Box::pin(sleep(stall_timeout)));
        ready!(timer.as_mut().poll(context));
        self.reserved = None;
        Poll::Ready(Status::aborted(format!("a large message stalled for {stall_timeout:?}; send it again")))
    }

    /// Tracks the message boundaries in the next bytes, reserving at each prefix and releasing at each end.
    fn account_for(&mut self, mut bytes: &[u8]) -> Result<(), Status> {
        while !bytes.is_empty() {
            if self.unread == 0 {
                let (prefix, rest) = bytes.split_at(bytes.len().min(PREFIX_BYTES - self.prefix.len()));
                self.prefix.extend(prefix);
                bytes = rest;
                if let [_, a, b, c, d] = self.prefix[..] {
                    let length = u32::from_be_bytes([a, b, c, d]);
                    self.reserved = self.budget.reserve(length)?;
                    self.unread = length as usize;
                    self.prefix.clear();
                }
            }
            let read = self.unread.min(bytes.len());
            bytes = &bytes[read..];
            self.unread -= read;
            if self.unread == 0 {
                self.reserved = None;
            }
        }
        Ok(())
    }
}

impl HttpBody for MeteredBody {
    type Data = Bytes;
    type Error = Status;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, Status>>> {
        // tonic treats a cancelled request as one that has ended, which would turn half an upload into a whole job.
        let broken = |cause: Status| Status::aborted(format!("the request broke off: {}", cause.message()));
        let Poll::Ready(frame) = Pin::new(&mut self.body).poll_frame(context).map_err(broken)? else {
            return self.poll_stall(context).map(|stalled| Some(Err(stalled)));
        };
        self.stall_timer = None;
        if let Some(bytes) = frame.as_ref().and_then(Frame::data_ref) {
            self.account_for(bytes)?;
        }
        Poll::Ready(frame.map(Ok))
    }
}

#[cfg(test)]
mod tests {
    use std::future::poll_fn;

    use futures_util::{StreamExt, stream};

    use super::*;

    #[test]
    fn a_message_holds_its_reservation_from_its_prefix_to_its_end() {
        let budget = ReceiveBudget::new(&Limits { message_bytes: 1 << 20, ..Limits::for_memory(0) });
        let call = || MeteredBody::new(Body::empty(), budget.clone());
        let message = |length: u32| [&[0][..], &length.to_be_bytes(), &vec![0; length as usize]].concat();
        let large = message(1 << 20);
        let small = [message(0), message(SMALL_MESSAGE_BYTES)].concat();

        let mut first = call();
        let mut second = call();
        first.account_for(&[&small, &large[..2]].concat()).unwrap();
        first.account_for(&large[2..99]).unwrap();
        second.account_for(&large[..5]).unwrap();
        assert_eq!(call().account_for(&large[..5]).unwrap_err().code(), tonic::Code::ResourceExhausted);
        call().account_for(&small).unwrap();

        first.account_for(&large[99..]).unwrap();
        call().account_for(&[&large[..], &large].concat()).unwrap();
        drop(second);
        assert_eq!(budget.available.available_permits(), 2 << 20);
    }

    #[tokio::test]
    async fn a_large_message_that_stalls_ends_its_call_and_frees_its_reservation() {
        let budget =
            ReceiveBudget { stall_timeout: Duration::from_millis(10), ..ReceiveBudget::new(&Limits::for_memory(0)) };
        let available = budget.available.available_permits();
        let prefix = stream::iter([Ok::<_, Status>(Bytes::from_static(&[0, 0, 16, 0, 0]))]);
        let mut call = budget.meter(Body::new(axum::body::Body::from_stream(prefix.chain(stream::pending()))));
        let mut next = async || poll_fn(|context| Pin::new(&mut call).poll_frame(context)).await.unwrap();
        next().await.unwrap();
        assert_eq!(budget.available.available_permits(), available - (1 << 20));
        assert!(next().await.unwrap_err().message().contains("stalled"));
        assert_eq!(budget.available.available_permits(), available);
    }
}
