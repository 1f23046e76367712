//! The layers by the kernels' passes over packed bits.

use proofhouse_kernels::binary::{Gf192, Quadratic, RowRounds, States, eq_table};
use proofhouse_kernels::keccak::ROUND_CONSTANTS;
use proofhouse_verifier::proof::layers::LANE_VARIABLES;

use super::layers::{ChiSum, Layers};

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
    fn output(&self, row: usize, lane: usize) -> u64 {
        self.states.lane(row, lane)
    }

    fn output_columns(&mut self, point: &[Gf192]) -> Vec<Gf192> {
        self.states.columns(point)
    }

    fn chi(&mut self, sum: &ChiSum<'_>, respond: &mut dyn FnMut([Gf192; 2]) -> Gf192) {
        let (z, rows) = sum.point.split_at(LANE_VARIABLES);
        let mut grid = self.states.undo_chi(ROUND_CONSTANTS[sum.round], sum.weights, rows);
        sum.by_bit.iter().enumerate().for_each(|(corner, &value)| grid[ternary(corner)] = value);

        let mut bound = Vec::with_capacity(LANE_VARIABLES);
        for variable in 0..LANE_VARIABLES {
            let corners = eq_table(&z[variable + 1..]);
            let at =
                |digit| corners.iter().enumerate().map(|(corner, &eq)| eq * grid[3 * ternary(corner) + digit]).sum();
            let r = respond([at(1), at(2)]);
            let bend = r * (r + Gf192::ONE);
            grid =
                grid.as_chunks().0.iter().map(|&[low, high, leading]| r.between(low, high) + bend * leading).collect();
            bound.push(r);
        }

        let mut challenge = respond(self.row_rounds.start(&self.states, quadratic(sum.weights), &bound, rows));
        for _ in 1..rows.len() {
            challenge = respond(self.row_rounds.next(&self.states, challenge));
        }
    }

    fn input_columns(&mut self, _: usize, point: &[Gf192]) -> Vec<Gf192> {
        self.states.undo_linear(point)
    }
}

/// The grid's index for the corner whose coordinates are these bits.
fn ternary(corner: usize) -> usize {
    (0..LANE_VARIABLES).rev().fold(0, |index, bit| 3 * index + (corner >> bit & 1))
}

/// `Σ_l w_l·χ(b)_l`, with the five products of each row of lanes regrouped as three:
///
/// ```text
/// Σₓ wₓ·bₓ₊₁·bₓ₊₂ = b₁·(w₄b₀ + w₀b₂) + b₃·(w₁b₂ + w₂b₄) + b₀·(w₃b₄)
/// ```
fn quadratic(weights: &[Gf192; 25]) -> Quadratic {
    let mut quadratic = Quadratic::default();
    for (y, w) in weights.as_chunks::<5>().0.iter().enumerate().filter(|(_, w)| **w != [Gf192::ZERO; 5]) {
        let b = |x: usize, coefficient: Gf192| (5 * y + x, coefficient);
        quadratic.linear.extend((0..5).map(|x| b(x, w[x] + w[(x + 3) % 5])));
        quadratic.products.extend([
            [vec![b(1, Gf192::ONE)], vec![b(0, w[4]), b(2, w[0])]],
            [vec![b(3, Gf192::ONE)], vec![b(2, w[1]), b(4, w[2])]],
            [vec![b(0, Gf192::ONE)], vec![b(4, w[3])]],
        ]);
    }
    quadratic
}
