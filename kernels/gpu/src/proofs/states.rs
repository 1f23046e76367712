//! Sending the states.

use proofhouse_proving_kernels::States;

use super::layout::ScratchAllocator;
use super::session::Session;

const LANES: usize = 25;

impl Session<'_> {
    pub(super) fn load(&mut self, states: &States) {
        self.free = ScratchAllocator::new(self.allocated.scratch);
        let (planes, piece) = (self.free.planes(2 * LANES, states.rows()), self.piece(2 * LANES));
        self.states = planes;
        for first in (0..states.rows()).step_by(piece) {
            let rows = piece.min(states.rows() - first);
            self.launch("witness", 0, |launch| {
                let records = launch.fill(LANES * rows, |at| states.lane(first + at / LANES, at % LANES));
                let pass = launch.pass("store_records", 2 * LANES * rows).planes(planes).word(first);
                pass.word(2 * LANES).word(rows).word(records);
            });
        }
    }
}
