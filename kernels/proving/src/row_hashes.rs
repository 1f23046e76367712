//! Hashing many rows of words by TurboSHAKE128, a row in each lane.

use proofhouse_kernels::keccak::turbo::{INPUT_WORDS, hash_lanes};
use proofhouse_kernels::simd::{Line, Simd};
use proofhouse_kernels::{Backend, dispatch};

/// A node of a Merkle tree.
pub type Hash = [u64; 4];

/// The hash of each row of `stored` words, with zeros up to `width`. Both are multiples of 8.
///
/// A block is the tag, four words that chain, and 15 more. The first block's chain is the row's own first words.
pub(crate) fn hash_rows(backend: Backend, tag: u64, words: &[u64], stored: usize, width: usize) -> Vec<Hash> {
    let mut hashes = Vec::with_capacity(words.len() / stored);
    dispatch!(backend, |simd| hash_all(simd, tag, words, [stored, width], &mut hashes));
    hashes
}

#[inline(always)]
fn hash_all<S: Simd>(simd: S, tag: u64, words: &[u64], [stored, width]: [usize; 2], hashes: &mut Vec<Hash>) {
    const FRESH: usize = INPUT_WORDS - 5;
    let blocks = (width - 4).div_ceil(FRESH);
    let mut columns = vec![simd.splat(0); 4 + FRESH * blocks];
    for rows in words.chunks(S::LANES * stored) {
        for first in (0..stored).step_by(S::LANES) {
            let mut square = [simd.splat(0); 8];
            for (vector, row) in square.iter_mut().zip(rows.chunks_exact(stored)) {
                *vector = simd.load(&Line(row.as_chunks().0[first / 8]), first % 8);
            }
            columns[first..][..S::LANES].copy_from_slice(&simd.transpose(square)[..S::LANES]);
        }
        let mut chain = [columns[0], columns[1], columns[2], columns[3]];
        for fresh in columns[4..].as_chunks::<FRESH>().0 {
            let mut input = [simd.splat(tag); INPUT_WORDS];
            input[1..5].copy_from_slice(&chain);
            input[5..].copy_from_slice(fresh);
            chain = hash_lanes(simd, &input);
        }
        let mut lines = [Line::ZERO; 4];
        for word in 0..4 {
            simd.store(&mut lines[word], 0, chain[word]);
        }
        hashes.extend((0..rows.len() / stored).map(|lane| lines.map(|line| line.0[lane])));
    }
}
