//! Reed–Solomon encoding by Lin, Chung and Han's additive transform over GF(2⁶⁴), on every column of a matrix at once.
//!
//! A stage cuts the rows into blocks. Block `b` takes the line through its two halves at the domain's point `2b`, and at the
//! point one further. So whole runs of memory share a factor, and a pass does three stages for one trip through it.

use std::sync::LazyLock;

use proofhouse_kernels::binary::CANTOR_BASIS;
use proofhouse_kernels::binary::packed::Field;
use proofhouse_kernels::simd::Line;
use proofhouse_kernels::{Backend, dispatch_binary};
use rayon::prelude::*;

type Words = [u64; 8];
/// Writes whole rows of a message, from this row on.
pub(crate) type Fill<'a> = &'a (dyn Fn(usize, &mut [u64]) + Sync);

/// A block of no more rows is finished by one thread, within its second-level cache.
const CACHED_ROWS: usize = 1 << 10;
/// The rows of each eighth of a larger block that are one task.
const ROWS_PER_TASK: usize = 64;

/// For each byte of the number of a block of the additive transform, its share of the block's factor.
pub static BLOCK_FACTORS: LazyLock<[[u64; 256]; 4]> = LazyLock::new(|| {
    let mut factors = [[0; 256]; 4];
    for (table, basis) in factors.iter_mut().zip(CANTOR_BASIS[1..].chunks(8)) {
        for byte in 1..1_usize << basis.len() {
            table[byte] = table[byte & (byte - 1)] ^ basis[byte.trailing_zeros() as usize];
        }
    }
    factors
});

pub(crate) struct Transform {
    backend: Backend,
    /// The lines of a row.
    row: usize,
    factors: &'static [[u64; 256]; 4],
}

impl Transform {
    /// For rows of this many words, a multiple of 8.
    pub fn new(backend: Backend, row_words: usize) -> Self {
        Self { backend, row: row_words / 8, factors: &BLOCK_FACTORS }
    }

    #[inline(always)]
    fn factor(&self, block: usize) -> u64 {
        self.factors.iter().zip(block.to_le_bytes()).fold(0, |sum, (table, byte)| sum ^ table[usize::from(byte)])
    }

    /// Computes block `block` of the codeword, which has as many rows as the message. If only some rows of the codeword are
    /// `wanted`, the result is right only in the runs of eight that hold them.
    pub fn encode(&self, lines: &mut [Words], block: usize, fill: Fill<'_>, wanted: Option<&[usize]>) {
        let rows = lines.len() / self.row;
        if wanted.is_some_and(|wanted| wanted.iter().all(|row| row / rows != block)) {
            return;
        }
        if rows <= CACHED_ROWS {
            fill(0, lines.as_flattened_mut());
            return dispatch_binary!(self.backend, |simd| self.finish_cached(simd, lines, block));
        }
        let eighth = lines.len() / 8;
        let mut eighths = parts::<8>(lines).map(|part| part.chunks_mut(ROWS_PER_TASK * self.row));
        let tasks =
            (0..rows / 8 / ROWS_PER_TASK).map(|_| eighths.each_mut().map(|part| part.next().unwrap_or_default()));
        Vec::from_iter(tasks).into_par_iter().enumerate().for_each(|(task, mut parts)| {
            for (part, lines) in parts.iter_mut().enumerate() {
                fill(part * rows / 8 + task * ROWS_PER_TASK, lines.as_flattened_mut());
            }
            dispatch_binary!(self.backend, |simd| self.pass(simd, parts, block));
        });
        let smaller = lines.par_chunks_mut(eighth).enumerate();
        smaller.for_each(|(part, lines)| self.encode(lines, 8 * block + part, &|_, _| (), wanted));
    }

    #[inline(always)]
    fn finish_cached<S: Field>(&self, simd: S, lines: &mut [Words], mut first: usize) {
        let mut length = lines.len();
        while length > self.row {
            let ways = if (length / self.row).ilog2().is_multiple_of(3) { 8 } else { 2 };
            for (block, lines) in (first..).zip(lines.chunks_exact_mut(length)) {
                match ways {
                    8 => self.pass(simd, parts::<8>(lines), block),
                    _ => self.pass(simd, parts::<2>(lines), block),
                }
            }
            (length, first) = (length / ways, first * ways);
        }
    }

    /// The `log₂ N` stages that mix the same places in the `N` parts of a block.
    #[inline(always)]
    fn pass<S: Field, const N: usize>(&self, simd: S, parts: [&mut [Words]; N], block: usize) {
        // In heap order: entry `2ᵈ + i` is for the block's `i`-th descendant at depth `d`.
        let mut factors = [simd.splat(0); N];
        for node in 1..N {
            factors[node] = simd.splat(self.factor((block << node.ilog2()) + node - (1 << node.ilog2())));
        }
        for index in 0..parts[0].len() {
            for at in simd.offsets() {
                let mut words = [simd.splat(0); N];
                for part in 0..N {
                    words[part] = simd.load(&Line(parts[part][index]), at);
                }
                for depth in 0..N.ilog2() {
                    let apart = N >> (depth + 1);
                    for pair in 0..N / 2 {
                        let (low, factor) = (pair + pair / apart * apart, factors[(1 << depth) + pair / apart]);
                        let slope = simd.xor(words[low], words[low + apart]);
                        let rise = simd.reduce_limb(simd.clmul(slope, factor));
                        (words[low], words[low + apart]) =
                            (simd.xor(words[low], rise), simd.xor(words[low + apart], rise));
                    }
                }
                for part in 0..N {
                    let mut line = Line::ZERO;
                    simd.store(&mut line, 0, words[part]);
                    parts[part][index][at..at + S::LANES].copy_from_slice(&line.0[..S::LANES]);
                }
            }
        }
    }
}

#[inline(always)]
fn parts<const N: usize>(lines: &mut [Words]) -> [&mut [Words]; N] {
    let mut parts = lines.chunks_exact_mut(lines.len() / N);
    std::array::from_fn(|_| parts.next().unwrap_or_default())
}
