//! Writing one launch: its passes, and their arguments in its input. `memory.cu` reads them in the same order.

use std::ops::Range;

use proofhouse_kernels::binary::{Gf192, eq_table};
use rayon::prelude::*;

use super::layout::{LINE, Offset, Planes};
use crate::Pass;
use crate::kernels::layout::{RECORDS, TABLES};

/// The most words that one pass's arguments take, apart from those that they point to.
const ARGUMENTS: usize = LINE;
/// The records that one thread adds up.
const FAN_IN: usize = 32;
/// The fewest items for which `fill` uses another thread.
const WORDS_PER_TASK: usize = 1 << 15;

/// Passes that have been written, and not yet run.
#[derive(Default)]
pub(super) struct Queue {
    /// The words of input that are in use.
    pub length: usize,
    pub passes: Vec<Pass>,
    /// The last point passed to `eq`, and the offsets of its tables. Consecutive passes often use the same point.
    last_eq: Option<(Vec<Gf192>, [usize; 2])>,
}

pub(super) struct Launch<'a> {
    input: &'a mut [u32],
    queue: &'a mut Queue,
    /// Where the last pass's next argument goes.
    argument: usize,
}

fn to_u32(number: usize) -> u32 {
    number.try_into().expect("a leaf's counts have 32 bits")
}

pub(super) fn words_of(element: Gf192) -> [u32; 6] {
    bytemuck::cast(element.0)
}

pub(super) fn elements_of(words: &[u32]) -> Vec<Gf192> {
    words.as_chunks::<6>().0.iter().map(|&words| Gf192(bytemuck::cast(words))).collect()
}

impl<'a> Launch<'a> {
    /// Continues the launch that is queued in this input.
    pub fn new(input: &'a mut [u32], queue: &'a mut Queue) -> Self {
        if queue.length == 0 {
            input[..TABLES.len()].copy_from_slice(&TABLES);
            queue.length = RECORDS;
        }
        Self { input, queue, argument: 0 }
    }

    fn append(&mut self, words: usize) -> Range<usize> {
        // Aligned to a line, so that a warp reads a table of 32 words in one access.
        let start = self.queue.length.next_multiple_of(LINE);
        self.queue.length = start + words;
        start..start + words
    }

    /// Starts a pass. The calls that follow are its arguments.
    pub fn pass(&mut self, kernel: &'static str, threads: usize) -> &mut Self {
        assert!(threads > 0, "no device launches an empty pass");
        self.argument = self.append(ARGUMENTS).start;
        self.queue.passes.push(Pass { kernel, params: [to_u32(threads), 0, to_u32(self.argument), 0] });
        self
    }

    pub fn word(&mut self, word: usize) -> &mut Self {
        self.input[self.argument] = to_u32(word);
        self.argument += 1;
        self
    }

    pub fn offset(&mut self, Offset(offset): Offset) -> &mut Self {
        self.word(offset / LINE)
    }

    pub fn planes(&mut self, planes: Planes) -> &mut Self {
        self.offset(planes.start).word(planes.stride)
    }

    pub fn words(&mut self, words: &[u32]) -> &mut Self {
        let start = self.store(words);
        self.word(start)
    }

    /// Appends words, and returns the argument that points to them.
    pub fn store(&mut self, words: &[u32]) -> usize {
        let range = self.append(words.len());
        self.input[range.clone()].copy_from_slice(words);
        range.start
    }

    fn store_elements(&mut self, elements: &[Gf192]) -> usize {
        self.store(elements.iter().copied().map(words_of).collect::<Vec<_>>().as_flattened())
    }

    /// Appends pairs of words, in parallel if there are many, and returns the argument that points to them.
    pub fn fill(&mut self, pairs: usize, pair: impl Fn(usize) -> u64 + Sync) -> usize {
        let range = self.append(2 * pairs);
        let all = self.input[range.clone()].as_chunks_mut::<2>().0.par_iter_mut().with_min_len(WORDS_PER_TASK);
        all.enumerate().for_each(|(index, words)| *words = bytemuck::cast(pair(index)));
        range.start
    }

    pub fn elements(&mut self, elements: &[Gf192]) -> &mut Self {
        let start = self.store_elements(elements);
        self.word(start)
    }

    /// `eq(point, ·)`, as a table for the low bits of an index and one for the rest.
    pub fn eq(&mut self, point: &[Gf192]) -> &mut Self {
        let (low, high) = point.split_at(point.len().div_ceil(2));
        let tables = match &self.queue.last_eq {
            Some((last, tables)) if last == point => *tables,
            _ => {
                let tables = [low, high].map(|half| self.store_elements(&eq_table(half)));
                self.queue.last_eq.insert((point.into(), tables)).1
            }
        };
        self.word(low.len()).word(tables[0]).word(tables[1])
    }

    pub fn clear(&mut self, planes: Planes) {
        self.pass("clear", planes.width * planes.stride / 4).offset(planes.start);
    }

    /// Copies the scratch words at these offsets to the output.
    pub fn fetch(&mut self, words: &[usize]) {
        let offsets = self.fill(words.len(), |index| words[index] as u64);
        self.pass("fetch", words.len()).word(offsets);
    }

    /// Adds up the records. The sum goes to the output if `is_output`, and otherwise replaces the first record.
    pub fn add_up(&mut self, start: Offset, mut records: usize, width: usize, is_output: bool) {
        loop {
            let left = records.div_ceil(FAN_IN);
            self.pass("add_up", left * width).offset(start).word(records * width).word((is_output && left == 1).into());
            records = left;
            if left == 1 {
                return;
            }
        }
    }
}
