//! A slot of the device while it is lent to a piece, and the queue of passes that every step writes to.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use proofhouse_kernels::Backend;
use proofhouse_kernels::binary::Gf192;
use proofhouse_proving_kernels::ChipWords;

use super::arguments::Offset;
use super::launch::{Launch, Queue, Queued, elements_of, words_of};
use super::layout::{BUCKETS, ELEMENT, ScratchAllocator};
use super::netlists::{self, Netlists};
use super::passes::{ClearOutput, FetchRecords, Planes, StoreRecords};
use crate::proof_slots::LentSlot;
use crate::resident::Resident;
use crate::{Fault, Footprint, Gpu, LaunchPlan};

/// Large transfers are cut into pieces of this many words. Larger pieces go no faster, and take longer to pin.
pub(super) const PIECE: usize = 1 << 21;
/// Passes with no output wait for the next pass that has some, unless their input reaches this many words.
const QUEUED_INPUT: usize = PIECE / 2;
/// The words of input. One step writes a piece at most, and its passes' arguments.
pub(super) const INPUT: usize = 2 * PIECE;

/// The wall time of each kind of step, with its transfers and the host's part. Passes that return nothing count towards
/// the next step that waits.
pub type PassTimes = BTreeMap<&'static str, Duration>;

pub(super) struct Session<'a> {
    pub gpu: &'a Gpu,
    /// What the host's part runs on.
    pub cpu: Backend,
    /// The size of the slot's buffers.
    pub allocated: Footprint,
    /// The scratch after all that stays until the piece ends.
    pub free: Cell<ScratchAllocator>,
    state: RefCell<State<'a>>,
}

struct State<'a> {
    /// Until it is released.
    turn: Option<LentSlot<'a>>,
    queue: Queue,
    /// What the output starts with, if the last launch accumulated sums. The next then adds to it, which saves a pass.
    buckets: Option<Vec<u32>>,
    /// The netlists in the slot once the queue has run.
    resident: Resident,
    /// The first fault. After it, launches do nothing and return zeros.
    fault: Option<Fault>,
    times: PassTimes,
}

impl<'a> Session<'a> {
    /// The first `resident_words` of scratch are for netlists.
    pub fn new(gpu: &'a Gpu, cpu: Backend, slot: LentSlot<'a>, allocated: Footprint, resident_words: usize) -> Self {
        let (resident, mut free) = (slot.resident.clone(), ScratchAllocator::new(allocated.scratch));
        free.take(resident_words);
        let (queue, times) = (Queue::default(), PassTimes::new());
        let state = State { turn: Some(slot), queue, buckets: None, resident, fault: None, times };
        Self { gpu, cpu, allocated, free: free.into(), state: state.into() }
    }

    pub fn fault(&self) -> Option<Fault> {
        self.state.borrow().fault.clone()
    }

    pub fn take_times(&self) -> PassTimes {
        std::mem::take(&mut self.state.borrow_mut().times)
    }

    pub fn is_alone(&self) -> bool {
        self.state.borrow().turn.as_ref().is_some_and(LentSlot::is_alone)
    }

    /// Gives the slot back. Later launches do nothing.
    pub fn release(&self) {
        self.state.borrow_mut().turn = None;
    }

    /// Allocates scratch that stays until the piece ends.
    pub fn reserve<T>(&self, allocate: impl FnOnce(&mut ScratchAllocator) -> T) -> T {
        let mut free = self.free.get();
        let allocated = allocate(&mut free);
        self.free.set(free);
        allocated
    }

    /// Runs the passes that `write` queues, and returns `output` words, which are zeros after a fault. If `output` is
    /// zero, the passes may stay queued until a later call.
    pub fn launch(&self, step: &'static str, output: usize, write: impl FnOnce(&mut Launch<'_>)) -> Vec<u32> {
        assert!(output <= self.allocated.output, "{step} has too much output");
        let (started, state) = (Instant::now(), &mut *self.state.borrow_mut());
        if let Some(slot) = state.turn.as_mut().and_then(|turn| turn.slot.as_mut()) {
            write(&mut Launch::new(&mut slot.input()[..self.allocated.input], &mut state.queue));
        }
        let must_run = output > 0 || state.queue.length >= QUEUED_INPUT;
        let words = if must_run { self.run_queue(state, output) } else { None };
        *state.times.entry(step).or_default() += started.elapsed();
        words.unwrap_or_else(|| vec![0; output])
    }

    fn run_queue(&self, state: &mut State<'_>, output: usize) -> Option<Vec<u32>> {
        let Queue { length, passes } = std::mem::take(&mut state.queue);
        let turn = state.turn.as_mut()?;
        state.buckets = None;
        // Drivers refuse an empty copy.
        let footprint = Footprint { input: length, output: output.max(2), ..self.allocated };
        let plan = LaunchPlan { footprint, passes, secret: false, polling: turn.polling() };
        match self.gpu.run(turn.slot.take()?, plan) {
            Ok((mut result, slot)) => {
                turn.slot = Some(slot);
                turn.resident.clone_from(&state.resident);
                result.words.truncate(output);
                Some(std::mem::take(&mut result.words))
            }
            Err(fault) => {
                state.fault = Some(fault);
                None
            }
        }
    }

    /// Sends `count` records to their planes. `fill` writes some of them, from the one that it is told.
    pub fn send(&self, step: &'static str, planes: Planes, count: usize, fill: impl Fn(usize, &mut [u32])) {
        assert!(count <= planes.stride, "each record has a place");
        let piece = PIECE / planes.width;
        for first in (0..count).step_by(piece) {
            let count = piece.min(count - first);
            self.launch(step, 0, |launch| {
                let records = launch.append(planes.width * count, |words| fill(first, words));
                StoreRecords { planes, first, count, records }.queue(planes.width * count, launch);
            });
        }
    }

    pub fn send_words(&self, step: &'static str, words: &[u32], to: Offset) {
        let fill = |first: usize, piece: &mut [u32]| piece.copy_from_slice(&words[first..][..piece.len()]);
        self.send(step, Planes::flat(to, words.len()), words.len(), fill);
    }

    /// Sends elements, which then lie one after another.
    pub fn send_elements(&self, step: &'static str, elements: &[Gf192], to: Offset) {
        self.send_words(step, elements.iter().copied().map(words_of).collect::<Vec<_>>().as_flattened(), to);
    }

    /// Fetches elements that lie one after another.
    pub fn fetch_elements(&self, step: &'static str, start: Offset, count: usize) -> Vec<Gf192> {
        self.fetch_pieces(step, count, |first, words, launch| launch.fetch(start.after(ELEMENT * first), words, 0))
    }

    /// Fetches the first entries of a table.
    pub fn fetch_table(&self, step: &'static str, planes: Planes, count: usize) -> Vec<Gf192> {
        self.fetch_pieces(step, count, |first, words, launch| {
            FetchRecords { planes, first, to: 0 }.queue(words, launch)
        })
    }

    fn fetch_pieces(
        &self,
        step: &'static str,
        count: usize,
        fetch: impl Fn(usize, usize, &mut Launch<'_>),
    ) -> Vec<Gf192> {
        let mut elements = Vec::with_capacity(count);
        for first in (0..count).step_by(PIECE / ELEMENT) {
            let words = ELEMENT * (count - first).min(PIECE / ELEMENT);
            elements.extend(elements_of(&self.launch(step, words, |launch| fetch(first, words, launch))));
        }
        elements
    }

    /// Returns the sums that the passes of `write` accumulate in the output.
    pub fn sums(&self, step: &'static str, count: usize, write: impl FnOnce(&mut Launch<'_>)) -> Vec<Gf192> {
        let words = count * ELEMENT * BUCKETS;
        let before = self.state.borrow_mut().buckets.take().filter(|before| before.len() >= words);
        let buckets = self.launch(step, words, |launch| {
            if before.is_none() {
                ClearOutput { first: 0 }.queue(words, launch);
            }
            write(launch);
        });
        let total = |plane: &[u32]| plane.iter().fold(0, |sum, word| sum ^ word);
        let mut sums = Vec::from_iter(buckets.chunks(BUCKETS).map(total));
        sums.iter_mut().zip(before.unwrap_or_default().chunks(BUCKETS)).for_each(|(sum, plane)| *sum ^= total(plane));
        self.state.borrow_mut().buckets = Some(buckets);
        elements_of(&sums)
    }

    /// Where a chip's netlists are. They are sent only if no earlier piece has left them in this slot.
    pub fn netlists(&self, chip: &ChipWords<'_>) -> Netlists {
        let found = self.state.borrow().resident.find(chip.circuit.netlist);
        let start = found.unwrap_or_else(|| {
            let start = self.state.borrow().resident.end();
            self.send_words("netlists", &netlists::contents(chip), Offset(start));
            self.state.borrow_mut().resident.add(chip.circuit.netlist, netlists::words(chip));
            start
        });
        Netlists::at(Offset(start), chip)
    }
}
