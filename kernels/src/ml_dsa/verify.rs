//! Verification on the CPU, a group of signatures at a time.

use super::encoding::Hints;
use super::keys::ExpandedKey;
use super::poly::Poly;
use super::{KeyCache, MlDsa, encoding, sampling};
use crate::dispatch;
use crate::keccak::Sponge;
use crate::signature::verify_in_groups;
use crate::simd::Dwords;
use crate::{Backend, Signed};

/// Signatures verified together: enough to fill the lanes twice, few enough that their keys stay in the cache.
const GROUP: usize = 16;

impl MlDsa {
    /// Whether each signature verifies. A large batch uses every thread of the current rayon pool.
    pub fn verify(&self, backend: Backend, cache: &KeyCache, batch: &[Signed<'_>]) -> Vec<bool> {
        verify_in_groups(batch, (self.key_bytes(), self.signature_bytes()), GROUP, |group| {
            let holds = |((hash, allowed), signed): (([u8; 64], bool), &Signed<'_>)| {
                allowed && hash.starts_with(&signed.signature[..self.commitment_bytes])
            };
            self.recompute(backend, cache, group).into_iter().zip(group).map(holds).collect()
        })
    }

    /// Algorithm 8 of FIPS 204, a step at a time for the whole group: what each c̃ must be the start of, and whether the
    /// rest of the signature is allowed.
    pub(super) fn recompute(&self, backend: Backend, cache: &KeyCache, group: &[Signed<'_>]) -> Vec<([u8; 64], bool)> {
        let keys = cache.expand(backend, self, group);
        // For each signature, μ ‖ w₁: what c̃ must be the hash of.
        let stride = 64 + self.encoded_w1_bytes();
        let mut transcripts = vec![0; stride * group.len()];
        let digests = transcripts.chunks_mut(stride).map(|transcript| &mut transcript[..64]);
        hash_messages(backend, group, keys.iter().map(|key| &key.hash), digests);

        let challenges = sampling::challenges(backend, self.tau, &self.commitments(group));
        let mut well_formed = Vec::with_capacity(group.len());
        dispatch!(backend, |simd| {
            let mut operands = vec![Poly::ZERO; self.l + 1];
            for (index, transcript) in transcripts.chunks_mut(stride).enumerate() {
                operands[self.l] = challenges[index];
                let w1 =
                    self.recover_w1(simd, &keys[index], group[index].signature, &mut operands, &mut transcript[64..]);
                well_formed.push(w1.is_some());
            }
        });

        cache.release(keys);

        self.hash_transcripts(backend, &transcripts).into_iter().zip(well_formed).collect()
    }

    /// The hash of each μ ‖ w₁.
    pub(super) fn hash_transcripts(&self, backend: Backend, transcripts: &[u8]) -> Vec<[u8; 64]> {
        let transcripts = transcripts.chunks(64 + self.encoded_w1_bytes());
        let mut hashes = vec![[0; 64]; transcripts.len()];
        let jobs = transcripts.zip(&mut hashes).map(|(transcript, hash)| ([transcript, &[]], &mut hash[..]));
        Sponge::SHAKE256.hash_into(backend, jobs);
        hashes
    }

    /// Each signature's c̃.
    pub(super) fn commitments<'a>(&self, group: &[Signed<'a>]) -> Vec<&'a [u8]> {
        group.iter().map(|signed| &signed.signature[..self.commitment_bytes]).collect()
    }

    /// Encodes `UseHint(h, Az − c·t₁·2¹³)`, unless the hints are malformed. It fails also if `z` is too large.
    /// `operands` ends with `c`, and has room for `z` before it.
    #[inline(always)]
    fn recover_w1<S: Dwords>(
        &self,
        simd: S,
        key: &ExpandedKey,
        signature: &[u8],
        operands: &mut [Poly],
        w1: &mut [u8],
    ) -> Option<()> {
        let response = &signature[self.commitment_bytes..];
        let hints = Hints::decode(self, &response[self.l * self.z_bytes()..])?;
        let mut small = Some(());
        for (index, z) in operands[..self.l].iter_mut().enumerate() {
            small = small.and(encoding::decode_z(simd, self, &response[index * self.z_bytes()..], z));
        }
        for operand in operands.iter_mut() {
            operand.transform(simd);
        }
        let mut w = Poly::ZERO;
        for (row, (entries, w1)) in key.rows.chunks(self.l + 1).zip(w1.chunks_mut(self.w1_bytes())).enumerate() {
            w.set_to_inner_product(simd, entries, operands);
            encoding::encode_w1(simd, self, &w, hints.of_row(row), w1);
        }
        small
    }
}

/// Writes each signature's μ, from the hash of its key.
pub(super) fn hash_messages<'a>(
    backend: Backend,
    group: &[Signed<'_>],
    key_hashes: impl Iterator<Item = &'a [u8; 64]>,
    digests: impl Iterator<Item = &'a mut [u8]>,
) {
    let heads =
        key_hashes.zip(group).map(|(hash, signed)| [hash, &signed.context_header()[..], signed.context].concat());
    let heads: Vec<_> = heads.collect();
    let jobs =
        heads.iter().zip(group).zip(digests).map(|((head, signed), digest)| ([head, signed.message], &mut *digest));
    Sponge::SHAKE256.hash_into(backend, jobs);
}
