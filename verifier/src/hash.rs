//! The ledger's hash: `H(d, x) = SHA3-256(be16(len d) ‖ d ‖ x)`.

use proofhouse_kernels::keccak::Sponge;
use sha3::{Digest as _, Sha3_256};

use crate::{Digest, Engine};

/// SHA3-256 of one [`Domain::message`].
pub fn sha3_256(message: &[u8]) -> Digest {
    Sha3_256::digest(message).into()
}

/// SHA3-256 of each of many [`Domain::message`]s.
pub fn hash_all(engine: &dyn Engine, messages: &[impl AsRef<[u8]>]) -> Vec<Digest> {
    engine.sha3_256(&[], &messages.iter().map(AsRef::as_ref).collect::<Vec<_>>())
}

/// The label that keeps one use of the hash apart from every other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Domain(pub &'static str);

impl Domain {
    /// The bytes that SHA3-256 gets for these parts.
    pub fn message(self, parts: &[&[u8]]) -> Vec<u8> {
        let mut message = Vec::with_capacity(self.prefix_bytes() + parts.iter().map(|part| part.len()).sum::<usize>());
        message.extend((self.0.len() as u16).to_be_bytes());
        message.extend(self.0.as_bytes());
        parts.iter().for_each(|part| message.extend_from_slice(part));
        message
    }

    /// `H(self, parts joined)`.
    pub fn hash(self, parts: &[&[u8]]) -> Digest {
        sha3_256(&self.message(parts))
    }

    /// `Hp(self, parts)`, in which each part follows its length.
    pub fn hash_parts(self, parts: &[&[u8]]) -> Digest {
        let mut message = self.message(&[]);
        parts.iter().for_each(|part| message.extend((part.len() as u64).to_be_bytes().iter().chain(*part)));
        sha3_256(&message)
    }

    /// `H(self, data)` for each of many, none of which is copied for it.
    pub fn hash_all(self, engine: &dyn Engine, data: &[&[u8]]) -> Vec<Digest> {
        engine.sha3_256(&self.message(&[]), data)
    }

    /// The bytes of a message that come before its data.
    pub fn prefix_bytes(self) -> usize {
        2 + self.0.len()
    }

    /// The Keccak-f that this many bytes of data take.
    pub fn hashes(self, bytes: usize) -> u64 {
        ((self.prefix_bytes() + bytes) / Sponge::SHA3_256.rate + 1) as u64
    }
}
