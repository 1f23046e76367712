//! The messages for one round of Keccak-f, over any way of computing them.

use proofhouse_kernels::binary::{Gf192, Reading, eq_table};
use proofhouse_kernels::keccak::{MOVES, ROUND_CONSTANTS};
use proofhouse_protocol::circuit::{Circuit, Port};
use proofhouse_protocol::layers::{LANE_VARIABLES, LayerClaim, input_claim, lanes_at};
use proofhouse_protocol::weights::{dot, sum_below};
use proofhouse_proving_kernels::Respond;

use super::Writer;
use super::products::{Factors, Products};

/// A sum that χ's sumcheck proves: `Σ_{z,row} eq(point, (z, row)) Σ_l weights[l]·χ(b)(l, z, row)`.
pub(crate) struct ChiSum<'a> {
    pub round: usize,
    pub weights: &'a [Gf192; 25],
    /// The coordinates of `z`, then of the rows.
    pub point: &'a [Gf192],
    /// For each `z`, the sum over lanes and rows.
    pub by_bit: [Gf192; 64],
}

impl ChiSum<'_> {
    pub fn z(&self) -> &[Gf192] {
        &self.point[..LANE_VARIABLES]
    }

    pub fn rows(&self) -> &[Gf192] {
        &self.point[LANE_VARIABLES..]
    }
}

/// The heavy passes over every row's states, which the protocol calls from round 23 down to round 0.
///
/// *Columns* are the 1,600 bits of a layer, each extended to a point over the rows.
pub(crate) trait Layers {
    /// For each port, its reading's weight on each linked row, and each row's output window weighed by that reading.
    fn outputs(&self, ports: &[Port], readings: &[Reading<'_>]) -> impl Products;

    /// The columns of the outputs.
    fn output_columns(&mut self, point: &[Gf192]) -> Vec<Gf192>;

    /// Runs χ's sumcheck. `respond` takes each round's value at 1 and leading coefficient, and gives its challenge.
    fn chi(&mut self, sum: &ChiSum<'_>, respond: Respond<'_>);

    /// The columns of the input of the round whose χ has just been proved.
    fn input_columns(&mut self, round: usize, point: &[Gf192]) -> Vec<Gf192>;
}

/// Takes a claim about a round's output with its columns there, and returns the same for its input.
pub(super) fn prove(
    circuit: &Circuit,
    round: usize,
    claim: LayerClaim,
    columns: Vec<Gf192>,
    layers: &mut impl Layers,
    writer: &mut Writer,
) -> (LayerClaim, Vec<Gf192>) {
    let lanes = claim.weights.chunks(64).zip(columns.chunks(64));
    let factors: Vec<Factors> = lanes.map(|(weights, columns)| [weights.to_vec(), columns.to_vec()]).collect();
    let (z, lanes) = writer.sumcheck(factors, LANE_VARIABLES);
    let weights = std::array::from_fn(|lane| lanes[lane][0]);

    let iota = weights[0] * sum_below(&claim.point, circuit.live_rows());
    let by_bit = std::array::from_fn(|z| {
        let outputs: Gf192 = (0..25).map(|lane| weights[lane] * columns[64 * lane + z]).sum();
        if ROUND_CONSTANTS[round] >> z & 1 == 1 { outputs + iota } else { outputs }
    });
    let (value, point) = (dot(&by_bit, &eq_table(&z)), [z, claim.point].concat());
    let sum = ChiSum { round, weights: &weights, point: &point, by_bit };
    let (bound, _) = writer.eq_sumcheck(value, &point, |respond| layers.chi(&sum, respond));

    let (z, rows) = bound.split_at(LANE_VARIABLES);
    let columns = layers.input_columns(round, rows);
    let b = lanes_at(&theta_rho_pi(&columns), z);
    b.iter().for_each(|&lane| writer.element(lane));
    (input_claim(&b, z, rows, &mut writer.transcript), columns)
}

/// The linear steps commute with extending over the rows, so they apply to columns as they do to bits.
fn theta_rho_pi(a: &[Gf192]) -> Vec<Gf192> {
    let parities: [Gf192; 320] = std::array::from_fn(|at| a[at..].iter().step_by(320).copied().sum());
    let mut b = vec![Gf192::ZERO; 1600];
    for (bit, &value) in a.iter().enumerate() {
        let (x, z, (to, rotation)) = (bit / 64 % 5, bit % 64, MOVES[bit / 64]);
        let theta = parities[64 * ((x + 4) % 5) + z] + parities[64 * ((x + 1) % 5) + (z + 63) % 64];
        b[64 * to + (z + rotation as usize) % 64] = value + theta;
    }
    b
}
