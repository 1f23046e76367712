//! The two passes of a sumcheck over a product of long tables. Entries past a table's end are zero.

use rayon::prelude::*;

use crate::packed::{Field, ZERO_TILE, elements};
use proofhouse_kernels::Backend;
use proofhouse_kernels::binary::Gf192;
use proofhouse_kernels::dispatch_binary;
use proofhouse_kernels::simd::{Simd, Tile};

/// The tiles of pairs that are packed at a time.
const TILES: usize = 16;
const RUN: usize = 16 * TILES;
/// The runs below which a pass stays on one thread.
const RUNS_PER_TASK: usize = 32;

/// The constant and the leading coefficient of the round that binds the lowest variable of `Σₓ left(x)·right(x)`.
pub fn product_round(backend: Backend, left: &[Gf192], right: &[Gf192]) -> [Gf192; 2] {
    let runs = left.par_chunks(RUN).zip(right.par_chunks(RUN)).with_min_len(RUNS_PER_TASK);
    let shares = runs.map(|(left, right)| {
        dispatch_binary!(backend, |simd| {
            let (left, right) = (lines(left), lines(right));
            [simd.dot(&left[0], &right[0]), simd.dot(&left[1], &right[1])]
        })
    });
    shares.reduce(|| [Gf192::ZERO; 2], |a, b| [a[0] + b[0], a[1] + b[1]])
}

/// The table with its lowest variable bound.
pub fn folded(backend: Backend, table: &[Gf192], challenge: Gf192) -> Vec<Gf192> {
    let mut folded = Vec::new();
    rayon::iter::repeat_n(Gf192::ZERO, table.len().div_ceil(2))
        .with_min_len(RUN * RUNS_PER_TASK)
        .collect_into_vec(&mut folded);
    folded.par_chunks_mut(RUN / 2).zip(table.par_chunks(RUN)).with_min_len(RUNS_PER_TASK).for_each(|(to, from)| {
        dispatch_binary!(backend, |simd| {
            let [mut starts, slopes] = lines(from);
            for (start, slope) in starts.iter_mut().zip(&slopes) {
                for at in simd.offsets() {
                    let rise = simd.mul(simd.read(slope, at), simd.broadcast(challenge));
                    simd.write(start, at, simd.add(simd.read(start, at), rise));
                }
            }
            for (to, tile) in to.chunks_mut(8).zip(&starts) {
                to.iter_mut().zip(elements(tile)).for_each(|(to, element)| *to = element);
            }
        });
    });
    folded
}

/// The line through each pair of a run: its value at zero, and its slope.
#[inline(always)]
fn lines(run: &[Gf192]) -> [[Tile; TILES]; 2] {
    let ([mut starts, mut slopes], (pairs, last)) = ([[ZERO_TILE; TILES]; 2], run.as_chunks());
    let mut put = |at: usize, Gf192(low): Gf192, Gf192(high): Gf192| {
        for limb in 0..3 {
            starts[at / 8][limb].0[at % 8] = low[limb];
            slopes[at / 8][limb].0[at % 8] = low[limb] ^ high[limb];
        }
    };
    pairs.iter().enumerate().for_each(|(at, &[low, high])| put(at, low, high));
    last.iter().for_each(|&low| put(pairs.len(), low, Gf192::ZERO));
    [starts, slopes]
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    #[test]
    fn tables_of_any_length_are_padded_with_zeros() {
        let mut rng = StdRng::seed_from_u64(1);
        for length in [1, 2, 15, RUN, RUN + 1, 70 * RUN - 3] {
            let [left, right] = [(); 2].map(|()| Vec::from_iter((0..length).map(|_| Gf192(rng.random()))));
            let pair = |table: &[Gf192], at: usize| [table[2 * at], table.get(2 * at + 1).copied().unwrap_or_default()];
            let (pairs, challenge) = (0..length.div_ceil(2), Gf192(rng.random()));
            let terms = pairs.clone().map(|at| (pair(&left, at), pair(&right, at)));
            let constant = terms.clone().map(|(a, b)| a[0] * b[0]).sum();
            let leading = terms.map(|(a, b)| (a[0] + a[1]) * (b[0] + b[1])).sum();
            let bound = Vec::from_iter(pairs.map(|at| pair(&left, at)).map(|[low, high]| challenge.between(low, high)));
            for backend in Backend::available() {
                assert_eq!(product_round(backend, &left, &right), [constant, leading], "{backend}");
                assert!(folded(backend, &left, challenge) == bound, "{backend}");
            }
        }
    }
}
