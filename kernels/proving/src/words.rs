//! Sums of vectors over GF(2⁶⁴), each times an element of GF(2¹⁹²). Such a product is half the work of a general one.

use rayon::prelude::*;

use crate::opening::RUN;
use crate::packed::{Field, ZERO_TILE, elements};
use crate::{End, Outer, mirrored};
use proofhouse_kernels::binary::{Gf192, eq_table};
use proofhouse_kernels::dispatch_binary;
use proofhouse_kernels::simd::Line;
use proofhouse_kernels::{Backend, Digest};

/// The values of [`OpeningPasses::fold_words`](crate::OpeningPasses::fold_words), for `2^variables` words.
pub fn fold_words(backend: Backend, cells: &[Digest], variables: usize, end: End, point: &[Gf192]) -> Vec<Gf192> {
    let (words, weights) = (cells.as_flattened().as_chunks().0, eq_table(point));
    let mut values = vec![Gf192::ZERO; 1 << (variables - point.len())];
    let (entries_apart, vectors_apart) = if end == End::Lowest { (weights.len(), 1) } else { (1, values.len()) };
    values.par_chunks_mut(RUN).enumerate().for_each(|(run, values)| {
        let start = run * RUN * entries_apart;
        let live = words.len().saturating_sub(start).div_ceil(vectors_apart).min(weights.len());
        add_vectors(backend, values, live, &|vector, into| {
            let words = words[start + vector * vectors_apart..].iter().step_by(entries_apart);
            into.iter_mut().zip(words).for_each(|(into, &word)| *into = u64::from_le_bytes(word));
            weights[vector]
        });
    });
    if end == End::Lowest { values } else { mirrored(&values) }
}

/// Adds tables that are as long as `sums`.
pub fn add_outers(backend: Backend, sums: &mut [Gf192], tables: &[Outer]) {
    sums.par_chunks_mut(RUN).enumerate().for_each(|(run, sums)| {
        let count = sums.len();
        add_vectors(backend, sums, tables.len(), &|table, into| {
            let (Outer { low, high }, first) = (&tables[table], run * RUN);
            into[..count].copy_from_slice(&low[first % low.len()..][..count]);
            high[first / low.len()]
        });
    });
}

/// Adds `count` vectors to at most a run of sums. `vector` writes each one's words over zeros, and returns its weight.
fn add_vectors(backend: Backend, sums: &mut [Gf192], count: usize, vector: &dyn Fn(usize, &mut [u64; RUN]) -> Gf192) {
    dispatch_binary!(backend, |simd| add_vectors_with(simd, sums, count, vector));
}

#[inline(always)]
fn add_vectors_with<S: Field>(
    simd: S,
    sums: &mut [Gf192],
    count: usize,
    vector: &dyn Fn(usize, &mut [u64; RUN]) -> Gf192,
) {
    let lines = sums.len().div_ceil(8);
    let mut wide = vec![simd.empty_sum(); lines * 8 / S::LANES];
    for index in 0..count {
        let mut words = [0; RUN];
        let weight = simd.broadcast(vector(index, &mut words));
        for (wide, &line) in wide.chunks_exact_mut(8 / S::LANES).zip(words.as_chunks().0) {
            for (wide, at) in wide.iter_mut().zip(simd.offsets()) {
                simd.add_scaled(wide, weight, simd.load(&Line(line), at));
            }
        }
    }
    for (wide, sums) in wide.chunks_exact(8 / S::LANES).zip(sums.chunks_mut(8)) {
        let mut tile = ZERO_TILE;
        for (&wide, at) in wide.iter().zip(simd.offsets()) {
            simd.write(&mut tile, at, simd.reduce(wide));
        }
        for (sum, element) in sums.iter_mut().zip(elements(&tile)) {
            *sum += element;
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    fn point(rng: &mut StdRng, variables: usize) -> Vec<Gf192> {
        (0..variables).map(|_| Gf192(rng.random())).collect()
    }

    #[test]
    fn words_fold_as_their_extension_says() {
        let mut rng = StdRng::seed_from_u64(1);
        for (count, variables, bound) in [(1, 2, 0), (1, 2, 2), (3, 6, 5), (130, 11, 1), (2500, 14, 5), (512, 11, 2)] {
            let cells: Vec<Digest> = (0..count).map(|_| rng.random()).collect();
            let (point, entries) = (point(&mut rng, bound), 1 << (variables - bound));
            let (weights, mut low, mut high) =
                (eq_table(&point), vec![Gf192::ZERO; entries], vec![Gf192::ZERO; entries]);
            for (index, &word) in cells.as_flattened().as_chunks().0.iter().enumerate() {
                let word = Gf192([u64::from_le_bytes(word), 0, 0]);
                low[index >> bound] += weights[index % weights.len()] * word;
                high[index % entries] += weights[index / entries] * word;
            }
            for backend in Backend::available() {
                assert!(fold_words(backend, &cells, variables, End::Lowest, &point) == low, "{backend}");
                assert!(mirrored(&fold_words(backend, &cells, variables, End::Highest, &point)) == high, "{backend}");
            }
        }
    }

    #[test]
    fn outer_tables_add_up_to_their_definitions() {
        let mut rng = StdRng::seed_from_u64(2);
        for variables in [0, 2, 8, 11, 17] {
            let (point, factor) = (point(&mut rng, variables), Gf192(rng.random()));
            let query: Vec<u64> = (0..variables).map(|_| rng.random()).collect();
            let tables = [&Outer::eq(factor, &point)[..], &[Outer::monomials(factor, &query)]].concat();
            let monomial = |index: usize| -> Gf192 {
                (0..variables).filter(|bit| index >> bit & 1 == 1).map(|bit| Gf192([query[bit], 0, 0])).product()
            };
            let each = eq_table(&point).into_iter().enumerate();
            let expected: Vec<_> = each.map(|(index, eq)| Gf192::ONE + factor * (eq + monomial(index))).collect();
            for backend in Backend::available() {
                let mut sums = vec![Gf192::ONE; 1 << variables];
                add_outers(backend, &mut sums, &tables);
                assert!(sums == expected, "{backend}");
            }
        }
    }
}
