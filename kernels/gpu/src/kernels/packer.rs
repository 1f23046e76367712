//! Writing a launch's input and passes, with a checksum that shows whether the device read that same input.

use proofhouse_kernels::Backend;
use proofhouse_kernels::checksum::keyed_sum;

use super::Nonce;
use super::layout::{PREFIX_TABLE, RECORDS, TABLES};
use crate::{Fault, Pass};

/// The most threads that compute the checksum. Each writes one word of output.
pub(crate) const CHECKSUM_THREADS: usize = 1 << 14;

/// Writes a launch's input: the constant tables, then a record for each item, then any data of variable length.
pub struct Packer<'a> {
    cpu: Backend,
    input: &'a mut [u32],
    nonce: Nonce,
    record_words: usize,
    next_record: usize,
    /// The words that are in use.
    length: usize,
    checksum: u32,
    passes: Vec<Pass>,
}

/// The expected checksum of the input. The last words of a launch's output must add up to it.
pub(crate) struct Checksum {
    sum: u32,
    /// The number of those words.
    pub words: usize,
}

impl<'a> Packer<'a> {
    pub(crate) fn new(cpu: Backend, input: &'a mut [u32], nonce: Nonce) -> Self {
        Self {
            cpu,
            input,
            nonce,
            record_words: 0,
            next_record: RECORDS,
            length: RECORDS,
            checksum: 0,
            passes: Vec::new(),
        }
    }

    /// Writes the tables, and must be called first. `prefix` is what the kernel hashes ahead of each message.
    pub(super) fn start(&mut self, prefix: &[u8], items: usize, record_words: usize) {
        self.record_words = record_words;
        self.length = RECORDS + items * record_words;
        self.write(0, RECORDS, |tables| {
            tables[..PREFIX_TABLE].copy_from_slice(&TABLES);
            fill(&mut tables[PREFIX_TABLE..], &[prefix]);
        });
    }

    /// Writes the next record. `write` must set every word.
    pub(super) fn record(&mut self, write: impl FnOnce(&mut [u32])) {
        self.write(self.next_record, self.record_words, write);
        self.next_record += self.record_words;
    }

    /// Appends words of variable-length data, which `write` must all set, and returns their offset.
    pub(super) fn append(&mut self, words: usize, write: impl FnOnce(&mut [u32])) -> u32 {
        self.write(self.length, words, write);
        self.length += words;
        (self.length - words) as u32
    }

    /// Writes words, and adds them to the checksum while they are still in cache. `sum_input` in `hashing.cu` matches it.
    fn write(&mut self, offset: usize, words: usize, write: impl FnOnce(&mut [u32])) {
        let words = &mut self.input[offset..][..words];
        write(words);
        let sum = keyed_sum(self.cpu, words, self.nonce.mask(offset), self.nonce.mask(0).wrapping_mul(2));
        self.checksum = self.checksum.wrapping_add(sum);
    }

    pub(super) fn pass(&mut self, kernel: &'static str, threads: usize, step: usize, shape: u32) {
        self.passes.push(Pass { kernel, params: [threads as u32, self.nonce.0, step as u32, shape] });
    }

    /// Adds the last pass, which writes the checksum after `results` words of output.
    pub(crate) fn finish(mut self, results: usize) -> (Vec<Pass>, Checksum) {
        let threads = self.length.div_ceil(32).min(CHECKSUM_THREADS);
        self.pass("sum_input", threads, self.length, results as u32);
        (self.passes, Checksum { sum: self.checksum, words: threads })
    }
}

impl Checksum {
    /// Checks the checksum at the end of the output, and returns the words before it.
    pub fn verify<'a>(&self, output: &'a [u32]) -> Result<&'a [u32], Fault> {
        let (results, shares) = output.split_at(output.len() - self.words);
        let is_right = shares.iter().copied().fold(0, u32::wrapping_add) == self.sum;
        is_right.then_some(results).ok_or_else(|| Fault::new("it did not read the input that it was sent"))
    }
}

/// Writes the parts and then zeros. Returns all the bytes, and how many the parts took.
pub(super) fn fill<'a>(words: &'a mut [u32], parts: &[&[u8]]) -> (&'a mut [u8], usize) {
    let bytes = bytemuck::cast_slice_mut(words);
    let mut length = 0;
    for part in parts {
        bytes[length..][..part.len()].copy_from_slice(part);
        length += part.len();
    }
    bytes[length..].fill(0);
    (bytes, length)
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    #[test]
    fn equal_changes_to_a_few_words_do_not_cancel() {
        let mut rng = StdRng::seed_from_u64(1);
        let mut input = [0; RECORDS + 4];
        let mut checksum = |nonce: u32, record: [u32; 4]| {
            let mut packer = Packer::new(Backend::detect(), &mut input, Nonce(nonce));
            packer.start(&[], 1, 4);
            packer.record(|words| words.copy_from_slice(&record));
            packer.checksum
        };
        for (bit, words) in (0..32).flat_map(|bit| [1, 2, 4].map(|words| (bit, words))) {
            let changed = std::array::from_fn(|word| u32::from(word < words) << bit);
            let mut nonces = std::iter::repeat_with(|| rng.random()).take(100);
            assert!(
                nonces.all(|nonce| checksum(nonce, [0; 4]) != checksum(nonce, changed)),
                "bit {bit} of {words} words"
            );
        }
    }
}
