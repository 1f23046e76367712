//! Sending a call's messages, each within the [budget](super::budget).

use axum::body::Body;
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use h2::Reason;
use http_body::Frame;
use http_body_util::StreamBody;
use prost::Message;
use tokio::sync::mpsc;
use tonic::Status;

use super::budget::{Account, Held, Holding, ReplyRoom};
use super::requests::PREFIX_BYTES;

/// A reply is handed to the connection in copies of this size, so that all the rest can be freed if its client stops reading.
const CHUNK_BYTES: usize = 32 << 10;

type Sent = Result<Frame<Bytes>, h2::Error>;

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
            tokio::select! {
                last = account.send_all(holds, replies, &sender) => drop(sender.send(last).await),
                () = sender.closed() => {}
            }
        });
        grpc_response(stream::poll_fn(move |context| frames.poll_recv(context)))
    }

    /// Returns what ends the call.
    async fn send_all(
        &self,
        holds: Holding,
        replies: impl Stream<Item = Result<Reply, Status>>,
        sender: &mpsc::Sender<Sent>,
    ) -> Sent {
        let (mut replies, mut pace) = (std::pin::pin!(replies), self.pace());
        while let Some(reply) = replies.next().await {
            let Reply { bytes, room } = match reply {
                Ok(reply) => reply,
                Err(status) => return trailers(&status),
            };
            let holds = if matches!(holds, Holding::Reply) && !room.is_shared() { Holding::Nothing } else { holds };
            for chunk in bytes.chunks(CHUNK_BYTES) {
                // A status cannot follow half a message. gRPC reads this reset as RESOURCE_EXHAUSTED.
                _ = pace
                    .wait(holds, sender.send(self.data(chunk.into())))
                    .await
                    .map_err(|_| Reason::ENHANCE_YOUR_CALM)?;
                pace.moved(chunk.len());
            }
        }
        trailers(&Status::ok(""))
    }

    fn data(&self, bytes: Vec<u8>) -> Sent {
        Ok(Frame::data(Bytes::from_owner(Unsent(bytes, self.clone()))))
    }
}

fn trailers(status: &Status) -> Sent {
    let mut headers = HeaderMap::new();
    status.add_header(&mut headers).expect("a status is percent-encoded");
    Ok(Frame::trailers(headers))
}

fn grpc_response(frames: impl Stream<Item = Sent> + Send + 'static) -> Response {
    ([(header::CONTENT_TYPE, "application/grpc")], Body::new(StreamBody::new(frames))).into_response()
}
