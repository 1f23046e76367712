//! The ledger's hash: `H(d, x) = SHA3-256(be16(len d) ‖ d ‖ x)`.

use sha3::{Digest as _, Sha3_256};

/// A SHA3-256 hash.
pub type Digest = [u8; 32];

/// The bytes that SHA3-256 absorbs for each Keccak-f.
const BLOCK_BYTES: usize = 136;

/// SHA3-256 of one [`Domain::message`].
pub fn sha3_256(message: &[u8]) -> Digest {
    Sha3_256::digest(message).into()
}

/// The Keccak-f that SHA3-256 takes for this many bytes.
pub(crate) fn blocks(bytes: usize) -> u64 {
    (bytes / BLOCK_BYTES + 1) as u64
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
        sha3_256(&self.message_of_parts(parts))
    }

    /// The bytes that SHA3-256 gets for that.
    pub fn message_of_parts(self, parts: &[&[u8]]) -> Vec<u8> {
        let mut message = self.message(&[]);
        for part in parts {
            message.extend((part.len() as u64).to_be_bytes());
            message.extend_from_slice(part);
        }
        message
    }

    /// The bytes of a message that come before its data, of which there must be `N`.
    pub const fn prefix<const N: usize>(self) -> [u8; N] {
        let mut prefix = [0; N];
        let (length, label) = prefix.split_at_mut(2);
        length.copy_from_slice(&(self.0.len() as u16).to_be_bytes());
        label.copy_from_slice(self.0.as_bytes());
        prefix
    }

    /// The length of the [prefix](Self::prefix).
    pub fn prefix_bytes(self) -> usize {
        2 + self.0.len()
    }

    /// The Keccak-f that this many bytes of data take.
    pub fn hashes(self, bytes: usize) -> u64 {
        blocks(self.prefix_bytes() + bytes)
    }
}
