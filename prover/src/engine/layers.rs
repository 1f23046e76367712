//! The messages for the rounds of Keccak-p, over any way of computing them.

use proofhouse_kernels::binary::Gf192;
use proofhouse_kernels::keccak::{MOVES, ROUND_CONSTANTS};
use proofhouse_protocol::algebra::{Number, evaluate, powers};
use proofhouse_protocol::dimensions::BIT_VARIABLES;
use proofhouse_protocol::transcript::Challenger;
use proofhouse_protocol::verify::layers::LayerClaim;
use proofhouse_proving_kernels::{ChiSum, StatePasses};

use super::watch::{Interrupted, Watch};
use super::writer::Writer;

/// A claim on a layer, with that layer's columns at the claim's point of the rows.
pub(super) struct Layer {
    pub lanes: [Gf192; 25],
    pub bits: Vec<Gf192>,
    pub rows: Vec<Gf192>,
    pub columns: Vec<Gf192>,
}

impl Layer {
    /// For each bit of a lane, the weighted sum over the lanes.
    fn by_bit(&self) -> [Gf192; 64] {
        std::array::from_fn(|z| (0..25).map(|lane| self.lanes[lane] * self.columns[64 * lane + z]).sum())
    }

    pub fn claim(&self) -> LayerClaim<Gf192> {
        let value = evaluate(&self.by_bit(), &self.bits);
        LayerClaim { lanes: self.lanes, bits: self.bits.clone(), rows: self.rows.clone(), value }
    }
}

/// Goes back through the last `rounds` of Keccak-f, on the first `live` rows. Returns the claim on their inputs.
pub(super) fn prove(
    writer: &mut Writer,
    passes: &mut dyn StatePasses,
    mut layer: Layer,
    [rounds, live]: [usize; 2],
    watch: Watch<'_>,
) -> Result<LayerClaim<Gf192>, Interrupted> {
    let last_live = Number::constant(live - 1, layer.rows.len());
    for (done, round) in (0..ROUND_CONSTANTS.len()).rev().take(rounds).enumerate() {
        watch(done as f64 / rounds as f64)?;
        let (mut by_bit, iota) = (layer.by_bit(), layer.lanes[0] * last_live.sum_through(&layer.rows));
        (0..64).filter(|z| ROUND_CONSTANTS[round] >> z & 1 == 1).for_each(|z| by_bit[z] += iota);
        let (value, point) = (evaluate(&by_bit, &layer.bits), [layer.bits, layer.rows].concat());
        let sum = ChiSum { round, weights: &layer.lanes, point: &point, by_bit };
        let (point, _) = writer.eq_sumcheck(value, &point, |respond| passes.chi(&sum, respond));

        let (b_bits, rows) = point.split_at(BIT_VARIABLES);
        let columns = passes.undo_linear(rows);
        writer.elements(&Vec::from_iter(theta_rho_pi(&columns).chunks(64).map(|lane| evaluate(lane, b_bits))));

        let mix = powers(writer.challenge(), 25);
        let mut pair = [[transposed_theta_rho_pi(&mix, b_bits), columns.clone()]];
        let bits = writer.bind(&mut pair, BIT_VARIABLES);
        layer = Layer { lanes: std::array::from_fn(|lane| pair[0][0][lane]), bits, rows: rows.to_vec(), columns };
    }
    Ok(layer.claim())
}

/// Where ρ and π take a bit.
fn moved(bit: usize) -> usize {
    let (to, rotation) = MOVES[bit / 64];
    64 * to + (bit + rotation as usize) % 64
}

/// The two columns whose parities θ adds to a bit.
fn neighbours(bit: usize) -> [usize; 2] {
    let (x, z) = (bit / 64 % 5, bit % 64);
    [64 * ((x + 4) % 5) + z, 64 * ((x + 1) % 5) + (z + 63) % 64]
}

/// The linear steps commute with extending over the rows, so they apply to columns as they do to bits.
fn theta_rho_pi(a: &[Gf192]) -> Vec<Gf192> {
    let parities: [Gf192; 320] = std::array::from_fn(|at| a[at..].iter().step_by(320).copied().sum());
    let mut b = vec![Gf192::ZERO; 1600];
    (0..1600).for_each(|bit| b[moved(bit)] = a[bit] + neighbours(bit).into_iter().map(|column| parities[column]).sum());
    b
}

/// The weight of each bit of `a`, where those of `b` are `lanes[lane]·eq(bits, z)`.
fn transposed_theta_rho_pi(lanes: &[Gf192], bits: &[Gf192]) -> Vec<Gf192> {
    let by_bit = proofhouse_kernels::binary::eq_table(bits);
    let direct = Vec::from_iter((0..1600).map(moved).map(|to| lanes[to / 64] * by_bit[to % 64]));
    let mut parities = [Gf192::ZERO; 320];
    (0..1600).for_each(|bit| neighbours(bit).into_iter().for_each(|column| parities[column] += direct[bit]));
    (0..1600).map(|bit| direct[bit] + parities[bit % 320]).collect()
}
