//! Writing one launch: its passes, and the input that they read.

use proofhouse_kernels::binary::{Gf192, eq_table};
use proofhouse_proving_kernels::used_coordinates;

use super::arguments::{Argument, Offset, PassArguments, Sent};
use super::layout::{ELEMENT, EQ_BITS, LINE};
use super::passes::{Clear, Eq, FetchSum, Planes};
use crate::kernels::layout::{SHA_TABLE, TABLES};
use crate::{Pass, Program};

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
        launch.together([(self, threads)]);
    }
}

impl<T: PassArguments> Queued for T {}

impl<'a> Launch<'a> {
    /// Continues the launch that is queued in this input.
    pub fn new(input: &'a mut [u32], queue: &'a mut Queue) -> Self {
        if queue.length == 0 {
            // Of the constant tables, proofs read only Keccak's, which is the first.
            input[..SHA_TABLE].copy_from_slice(&TABLES[..SHA_TABLE]);
            queue.length = SHA_TABLE;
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

    /// Queues one pass in **parts**, each with its own arguments and count of threads. No part may read or write what another
    /// writes, as they run at once. A part starts with a workgroup of its own.
    pub fn together<T: PassArguments>(&mut self, parts: impl IntoIterator<Item = (T, usize)>) {
        let (mut words, mut count, mut all_threads) = (Vec::new(), 0, 0);
        for (arguments, threads) in parts {
            assert!(threads > 0, "no device launches an empty pass");
            let padded = threads.next_multiple_of(Program::Proofs.workgroup() as usize);
            [padded, threads].into_iter().for_each(|number| number.write(&mut words));
            arguments.write(&mut words);
            (count, all_threads) = (count + 1, all_threads + padded);
        }
        let Some(part_words) = words.len().checked_div(count) else { return };
        let params = [all_threads, 0, self.words(&words).0, part_words];
        let params = params.map(|number| number.try_into().expect("a piece's counts have 32 bits"));
        self.queue.passes.push(Pass { kernel: T::KERNEL, params });
    }

    /// `eq(point, ·)`, for the indices below `count`.
    pub fn eq(&mut self, point: &[Gf192], count: usize) -> Eq {
        self.scaled_eq(Gf192::ONE, point, count)
    }

    pub fn scaled_eq(&mut self, factor: Gf192, point: &[Gf192], count: usize) -> Eq {
        assert!(count <= 1 << point.len(), "the point has too few coordinates");
        let (used, scale) = used_coordinates(point, count);
        let (lowest, higher) = used.split_at(used.len().min(EQ_BITS));
        let lowest = eq_table(lowest).into_iter().map(|weight| factor * scale * weight);
        let tables = lowest.chain(higher.chunks(EQ_BITS).flat_map(eq_table)).flat_map(words_of);
        Eq { start: self.words(&Vec::from_iter([used.len() as u32, 0].into_iter().chain(tables))) }
    }

    /// Zeroes some planes, whose strides are multiples of four.
    pub fn clear(&mut self, all: impl IntoIterator<Item = Planes>) {
        self.together(all.into_iter().map(|planes| (Clear { start: planes.start }, planes.width * planes.stride / 4)));
    }

    /// Copies words to the output, from its word `to` on.
    pub fn fetch(&mut self, start: Offset, words: usize, to: usize) {
        FetchSum { records: start, count: 1, to }.queue(words, self);
    }
}
