//! The verifier of a leaf.

use super::bus::{self, MessageWeights};
use super::merge::{self, Bilinear};
use super::reader::End;
use super::{Reader, Span, Verified, gates, opening, permutations};
use crate::Failure;
use crate::algebra::{Field, Number};
use crate::evaluator::Evaluator;
use crate::leaf::{LeafCircuit, Placement, Shape};

type Deferred<F> = (Span<F>, Bilinear<F>);

/// Verifies a leaf of the one shape that steps take.
pub fn verify<E: Evaluator>(reader: &mut Reader<E>) -> Result<Verified<E::Element>, Failure> {
    let (span, claim) = verify_until_merge(reader, LeafCircuit::full(), Shape::FULL)?;
    Ok(Verified { span, height: Field::constant(1), claim: merge::verify(reader, &[claim])? })
}

/// Returns the leaf's statement, and the claim on the circuit's matrix that it still depends on.
pub fn verify_until_merge<E: Evaluator>(
    reader: &mut Reader<E>,
    circuit: &LeafCircuit,
    shape: Shape,
) -> Result<Deferred<E::Element>, Failure> {
    let groups = circuit.members.iter().map(|member| Ok(Number(reader.bits(shape.count_bits(member.chip))?)));
    let (placement, overflows) = Placement::new(circuit, shape, groups.collect::<Result<_, Failure>>()?);
    for overflow in overflows {
        reader.require_equal(overflow, Field::constant(0), Failure::Capacity)?;
    }
    let span = Span { start: reader.hash()?.map(Into::into), end: reader.hash()?.map(Into::into) };
    let root = reader.hash()?;

    let weights = MessageWeights::draw(reader);
    let leaves = bus::verify(reader, &weights, &span, shape.instance_variables() + circuit.interaction_variables())?;
    let (instances, interactions) = leaves.point.split_at(shape.instance_variables());
    let (leaves, mut rows) = (End { point: instances.to_vec(), value: leaves.value }, Vec::new());
    let (wires, for_leaves) = permutations::verify(reader, circuit, &placement, &leaves, &mut rows)?;
    rows.extend(weights.rows(circuit.messages.first, interactions, for_leaves));

    let (words, claim) = gates::verify(reader, circuit, &placement, wires, rows)?;
    opening::verify(reader, shape.commitment, root, [&words.bits, &words.words], words.value)?;
    Ok((span, claim))
}
