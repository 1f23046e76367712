//! GKR over the chips' gates, from a claim on their wires down to the committed bits.
//!
//! The chips' part `N` of the fixed matrix takes committed bits and ANDs' outputs, its columns, to operands, zeros, messages and
//! permutations, its rows. A claim says `uᵀN·columns(r) = v` at a point `r` of the instances. The verifier never reads `N`: the
//! prover states `uᵀN` at one point of each stage and of the committed bits, and those statements become one claim on `N`.

use super::Reader;
use super::merge::Bilinear;
use super::reader::End;
use crate::Failure;
use crate::algebra::{Field, Tensor};
use crate::dimensions::{BIT_VARIABLES, BLOCK_VARIABLES};
use crate::evaluator::Evaluator;
use crate::leaf::{LeafCircuit, Placement};
use crate::transcript::Challenger;

/// The committed bits have this value at the point that is `bits` within a word and `words` across them.
pub(super) struct WordsClaim<F> {
    pub bits: Vec<F>,
    pub words: Vec<F>,
    pub value: F,
}

type Claims<F> = (WordsClaim<F>, Bilinear<F>);

/// `rows` is the claim's `u`.
pub(super) fn verify<E: Evaluator>(
    reader: &mut Reader<E>,
    circuit: &LeafCircuit,
    placement: &Placement<E::Element>,
    mut claim: End<E::Element>,
    mut rows: Vec<Tensor<E::Element>>,
) -> Result<Claims<E::Element>, Failure> {
    // A wire that is zero adds nothing to the claim's value.
    rows.push(Tensor::eq(circuit.zeros.first, &reader.point(circuit.zeros.variables)).scaled(reader.challenge()));

    let mut stated = Vec::new();
    for stage in circuit.stages.iter().rev() {
        let instances = reader.eq_sumcheck(claim.value, &claim.point)?;
        let products = reader.element()?;
        let gate = reader.sumcheck(products, stage.ands.variables, 3)?;
        let [weight, left, right] = [reader.element()?, reader.element()?, reader.element()?];
        reader.require_equal(weight * left * right, gate.value, Failure::Stage { depth: stage.depth })?;
        stated.push((Tensor::eq(stage.ands.first, &gate.point), weight));

        let mix = [reader.challenge(), reader.challenge()];
        rows.push(Tensor::eq(stage.operands.first, &gate.point).by_table(&mix));
        claim = End { point: instances.point, value: instances.value + products + mix[0] * left + mix[1] * right };
    }

    let word = reader.sumcheck(claim.value, placement.shape.commitment.variables, 2)?;
    let [weight, value] = [reader.element()?, reader.element()?];
    reader.require_equal(weight * value, word.value, Failure::Words)?;
    let ((bits, groups), (within, blocks)) =
        (claim.point.split_at(BIT_VARIABLES), word.point.split_at(BLOCK_VARIABLES));
    let committed = circuit.word_regions.iter().enumerate().map(|(index, region)| {
        let first = circuit.committed.first + (region.first << BLOCK_VARIABLES);
        let factor = placement.block_weight(circuit, index, groups, blocks);
        Tensor::eq(first, within).by_eq(&blocks[..region.variables]).scaled(factor)
    });

    let mut on_matrix = Bilinear { rows, columns: committed.collect(), value: weight };
    let (mix, mut factor) = (reader.challenge(), Field::constant(1));
    for (columns, weight) in stated {
        factor = mix * factor;
        on_matrix.columns.push(columns.scaled(factor));
        on_matrix.value = on_matrix.value + factor * weight;
    }
    Ok((WordsClaim { bits: bits.to_vec(), words: word.point, value }, on_matrix))
}
