//! Claims on the fixed matrix `M`, and two sumchecks that bring any number of them to one evaluation.

use super::Reader;
use crate::Failure;
use crate::algebra::{Field, Tensor, horner};
use crate::dimensions::{MATRIX_COLUMN_VARIABLES, MATRIX_ROW_VARIABLES};
use crate::evaluator::Evaluator;
use crate::transcript::Challenger;

/// `uᵀMv = value`, where `u` is the sum of `rows` and `v` that of `columns`.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "the type's equation defines them")]
pub struct Bilinear<F> {
    pub rows: Vec<Tensor<F>>,
    pub columns: Vec<Tensor<F>>,
    pub value: F,
}

/// `M(row, column) = value`.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "the type's equation defines them")]
pub struct Evaluation<F> {
    pub row: Vec<F>,
    pub column: Vec<F>,
    pub value: F,
}

impl<F: Field> Evaluation<F> {
    /// The same claim, with both sides multiplied by `factor`.
    pub fn times(&self, factor: F) -> Bilinear<F> {
        let (rows, columns) = (vec![Tensor::eq(0, &self.row)], vec![Tensor::eq(0, &self.column).scaled(factor)]);
        Bilinear { rows, columns, value: factor * self.value }
    }
}

/// The transcript has already absorbed all that the claims depend on.
pub fn verify<E: Evaluator>(
    reader: &mut Reader<E>,
    claims: &[Bilinear<E::Element>],
) -> Result<Evaluation<E::Element>, Failure> {
    let mix = reader.challenge();
    let row = reader.sumcheck(horner(claims.iter().map(|claim| claim.value), mix), MATRIX_ROW_VARIABLES, 2)?;
    let column = reader.sumcheck(row.value, MATRIX_COLUMN_VARIABLES, 2)?;
    let value = reader.element()?;

    let at = |tensors: &[Tensor<_>], point: &[_]| E::Element::sum(tensors.iter().map(|tensor| tensor.at(point)));
    let weight =
        horner(claims.iter().map(|claim| at(&claim.rows, &row.point) * at(&claim.columns, &column.point)), mix);
    reader.require_equal(weight * value, column.value, Failure::Merge)?;
    Ok(Evaluation { row: row.point, column: column.point, value })
}
