//! Reading a launch's masked results.

use proofhouse_kernels::Digest;

use super::layout::{MIXER_INVERSE, SEALED};
use crate::Fault;

/// A random number, drawn for each launch.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Nonce(pub u32);

impl Nonce {
    /// The mask of one item's words. `mask_of` in `platform.h` computes the same.
    pub(super) fn mask(self, item: usize) -> u32 {
        (self.0 | 1).wrapping_mul((2 * item + 1) as u32)
    }
}

fn reveal(stored: u32, mask: u32) -> u32 {
    stored.wrapping_mul(MIXER_INVERSE as u32).rotate_left(16).wrapping_mul(MIXER_INVERSE as u32) ^ mask
}

/// A launch's results, in the order of the items. Each is scrambled with its item's mask, and is followed by a
/// **seal**: the mask itself, which shows that the result was written for this item in this launch.
pub struct Results<'a> {
    words: &'a [u32],
    nonce: Nonce,
    item: usize,
}

impl<'a> Results<'a> {
    pub(crate) fn new(words: &'a [u32], nonce: Nonce) -> Self {
        Self { words, nonce, item: 0 }
    }

    /// Checks the seal of the next result, and unscrambles it into `result`.
    pub(super) fn read(&mut self, result: &mut [u8]) -> Result<(), Fault> {
        let mask = self.nonce.mask(self.item);
        let sealed = self.words.split_off(..=result.len() / 4);
        let sealed = sealed.and_then(<[u32]>::split_last).filter(|&(&seal, _)| seal == mask);
        let (_, words) = sealed.ok_or_else(|| Fault::new("a result was never written"))?;
        for (bytes, &word) in result.as_chunks_mut().0.iter_mut().zip(words) {
            *bytes = reveal(word, mask).to_le_bytes();
        }
        self.item += 1;
        Ok(())
    }

    /// Reads all the results, for a kernel whose result is one digest.
    pub(super) fn digests(mut self) -> Result<Vec<Digest>, Fault> {
        let mut digests = vec![Digest::default(); self.words.len() / SEALED];
        for digest in &mut digests {
            self.read(digest)?;
        }
        Ok(digests)
    }
}
