//! The evaluator that computes.

use proofhouse_kernels::binary::Gf192;
use proofhouse_kernels::keccak::turbo::{self, INPUT_WORDS};

use super::Evaluator;
use crate::Failure;
use crate::hash::{Hash, Hasher};

/// The unread bytes of a proof.
pub struct Native<'a>(pub &'a [u8]);

impl Native<'_> {
    /// Fails if any bytes are unread.
    pub fn finish(&self) -> Result<(), Failure> {
        if self.0.is_empty() { Ok(()) } else { Err(Failure::TrailingBytes { found: self.0.len() }) }
    }
}

impl Hasher for Native<'_> {
    type Word = u64;

    fn hash(&mut self, input: &[u64; INPUT_WORDS]) -> Hash {
        turbo::hash(input)
    }
}

impl Evaluator for Native<'_> {
    type Element = Gf192;

    fn read(&mut self) -> Result<u64, Failure> {
        let (word, rest) = self.0.split_first_chunk().ok_or(Failure::Truncated)?;
        self.0 = rest;
        Ok(u64::from_le_bytes(*word))
    }

    fn bits(&mut self, word: u64, count: usize) -> Result<Vec<u64>, Failure> {
        let fits = word.unbounded_shr(count as u32) == 0;
        fits.then(|| (0..count).map(|bit| word >> bit & 1).collect()).ok_or(Failure::Range)
    }

    fn swap_if(&mut self, bit: u64, [a, b]: [Hash; 2]) -> [Hash; 2] {
        if bit == 0 { [a, b] } else { [b, a] }
    }

    fn require_equal(&mut self, a: Gf192, b: Gf192, otherwise: Failure) -> Result<(), Failure> {
        if a == b { Ok(()) } else { Err(otherwise) }
    }
}
