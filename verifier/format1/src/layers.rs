//! One round of Keccak-f, backwards: from a claim about its output `a′` to a claim about its input `a`.
//!
//! ```text
//! a ── θ, ρ, π ──► b ── χ, ι ──► a′
//!
//! Σ_{l,z} W(l,z)·a′(l, z, r)                                     any weights on the 1,600 bits
//!   ─ sumcheck over z ─►  Σ_l w_l·a′(l, s, r)                    a weight for each lane
//!   ─ sumcheck over z and the rows ─►  Σ_l w_l·χ(b)(l, s′, r′)   checked on the 25 values b(l, s′, r′)
//!   ─ a random mix of those, pulled back through θ, ρ, π ─►  Σ_{l,z} W′(l,z)·a(l, z, r′)
//! ```

use proofhouse_kernels::binary::{Gf192, eq_table};
use proofhouse_kernels::keccak::{MOVES, ROUND_CONSTANTS};

use crate::circuit::Circuit;
use crate::error::ProofError;
use crate::reader::Reader;
use crate::transcript::Transcript;
use crate::weights::{dot, sum_below, weigh_bits};

/// Bits in the index of a bit within its lane.
pub const LANE_VARIABLES: usize = 6;

/// `Σ_bit weights[bit] · Σ_row eq(point, row)·state(row, bit) = value`, with bit `z` of lane `l` at `64·l + z`.
#[derive(Clone, Debug)]
pub struct LayerClaim {
    pub weights: Vec<Gf192>,
    pub point: Vec<Gf192>,
    pub value: Gf192,
}

/// Extends each lane of a table of 1,600 entries to the point `z`.
pub fn lanes_at(table: &[Gf192], z: &[Gf192]) -> [Gf192; 25] {
    let bits = eq_table(z);
    std::array::from_fn(|lane| dot(&table[64 * lane..], &bits))
}

/// What ι adds to lane 0 at `z` and `rows`. It leaves the rows past the live ones zero.
pub fn iota(circuit: &Circuit, round: usize, z: &[Gf192], rows: &[Gf192]) -> Gf192 {
    weigh_bits(&eq_table(z), &ROUND_CONSTANTS[round].to_le_bytes()) * sum_below(rows, circuit.live_rows())
}

/// `Σ_l weights[l]·χ(b)[l]`, where `χ(b)ₓ = bₓ + (1 + bₓ₊₁)·bₓ₊₂` along each row of five lanes.
pub fn weighted_chi(weights: &[Gf192; 25], b: &[Gf192; 25]) -> Gf192 {
    let along = |lane: usize, step: usize| b[lane / 5 * 5 + (lane + step) % 5];
    (0..25).map(|lane| weights[lane] * (b[lane] + (Gf192::ONE + along(lane, 1)) * along(lane, 2))).sum()
}

/// Mixes the 25 values of `b` at `z` and `rows` into one claim about the round's input.
pub fn input_claim(b: &[Gf192; 25], z: &[Gf192], rows: &[Gf192], transcript: &mut Transcript) -> LayerClaim {
    let (mix, bits) = (transcript.challenges(25), eq_table(z));
    // ρ and π only move bits: each takes the weight of the place that it lands on.
    let mut weights = Vec::with_capacity(1600);
    for (to, rotation) in MOVES {
        weights.extend((0..64).map(|z| mix[to] * bits[(z + rotation as usize) % 64]));
    }
    // θ adds bit (x, y, z) to all of column (x + 1, z) and all of column (x − 1, z + 1).
    let columns: [Gf192; 320] = std::array::from_fn(|at| weights[at..].iter().step_by(320).copied().sum());
    for (bit, weight) in weights.iter_mut().enumerate() {
        let (x, z) = (bit / 64 % 5, bit % 64);
        *weight += columns[64 * ((x + 1) % 5) + z] + columns[64 * ((x + 4) % 5) + (z + 1) % 64];
    }
    LayerClaim { weights, point: rows.to_vec(), value: dot(&mix, b) }
}

pub(crate) fn verify(
    circuit: &Circuit,
    round: usize,
    LayerClaim { weights, point: rows, mut value }: LayerClaim,
    reader: &mut Reader<'_>,
) -> Result<LayerClaim, ProofError> {
    let z = reader.sumcheck(&mut value, LANE_VARIABLES)?;
    let weights = lanes_at(&weights, &z);
    value += weights[0] * iota(circuit, round, &z, &rows);

    let z = reader.eq_sumcheck(&mut value, &z)?;
    let rows = reader.eq_sumcheck(&mut value, &rows)?;
    let mut b = [Gf192::ZERO; 25];
    for lane in &mut b {
        *lane = reader.element()?;
    }
    if weighted_chi(&weights, &b) != value {
        return Err(ProofError::Round { round });
    }
    Ok(input_claim(&b, &z, &rows, &mut reader.transcript))
}
