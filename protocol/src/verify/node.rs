//! The verifier of a node: four steps side by side, each of which has verified one child or is padding.

use proofhouse_kernels::keccak::turbo;

use super::layers::{self, LayerClaim};
use super::merge::{self, Bilinear, Evaluation};
use super::{Reader, Span, Verified, opening};
use crate::Failure;
use crate::algebra::{Field, Tensor, eq_index, evaluate, horner};
use crate::commitment::Commitment;
use crate::dimensions::{
    BIT_VARIABLES, CHILD_VARIABLES, CHILDREN, MATRIX_COLUMN_VARIABLES, MATRIX_ROW_VARIABLES, MATRIX_STEP_ROWS,
    MAX_HEIGHT, STEP_CONSTRAINT_ROWS, STEP_CONSTRAINT_VARIABLES, STEP_HASH_VARIABLES, STEP_OUTPUT_ROWS,
    STEP_PUBLIC_VARIABLES, STEP_ROW_VARIABLES, STEP_WORD_VARIABLES,
};
use crate::evaluator::Evaluator;
use crate::hash::Hash;
use crate::transcript::Challenger;

/// The commitment of a node under another.
pub const INNER: Commitment = Commitment { variables: STEP_WORD_VARIABLES + CHILD_VARIABLES, log_inv_rate: 2 };
/// The commitment of the seal, whose size is the proof's.
pub const SEAL: Commitment = Commitment { log_inv_rate: 5, ..INNER };

/// What a node says of its children.
struct Statement<F> {
    /// 1 if they are nodes, and 0 if they are leaves.
    are_nodes: F,
    /// 1 for each step that is not padding.
    live: Vec<F>,
    children: Vec<Verified<F>>,
}

/// `Σ_{bit, step} weights(bit, step) Σ_word (uᵀM)(word)·(that bit of that word of that step) = value`, where `u` is `rows`.
#[derive(Clone)]
#[expect(missing_docs, reason = "the type's equation defines them")]
pub struct Reading<F> {
    pub weights: Tensor<F>,
    pub rows: Tensor<F>,
    pub value: F,
}

type Deferred<F> = (Span<F>, F, Vec<Bilinear<F>>);

/// Verifies a node whose commitment is [`INNER`] or [`SEAL`].
pub fn verify<E: Evaluator>(reader: &mut Reader<E>, commitment: Commitment) -> Result<Verified<E::Element>, Failure> {
    let (span, height, claims) = verify_until_merge(reader, commitment)?;
    Ok(Verified { span, height, claim: merge::verify(reader, &claims)? })
}

/// Returns the node's statement, its height, and the claims on the fixed matrix that it still depends on.
pub fn verify_until_merge<E: Evaluator>(
    reader: &mut Reader<E>,
    commitment: Commitment,
) -> Result<Deferred<E::Element>, Failure> {
    let statement = Statement::read(reader)?;
    let root = reader.hash()?;
    let constraints = verify_constraints(reader, &statement)?;

    let [bits, lanes, rows] =
        [BIT_VARIABLES, 2, STEP_HASH_VARIABLES + CHILD_VARIABLES].map(|count| reader.point(count));
    let outputs = output_claim(bits, &lanes, rows, reader.element()?);
    let live = |rows: &[E::Element]| evaluate(&statement.live, &rows[STEP_HASH_VARIABLES..]);
    let inputs = layers::verify(reader, outputs.clone(), turbo::ROUNDS, live)?;
    let readings = [constraints, Reading::of_hashes(STEP_OUTPUT_ROWS, &outputs, 4), Reading::of_hashes(0, &inputs, 25)];

    let factors = reader.point(readings.len());
    let total = Field::sum(readings.iter().zip(&factors).map(|(reading, &factor)| factor * reading.value));
    let bit = reader.sumcheck(total, BIT_VARIABLES + CHILD_VARIABLES, 2)?;
    let word = reader.sumcheck(bit.value, STEP_WORD_VARIABLES, 2)?;
    let [weight, value] = [reader.element()?, reader.element()?];
    reader.require_equal(weight * value, word.value, Failure::Words)?;
    let (bits, step) = bit.point.split_at(BIT_VARIABLES);
    opening::verify(reader, commitment, root, [bits, &[&word.point, step].concat()], value)?;

    let rows = readings
        .into_iter()
        .zip(factors)
        .map(|(reading, factor)| statement.in_matrix(reading.rows.scaled(factor * reading.weights.at(&bit.point))));
    let own = Bilinear { rows: rows.collect(), columns: vec![Tensor::eq(0, &word.point)], value: weight };
    let Statement { live, children, .. } = statement;
    let claims = children.iter().zip(live).map(|(child, live)| child.claim.times(live)).chain([own]).collect();
    let span = Span { start: children[0].span.start, end: children[CHILDREN - 1].span.end };
    Ok((span, children[0].height * Field::constant(2), claims))
}

impl<F: Field> Statement<F> {
    /// Each list is sent once, so each child starts where the one before it ends.
    fn read<E: Evaluator<Element = F>>(reader: &mut Reader<E>) -> Result<Self, Failure> {
        let (are_nodes, live) = (reader.bits(1)?[0], reader.bits(CHILDREN)?);
        // x⁻¹ is out of this range, so no node has a leaf's height.
        let height = horner(reader.bits(MAX_HEIGHT)?.into_iter().rev(), F::constant(2));
        let (mut start, mut children): (Hash<F>, _) = (reader.hash()?.map(Into::into), Vec::new());
        for &live in &live {
            let end = reader.hash()?.map(Into::into);
            for (&start, &end) in start.iter().zip(&end) {
                reader.require_equal(live.flipped() * (start + end), F::constant(0), Failure::Carry)?;
            }
            let (row, column) = (reader.elements(MATRIX_ROW_VARIABLES)?, reader.elements(MATRIX_COLUMN_VARIABLES)?);
            let claim = Evaluation { row, column, value: reader.element()? };
            children.push(Verified { span: Span { start, end }, height, claim });
            start = end;
        }
        Ok(Self { are_nodes, live, children })
    }

    /// Moves weights on the rows of a step's matrix to where the step for these children is in the whole matrix.
    fn in_matrix(&self, rows: Tensor<F>) -> Tensor<F> {
        let variables = rows.variables();
        let place = (variables..STEP_ROW_VARIABLES).map(|bit| F::constant((rows.first >> bit & 1) as u64));
        let above = Vec::from_iter(place.chain([self.are_nodes]));
        Tensor { first: MATRIX_STEP_ROWS, ..rows }.by_eq(&above)
    }
}

/// The sumcheck that every `a·b + c` of every step is its public value, or else zero.
fn verify_constraints<E: Evaluator>(
    reader: &mut Reader<E>,
    statement: &Statement<E::Element>,
) -> Result<Reading<E::Element>, Failure> {
    let point = reader.point(STEP_CONSTRAINT_VARIABLES + CHILD_VARIABLES);
    let (constraint, step) = point.split_at(STEP_CONSTRAINT_VARIABLES);
    let (public, private) = constraint.split_at(STEP_PUBLIC_VARIABLES);
    let by_step = statement.children.iter().zip(&statement.live);
    let by_step = Vec::from_iter(by_step.map(|(child, &live)| live * evaluate(&child.public_values(), public)));

    let end = reader.eq_sumcheck(evaluate(&by_step, step) * eq_index(private, 0), &point)?;
    let [a, b, c] = [reader.element()?, reader.element()?, reader.element()?];
    reader.require_equal(a * b + c, end.value, Failure::Constraints)?;
    Ok(Reading::of_constraints(&end.point, [a, b, c], &reader.point(3)))
}

/// The claim on the hashes' four output lanes.
pub fn output_claim<F: Field>(bits: Vec<F>, lanes: &[F], rows: Vec<F>, value: F) -> LayerClaim<F> {
    let lanes = std::array::from_fn(|lane| if lane < 4 { eq_index(lanes, lane) } else { F::constant(0) });
    LayerClaim { lanes, bits, rows, value }
}

impl<F: Field> Reading<F> {
    /// The three sides of the constraints at a point, mixed. A constraint reads a word as an element: bit `i` weighs `xⁱ`.
    pub fn of_constraints(point: &[F], sides: [F; 3], mix: &[F]) -> Self {
        let (constraint, step) = point.split_at(STEP_CONSTRAINT_VARIABLES);
        Self {
            weights: Tensor::table(0, &Vec::from_iter((0..64).map(|bit| F::constant(1 << bit)))).by_eq(step),
            rows: Tensor::eq(STEP_CONSTRAINT_ROWS, constraint).by_table(mix),
            value: F::sum(sides.into_iter().zip(mix).map(|(side, &mix)| mix * side)),
        }
    }

    /// A claim on the first `lanes` of the hashes' states, whose rows in the matrix start at `first`.
    pub fn of_hashes(first: usize, claim: &LayerClaim<F>, lanes: usize) -> Self {
        let (hash, step) = claim.rows.split_at(STEP_HASH_VARIABLES);
        Self {
            weights: Tensor::eq(0, &claim.bits).by_eq(step),
            rows: Tensor::eq(first, hash).by_table(&claim.lanes[..lanes]),
            value: claim.value,
        }
    }
}
