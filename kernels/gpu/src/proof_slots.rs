//! The slots that pieces of proofs take turns in. While one piece is on the host, another's passes keep the device busy.

use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use crate::Slot;
use crate::resident::Resident;

/// The most pieces on one device at a time.
pub const PROOF_SLOTS: usize = 4;

#[derive(Default)]
pub(crate) struct ProofSlots {
    state: Mutex<State>,
    returned: Condvar,
}

#[derive(Default)]
struct State {
    /// They keep their buffers, and the netlists in them.
    idle: Vec<IdleSlot>,
    /// The words of scratch that each lent slot has.
    lent: Vec<usize>,
}

/// One piece's turn. The slot is missing until it has been created, and after a fault.
pub(crate) struct LentSlot<'a> {
    slots: &'a ProofSlots,
    words: usize,
    pub slot: Option<Box<dyn Slot>>,
    pub resident: Resident,
}

pub(crate) struct IdleSlot(Box<dyn Slot>, Resident);

impl IdleSlot {
    fn scratch_words(&self) -> usize {
        self.0.allocated().scratch
    }
}

impl ProofSlots {
    /// Waits at most `patience` until a slot with this many words of scratch keeps all within `capacity`. Returns it, and
    /// the idle slots that must be closed to make room for it.
    pub fn lend(&self, words: usize, capacity: usize, patience: Duration) -> Option<(LentSlot<'_>, Vec<IdleSlot>)> {
        let is_full =
            |state: &mut State| state.lent.len() == PROOF_SLOTS || state.lent.iter().sum::<usize>() + words > capacity;
        let mut state = self.state.lock();
        self.returned.wait_while_for(&mut state, is_full, patience);
        if is_full(&mut state) {
            return None;
        }
        // The smallest that is large enough, or else the largest, which will grow.
        state.idle.sort_by_key(IdleSlot::scratch_words);
        let best = state.idle.iter().position(|slot| slot.scratch_words() >= words).or(state.idle.len().checked_sub(1));
        let slot = best.map(|best| state.idle.remove(best));
        let words = words.max(slot.as_ref().map_or(0, IdleSlot::scratch_words));
        state.lent.push(words);
        let held = state.lent.iter().copied().chain(state.idle.iter().map(IdleSlot::scratch_words)).sum::<usize>();
        let surplus = if held > capacity { std::mem::take(&mut state.idle) } else { Vec::new() };
        let (slot, resident) = slot.map(|IdleSlot(slot, resident)| (Some(slot), resident)).unwrap_or_default();
        Some((LentSlot { slots: self, words, slot, resident }, surplus))
    }

    /// Gives up the idle slots.
    pub fn take_idle(&self) -> Vec<IdleSlot> {
        std::mem::take(&mut self.state.lock().idle)
    }
}

impl LentSlot<'_> {
    /// The words of scratch that the slot has.
    pub fn scratch_words(&self) -> usize {
        self.slot.as_ref().map_or(0, |slot| slot.allocated().scratch)
    }

    /// Whether no other piece has a turn now.
    pub fn is_alone(&self) -> bool {
        self.slots.state.lock().lent.len() == 1
    }

    /// How long to busy-wait for a launch. A piece is a series of short, dependent launches, so alone on the device it would
    /// mostly be waking up. Beside other pieces that delay is hidden, and they need the cores.
    pub fn polling(&self) -> Duration {
        if self.is_alone() { Duration::from_millis(2) } else { Duration::ZERO }
    }
}

impl Drop for LentSlot<'_> {
    fn drop(&mut self) {
        let mut state = self.slots.state.lock();
        let own = state.lent.iter().position(|&words| words == self.words).expect("it was lent");
        state.lent.swap_remove(own);
        state.idle.extend(self.slot.take().map(|slot| IdleSlot(slot, std::mem::take(&mut self.resident))));
        self.slots.returned.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Fault, Footprint, LaunchPlan, Output};

    struct Idle(usize);

    impl Slot for Idle {
        fn reserve(&mut self, _: Footprint) -> Result<(), Fault> {
            unreachable!()
        }

        fn allocated(&self) -> Footprint {
            Footprint { scratch: self.0, ..Footprint::default() }
        }

        fn input(&mut self) -> &mut [u32] {
            unreachable!()
        }

        fn run(&mut self, _: &LaunchPlan) -> Result<Output, Fault> {
            unreachable!()
        }
    }

    #[test]
    fn the_best_idle_slot_is_lent_and_the_others_are_closed_if_it_must_grow_past_them() {
        for (words, lent, closed) in [(5, 10, 0), (11, 20, 0), (70, 40, 0), (71, 40, 2)] {
            let slots = ProofSlots::default();
            slots
                .state
                .lock()
                .idle
                .extend([40, 10, 20].map(|words| IdleSlot(Box::new(Idle(words)), Resident::default())));
            let (turn, surplus) = slots.lend(words, 100, Duration::ZERO).unwrap();
            assert_eq!((turn.scratch_words(), surplus.len()), (lent, closed), "{words} words");
        }
    }
}
