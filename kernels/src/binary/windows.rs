//! Products of vectors over GF(2¹⁹²) from tables of multiples, for a CPU that has no carry-less multiplication. Their time depends on the
//! factors, which are never secret.
//!
//! A factor's limbs are cut into **windows** of bits. The limbs weigh 1, y and y², and multiplying by y is nearly free, so one
//! table for each window serves all three.

use super::Gf192;

/// From this many elements on, windows of eight bits repay their longer tables.
const LONG: usize = 80;

#[inline(always)]
fn digit<const N: usize>(limb: u64, window: usize) -> usize {
    (limb >> (window * N.ilog2() as usize)) as usize % N
}

/// `sums[i] += factor·terms[i]`.
pub(super) fn add_scaled(sums: &mut [Gf192], factor: Gf192, terms: &[Gf192]) {
    match sums.len().min(terms.len()) {
        ..LONG => add_scaled_by::<16, 16>(sums, factor, terms),
        LONG.. => add_scaled_by::<256, 8>(sums, factor, terms),
    }
}

fn add_scaled_by<const N: usize, const WINDOWS: usize>(sums: &mut [Gf192], factor: Gf192, terms: &[Gf192]) {
    let mut tables = [[Gf192::ZERO; N]; WINDOWS];
    tables.iter_mut().fold(factor, Gf192::multiples);
    for (sum, term) in sums.iter_mut().zip(terms) {
        let times = |limb| (0..WINDOWS).fold(Gf192::ZERO, |sum, window| sum + tables[window][digit::<N>(limb, window)]);
        *sum += times(term.0[0]) + (times(term.0[1]) + times(term.0[2]).times_y()).times_y();
    }
}

/// `Σᵢ a[i]·b[i]`.
pub(super) fn dot(a: &[Gf192], b: &[Gf192]) -> Gf192 {
    match a.len().min(b.len()) {
        ..LONG => dot_by::<16, 16>(a, b),
        LONG.. => dot_by::<256, 8>(a, b),
    }
}

/// The transpose of [`add_scaled_by`]: each entry sums the `a[i]` whose `b[i]` has that digit, and is multiplied once.
fn dot_by<const N: usize, const WINDOWS: usize>(a: &[Gf192], b: &[Gf192]) -> Gf192 {
    let mut tables = [[Gf192::ZERO; N]; WINDOWS];
    for (&(mut term), weight) in a.iter().zip(b).filter(|&(&term, _)| term != Gf192::ZERO) {
        for limb in weight.0 {
            for window in 0..WINDOWS {
                tables[window][digit::<N>(limb, window)] += term;
            }
            term = term.times_y();
        }
    }
    let mut total = Gf192::ZERO;
    for table in tables.iter_mut().rev() {
        for bit in (0..N.ilog2()).rev() {
            let (lower, upper) = table.split_at_mut(1 << bit);
            total = total.times_x();
            for (without, &with) in lower.iter_mut().zip(&*upper) {
                *without += with;
                total += with;
            }
        }
    }
    total
}
