//! The device's state while it is lent to a leaf, and the queue of passes that every step writes to.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use proofhouse_kernels::binary::Gf192;

use super::launch::{Launch, Queue, elements_of};
use super::layout::{BUCKETS, ELEMENT, Planes, ScratchAllocator};
use crate::gpu::ProofSlot;
use crate::{Fault, Footprint, Gpu, LaunchPlan, Program};

/// Passes with no output wait for the next pass that has some, unless their input exceeds this many words.
pub(super) const QUEUED_INPUT: usize = 1 << 17;

/// The wall time of each kind of step, with its transfers and the host's part.
pub type PassTimes = BTreeMap<&'static str, Duration>;

pub(super) struct Session<'a> {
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
    pub states: Planes,
}

impl<'a> Session<'a> {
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
            states: Planes::default(),
        }
    }

    /// Runs the passes that `write` queues, and returns `output` words, which are zeros after a fault. If `output` is
    /// zero, the passes may stay queued until a later call.
    pub fn launch(&mut self, step: &'static str, output: usize, write: impl FnOnce(&mut Launch<'_>)) -> Vec<u32> {
        assert!(output <= self.allocated.output, "{step} has too much output");
        // Run the previous step's passes first, so that their time is counted under that step.
        let queued_step = std::mem::replace(&mut self.queued_step, step);
        if queued_step != step && !self.queue.passes.is_empty() {
            self.timed(queued_step, |session| session.run_queue(0));
        }
        let words = self.timed(step, |session| {
            let input = &mut session.slot.as_mut()?.input()[..session.allocated.input];
            write(&mut Launch::new(input, &mut session.queue));
            let must_run = output > 0 || session.queue.length > QUEUED_INPUT;
            if must_run { session.run_queue(output) } else { None }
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

    /// Runs one sumcheck round, and returns the two sums that the passes of `write` accumulate in the output.
    pub fn round(&mut self, step: &'static str, write: impl FnOnce(&mut Launch<'_>)) -> [Gf192; 2] {
        const WORDS: usize = 2 * ELEMENT * BUCKETS;
        let buckets = self.launch(step, WORDS, |launch| write(launch.pass("clear_output", WORDS)));
        let words = buckets.chunks(BUCKETS).map(|plane| plane.iter().fold(0, |sum, word| sum ^ word));
        elements_of(&words.collect::<Vec<_>>()).try_into().expect("there are two")
    }
}
