//! Ties a leaf's rows of Keccak-f to its chips: each row's input and output are wires of one instance.
//!
//! Both sides add `Keccak-f(0)` to an output, so that an instance which is only padding, and whose wires are all zero, is right.

use super::layers::{self, LayerClaim, word_at};
use super::{Reader, reader::End};
use crate::Failure;
use crate::algebra::{Field, Tensor, eq, eq_index};
use crate::chips::{IMAGE_OF_ZERO, Output};
use crate::dimensions::{BIT_VARIABLES, LANE_VARIABLES};
use crate::evaluator::Evaluator;
use crate::leaf::{LeafCircuit, Placement, RowRegion};
use crate::transcript::Challenger;

/// The point at which the outputs' wires are compared with the rows.
#[expect(missing_docs, reason = "each is the coordinates of what it names")]
pub struct OutputPoint<F> {
    pub bits: Vec<F>,
    pub lanes: Vec<F>,
    pub permutations: Vec<F>,
}

impl<F: Field> OutputPoint<F> {
    /// Draws the coordinates in the order of the fields.
    pub fn draw(circuit: &LeafCircuit, challenger: &mut impl Challenger<F>) -> Self {
        let [bits, lanes, permutations] =
            [BIT_VARIABLES, LANE_VARIABLES, circuit.permutation_variables()].map(|count| challenger.point(count));
        Self { bits, lanes, permutations }
    }

    /// Each lane's weight in an output of this kind.
    pub fn lane_weights(&self, output: Output) -> [F; 25] {
        std::array::from_fn(
            |lane| if output.lanes().contains(&lane) { eq_index(&self.lanes, lane) } else { F::constant(0) },
        )
    }

    /// `Keccak-f(0)` under these weights.
    pub fn image_of_zero(&self, lanes: &[F; 25]) -> F {
        F::sum(lanes.iter().zip(*IMAGE_OF_ZERO).map(|(&weight, lane)| weight * word_at(lane, &self.bits)))
    }

    /// The weights on the matrix's rows for outputs.
    pub fn rows(&self, circuit: &LeafCircuit, factor: F) -> Tensor<F> {
        Tensor::eq(circuit.outputs.first, &self.bits).by_eq(&self.lanes).by_eq(&self.permutations).scaled(factor)
    }
}

/// The weights on the matrix's rows for a region's inputs, under a claim on the rows' inputs.
pub fn input_rows<F: Field>(circuit: &LeafCircuit, region: &RowRegion, inputs: &LayerClaim<F>, factor: F) -> Tensor<F> {
    let first = circuit.inputs.first + (region.first << (BIT_VARIABLES + LANE_VARIABLES));
    let within = &inputs.rows[BIT_VARIABLES..][..region.variables];
    Tensor::eq(first, &inputs.bits).by_table(&inputs.lanes).by_eq(within).scaled(factor)
}

/// Takes the claim on the bus's leaves, over the instances, and returns one claim on wires that also covers the permutations.
///
/// `rows` gets the weights of that claim but for the leaves', whose factor is returned.
pub(super) fn verify<E: Evaluator>(
    reader: &mut Reader<E>,
    circuit: &LeafCircuit,
    placement: &Placement<E::Element>,
    leaves: &End<E::Element>,
    rows: &mut Vec<Tensor<E::Element>>,
) -> Result<(End<E::Element>, E::Element), Failure> {
    let point = OutputPoint::draw(circuit, reader);
    let outputs = reader.element()?;
    let end = reader.sumcheck(outputs, placement.shape.row_variables(), 2)?;
    let lanes = output_lanes(circuit, placement, &point, &leaves.point, &end.point);
    let value = end.value + point.image_of_zero(&lanes);
    let claim = LayerClaim { lanes, bits: point.bits.clone(), rows: end.point, value };
    let inputs = layers::verify(reader, claim, 24, |rows| placement.live_rows(rows))?;

    // The three claims weigh the instances differently. One sumcheck brings them to a common point.
    let [for_outputs, for_inputs] = [reader.challenge(), reader.challenge()];
    let total = leaves.value + for_outputs * outputs + for_inputs * inputs.value;
    let end = reader.sumcheck(total, leaves.point.len(), 2)?;
    let for_leaves = eq(&leaves.point, &end.point);
    rows.push(point.rows(circuit, for_leaves * for_outputs));
    for (index, region) in circuit.row_regions.iter().enumerate() {
        let factor = for_inputs * placement.row_weight(circuit, index, &end.point, &inputs.rows);
        rows.push(input_rows(circuit, region, &inputs, factor));
    }
    Ok((end, for_leaves))
}

/// Each lane's weight at a point of the rows, where a row weighs what its instance and its permutation do.
fn output_lanes<F: Field>(
    circuit: &LeafCircuit,
    placement: &Placement<F>,
    point: &OutputPoint<F>,
    instances: &[F],
    rows: &[F],
) -> [F; 25] {
    let mut selectors = [F::constant(0); 25];
    for (index, region) in circuit.row_regions.iter().enumerate() {
        let own = Tensor::eq(region.first, &rows[BIT_VARIABLES..][..region.variables]).at(&point.permutations);
        let weight = own * placement.row_weight(circuit, index, instances, rows);
        selectors[region.output.lanes()].iter_mut().for_each(|selector| *selector = *selector + weight);
    }
    std::array::from_fn(|lane| selectors[lane] * eq_index(&point.lanes, lane))
}
