//! The messages about a hidden string that may be carried from one leaf to the next.

use proofhouse_ledger::Digest;

use super::lists::{Post, post};
use crate::chips::Channel;
use crate::chips::lanes::ADDRESS_BITS;
use crate::chips::sponges::PART_BYTES;

/// Names a string of an `auth_root`'s entry, and says how it is hashed.
#[derive(Clone, Copy, Debug)]
pub struct Label {
    /// The entry's number.
    pub number: u32,
    /// The address of the string's first lane.
    pub address: usize,
    /// Whether its lanes are pushed.
    pub pushes: bool,
    /// Whether they are pulled. The hash is then SHAKE256.
    pub pulls: bool,
    /// The context's length, if it is a framed message.
    pub context_length: Option<u8>,
}

impl Label {
    fn bytes(&self) -> [u8; 7] {
        let flags =
            usize::from(self.pushes) | usize::from(self.pulls) << 1 | usize::from(self.context_length.is_some()) << 2;
        let ([a, b, c, d], [e, f]) =
            (self.number.to_le_bytes(), ((flags << ADDRESS_BITS | self.address) as u16).to_le_bytes());
        [a, b, c, d, e, f, self.context_length.unwrap_or(0)]
    }

    /// The string has this length and this SHA3-256.
    pub fn hashed(&self, length: u32, digest: &Digest) -> Post {
        post(Channel::Hashed, &[&self.bytes(), &length.to_le_bytes(), digest])
    }

    /// Its first `offset` bytes leave this state.
    pub fn absorbed(&self, offset: u32, state: &[u8; 200]) -> Vec<Post> {
        let part = |(index, part)| post(Channel::Sponge, &[&self.bytes(), &offset.to_le_bytes(), &[index], part]);
        (0..).zip(state.chunks(PART_BYTES)).map(part).collect()
    }
}
