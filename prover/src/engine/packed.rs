//! The layers by the kernels' passes over packed bits.

use proofhouse_kernels::binary::{Gf192, Port, Reading};
use proofhouse_kernels::keccak::ROUND_CONSTANTS;
use proofhouse_proving_kernels::{Quadratic, Respond, RowRounds, States};

use super::grid::bit_rounds;
use super::layers::{ChiSum, Layers};
use super::outputs;
use super::products::{LongProducts, Products};

pub(crate) struct PackedLayers {
    states: States,
    row_rounds: RowRounds,
}

impl PackedLayers {
    pub fn new(mut inputs: States) -> Self {
        inputs.permute();
        Self { states: inputs, row_rounds: RowRounds::default() }
    }
}

impl Layers for PackedLayers {
    fn outputs(&self, ports: &[Port], readings: &[Reading<'_>]) -> impl Products {
        let factors = outputs::factors(ports, readings, self.states.rows(), |row, lane| self.states.lane(row, lane));
        LongProducts(self.states.backend(), factors)
    }

    fn output_columns(&mut self, point: &[Gf192]) -> Vec<Gf192> {
        self.states.columns(point)
    }

    fn chi(&mut self, sum: &ChiSum<'_>, respond: Respond<'_>) {
        let grid = self.states.undo_chi(ROUND_CONSTANTS[sum.round], sum.weights, sum.rows());
        let z = bit_rounds(sum.z(), &sum.by_bit, grid, respond);
        self.row_rounds.run(&self.states, Quadratic::chi(sum.weights), &z, sum.rows(), respond);
    }

    fn input_columns(&mut self, _: usize, point: &[Gf192]) -> Vec<Gf192> {
        self.states.undo_linear(point)
    }
}
