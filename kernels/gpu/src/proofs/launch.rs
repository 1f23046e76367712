//! Writing one launch: its passes, and the input that they read.

use proofhouse_kernels::binary::{Gf192, eq_table};

use super::arguments::{Offset, PassArguments, Sent};
use super::layout::{ELEMENT, LINE};
use super::passes::{AddUp, Clear, Eq, FetchSum, Planes};
use crate::Pass;
use crate::kernels::layout::{RECORDS, TABLES};

/// Passes that have been written, and not yet run.
#[derive(Default)]
pub(super) struct Queue {
    /// The words of input that are in use.
    pub length: usize,
    pub passes: Vec<Pass>,
}

pub(super) struct Launch<'a> {
    input: &'a mut [u32],
    queue: &'a mut Queue,
}

pub(super) fn words_of(element: Gf192) -> [u32; ELEMENT] {
    bytemuck::cast(element.0)
}

pub(super) fn elements_of(words: &[u32]) -> Vec<Gf192> {
    words.as_chunks::<ELEMENT>().0.iter().map(|&words| Gf192(bytemuck::cast(words))).collect()
}

/// Lets a pass's arguments queue it, so that making them can also write to the launch.
pub(super) trait Queued: PassArguments {
    fn queue(self, threads: usize, launch: &mut Launch<'_>) {
        assert!(threads > 0, "no device launches an empty pass");
        let mut words = Vec::new();
        self.write(&mut words);
        let Sent(arguments) = launch.words(&words);
        let params = [threads, 0, arguments, 0].map(|number| number.try_into().expect("a piece's counts have 32 bits"));
        launch.queue.passes.push(Pass { kernel: Self::KERNEL, params });
    }
}

impl<T: PassArguments> Queued for T {}

impl<'a> Launch<'a> {
    /// Continues the launch that is queued in this input.
    pub fn new(input: &'a mut [u32], queue: &'a mut Queue) -> Self {
        if queue.length == 0 {
            input[..TABLES.len()].copy_from_slice(&TABLES);
            queue.length = RECORDS;
        }
        Self { input, queue }
    }

    /// Appends the words that `fill` writes.
    pub fn append(&mut self, words: usize, fill: impl FnOnce(&mut [u32])) -> Sent {
        // Aligned to a line, so that a warp reads a table of 32 words in one access.
        let start = self.queue.length.next_multiple_of(LINE);
        self.queue.length = start + words;
        fill(&mut self.input[start..][..words]);
        Sent(start)
    }

    pub fn words(&mut self, words: &[u32]) -> Sent {
        self.append(words.len(), |to| to.copy_from_slice(words))
    }

    pub fn elements(&mut self, elements: &[Gf192]) -> Sent {
        self.words(elements.iter().copied().map(words_of).collect::<Vec<_>>().as_flattened())
    }

    /// `eq(point, ·)`, for the indices below `count`.
    pub fn eq(&mut self, point: &[Gf192], count: usize) -> Eq {
        self.scaled_eq(Gf192::ONE, point, count)
    }

    pub fn scaled_eq(&mut self, factor: Gf192, point: &[Gf192], count: usize) -> Eq {
        assert!(count <= 1 << point.len(), "the point has too few coordinates");
        let (used, unused) = point.split_at(count.next_power_of_two().ilog2() as usize);
        let (low, high) = used.split_at(used.len().div_ceil(2));
        let scale = unused.iter().fold(factor, |scale, &coordinate| scale * (Gf192::ONE + coordinate));
        let tables = eq_table(low).into_iter().chain(eq_table(high).into_iter().map(|weight| scale * weight));
        Eq { start: self.words(&Vec::from_iter([low.len() as u32, 0].into_iter().chain(tables.flat_map(words_of)))) }
    }

    /// Zeroes planes, whose stride is a multiple of four.
    pub fn clear(&mut self, planes: Planes) {
        Clear { start: planes.start }.queue(planes.width * planes.stride / 4, self);
    }

    /// Copies words to the output, from its word `to` on.
    pub fn fetch(&mut self, start: Offset, words: usize, to: usize) {
        FetchSum { records: start, count: 1, to }.queue(words, self);
    }

    /// Adds up records of `width` words. The sum replaces the first.
    pub fn add_up(&mut self, sums: Offset, records: usize, width: usize) {
        if records > 1 {
            AddUp { records: sums.after(width), count: records - 1, sums }.queue(width, self);
        }
    }
}
