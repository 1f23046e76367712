//! Square matrices of bits and of bytes, turned on their side.

use proofhouse_kernels::simd::{Binary, Line, Simd};

/// Within each run of `N` bits, swaps bit `i` of line `j` with bit `j` of line `i`. `N` is a power of two up to 64.
#[inline(always)]
pub(crate) fn transpose_bits<S: Simd, const N: usize>(simd: S, lines: &mut [Line; N]) {
    for stage in 0..N.ilog2() {
        let width = 1 << stage;
        let mask = simd.splat(u64::MAX / ((1 << width) + 1));
        for pair in 0..N / 2 {
            let low = pair / width * 2 * width + pair % width;
            for at in simd.offsets() {
                let (a, b) = (simd.load(&lines[low], at), simd.load(&lines[low + width], at));
                let differ = simd.and(simd.xor(simd.shr(a, width as u32), b), mask);
                simd.store(&mut lines[low], at, simd.xor(a, simd.shl(differ, width as u32)));
                simd.store(&mut lines[low + width], at, simd.xor(b, differ));
            }
        }
    }
}

/// Gives `put` each line `j` of the result, whose byte `i` is byte `j` of line `i`.
#[inline(always)]
pub(crate) fn transpose_bytes<S: Binary>(simd: S, lines: &[Line; 64], mut put: impl FnMut(usize, Line)) {
    // Two rounds of 8 lines at a time, so that each stays in registers.
    let mut halfway = [[Line::ZERO; 8]; 8];
    for (index, &group) in lines.as_chunks::<8>().0.iter().enumerate() {
        let group = simd.unzip_words_by_byte(group);
        for low in 0..8 {
            halfway[low][index] = group[low];
        }
    }
    for (low, &group) in halfway.iter().enumerate() {
        let group = simd.unzip_words_by_byte(group);
        for high in 0..8 {
            put(8 * high + low, group[high]);
        }
    }
}

/// Word `i` of line `j` of the result is word `j` of line `i`.
#[inline(always)]
pub(crate) fn transpose_words<S: Simd>(simd: S, lines: &[Line; 8]) -> [Line; 8] {
    let mut transposed = [Line::ZERO; 8];
    for row in simd.offsets() {
        for column in simd.offsets() {
            let mut square = [simd.splat(0); 8];
            for at in 0..S::LANES {
                square[at] = simd.load(&lines[row + at], column);
            }
            let square = simd.transpose(square);
            for at in 0..S::LANES {
                simd.store(&mut transposed[column + at], row, square[at]);
            }
        }
    }
    transposed
}
