//! Sums of vectors over GF(2⁶⁴), each times an element of GF(2¹⁹²). Such a product is half the work of a general one.

use proofhouse_kernels::binary::packed::{Field, ZERO_TILE};
use proofhouse_kernels::binary::{Gf192, eq_table};
use proofhouse_kernels::simd::Line;
use proofhouse_kernels::{Backend, dispatch, dispatch_binary};
use rayon::prelude::*;

use crate::Query;
use crate::transpose::transpose_words;

/// The entries that are summed at a time. Their unreduced sums take 12 KiB, and so stay in the nearest cache.
const RUN: usize = 256;

/// A query's table, as a product of two.
struct QueryWeights {
    /// The factor for the low bits of an index.
    low: Vec<u64>,
    /// The factor for the rest.
    high: Vec<Gf192>,
}

impl QueryWeights {
    fn new(Query { factor, point }: &Query) -> Self {
        let (low, high) = point.split_at(point.len().div_ceil(2).max(RUN.ilog2() as usize).min(point.len()));
        let low = eq_table(low).iter().map(|weight| weight.0[0]).collect();
        Self { low, high: eq_table(high).into_iter().map(|weight| *factor * weight).collect() }
    }
}

/// Adds the queries' tables, which are as long as `sums`.
pub(crate) fn add_queries(backend: Backend, sums: &mut [Gf192], queries: &[Query]) {
    let tables = Vec::from_par_iter(queries.par_iter().map(QueryWeights::new));
    sums.par_chunks_mut(RUN).enumerate().for_each(|(run, sums)| {
        let first = run * RUN;
        let vectors =
            tables.iter().map(|QueryWeights { low, high }| (&low[first % low.len()..], high[first / low.len()]));
        dispatch_binary!(backend, |simd| add_vectors(simd, sums, vectors));
    });
}

/// `Σ_column weights[column]·words[column·height + row]` for each row. Words past the end are zero.
pub(crate) fn fold_columns(backend: Backend, words: &[u64], height: usize, weights: &[Gf192]) -> Vec<Gf192> {
    let mut values = vec![Gf192::ZERO; height];
    values.par_chunks_mut(RUN).enumerate().for_each(|(run, values)| {
        let parts = words.chunks(height).map(|column| column.get(run * RUN..).unwrap_or_default());
        dispatch_binary!(backend, |simd| add_vectors(simd, values, parts.zip(weights.iter().copied())));
    });
    values
}

/// Fills `rows`, of `width` words each, from row `first` of columns of this height. Words past the end are zero.
///
/// All the counts are multiples of 8.
pub(crate) fn rows_of_columns(backend: Backend, words: &[u64], [height, width, first]: [usize; 3], rows: &mut [u64]) {
    dispatch!(backend, |simd| for column in (0..width).step_by(8) {
        for (row, rows) in (first..).step_by(8).zip(rows.chunks_exact_mut(8 * width)) {
            let mut square = [Line::ZERO; 8];
            for (at, line) in square.iter_mut().enumerate() {
                let from = words.get((column + at) * height + row..).and_then(<[u64]>::first_chunk);
                *line = from.copied().map_or(Line::ZERO, Line);
            }
            for (row, line) in rows.chunks_exact_mut(width).zip(transpose_words(simd, &square)) {
                row[column..][..8].copy_from_slice(&line.0);
            }
        }
    });
}

/// Adds weighted vectors to at most a run of sums. All lengths are multiples of 8.
#[inline(always)]
fn add_vectors<'a, S: Field>(simd: S, sums: &mut [Gf192], vectors: impl Iterator<Item = (&'a [u64], Gf192)>) {
    let mut wide = vec![simd.empty_sum(); sums.len() / S::LANES];
    for (words, weight) in vectors {
        let weight = simd.broadcast(weight);
        for (wide, &line) in wide.chunks_exact_mut(8 / S::LANES).zip(words.as_chunks().0) {
            for (wide, at) in wide.iter_mut().zip(simd.offsets()) {
                simd.add_scaled(wide, weight, simd.load(&Line(line), at));
            }
        }
    }
    for (wide, sums) in wide.chunks_exact(8 / S::LANES).zip(sums.chunks_mut(8)) {
        let mut tile = ZERO_TILE;
        let before = simd.pack(sums);
        for (&wide, at) in wide.iter().zip(simd.offsets()) {
            simd.write(&mut tile, at, simd.add(simd.read(&before, at), simd.reduce(wide)));
        }
        simd.unpack(&tile, sums);
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    #[test]
    fn columns_and_queries_add_up_to_their_definitions() {
        let mut rng = StdRng::seed_from_u64(1);
        for variables in [3, 8, 11, 17] {
            let height = 1 << variables;
            let words: Vec<u64> = (0..2 * height + 8).map(|_| rng.random()).collect();
            let weights = [(); 4].map(|()| Gf192(rng.random()));
            let point = Vec::from_iter((0..variables).map(|_| Gf192::from(rng.random::<u64>())));
            let by_row = eq_table(&point);
            let entry = |row: usize| {
                let folded =
                    words[row..].iter().step_by(height).zip(weights).map(|(&word, weight)| weight * word.into());
                folded.sum::<Gf192>() + weights[3] * by_row[row]
            };
            let expected = Vec::from_iter((0..height).map(entry));
            for backend in Backend::available() {
                let mut sums = fold_columns(backend, &words, height, &weights);
                add_queries(backend, &mut sums, &[Query { factor: weights[3], point: point.clone() }]);
                assert!(sums == expected, "{backend}");
            }
        }
    }
}
