//! Reading a call's messages, each within the [budget](super::budget).
//!
//! tonic's own reader takes all the memory that a message announces, decodes it on a network thread, and keeps its buffer for as
//! long as the call lasts.

use axum::body::Body;
use bytes::{Buf, Bytes};
use http_body_util::BodyExt;
use proofhouse_proto::{DecodedSize, Undecodable, measure};
use prost::Name;
use tonic::Status;

use super::allowance::Share;
use super::budget::{Account, Held, Holding, OWN_MESSAGE_BYTES};

/// A flag for compression, and a big-endian length.
pub const PREFIX_BYTES: usize = 5;
/// A longer message is measured away from the network threads.
const MEASURED_IN_PLACE_BYTES: usize = 1 << 20;
/// What one check or claim takes once it is converted, queued and answered, apart from its own bytes.
const ITEM_BYTES: usize = 640;
/// No request takes more than this many times `max-message-bytes`.
const MOST_MESSAGES: usize = 12;

pub struct Requests {
    account: Account,
    body: Body,
    /// What is left of the last frame.
    unread: Bytes,
    is_first: bool,
}

impl Requests {
    pub fn new(account: Account, body: Body) -> Self {
        Self { account, body, unread: Bytes::new(), is_first: true }
    }

    /// The request of a call that has just one.
    pub async fn only<M: Name + Default + 'static>(&mut self) -> Result<Held<M>, Status> {
        self.next().await?.ok_or_else(|| Status::internal("the call has no request"))
    }

    pub async fn next<M: Name + Default + 'static>(&mut self) -> Result<Option<Held<M>>, Status> {
        if !self.fill().await? {
            return Ok(None);
        }
        self.account.count_request(std::mem::take(&mut self.is_first)).await?;
        let (mut prefix, _) = self.read(PREFIX_BYTES).await?;
        let (flag, length) = (prefix.get_u8(), prefix.get_u32() as usize);
        let most = usize::try_from(self.account.limits().message_bytes).unwrap_or(usize::MAX);
        if flag != 0 {
            return Err(Status::unimplemented("this server takes no compressed messages"));
        }
        if length > most {
            return Err(Status::out_of_range(format!(
                "the message has {length} bytes, and max-message-bytes is {most}"
            )));
        }

        let arrived = self.read(length).await?;
        let measured = move |arrived: (Bytes, _)| (measure::<M>(&arrived.0), arrived);
        let (size, (bytes, _arriving_room)) = match length {
            ..=MEASURED_IN_PLACE_BYTES => measured(arrived),
            _ => self.account.heavy_threads().run(move |_| measured(arrived)).await?,
        };
        // The message and its conversion are in memory together.
        let DecodedSize { bytes: decoded, items } = size?;
        let cost = (length + 2 * decoded + ITEM_BYTES * items).min(MOST_MESSAGES.saturating_mul(most));
        let held = Held { charge: self.account.charge(cost).await, value: bytes };
        held.map(|bytes| Ok(M::decode(&bytes[..]).map_err(Undecodable::from)?)).await.map(Some)
    }

    /// Waits until there are unread bytes. Returns false if the client has ended its requests.
    async fn fill(&mut self) -> Result<bool, Status> {
        while self.unread.is_empty() {
            let Some(frame) = self.body.frame().await else { return Ok(false) };
            let frame = frame.map_err(|cause| Status::aborted(format!("the request broke off: {cause}")))?;
            self.unread = frame.into_data().unwrap_or_default();
        }
        Ok(true)
    }

    /// The next bytes, and their room. That grows with what has come, and not with what was announced.
    async fn read(&mut self, length: usize) -> Result<(Bytes, Option<Share>), Status> {
        if length <= self.unread.len().min(OWN_MESSAGE_BYTES) {
            return Ok((self.unread.split_to(length), None));
        }
        let account = self.account.clone();
        let (mut bytes, mut room) = (Vec::new(), None);
        let mut pace = account.pace();
        while bytes.len() < length {
            if !pace.wait(if room.is_some() { Holding::Arriving } else { Holding::Nothing }, self.fill()).await?? {
                return Err(Status::aborted("the request broke off inside a message"));
            }
            let part = self.unread.split_to(self.unread.len().min(length - bytes.len()));
            if bytes.len() + part.len() > bytes.capacity() {
                let capacity = capacity_for(bytes.len() + part.len(), length);
                drop(room.take());
                room = account.arriving_room(capacity)?;
                bytes.reserve_exact(capacity - bytes.len());
            }
            bytes.extend_from_slice(&part);
            pace.moved(part.len());
        }
        Ok((bytes.into(), room))
    }
}

/// At most four times what has arrived. It is the whole length divided by a power of four, so that growing copies at most a
/// third of a message.
fn capacity_for(arrived: usize, length: usize) -> usize {
    let mut capacity = length;
    while capacity > OWN_MESSAGE_BYTES.max(4 * arrived) {
        capacity = OWN_MESSAGE_BYTES.max(capacity.div_ceil(4));
    }
    capacity
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_buffer_grows_with_what_has_arrived_and_is_seldom_copied() {
        for length in [100, OWN_MESSAGE_BYTES + 1, 1_100_000, 5_000_001, 64 << 20] {
            let (mut full, mut copied) = (0, 0);
            while full < length {
                let capacity = capacity_for(full + 1, length);
                assert!(full < capacity && capacity <= OWN_MESSAGE_BYTES.max(4 * (full + 1)));
                (full, copied) = (capacity, copied + full);
            }
            assert!(full == length && copied <= length / 3 + 2 * OWN_MESSAGE_BYTES, "{length}");
        }
    }
}
