//! The device's state during one segment of a proof, and the queue of passes that every step writes to.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use proofhouse_kernels::binary::{Gf192, Links};

use super::launch::{Launch, Queue, elements_of};
use super::layout::{BUCKETS, ELEMENT, Planes, ScratchAllocator};
use super::tables::Tables;
use crate::gpu::ProofSlot;
use crate::{Fault, Footprint, Gpu, LaunchPlan, Program};

/// Passes with no output wait for the next pass that has some, unless their input exceeds this many words.
pub(super) const QUEUED_INPUT: usize = 1 << 17;

/// The wall time of each kind of step, with its transfers and the host's part.
pub type PassTimes = BTreeMap<&'static str, Duration>;

pub(super) struct Segment<'a> {
    pub gpu: &'a Gpu,
    slot: ProofSlot<'a>,
    /// The size of the slot's buffers.
    pub allocated: Footprint,
    queue: Queue,
    /// The step that the queued passes belong to.
    queued_step: &'static str,
    /// The first fault. After it, launches do nothing and return zeros.
    pub fault: Option<Fault>,
    pub times: PassTimes,
    pub free: ScratchAllocator,
    /// Padded to whole blocks with arbitrary words.
    pub cells: Planes,
    pub cell_count: usize,
    pub states: Planes,
    /// The tables of the sum of products that was set up last.
    pub products: Tables,
}

impl<'a> Segment<'a> {
    pub fn new(gpu: &'a Gpu, slot: ProofSlot<'a>, allocated: Footprint) -> Self {
        Self {
            gpu,
            slot,
            allocated,
            queue: Queue::default(),
            queued_step: "",
            fault: None,
            times: PassTimes::new(),
            free: ScratchAllocator::new(allocated.scratch),
            cells: Planes::default(),
            cell_count: 0,
            states: Planes::default(),
            products: Tables::default(),
        }
    }

    /// Runs the passes that `write` queues, and returns `output` words, which are zeros after a fault. If `output` is
    /// zero, the passes may stay queued until a later call.
    pub fn launch(&mut self, step: &'static str, output: usize, write: impl FnOnce(&mut Launch<'_>)) -> Vec<u32> {
        assert!(output <= self.allocated.output, "{step} has too much output");
        // Run the previous step's passes first, so that their time is counted under that step.
        let queued_step = std::mem::replace(&mut self.queued_step, step);
        if queued_step != step && !self.queue.passes.is_empty() {
            self.timed(queued_step, |segment| segment.run_queue(0));
        }
        let words = self.timed(step, |segment| {
            let input = &mut segment.slot.as_mut()?.input()[..segment.allocated.input];
            write(&mut Launch::new(input, &mut segment.queue));
            let must_run = output > 0 || segment.queue.length > QUEUED_INPUT;
            if must_run { segment.run_queue(output) } else { None }
        });
        words.unwrap_or_else(|| vec![0; output])
    }

    fn timed<T>(&mut self, step: &'static str, work: impl FnOnce(&mut Self) -> T) -> T {
        let started = Instant::now();
        let result = work(self);
        *self.times.entry(step).or_default() += started.elapsed();
        result
    }

    fn run_queue(&mut self, output: usize) -> Option<Vec<u32>> {
        let Queue { length, passes, .. } = std::mem::take(&mut self.queue);
        // Drivers refuse an empty copy.
        let footprint = Footprint { input: length, output: output.max(2), ..self.allocated };
        match self.gpu.run(Program::Proofs, self.slot.take()?, LaunchPlan { footprint, passes, secret: false }) {
            Ok((mut result, slot)) => {
                *self.slot = Some(slot);
                result.words.truncate(output);
                Some(std::mem::take(&mut result.words))
            }
            Err(fault) => {
                self.fault = Some(fault);
                None
            }
        }
    }

    /// How many records of this many words to send or fetch in one launch.
    pub fn piece(&self, words: usize) -> usize {
        self.allocated.output / words
    }

    /// Copies records of `width` words to scratch.
    pub fn send(&mut self, step: &'static str, words: &[u32], width: usize, free: &mut ScratchAllocator) -> Planes {
        let planes = free.planes(width, words.len() / width);
        let piece = self.piece(width);
        for (index, words) in words.chunks(piece * width).enumerate() {
            self.launch(step, 0, |launch| {
                let pass = launch.pass("store_records", words.len()).planes(planes).word(index * piece);
                pass.word(width).word(words.len() / width).words(words);
            });
        }
        planes
    }

    /// Fetches the scratch words at these offsets.
    pub fn fetch(&mut self, step: &'static str, offsets: &[usize]) -> Vec<u32> {
        let pieces = offsets.chunks(self.piece(2));
        pieces.flat_map(|offsets| self.launch(step, offsets.len(), |launch| launch.fetch(offsets))).collect()
    }

    /// Checks the bounds of links, because the kernels do not.
    pub fn check_links(runs: &[Links], rows: usize, cells: usize) {
        let fits = |run: &Links| run.count > 0 && run.row + run.count <= rows && run.cell + run.count <= cells;
        assert!(runs.iter().all(fits), "links join rows and cells that exist");
    }

    /// Calls `write` for each piece of these runs, with the number of links in that piece.
    pub fn for_links(&mut self, step: &'static str, runs: &[Links], write: impl Fn(&mut Launch<'_>, &[Links], usize)) {
        for runs in runs.chunks(self.piece(3)) {
            self.launch(step, 0, |launch| write(launch, runs, runs.iter().map(|run| run.count).sum()));
        }
    }

    /// Runs one sumcheck round, and returns the two sums that the passes of `write` accumulate in the output.
    pub fn round(&mut self, step: &'static str, write: impl FnOnce(&mut Launch<'_>)) -> [Gf192; 2] {
        const WORDS: usize = 2 * ELEMENT * BUCKETS;
        let buckets = self.launch(step, WORDS, |launch| write(launch.pass("clear_output", WORDS)));
        let words = buckets.chunks(BUCKETS).map(|plane| plane.iter().fold(0, |sum, word| sum ^ word));
        elements_of(&words.collect::<Vec<_>>()).try_into().expect("there are two")
    }
}
