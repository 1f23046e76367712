//! The Reed–Solomon extension of many lines, by Plonky3's transform.

use p3_dft::{Radix2Dit, TwoAdicSubgroupDft};
use p3_field::{PrimeField64, TwoAdicField};
use p3_goldilocks::Goldilocks;
use p3_matrix::dense::RowMajorMatrix;
use proofhouse_kernels::parallel;

/// The lines that one thread transforms side by side. The longest then still fit its second-level cache.
const STRIP_LINES: usize = 32;

/// The second half of some lines. A line's first half is a polynomial's values at the even powers of a root of unity, and
/// its second half is the values at the odd powers.
pub(super) struct Extension {
    /// Each has a column for each of its lines.
    strips: Vec<RowMajorMatrix<Goldilocks>>,
}

impl Extension {
    /// Extends lines whose first halves have `side` symbols, given by the line and the place in it. Both counts are powers of two.
    pub fn new(lines: usize, side: usize, symbol: impl Fn(usize, usize) -> u64 + Sync) -> Self {
        let (width, shift) = (lines.min(STRIP_LINES), Goldilocks::two_adic_generator(1 + side.ilog2() as usize));
        let transform = Radix2Dit::default();
        let extend = |first: usize| {
            let mut values = Vec::with_capacity(side * width);
            for place in 0..side {
                values.extend((first..first + width).map(|line| Goldilocks::new(symbol(line, place))));
            }
            transform.coset_lde_batch(RowMajorMatrix::new(values, width), 0, shift)
        };
        Self { strips: parallel::map((0..lines).step_by(width), extend) }
    }

    /// A symbol of a line's second half.
    #[inline]
    pub fn symbol(&self, line: usize, place: usize) -> u64 {
        let strip = &self.strips[line / STRIP_LINES];
        strip.values[place * strip.width + line % STRIP_LINES].as_canonical_u64()
    }
}

#[cfg(test)]
mod tests {
    use p3_field::PrimeCharacteristicRing;
    use proofhouse_ledger::data_square::{GENERATOR, MODULUS};

    use super::*;

    #[test]
    fn plonky3s_roots_of_unity_are_the_ledgers() {
        assert_eq!(Goldilocks::ORDER_U64, MODULUS);
        for bits in 0..=12 {
            assert_eq!(Goldilocks::two_adic_generator(bits), Goldilocks::new(GENERATOR).exp_u64((MODULUS - 1) >> bits));
        }
    }
}
