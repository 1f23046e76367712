//! Permuted states in the host's memory.

use proofhouse_kernels::binary::Gf192;
use proofhouse_kernels::keccak::ROUND_CONSTANTS;

use crate::rows::RowRounds;
use crate::{BlockSums, ChiSum, Quadratic, Respond, StatePasses, States, Z_VARIABLES, bit_rounds, top_bit};

/// Applies this many rounds to the states, and gives the passes over them.
pub(super) type Permute<'a> = &'a dyn Fn(States, usize) -> Box<dyn StatePasses>;

struct StatesOnCpu {
    states: States,
    row_rounds: RowRounds,
}

pub(super) fn permute(mut states: States, rounds: usize) -> Box<dyn StatePasses> {
    states.permute(rounds);
    Box::new(StatesOnCpu { states, row_rounds: RowRounds::default() })
}

impl StatePasses for StatesOnCpu {
    fn weigh_rows(&self, lanes: &[Gf192], bits: &[Gf192], sums: BlockSums<'_>) -> Vec<Gf192> {
        sums.of(self.states.backend(), &self.states.weigh_rows(lanes, bits))
    }

    fn columns(&mut self, point: &[Gf192]) -> Vec<Gf192> {
        self.states.columns(point)
    }

    fn chi(&mut self, sum: &ChiSum<'_>, respond: Respond<'_>) {
        let (z, rows) = sum.point.split_at(Z_VARIABLES);
        let grid = self.states.undo_chi(ROUND_CONSTANTS[sum.round], sum.weights, rows);
        let (quadratic, mut bound) = (Quadratic::chi(sum.weights), Vec::new());
        bit_rounds(z, &sum.by_bit, grid, &mut |[at_one, mut leading]| {
            if bound.len() == Z_VARIABLES - 1 {
                leading = top_bit::leading(&self.states, &quadratic, &bound, rows);
            }
            *bound.push_mut(respond([at_one, leading]))
        });
        self.row_rounds.run(&self.states, quadratic, &bound, rows, respond);
    }

    fn undo_linear(&mut self, point: &[Gf192]) -> Vec<Gf192> {
        self.states.undo_linear(point)
    }
}
