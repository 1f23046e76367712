//! A bound on the messages that are still arriving.
//!
//! A message is buffered whole before any other limit sees it, and HTTP/2 lets thousands arrive side by side. So each
//! reserves its length as soon as its prefix shows that, and is refused there and then if there is no room.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use http_body::{Body as HttpBody, Frame};
use proofhouse_batch::Limits;
use prost::bytes::Bytes;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Sleep, sleep};
use tonic::Status;
use tonic::body::Body;

/// A message this small always gets in, so that a flood cannot shut out health checks or cancellations.
const SMALL: u32 = 64 << 10;
/// The room, in messages of the largest size.
const LARGEST_MESSAGES: u64 = 2;
/// A message that holds room loses it after waiting this long for its next bytes.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Intake {
    room: Arc<Semaphore>,
    largest: u64,
    patience: Duration,
}

/// A request's body, which is a run of messages that each start with a flag byte and a be32 length.
struct Metered {
    body: Body,
    intake: Intake,
    prefix: Vec<u8>,
    /// What is still to come of the current message, and its reservation.
    unread: usize,
    reserved: Option<OwnedSemaphorePermit>,
    /// Runs only while the client is waited for, so that our own backpressure never counts against it.
    stall: Option<Pin<Box<Sleep>>>,
}

impl Intake {
    pub fn new(limits: &Limits) -> Self {
        let largest = limits.message_bytes.min(u32::MAX.into());
        Self { room: Semaphore::new((LARGEST_MESSAGES * largest) as usize).into(), largest, patience: PATIENCE }
    }

    pub fn meter(&self, body: Body) -> Body {
        Body::new(Metered::new(body, self.clone()))
    }

    fn reserve(&self, length: u32) -> Result<Option<OwnedSemaphorePermit>, Status> {
        // One that is too large is refused by the decoder, for that reason.
        if length <= SMALL || u64::from(length) > self.largest {
            return Ok(None);
        }
        let busy = |_| {
            super::come_back("too many large messages are arriving at once, twice max-message-bytes; send it again")
        };
        self.room.clone().try_acquire_many_owned(length).map(Some).map_err(busy)
    }
}

impl Metered {
    fn new(body: Body, intake: Intake) -> Self {
        Self { body, intake, prefix: Vec::new(), unread: 0, reserved: None, stall: None }
    }

    /// Ready, with the call's end, once a message that holds room has stalled.
    fn poll_stall(&mut self, context: &mut Context<'_>) -> Poll<Status> {
        let patience = self.intake.patience;
        if self.reserved.is_none() {
            return Poll::Pending;
        }
        self.stall.get_or_insert_with(|| Box::pin(sleep(patience))).as_mut().poll(context).map(|()| {
            self.reserved = None;
            Status::aborted(format!("a large message stalled for {patience:?}; send it again"))
        })
    }

    fn follow(&mut self, mut bytes: &[u8]) -> Result<(), Status> {
        while !bytes.is_empty() {
            if self.unread == 0 {
                self.prefix.extend(bytes.split_off(..bytes.len().min(5 - self.prefix.len())).unwrap_or_default());
                if let [_, a, b, c, d] = self.prefix[..] {
                    let length = u32::from_be_bytes([a, b, c, d]);
                    (self.reserved, self.unread) = (self.intake.reserve(length)?, length as usize);
                    self.prefix.clear();
                }
            }
            let read = self.unread.min(bytes.len());
            (bytes, self.unread) = (&bytes[read..], self.unread - read);
            self.reserved.take_if(|_| self.unread == 0);
        }
        Ok(())
    }
}

impl HttpBody for Metered {
    type Data = Bytes;
    type Error = Status;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, Status>>> {
        // tonic takes a cancelled request for one that has ended, which would make half an upload a whole job.
        let broken = |cause: Status| Status::aborted(format!("the request broke off: {}", cause.message()));
        let Poll::Ready(frame) = Pin::new(&mut self.body).poll_frame(context).map_err(broken)? else {
            return self.poll_stall(context).map(|stalled| Some(Err(stalled)));
        };
        self.stall = None;
        frame.as_ref().and_then(Frame::data_ref).map(|bytes| self.follow(bytes)).transpose()?;
        Poll::Ready(frame.map(Ok))
    }
}

#[cfg(test)]
mod tests {
    use std::future::poll_fn;

    use futures_util::{StreamExt, stream};

    use super::*;

    #[test]
    fn a_message_holds_its_room_from_its_prefix_to_its_end() {
        let intake = Intake::new(&Limits { message_bytes: 1 << 20, ..Limits::for_memory(0) });
        let call = || Metered::new(Body::empty(), intake.clone());
        let message = |length: u32| [&[0][..], &length.to_be_bytes(), &vec![0; length as usize]].concat();
        let (large, small) = (message(1 << 20), [message(0), message(SMALL)].concat());

        let (mut first, mut second) = (call(), call());
        first.follow(&[&small, &large[..2]].concat()).unwrap();
        first.follow(&large[2..99]).unwrap();
        second.follow(&large[..5]).unwrap();
        assert_eq!(call().follow(&large[..5]).unwrap_err().code(), tonic::Code::ResourceExhausted);
        call().follow(&small).unwrap();

        first.follow(&large[99..]).unwrap();
        call().follow(&[&large[..], &large].concat()).unwrap();
        drop(second);
        assert_eq!(intake.room.available_permits(), 2 << 20);
    }

    #[tokio::test]
    async fn a_large_message_that_stalls_ends_its_call_and_frees_its_room() {
        let intake = Intake { patience: Duration::from_millis(10), ..Intake::new(&Limits::for_memory(0)) };
        let room = intake.room.available_permits();
        let prefix = stream::iter([Ok::<_, Status>(Bytes::from_static(&[0, 0, 16, 0, 0]))]);
        let mut call = intake.meter(Body::new(axum::body::Body::from_stream(prefix.chain(stream::pending()))));
        let mut next = async || poll_fn(|context| Pin::new(&mut call).poll_frame(context)).await.unwrap();
        next().await.unwrap();
        assert_eq!(intake.room.available_permits(), room - (1 << 20));
        assert!(next().await.unwrap_err().message().contains("stalled"));
        assert_eq!(intake.room.available_permits(), room);
    }
}
