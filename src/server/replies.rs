//! Sending a call's messages, each within the [budget](super::budget).

use std::convert::Infallible;

use axum::body::Body;
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use http_body::Frame;
use http_body_util::StreamBody;
use prost::Message;
use tokio::sync::mpsc;
use tonic::Status;

use super::budget::{Account, Held, Holding, ReplyRoom};
use super::requests::PREFIX_BYTES;

/// A reply is handed to the connection in copies of this size, so that all the rest can be freed if its client stops reading.
const CHUNK_BYTES: usize = 32 << 10;

/// A message with its prefix.
pub struct Encoded(Vec<u8>);

pub struct Reply {
    bytes: Vec<u8>,
    room: ReplyRoom,
}

/// Bytes in a connection's buffer. They keep their call counted.
struct Unsent(Vec<u8>, #[expect(dead_code, reason = "it is only held")] Account);

impl AsRef<[u8]> for Unsent {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Encoded {
    pub fn new(message: &impl Message) -> Self {
        Self::with(message.encoded_len(), |bytes| message.encode_raw(bytes))
    }

    /// A message that is these parts, one after another.
    pub fn joined(parts: &[&[u8]]) -> Self {
        Self::with(parts.iter().map(|part| part.len()).sum(), |bytes| parts.iter().for_each(|part| bytes.extend(*part)))
    }

    fn with(length: usize, write: impl FnOnce(&mut Vec<u8>)) -> Self {
        let mut bytes = Vec::with_capacity(PREFIX_BYTES + length);
        bytes.push(0);
        bytes.extend((length as u32).to_be_bytes());
        write(&mut bytes);
        Self(bytes)
    }
}

impl Account {
    /// A reply that was made in room taken for it beforehand.
    pub fn reply_in(&self, mut room: ReplyRoom, Encoded(bytes): Encoded) -> Result<Reply, Status> {
        let (length, most) = (bytes.len() - PREFIX_BYTES, self.limits().message_bytes.min(u32::MAX.into()));
        if length as u64 > most {
            return Err(Status::out_of_range(format!("the reply has {length} bytes, and max-message-bytes is {most}")));
        }
        room.shrink(bytes.len());
        Ok(Reply { bytes, room })
    }

    /// A reply that was made within its request's charge.
    pub async fn reply(&self, Held { value, charge: _charge }: Held<Encoded>) -> Result<Reply, Status> {
        self.reply_in(self.reply_room(value.0.len()).await, value)
    }

    pub fn respond(&self, reply: Reply) -> Response {
        if reply.room.is_shared() {
            return self.respond_with_all(Holding::Reply, stream::iter([Ok(reply)]));
        }
        grpc_response(stream::iter([self.data(reply.bytes), trailers(&Status::ok(""))]))
    }

    /// Streams replies from a task of its own, which can drop them whether or not the client reads.
    pub fn respond_with_all(
        &self,
        holds: Holding,
        replies: impl Stream<Item = Result<Reply, Status>> + Send + 'static,
    ) -> Response {
        let ((sender, mut frames), account) = (mpsc::channel(2), self.clone());
        tokio::spawn(async move {
            let status = tokio::select! {
                sent = account.send_all(holds, replies, &sender) => sent.err().unwrap_or(Status::ok("")),
                () = sender.closed() => return,
            };
            _ = sender.send(trailers(&status)).await;
        });
        grpc_response(stream::poll_fn(move |context| frames.poll_recv(context)))
    }

    async fn send_all(
        &self,
        holds: Holding,
        replies: impl Stream<Item = Result<Reply, Status>>,
        sender: &mpsc::Sender<Frame<Bytes>>,
    ) -> Result<(), Status> {
        let mut replies = std::pin::pin!(replies);
        while let Some(Reply { bytes, room }) = replies.next().await.transpose()? {
            let is_free = matches!(holds, Holding::Reply) && !room.is_shared();
            let mut pace = self.pace(if is_free { Holding::Nothing } else { holds });
            for chunk in bytes.chunks(CHUNK_BYTES) {
                pace.wait(sender.send(self.data(chunk.into()))).await?.map_err(|_| Status::cancelled(""))?;
                pace.moved(chunk.len());
            }
        }
        Ok(())
    }

    fn data(&self, bytes: Vec<u8>) -> Frame<Bytes> {
        Frame::data(Bytes::from_owner(Unsent(bytes, self.clone())))
    }
}

fn trailers(status: &Status) -> Frame<Bytes> {
    let mut headers = HeaderMap::new();
    status.add_header(&mut headers).expect("a status is percent-encoded");
    Frame::trailers(headers)
}

fn grpc_response(frames: impl Stream<Item = Frame<Bytes>> + Send + 'static) -> Response {
    ([(header::CONTENT_TYPE, "application/grpc")], Body::new(StreamBody::new(frames.map(Ok::<_, Infallible>))))
        .into_response()
}
