//! The host's half of each kernel: what goes into a launch, and what its output means.
//!
//! A device is never given the value that it should arrive at, so a wrong result can only be a false rejection, unless it is
//! the right result of some other item. Concealment and the input's checksum keep one item's words from passing for another's.

mod hashing;
pub(crate) mod layout;
pub(crate) mod packer;
mod signatures;

use proofhouse_kernels::{Backend, Digest};

pub use self::hashing::{Ends, Leaves, Paths, Walks};
use self::layout::{MIXER_INVERSE, SEALED};
pub use self::packer::Packer;
pub use self::signatures::{MlDsa44, SlhDsa128};
use crate::{Fault, Footprint};

const _: () = assert!(cfg!(target_endian = "little"), "devices read the host's bytes as little-endian words");

/// Work that both a GPU and the CPU can do on items of type `I`.
pub trait Kernel<I>: Sync {
    /// The result for one item.
    type Output: PartialEq + Send;
    /// What the host keeps of a launch's items, to read their results by.
    type Withheld;
    /// Whether items may be money.
    const SECRET: bool = false;

    /// Its name in counters and profiles.
    fn name(&self) -> &'static str;

    /// The hashes that an item takes.
    fn hashes(&self, item: I) -> u64;

    /// What an item adds to a launch, unless it is one that only the CPU takes.
    fn footprint(&self, item: I) -> Option<Footprint>;

    /// Writes the input and the passes.
    fn pack(&self, cpu: Backend, items: &[I], packer: &mut Packer<'_>) -> Self::Withheld;

    /// Reads the results. One that was never written is a fault.
    fn unpack(
        &self,
        cpu: Backend,
        items: &[I],
        withheld: Self::Withheld,
        results: Results<'_>,
    ) -> Result<Vec<Self::Output>, Fault>;

    /// The same results from the CPU.
    fn on_cpu(&self, cpu: Backend, items: &[I]) -> Vec<Self::Output>;

    /// Whether a result is a rejection.
    fn rejects(&self, _: &Self::Output) -> bool {
        false
    }
}

/// A number that is new for each launch.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Nonce(pub u32);

impl Nonce {
    /// What a device conceals this item's words with, as `mask_of` in `platform.h` gives it.
    fn mask(self, item: usize) -> u32 {
        (self.0 | 1).wrapping_mul((2 * item + 1) as u32)
    }
}

fn reveal(stored: u32, mask: u32) -> u32 {
    stored.wrapping_mul(MIXER_INVERSE as u32).rotate_left(16).wrapping_mul(MIXER_INVERSE as u32) ^ mask
}

/// A launch's results, item after item. Each is concealed, and ends with a **seal**: its mask.
pub struct Results<'a> {
    words: &'a [u32],
    nonce: Nonce,
    item: usize,
}

impl<'a> Results<'a> {
    pub(crate) fn new(words: &'a [u32], nonce: Nonce) -> Self {
        Self { words, nonce, item: 0 }
    }

    /// Reveals the next result, which has this length.
    fn read(&mut self, result: &mut [u8]) -> Result<(), Fault> {
        let (mask, sealed) = (self.nonce.mask(self.item), self.words.split_off(..=result.len() / 4));
        let sealed = sealed.and_then(<[u32]>::split_last).filter(|&(&seal, _)| seal == mask);
        let (_, words) = sealed.ok_or_else(|| Fault::new("a result was never written"))?;
        result
            .as_chunks_mut()
            .0
            .iter_mut()
            .zip(words)
            .for_each(|(bytes, word)| *bytes = reveal(*word, mask).to_le_bytes());
        self.item += 1;
        Ok(())
    }

    /// All the results, if each is one digest.
    fn digests(mut self) -> Result<Vec<Digest>, Fault> {
        let mut digests = vec![Digest::default(); self.words.len() / SEALED];
        digests.iter_mut().try_for_each(|digest| self.read(digest)).map(|()| digests)
    }
}
