//! GKR over Keccak-p, with one layer for each round: `a ─θρπ─► b ─χι─► a′`.

use proofhouse_kernels::keccak::{MOVES, ROUND_CONSTANTS};

use super::Reader;
use crate::Failure;
use crate::algebra::{Field, eq_index, powers};
use crate::dimensions::BIT_VARIABLES;
use crate::evaluator::Evaluator;
use crate::transcript::Challenger;

/// `Σ_lane lanes[lane]·a(lane, bits, rows) = value`, for the states `a` between two rounds.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "the type's equation defines them")]
pub struct LayerClaim<F> {
    pub lanes: [F; 25],
    pub bits: Vec<F>,
    pub rows: Vec<F>,
    pub value: F,
}

/// Turns a claim on the outputs of the last `rounds` of Keccak-f into one on their inputs.
///
/// `live` gives the extension of the table that is 1 on the rows that are permuted. The others skip ι, and so stay zero.
pub(super) fn verify<E: Evaluator>(
    reader: &mut Reader<E>,
    mut claim: LayerClaim<E::Element>,
    rounds: usize,
    live: impl Fn(&[E::Element]) -> E::Element,
) -> Result<LayerClaim<E::Element>, Failure> {
    for round in (0..ROUND_CONSTANTS.len()).rev().take(rounds) {
        let iota = claim.lanes[0] * word_at(ROUND_CONSTANTS[round], &claim.bits) * live(&claim.rows);
        let end = reader.eq_sumcheck(claim.value + iota, &[claim.bits, claim.rows].concat())?;
        let b = reader.elements(25)?;
        reader.require_equal(weighted_chi(&claim.lanes, &b), end.value, Failure::Chi { round })?;

        let (b_bits, rows) = end.point.split_at(BIT_VARIABLES);
        let mix = powers(reader.challenge(), 25);
        let end = reader.sumcheck(Field::sum(mix.iter().zip(b).map(|(&mix, b)| mix * b)), BIT_VARIABLES, 2)?;
        let lanes = undo_linear(&mix, &rotation_sums(b_bits, &end.point));
        claim = LayerClaim { lanes, bits: end.point, rows: rows.to_vec(), value: end.value };
    }
    Ok(claim)
}

/// The extension of a word's bits.
pub(super) fn word_at<F: Field>(word: u64, bits: &[F]) -> F {
    F::sum((0..64).filter(|z| word >> z & 1 == 1).map(|z| eq_index(bits, z)))
}

/// `Σ_lane weights[lane]·χ(b)[lane]`.
pub fn weighted_chi<F: Field>(weights: &[F; 25], b: &[F]) -> F {
    let along = |lane: usize, step: usize| b[lane / 5 * 5 + (lane + step) % 5];
    F::sum((0..25).map(|lane| weights[lane] * (b[lane] + along(lane, 1).flipped() * along(lane, 2))))
}

/// For each `k`, `Σ_z eq(rotated, z + k)·eq(plain, z)`, where indices wrap around.
fn rotation_sums<F: Field>(rotated: &[F], plain: &[F]) -> Vec<F> {
    rotated.iter().zip(plain).rev().fold(vec![F::constant(1)], |above, (&rotated, &plain)| {
        // An odd `k` flips the lowest bit, and carries if that bit was set.
        let (same, both) = ((rotated + plain).flipped(), rotated * plain);
        let pair =
            |k: usize| [same * above[k], (rotated + both) * above[k] + (plain + both) * above[(k + 1) % above.len()]];
        (0..above.len()).flat_map(pair).collect()
    })
}

/// The weight of each lane of `a`, given those of `b = θρπ(a)` and the [`rotation_sums`] between their points.
fn undo_linear<F: Field>(b_weights: &[F], rotations: &[F]) -> [F; 25] {
    let [direct, next] =
        [0, 1].map(|further| MOVES.map(|(to, by)| b_weights[to] * rotations[(by as usize + further) % 64]));
    let column = |lanes: &[F; 25], x: usize| F::sum((0..5).map(|y| lanes[x % 5 + 5 * y]));
    std::array::from_fn(|lane| direct[lane] + column(&direct, lane + 1) + column(&next, lane + 4))
}
