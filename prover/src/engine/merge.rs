//! The two sumchecks that bring claims on the fixed matrix to one evaluation.

use proofhouse_kernels::binary::{Gf192, add_scaled, dot, eq_table};
use proofhouse_protocol::algebra::{LOW_VARIABLES, Outer, Tensor, Weights, powers};
use proofhouse_protocol::dimensions::{MATRIX_COLUMN_VARIABLES, MATRIX_ROW_VARIABLES};
use proofhouse_protocol::matrix::Part;
use proofhouse_protocol::transcript::Challenger;
use proofhouse_protocol::verify::merge::Bilinear;
use rayon::prelude::*;

use super::sumcheck::{Table, scaled};
use super::transposed::columns_of;
use super::writer::Writer;

const LOW: usize = 1 << LOW_VARIABLES;

/// One claim, `factor·uᵀMv`.
struct Claim {
    factor: Gf192,
    u: Weights,
    v: Weights,
    /// `Mv`.
    product: Table,
}

pub(super) fn prove(writer: &mut Writer, claims: &[Bilinear<Gf192>]) {
    let backend = writer.backend;
    let factors = powers(writer.challenge(), claims.len());
    let prepare = |(claim, factor): (&Bilinear<Gf192>, Gf192)| {
        let [u, v] = [&claim.rows, &claim.columns].map(|tensors| Weights::new(backend, tensors));
        // The claim of a step that is padding has been multiplied by zero.
        v.terms.iter().flat_map(|term| &term.high).any(|&weight| weight != Gf192::ZERO).then(|| {
            let mut product = vec![Gf192::ZERO; 1 << MATRIX_ROW_VARIABLES];
            for part in Part::all() {
                part.multiply(&v, &mut |first, run| product[first..][..run.len()].copy_from_slice(run));
            }
            Claim { factor, u, v, product }
        })
    };
    let claims = Vec::from_par_iter(claims.par_iter().rev().zip(factors).filter_map(prepare));
    let (row, at_row) = bind_rows(writer, &claims);

    let mut weights = vec![Gf192::ZERO; 1 << MATRIX_COLUMN_VARIABLES];
    for (Claim { mut v, .. }, at_row) in claims.into_iter().zip(at_row) {
        v.terms.iter_mut().for_each(|term| term.high = scaled(backend, at_row, &term.high));
        v.add_to(0, &mut weights);
    }
    let mut pair = [[weights, columns_of(&Weights::new(backend, &[Tensor::eq(0, &row)]))]];
    writer.bind(&mut pair, MATRIX_COLUMN_VARIABLES);
    writer.elements(&pair[0][1]);
}

/// Returns the point of the rows, and each claim's `factor·u` there.
///
/// Each term of a `u` is a low table times a high one. So either half of the rounds runs on short tables.
fn bind_rows(writer: &mut Writer, claims: &[Claim]) -> (Vec<Gf192>, Vec<Gf192>) {
    let backend = writer.backend;
    let low_pair = |(claim, Outer { first, low, high }): (&Claim, &Outer)| {
        let mut sums = vec![Gf192::ZERO; LOW];
        let runs = claim.product.chunks(LOW).skip(*first).zip(high).filter(|&(_, &weight)| weight != Gf192::ZERO);
        runs.for_each(|(run, &weight)| add_scaled(backend, &mut sums, weight, run));
        [scaled(backend, claim.factor, low), sums]
    };
    let terms = Vec::from_iter(claims.iter().flat_map(|claim| claim.u.terms.iter().map(move |term| (claim, term))));
    let mut low_pairs = Vec::from_par_iter(terms.into_par_iter().map(low_pair));
    let low = writer.bind(&mut low_pairs, LOW_VARIABLES);

    let (by_low, mut low_ends) = (eq_table(&low), low_pairs.iter().map(|[low, _]| low[0]));
    let high_pair = |claim: &Claim| {
        let mut weights = vec![Gf192::ZERO; claim.product.len() / LOW];
        for (term, low) in claim.u.terms.iter().zip(&mut low_ends) {
            add_scaled(backend, &mut weights[term.first..], low, &term.high);
        }
        [weights, claim.product.par_chunks(LOW).map(|run| dot(backend, run, &by_low)).collect()]
    };
    let mut high_pairs = Vec::from_iter(claims.iter().map(high_pair));
    let high = writer.bind(&mut high_pairs, MATRIX_ROW_VARIABLES - LOW_VARIABLES);
    ([low, high].concat(), high_pairs.iter().map(|[weights, _]| weights[0]).collect())
}
