//! Writing one launch: its passes, and in its input their arguments. `memory.cu` reads them back in the same order.

use proofhouse_kernels::binary::{Gf192, Links, eq_table};
use rayon::prelude::*;

use super::layout::{LINE, Place, Planes};
use crate::Pass;
use crate::kernels::layout::{RECORDS, TABLES};

/// The most words that one pass's arguments take, apart from those that they point to.
const ARGUMENTS: usize = 16;
/// The records that one thread adds up.
const FAN_IN: usize = 32;
/// The words below which filling stays on one thread.
const WORDS_PER_TASK: usize = 1 << 15;

pub(super) struct Launch<'a> {
    input: &'a mut [u32],
    /// The words of input that are in use.
    pub length: usize,
    pub passes: Vec<Pass>,
    /// Where the last pass's next argument goes.
    argument: usize,
}

fn narrow(number: usize) -> u32 {
    number.try_into().expect("a segment's counts have 32 bits")
}

pub(super) fn words_of(element: Gf192) -> [u32; 6] {
    bytemuck::cast(element.0)
}

pub(super) fn elements_of(words: &[u32]) -> Vec<Gf192> {
    words.as_chunks::<6>().0.iter().map(|&words| Gf192(bytemuck::cast(words))).collect()
}

impl<'a> Launch<'a> {
    pub fn new(input: &'a mut [u32]) -> Self {
        input[..TABLES.len()].copy_from_slice(&TABLES);
        Self { input, length: RECORDS, passes: Vec::new(), argument: 0 }
    }

    fn append(&mut self, words: usize) -> usize {
        // A whole line, so that a table of 32 words is one access for a warp.
        let start = self.length.next_multiple_of(LINE);
        self.length = start + words;
        start
    }

    /// Starts a pass. The calls that follow are its arguments.
    pub fn pass(&mut self, kernel: &'static str, threads: usize) -> &mut Self {
        assert!(threads > 0, "no device launches an empty pass");
        self.argument = self.append(ARGUMENTS);
        self.passes.push(Pass { kernel, params: [narrow(threads), 0, narrow(self.argument), 0] });
        self
    }

    pub fn word(&mut self, word: usize) -> &mut Self {
        self.input[self.argument] = narrow(word);
        self.argument += 1;
        self
    }

    pub fn place(&mut self, Place(place): Place) -> &mut Self {
        self.word(place / LINE)
    }

    pub fn planes(&mut self, planes: Planes) -> &mut Self {
        self.place(planes.start).word(planes.stride)
    }

    pub fn words(&mut self, words: &[u32]) -> &mut Self {
        let start = self.store(words);
        self.word(start)
    }

    fn store(&mut self, words: &[u32]) -> usize {
        let start = self.append(words.len());
        self.input[start..self.length].copy_from_slice(words);
        start
    }

    fn store_elements(&mut self, elements: &[Gf192]) -> usize {
        self.store(&Vec::from_iter(elements.iter().copied().flat_map(words_of)))
    }

    /// Appends pairs of words, on every thread if they are many, and returns the argument that points to them.
    pub fn fill(&mut self, pairs: usize, pair: impl Fn(usize) -> u64 + Sync) -> usize {
        let start = self.append(2 * pairs);
        let all = self.input[start..self.length].as_chunks_mut::<2>().0.par_iter_mut().with_min_len(WORDS_PER_TASK);
        all.enumerate().for_each(|(index, words)| *words = bytemuck::cast(pair(index)));
        start
    }

    pub fn elements(&mut self, elements: &[Gf192]) -> &mut Self {
        let start = self.store_elements(elements);
        self.word(start)
    }

    /// `factor · eq(point, ·)`.
    pub fn eq(&mut self, point: &[Gf192], factor: Gf192) -> &mut Self {
        let eq = self.store_eq(point, factor);
        self.stored_eq(eq)
    }

    pub fn stored_eq(&mut self, eq: [usize; 3]) -> &mut Self {
        eq.into_iter().fold(self, Self::word)
    }

    /// The same, for several passes to share.
    pub fn store_eq(&mut self, point: &[Gf192], factor: Gf192) -> [usize; 3] {
        let (low, high) = point.split_at(point.len().div_ceil(2));
        let mut high = eq_table(high);
        if factor != Gf192::ONE {
            high.iter_mut().for_each(|weight| *weight *= factor);
        }
        [low.len(), self.store_elements(&eq_table(low)), self.store_elements(&high)]
    }

    pub fn runs(&mut self, runs: &[Links]) -> &mut Self {
        let mut before = 0;
        let words = runs.iter().flat_map(|run| {
            before += run.count;
            [before - run.count, run.row, run.cell].map(narrow)
        });
        self.word(runs.len()).words(&words.collect::<Vec<_>>())
    }

    pub fn clear(&mut self, planes: Planes) {
        self.pass("clear", planes.width * planes.stride / 4).place(planes.start);
    }

    /// Makes these words of scratch the output.
    pub fn fetch(&mut self, words: &[usize]) {
        let places = self.fill(words.len(), |index| words[index] as u64);
        self.pass("fetch", words.len()).word(places);
    }

    /// Leaves the sum of the records in the first one's place, or if `is_output`, in the output.
    pub fn add_up(&mut self, start: Place, mut records: usize, width: usize, is_output: bool) {
        loop {
            let left = records.div_ceil(FAN_IN);
            self.pass("add_up", left * width).place(start).word(records * width).word((is_output && left == 1).into());
            records = left;
            if left == 1 {
                return;
            }
        }
    }
}
