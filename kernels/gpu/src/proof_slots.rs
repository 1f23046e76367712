//! The slots that pieces of proofs take turns in. While one piece is on the host, another's passes keep the device busy.

use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use crate::Slot;

/// The most pieces on one device at a time.
pub const PROOF_SLOTS: usize = 4;

#[derive(Default)]
pub(crate) struct ProofSlots {
    state: Mutex<State>,
    returned: Condvar,
}

#[derive(Default)]
struct State {
    /// They keep their buffers.
    idle: Vec<Box<dyn Slot>>,
    /// The words of scratch that each lent slot has.
    lent: Vec<usize>,
}

/// One piece's turn. The slot is missing until it has been created, and after a fault.
pub(crate) struct LentSlot<'a> {
    slots: &'a ProofSlots,
    words: usize,
    pub slot: Option<Box<dyn Slot>>,
}

fn scratch_of(slot: &dyn Slot) -> usize {
    slot.allocated().scratch
}

impl ProofSlots {
    /// Waits at most `patience` until a slot with this many words of scratch keeps all within `capacity`. Returns it, and
    /// the idle slots that must be closed to make room for it.
    pub fn lend(
        &self,
        words: usize,
        capacity: usize,
        patience: Duration,
    ) -> Option<(LentSlot<'_>, Vec<Box<dyn Slot>>)> {
        let is_full =
            |state: &mut State| state.lent.len() == PROOF_SLOTS || state.lent.iter().sum::<usize>() + words > capacity;
        let mut state = self.state.lock();
        self.returned.wait_while_for(&mut state, is_full, patience);
        if is_full(&mut state) {
            return None;
        }
        // The smallest that is large enough, or else the largest, which will grow.
        state.idle.sort_by_key(|slot| scratch_of(&**slot));
        let best = state.idle.iter().position(|slot| scratch_of(&**slot) >= words).or(state.idle.len().checked_sub(1));
        let slot = best.map(|best| state.idle.remove(best));
        let words = words.max(slot.as_deref().map_or(0, scratch_of));
        state.lent.push(words);
        let held = state.lent.iter().copied().chain(state.idle.iter().map(|slot| scratch_of(&**slot))).sum::<usize>();
        let surplus = if held > capacity { std::mem::take(&mut state.idle) } else { Vec::new() };
        Some((LentSlot { slots: self, words, slot }, surplus))
    }

    /// Gives up the idle slots.
    pub fn take_idle(&self) -> Vec<Box<dyn Slot>> {
        std::mem::take(&mut self.state.lock().idle)
    }
}

impl LentSlot<'_> {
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
        state.idle.extend(self.slot.take());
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
            slots.state.lock().idle.extend([40, 10, 20].map(|words| Box::new(Idle(words)) as Box<dyn Slot>));
            let (turn, surplus) = slots.lend(words, 100, Duration::ZERO).unwrap();
            assert_eq!((turn.slot.as_deref().map(scratch_of), surplus.len()), (Some(lent), closed), "{words} words");
        }
    }
}
