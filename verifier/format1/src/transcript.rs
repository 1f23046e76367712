//! The Fiat–Shamir transcript, on BLAKE3: a hash that no circuit here can compute.

use p3_binary_field::{BinaryChallenger, Poly64};
use p3_challenger::{CanObserve, FieldChallenger, HashChallenger};
use p3_symmetric::CryptographicHasher;
use proofhouse_kernels::binary::Gf192;

use crate::header::Header;
use crate::plonky3::from_plonky3;

/// Plonky3's challenger, which the commitment also draws from.
pub type Challenger = BinaryChallenger<Poly64, HashChallenger<u8, TranscriptHash, 32>>;

/// BLAKE3 under a key of its own, so that no step of the transcript is also a node of a Merkle tree.
#[derive(Clone, Copy, Debug)]
pub struct TranscriptHash;

impl CryptographicHasher<u8, [u8; 32]> for TranscriptHash {
    fn hash_iter<I: IntoIterator<Item = u8>>(&self, bytes: I) -> [u8; 32] {
        blake3::keyed_hash(b"Proofhouse transcript, version 1", &Vec::from_iter(bytes)).into()
    }
}

/// Challenges that depend on everything absorbed so far. Messages need no framing, since what came before fixes their sizes.
pub struct Transcript(pub Challenger);

impl Transcript {
    /// A transcript that has absorbed the version and the header.
    pub fn new(header: Header) -> Self {
        Self(Challenger::from_hasher(header.to_bytes(), TranscriptHash))
    }

    /// Absorbs a message, and zeros up to a whole word of 64 bits.
    pub fn absorb(&mut self, message: &[u8]) {
        for bytes in message.chunks(8) {
            let mut word = [0; 8];
            word[..bytes.len()].copy_from_slice(bytes);
            self.0.observe(Poly64::from_le_bytes(word));
        }
    }

    /// A uniform field element.
    pub fn challenge(&mut self) -> Gf192 {
        from_plonky3(self.0.sample_algebra_element())
    }

    /// `count` independent challenges.
    pub fn challenges(&mut self, count: usize) -> Vec<Gf192> {
        (0..count).map(|_| self.challenge()).collect()
    }
}
