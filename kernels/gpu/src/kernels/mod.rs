//! The host's half of each kernel: what goes into a launch, and what its output means.

mod hashing;
pub(crate) mod layout;
mod signatures;

use proofhouse_kernels::{Backend, Digest};

pub use self::hashing::{Ends, Leaves, Paths, Subtrees, Walks};
use self::layout::{PREFIX_TABLE, RECORDS, SEAL_FAILS, SEAL_HOLDS};
pub use self::signatures::Signatures;
use crate::{Fault, Footprint, Pass};

const _: () = assert!(cfg!(target_endian = "little"), "devices read the host's bytes as little-endian words");

/// Work that both a GPU and the CPU can do on items of type `I`.
pub trait Kernel<I>: Sync {
    /// The result for one item.
    type Output: PartialEq + Send;
    /// Whether items may be money.
    const SECRET: bool = false;

    /// Its name in counters and profiles.
    fn name(&self) -> &'static str;

    /// The hashes that an item takes.
    fn hashes(&self, item: I) -> u64;

    /// What an item adds to a launch, unless it is one that only the CPU takes.
    fn footprint(&self, item: I) -> Option<Footprint>;

    /// Writes the input after its tables, and returns the passes.
    fn pack(&self, items: &[I], seals: Seals, input: &mut [u32]) -> Vec<Pass>;

    /// Reads the results. One that was never written is a fault.
    fn unpack(&self, items: &[I], seals: Seals, output: &[u32]) -> Result<Vec<Self::Output>, Fault>;

    /// The same results from the CPU.
    fn on_cpu(&self, backend: Backend, items: &[I]) -> Vec<Self::Output>;

    /// Whether a result is a rejection.
    fn rejects(&self, _: &Self::Output) -> bool {
        false
    }
}

/// The words that end each result of one launch.
#[derive(Clone, Copy, Debug)]
pub struct Seals {
    /// New for each launch.
    pub nonce: u32,
}

impl Seals {
    /// What the device writes for this item.
    pub fn of(self, item: usize, holds: bool) -> u32 {
        self.nonce ^ item as u32 ^ if holds { SEAL_HOLDS } else { SEAL_FAILS } as u32
    }

    fn read(self, item: usize, word: u32) -> Result<bool, Fault> {
        [true, false].into_iter().find(|&holds| self.of(item, holds) == word).ok_or_else(unwritten)
    }

    /// The digests in `words`, which end with their seal.
    fn digests(self, item: usize, words: &[u32]) -> Result<&[Digest], Fault> {
        let digests = words.split_last().filter(|&(&seal, _)| seal == self.of(item, true)).ok_or_else(unwritten)?.1;
        Ok(bytemuck::cast_slice(digests))
    }

    fn pass(self, kernel: &'static str, threads: usize, step: usize, shape: u32) -> Pass {
        Pass { kernel, params: [threads as u32, self.nonce, step as u32, shape] }
    }
}

fn unwritten() -> Fault {
    Fault("a result was never written".into())
}

/// Writes an input: a record for each item, and after all of those, whatever varies in length.
struct Packer<'a> {
    records: std::slice::ChunksExactMut<'a, u32>,
    rest: &'a mut [u32],
    /// Where `rest` starts in the input.
    offset: usize,
}

impl<'a> Packer<'a> {
    fn new(input: &'a mut [u32], prefix: &[u8], items: usize, record_words: usize) -> Self {
        let offset = RECORDS + items * record_words;
        let (fixed, rest) = input.split_at_mut(offset);
        fill(&mut fixed[PREFIX_TABLE..RECORDS], &[prefix]);
        Self { records: fixed[RECORDS..].chunks_exact_mut(record_words), rest, offset }
    }

    fn record(&mut self) -> &'a mut [u32] {
        self.records.next().expect("there is a record for each item")
    }

    /// The place of this many more words, and the words.
    fn append(&mut self, words: usize) -> (u32, &'a mut [u32]) {
        self.offset += words;
        ((self.offset - words) as u32, self.rest.split_off_mut(..words).expect("the footprint counted them"))
    }

    /// Appends a message padded for a sponge of 136 bytes, and returns its place and its count of blocks.
    fn append_sponge(&mut self, parts: &[&[u8]], suffix: u8) -> [u32; 2] {
        let words = sponge_words(parts.iter().map(|part| part.len()).sum());
        let (place, blocks) = self.append(words);
        fill_sponge(blocks, parts, suffix);
        [place, (words / 34) as u32]
    }
}

/// Writes the parts and then zeros. Returns all the bytes, and how many the parts took.
fn fill<'a>(words: &'a mut [u32], parts: &[&[u8]]) -> (&'a mut [u8], usize) {
    let (bytes, mut length) = (bytemuck::cast_slice_mut(words), 0);
    for part in parts {
        bytes[length..][..part.len()].copy_from_slice(part);
        length += part.len();
    }
    bytes[length..].fill(0);
    (bytes, length)
}

fn sponge_words(bytes: usize) -> usize {
    34 * (bytes / 136 + 1)
}

fn fill_sponge(blocks: &mut [u32], parts: &[&[u8]], suffix: u8) {
    let (bytes, length) = fill(blocks, parts);
    bytes[length] = suffix;
    bytes[bytes.len() - 1] |= 0x80;
}

/// One thread hashes a whole message, so a longer one is quicker on the CPU.
const LONGEST_MESSAGE: usize = 16 << 10;
