//! The passes of sumchecks over long tables. Entries past a table's end are zero.

use std::ops::Range;

use proofhouse_kernels::binary::packed::{Field, Packed, ZERO_TILE};
use proofhouse_kernels::binary::{Gf192, add_scaled, eq_table};
use proofhouse_kernels::simd::{Simd, Tile};
use proofhouse_kernels::{Backend, dispatch_binary};
use rayon::prelude::*;

/// The entries that are one task.
const RUN: usize = 1 << 13;

/// The first `count` entries of [`eq_table`].
pub fn eq_weights(backend: Backend, point: &[Gf192], count: usize) -> Vec<Gf192> {
    scaled_eq_weights(backend, Gf192::ONE, point, 0..count)
}

/// Some entries of [`eq_table`], each times a factor.
pub(crate) fn scaled_eq_weights(backend: Backend, factor: Gf192, point: &[Gf192], entries: Range<usize>) -> Vec<Gf192> {
    let (used, scale) = used_coordinates(point, entries.end);
    let (low, high) = used.split_at(used.len().div_ceil(2));
    let (low, high, scale) = (eq_table(low), eq_table(high), factor * scale);
    let (first_row, before) = (entries.start / low.len(), entries.start % low.len());
    let mut weights = vec![Gf192::ZERO; before + entries.len()];
    let rows = weights.par_chunks_mut(low.len()).zip(&high[first_row..]).with_min_len(RUN / low.len());
    rows.for_each(|(row, &factor)| add_scaled(backend, row, scale * factor, &low));
    weights.drain(..before);
    weights
}

/// The coordinates that indices below `count` differ in, and the factor that the others give each of their weights.
pub fn used_coordinates(point: &[Gf192], count: usize) -> (&[Gf192], Gf192) {
    let (used, unused) = point.split_at(point.len().min(count.next_power_of_two().ilog2() as usize));
    (used, unused.iter().map(|&coordinate| Gf192::ONE + coordinate).product())
}

/// The constant and the leading coefficient of the round that binds the lowest variable of `Σₓ left(x)·right(x)`.
pub(crate) fn product_round(backend: Backend, left: &[Gf192], right: &[Gf192]) -> [Gf192; 2] {
    let shares = left.par_chunks(RUN).zip(right.par_chunks(RUN)).map(|(left, right)| {
        dispatch_binary!(backend, |simd| {
            let (mut constant, mut leading) = (simd.empty_sum(), simd.empty_sum());
            for (left, right) in left.chunks(16).zip(right.chunks(16)) {
                let (left, right) = (Pairs::of(simd, left), Pairs::of(simd, right));
                for at in simd.offsets() {
                    let ([a, b], [c, d]) = (left.read(simd, at), right.read(simd, at));
                    simd.add_product(&mut constant, a, c);
                    simd.add_product(&mut leading, simd.add(a, b), simd.add(c, d));
                }
            }
            [simd.total(constant), simd.total(leading)]
        })
    });
    shares.reduce(|| [Gf192::ZERO; 2], add_both)
}

/// The value at 1 and the leading coefficient of the round that binds the lowest variable of
/// `Σₓ weights(x / 2)·(left(x)·right(x) + linear(x))`.
pub(crate) fn eq_round(backend: Backend, weights: &[Gf192], [left, right, linear]: [&[Gf192]; 3]) -> [Gf192; 2] {
    let length = left.len().min(right.len()).max(linear.len());
    let shares = weights[..length.div_ceil(2)].par_chunks(RUN / 2).enumerate().map(|(run, weights)| {
        dispatch_binary!(backend, |simd| {
            let (mut at_one, mut leading) = (simd.empty_sum(), simd.empty_sum());
            for (first, weights) in (run * RUN..).step_by(16).zip(weights.chunks(8)) {
                let weights = simd.pack(weights);
                let linear = Pairs::of(simd, linear.get(first..).unwrap_or_default());
                for at in simd.offsets() {
                    simd.add_product(&mut at_one, simd.read(&weights, at), linear.read(simd, at)[1]);
                }
                let (Some(left), Some(right)) = (left.get(first..), right.get(first..)) else { continue };
                let (left, right) = (Pairs::of(simd, left), Pairs::of(simd, right));
                for at in simd.offsets() {
                    let ([a, b], [c, d]) = (left.read(simd, at), right.read(simd, at));
                    let weight = simd.read(&weights, at);
                    simd.add_product(&mut at_one, weight, simd.mul(b, d));
                    simd.add_product(&mut leading, weight, simd.mul(simd.add(a, b), simd.add(c, d)));
                }
            }
            [simd.total(at_one), simd.total(leading)]
        })
    });
    shares.reduce(|| [Gf192::ZERO; 2], add_both)
}

/// The table with its lowest variable bound.
pub(crate) fn folded(backend: Backend, table: &[Gf192], challenge: Gf192) -> Vec<Gf192> {
    let mut folded = vec![Gf192::ZERO; table.len().div_ceil(2)];
    folded.par_chunks_mut(RUN / 2).zip(table.par_chunks(RUN)).for_each(|(to, from)| {
        dispatch_binary!(backend, |simd| for (to, from) in to.chunks_mut(8).zip(from.chunks(16)) {
            let (pairs, mut tile) = (Pairs::of(simd, from), ZERO_TILE);
            for at in simd.offsets() {
                let [even, odd] = pairs.read(simd, at);
                simd.write(&mut tile, at, simd.add(even, simd.mul(simd.add(even, odd), simd.broadcast(challenge))));
            }
            simd.unpack(&tile, to);
        });
    });
    folded
}

/// The sum of two shares of a round.
pub(crate) fn add_both(a: [Gf192; 2], b: [Gf192; 2]) -> [Gf192; 2] {
    [a[0] + b[0], a[1] + b[1]]
}

/// The first eight pairs of some entries.
struct Pairs([Tile; 2]);

impl Pairs {
    #[inline(always)]
    fn of<S: Field>(simd: S, entries: &[Gf192]) -> Self {
        Self([simd.pack(entries), simd.pack(entries.get(8..).unwrap_or_default())])
    }

    /// The even entries, and the odd ones.
    #[inline(always)]
    fn read<S: Field>(&self, simd: S, at: usize) -> [Packed<S>; 2] {
        simd.read_pairs([&self.0[0], &self.0[1]], at)
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    #[test]
    fn tables_of_any_length_are_padded_with_zeros() {
        let mut rng = StdRng::seed_from_u64(1);
        for length in [1, 2, 15, RUN, RUN + 1, 3 * RUN - 3] {
            let [left, right] = [(); 2].map(|()| Vec::from_iter((0..length).map(|_| Gf192(rng.random()))));
            let pair = |table: &[Gf192], at: usize| [table[2 * at], table.get(2 * at + 1).copied().unwrap_or_default()];
            let (pairs, challenge) = (0..length.div_ceil(2), Gf192(rng.random()));
            let terms = pairs.clone().map(|at| (pair(&left, at), pair(&right, at)));
            let constant = terms.clone().map(|(a, b)| a[0] * b[0]).sum();
            let leading = terms.map(|(a, b)| (a[0] + a[1]) * (b[0] + b[1])).sum();
            let bound =
                Vec::from_iter(pairs.clone().map(|at| pair(&left, at)).map(|[low, high]| challenge.between(low, high)));
            let point = Vec::from_iter((0..14).map(|_| Gf192(rng.random())));
            let (weights, linear) = (eq_table(&point), &left[length / 2..]);
            let weighted = pairs.clone().map(|at| {
                let ([a, b], [c, d]) = (pair(&left, at), pair(&right, at));
                let linear = linear.get(2 * at + 1).copied().unwrap_or_default();
                [weights[at] * (b * d + linear), weights[at] * (a + b) * (c + d)]
            });
            let weighted = weighted.fold([Gf192::ZERO; 2], add_both);
            for backend in Backend::available() {
                assert!(eq_weights(backend, &point, pairs.len()) == weights[..pairs.len()], "{backend}");
                assert_eq!(eq_round(backend, &weights, [&left, &right, linear]), weighted, "{backend}");
                assert_eq!(product_round(backend, &left, &right), [constant, leading], "{backend}");
                assert!(folded(backend, &left, challenge) == bound, "{backend}");
            }
        }
    }
}
