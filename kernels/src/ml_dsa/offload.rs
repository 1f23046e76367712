//! Verification with its lattice arithmetic done by a device that is not trusted.
//!
//! The device gets the key and the challenge, but never c̃ or the message. It returns the key's hash and w₁. The hashing that
//! ties those to the message and to c̃ stays here, so a wrong result can only reject a signature.

use super::encoding::{self, Hints};
use super::poly::Poly;
use super::verify::hash_messages;
use super::{MlDsa, sampling};
use crate::dispatch;
use crate::{Backend, Signed};

/// What a device needs, beside the key, to compute w₁.
pub struct Operands<'a> {
    /// `z`, as the signature encodes it.
    pub response: &'a [u8],
    /// The coefficients of `c`.
    pub challenge: [i8; 256],
    /// For each row, a bit for each coefficient. A set with fewer rows leaves the last ones clear.
    pub hints: [[u8; 32]; 8],
    /// Whether `z` is within its bound and the hints are well formed. The device is not asked.
    pub is_allowed: bool,
}

impl MlDsa {
    /// The first half, on the calling thread, for signatures whose lengths are right.
    pub fn prepare<'a>(&self, backend: Backend, group: &[Signed<'a>]) -> Vec<Operands<'a>> {
        let challenges = sampling::challenges(backend, self.tau, &self.commitments(group));

        let (mut prepared, mut z) = (Vec::with_capacity(group.len()), Poly::ZERO);
        dispatch!(backend, |simd| for (signed, challenge) in group.iter().zip(&challenges) {
            let rest = &signed.signature[self.commitment_bytes..];
            let (response, encoded_hints) = rest.split_at(self.l * self.z_bytes());
            let hints = Hints::decode(self, encoded_hints);
            let mut is_allowed = hints.is_some();
            for index in 0..self.l {
                is_allowed &= encoding::decode_z(simd, self, &rest[index * self.z_bytes()..], &mut z).is_some();
            }
            prepared.push(Operands {
                response,
                challenge: std::array::from_fn(|at| challenge.0[at] as i8),
                hints: hints.map(|hints| self.bitmaps(&hints)).unwrap_or_default(),
                is_allowed,
            });
        });
        prepared
    }

    /// The second half: whether each signature's c̃ is right. `results` has for each the hash of its key and then its encoded w₁,
    /// and is overwritten.
    pub fn commitments_hold(&self, backend: Backend, group: &[Signed<'_>], results: &mut [u8]) -> Vec<bool> {
        let stride = 64 + self.encoded_w1_bytes();
        assert_eq!(results.len(), group.len() * stride, "each signature has its result");
        let key_hashes: Vec<[u8; 64]> = results.chunks(stride).map(|result| result.as_chunks().0[0]).collect();
        hash_messages(backend, group, key_hashes.iter(), results.chunks_mut(stride).map(|result| &mut result[..64]));
        let hashes = self.hash_transcripts(backend, results);
        hashes.iter().zip(self.commitments(group)).map(|(hash, commitment)| hash.starts_with(commitment)).collect()
    }

    fn bitmaps(&self, hints: &Hints<'_>) -> [[u8; 32]; 8] {
        let mut bitmaps = [[0; 32]; 8];
        for (row, bitmap) in bitmaps[..self.k].iter_mut().enumerate() {
            hints.of_row(row).iter().for_each(|&at| bitmap[usize::from(at / 8)] |= 1 << (at % 8));
        }
        bitmaps
    }
}
