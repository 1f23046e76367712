//! The heavy passes over every row's states, wherever they run.

use proofhouse_kernels::binary::Gf192;
use proofhouse_kernels::keccak::ROUND_CONSTANTS;
use proofhouse_protocol::dimensions::BIT_VARIABLES;
use proofhouse_proving_kernels::{ProvingDevice, Quadratic, Respond, RowRounds, States};

use super::grid::bit_rounds;

/// A sum that χ's sumcheck proves: `Σ_{z,row} eq(point, (z, row)) Σ_l weights[l]·χ(b)(l, z, row)`.
pub(crate) struct ChiSum<'a> {
    pub round: usize,
    pub weights: &'a [Gf192; 25],
    /// The coordinates of `z`, then of the rows.
    pub point: &'a [Gf192],
    /// For each `z`, the sum over lanes and rows.
    pub by_bit: [Gf192; 64],
}

/// The passes go from the last round back. *Columns* are the 1,600 bits of a layer, each extended to a point over the rows.
pub(crate) trait KeccakPasses {
    /// Takes the states after the last round.
    fn load(&mut self, outputs: States);

    /// The columns of those states.
    fn output_columns(&mut self, point: &[Gf192]) -> Vec<Gf192>;

    /// Runs χ's sumcheck. `respond` takes each round's value at 1 and leading coefficient, and gives its challenge.
    fn chi(&mut self, sum: &ChiSum<'_>, respond: Respond<'_>);

    /// The columns of the input of the round whose χ has just been proved.
    fn input_columns(&mut self, point: &[Gf192]) -> Vec<Gf192>;
}

/// The kernels' passes over packed bits.
#[derive(Default)]
pub(crate) struct OnCpu {
    states: Option<States>,
    row_rounds: RowRounds,
}

/// A device's passes.
pub(crate) struct OnDevice<'a>(pub &'a dyn ProvingDevice);

impl OnCpu {
    fn states(&mut self) -> &mut States {
        self.states.as_mut().expect("the states are loaded first")
    }
}

impl KeccakPasses for OnCpu {
    fn load(&mut self, outputs: States) {
        self.states = Some(outputs);
    }

    fn output_columns(&mut self, point: &[Gf192]) -> Vec<Gf192> {
        self.states().columns(point)
    }

    fn chi(&mut self, sum: &ChiSum<'_>, respond: Respond<'_>) {
        let ((bits, rows), mut row_rounds) = (sum.point.split_at(BIT_VARIABLES), std::mem::take(&mut self.row_rounds));
        let grid = self.states().undo_chi(ROUND_CONSTANTS[sum.round], sum.weights, rows);
        let bits = bit_rounds(bits, &sum.by_bit, grid, respond);
        row_rounds.run(self.states(), Quadratic::chi(sum.weights), &bits, rows, respond);
        self.row_rounds = row_rounds;
    }

    fn input_columns(&mut self, point: &[Gf192]) -> Vec<Gf192> {
        self.states().undo_linear(point)
    }
}

impl KeccakPasses for OnDevice<'_> {
    fn load(&mut self, outputs: States) {
        self.0.load(&outputs);
    }

    fn output_columns(&mut self, point: &[Gf192]) -> Vec<Gf192> {
        self.0.columns(point)
    }

    fn chi(&mut self, sum: &ChiSum<'_>, respond: Respond<'_>) {
        let (bits, rows) = sum.point.split_at(BIT_VARIABLES);
        let grid = self.0.undo_chi(ROUND_CONSTANTS[sum.round], sum.weights, rows);
        let bits = bit_rounds(bits, &sum.by_bit, grid, respond);
        self.0.row_rounds(&Quadratic::chi(sum.weights), &bits, rows, respond);
    }

    fn input_columns(&mut self, point: &[Gf192]) -> Vec<Gf192> {
        self.0.undo_linear(point)
    }
}
