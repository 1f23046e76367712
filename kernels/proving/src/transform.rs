//! Reed–Solomon encoding by Lin, Chung and Han's additive transform over GF(2⁶⁴), on every column of a matrix at once.
//!
//! A stage cuts the rows into blocks. Block `b` adds its upper half, times the domain's point `2b`, to its lower half, and then
//! that to the upper. So whole runs of memory share a factor, and a pass does three stages for one trip through it.

use rayon::prelude::*;

use crate::Code;
use crate::packed::Field;
use proofhouse_kernels::Backend;
use proofhouse_kernels::dispatch_binary;
use proofhouse_kernels::simd::Line;

type Words = [u64; 8];
/// Writes a message's words from this one on, over zeros.
pub type Fill<'a> = &'a (dyn Fn(usize, &mut [u64]) + Sync);

/// A block of no more lines is finished by one thread, within its second-level cache.
const CACHED: usize = 1 << 12;
/// The lines of each eighth of a larger block that are one task.
const PIECE: usize = 256;

/// The codeword of a message of `height` rows, row after row. A row is `row_words` wide, which is a multiple of 8.
pub fn encode(backend: Backend, fill: Fill<'_>, height: usize, row_words: usize, code: Code<'_>) -> Vec<u64> {
    assert!(height.is_power_of_two() && row_words.is_multiple_of(8), "a message is whole lines, and halves evenly");
    let transform = Transform::new(backend, row_words / 8, code.basis);
    let mut codeword = vec![0; (height * row_words) << code.log_inv_rate];
    // The first stages would only copy the message over its padding.
    let copies = codeword.as_chunks_mut().0.par_chunks_mut(height * transform.row).enumerate();
    copies.for_each(|(block, lines)| transform.finish(lines, block, fill));
    codeword
}

struct Transform {
    backend: Backend,
    /// The lines of a row.
    row: usize,
    /// For each byte of a block's number, its share of the block's factor.
    factors: [[u64; 256]; 4],
}

impl Transform {
    fn new(backend: Backend, row: usize, basis: &[u64]) -> Self {
        let mut factors = [[0; 256]; 4];
        for (table, basis) in factors.iter_mut().zip(basis[1..].chunks(8)) {
            for byte in 1..1_usize << basis.len() {
                table[byte] = table[byte & (byte - 1)] ^ basis[byte.trailing_zeros() as usize];
            }
        }
        Self { backend, row, factors }
    }

    #[inline(always)]
    fn factor(&self, block: usize) -> u64 {
        self.factors.iter().zip(block.to_le_bytes()).fold(0, |sum, (table, byte)| sum ^ table[usize::from(byte)])
    }

    /// Fills a block, and runs every stage from its own down.
    fn finish(&self, lines: &mut [Words], block: usize, fill: Fill<'_>) {
        if lines.len() <= CACHED.max(8 * self.row) {
            fill(0, lines.as_flattened_mut());
            return dispatch_binary!(self.backend, |simd| self.finish_cached(simd, lines, block));
        }
        let eighth = lines.len() / 8;
        let mut eighths = parts::<8>(lines).map(|part| part.chunks_mut(PIECE));
        let pieces =
            (0..eighth.div_ceil(PIECE)).map(|_| eighths.each_mut().map(|part| part.next().unwrap_or_default()));
        Vec::from_iter(pieces).into_par_iter().enumerate().for_each(|(piece, mut parts)| {
            for (part, lines) in parts.iter_mut().enumerate() {
                fill(8 * (part * eighth + piece * PIECE), lines.as_flattened_mut());
            }
            dispatch_binary!(self.backend, |simd| self.pass(simd, parts, block));
        });
        let smaller = lines.par_chunks_mut(eighth).enumerate();
        smaller.for_each(|(part, lines)| self.finish(lines, 8 * block + part, &|_, _| ()));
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
                        words[low] = simd.xor(words[low], simd.reduce_limb(simd.clmul(words[low + apart], factor)));
                        words[low + apart] = simd.xor(words[low + apart], words[low]);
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

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;
    use proofhouse_kernels::binary::Gf192;

    fn times(a: u64, b: u64) -> u64 {
        (Gf192([a, 0, 0]) * Gf192([b, 0, 0])).0[0]
    }

    /// Row `i` of a message has the product of the subspace polynomials that `i`'s bits name. On a Cantor basis, each of
    /// those is `x² + x` of the one before.
    #[test]
    fn a_row_is_each_columns_polynomial_at_its_point() {
        use p3_binary_field::{Poly64, TowerLevel};
        let basis = Vec::from_iter((0..32).map(|index| Poly64::cantor_basis(index).to_bits()));
        let mut rng = StdRng::seed_from_u64(1);
        for (height, row_words, log_inv_rate) in [(1, 8, 9), (2, 32, 0), (4, 48, 3), (256, 32, 2), (1 << 14, 48, 1)] {
            let message: Vec<u64> = (0..height * row_words).map(|_| rng.random()).collect();
            let fill = |first: usize, words: &mut [u64]| words.copy_from_slice(&message[first..][..words.len()]);
            let code = Code { width: row_words, log_inv_rate, basis: &basis };
            let codeword = encode(Backend::detect(), &fill, height, row_words, code);
            assert!(Backend::available().all(|backend| encode(backend, &fill, height, row_words, code) == codeword));
            for _ in 0..20 {
                let (row, column) = (rng.random_range(0..height << log_inv_rate), rng.random_range(0..row_words));
                let mut point = (0..32).filter(|bit| row >> bit & 1 == 1).fold(0, |point, bit| point ^ basis[bit]);
                let mut sums = Vec::from_iter(message.iter().skip(column).step_by(row_words).copied());
                while sums.len() > 1 {
                    sums = sums.chunks(2).map(|pair| pair[0] ^ times(pair[1], point)).collect();
                    point ^= times(point, point);
                }
                assert_eq!(codeword[row * row_words + column], sums[0]);
            }
        }
    }
}
