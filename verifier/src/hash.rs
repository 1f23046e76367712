//! The ledger's hash: `H(d, x) = SHA3-256(be16(len d) ‖ d ‖ x)`.

use sha3::{Digest as _, Sha3_256};

use crate::{Digest, Engine};

/// SHA3-256 of each of many [`Domain::message`]s.
pub fn hash_all(engine: &dyn Engine, messages: &[impl AsRef<[u8]>]) -> Vec<Digest> {
    engine.sha3_256(&messages.iter().map(AsRef::as_ref).collect::<Vec<_>>())
}

/// The label that keeps one use of the hash apart from every other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Domain(pub &'static str);

impl Domain {
    /// The bytes that SHA3-256 gets for these parts.
    pub fn message(self, parts: &[&[u8]]) -> Vec<u8> {
        let mut message = Vec::with_capacity(2 + self.0.len() + parts.iter().map(|part| part.len()).sum::<usize>());
        message.extend((self.0.len() as u16).to_be_bytes());
        message.extend(self.0.as_bytes());
        parts.iter().for_each(|part| message.extend_from_slice(part));
        message
    }

    /// `H(self, parts joined)`.
    pub fn hash(self, parts: &[&[u8]]) -> Digest {
        Sha3_256::digest(self.message(parts)).into()
    }
}
