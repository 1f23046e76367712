//! Signatures at the very edge of each rule, which no honest signer produces.
//!
//! Changing a real signature breaks its hash too, so a verifier that lacks a rule still rejects it. Under a key whose t₁
//! is zero, w does not depend on the challenge: any `z` and hints can be given the c̃ that fits them, and then only the
//! rule under test decides.

use super::{KeyCache, MlDsa};
use crate::Backend;
use crate::reference::Sample;

impl MlDsa {
    /// Each signature, with whether it verifies.
    pub fn edge_cases(&self) -> Vec<(Sample, bool)> {
        let (gamma1, last, omega) = (1 << self.gamma1_bits, 256 * self.l - 1, self.omega as u8);
        let bound = gamma1 - self.beta as i32;
        let mut cases = Vec::new();
        for place in [0, 15, 16, 255, 256 + 137, last] {
            for z in [bound - 1, 1 - bound, bound, -bound] {
                cases.push((self.craft(|at| if at == place { z } else { at as i32 }, &[]), z.abs() < bound));
            }
        }
        // Where z is zero so is w, and every hint falls on r₀ = 0.
        cases.push((self.craft(|_| 0, &[]), true));
        cases.push((self.craft(|_| 0, &[0, 7, 255]), true));
        cases.push((self.craft(|at| if at % 2 == 0 { bound - 1 } else { 1 - bound }, &Vec::from_iter(0..omega)), true));

        // The same set of hints, written in another way.
        let (hinted, positions) =
            (self.craft(|at| 99 * at as i32 % bound, &[3, 9]), self.signature_bytes() - self.k - self.omega);
        for (written, count, holds) in
            [([3, 9, 0], 2, true), ([3, 9, 9], 3, false), ([9, 3, 0], 2, false), ([3, 9, 1], 2, false)]
        {
            let mut sample = hinted.clone();
            sample.signature[positions..][..3].copy_from_slice(&written);
            sample.signature[positions + self.omega..].fill(count);
            cases.push((sample, holds));
        }
        // Whoever reads no hints from a malformed encoding would accept those that had none.
        let (unhinted, full) = (self.craft(|at| at as i32, &[]), self.craft(|_| 0, &Vec::from_iter(0..omega)));
        let (first_end, last_end) = (positions + self.omega, self.signature_bytes() - 1);
        for (sample, at, byte) in [
            (&hinted, last_end, 1),
            (&hinted, last_end, omega + 1),
            (&full, last_end, omega + 1),
            (&unhinted, positions, 1),
            (&unhinted, first_end, 1),
        ] {
            let mut sample = sample.clone();
            sample.signature[at] = byte;
            cases.push((sample, false));
        }
        cases
    }

    /// A signature with these coefficients of `z`, and these hints in its first row.
    fn craft(&self, z: impl Fn(usize) -> i32, hints: &[u8]) -> Sample {
        let mut signature = vec![0; self.signature_bytes()];
        let (packed, encoded_hints) = signature[self.commitment_bytes..].split_at_mut(self.l * self.z_bytes());
        let width = self.gamma1_bits + 1;
        for bit in 0..8 * packed.len() {
            packed[bit / 8] |= ((((1 << self.gamma1_bits) - z(bit / width)) >> (bit % width) & 1) as u8) << (bit % 8);
        }
        encoded_hints[..hints.len()].copy_from_slice(hints);
        encoded_hints[self.omega..].fill(hints.len() as u8);

        let mut key = vec![0; self.key_bytes()];
        key[..32].fill(0x5A);
        let mut sample = Sample { key, context: b"edge".into(), message: b"case".into(), signature };
        let (commitment, _) = self.recompute(Backend::PORTABLE, &KeyCache::new(0), &[sample.signed()])[0];
        sample.signature[..self.commitment_bytes].copy_from_slice(&commitment[..self.commitment_bytes]);
        sample
    }
}
