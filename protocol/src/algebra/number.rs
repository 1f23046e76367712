//! Integers whose bits are field elements, and sums over the indices that they bound.

use super::field::{Field, between};

/// An integer's bits, lowest first. Each is known to be 0 or 1.
#[derive(Clone, Debug)]
pub struct Number<F>(pub Vec<F>);

impl<F: Field> Number<F> {
    /// A constant of this many bits.
    pub fn constant(value: usize, width: usize) -> Self {
        Self((0..width).map(|bit| F::constant((value >> bit & 1) as u64)).collect())
    }

    /// `self / 2^bits`, rounded down.
    pub fn shifted_down(&self, bits: usize) -> Self {
        Self(self.0[bits..].to_vec())
    }

    /// Adds `other·2^shift`, which is no wider than `self`. Returns the carry that is lost.
    pub fn add(&mut self, other: &Self, shift: usize) -> F {
        assert!(shift + other.0.len() <= self.0.len());
        let terms = other.0.iter().copied().chain(std::iter::repeat(F::constant(0)));
        self.0[shift..].iter_mut().zip(terms).fold(F::constant(0), |carry, (bit, term)| {
            let majority = (*bit + term) * (carry + term) + term;
            *bit = *bit + term + carry;
            majority
        })
    }

    /// `Σ_{i ≤ self} eq(point, i)`.
    pub fn sum_through(&self, point: &[F]) -> F {
        assert_eq!(self.0.len(), point.len());
        let step = |sum: F, (&bit, &at): (&F, &F)| (at + bit).flipped() * sum + bit * at.flipped();
        self.0.iter().zip(point).fold(F::constant(1), step)
    }

    /// `Σ_{i < self} eq(from, i)·eq(to, offset + i)`, where `offset + self` does not overflow.
    ///
    /// It goes through the bits of `i` from the lowest, and keeps a sum for each value of the carry of `offset + i`.
    pub fn sum_shifted(&self, from: &[F], offset: &Self, to: &[F]) -> F {
        assert!(offset.0.len() == to.len() && self.0.len() <= from.len().min(to.len()));
        let [zero, one] = [0, 1].map(F::constant);
        // Over all the low bits of `i`, and over those that are below the same bits of `self`.
        let (mut all, mut below) = ([one, zero], [zero, zero]);
        for (bit, (&offset, &to)) in offset.0.iter().zip(to).enumerate() {
            let unchanged = (to + offset).flipped();
            let Some(&bound) = self.0.get(bit) else {
                let flipped = below[1] * unchanged.flipped();
                below = [below[0] * unchanged + flipped + offset * flipped, offset * flipped];
                continue;
            };
            let from = from[bit];
            let stayed = all.map(|sum| sum * unchanged);
            let flipped = [all[0] + stayed[0], all[1] + stayed[1]];
            let carried = flipped.map(|sum| offset * sum);
            let if_clear = [stayed[0] + flipped[1] + carried[1], carried[1]];
            let if_set = [flipped[0] + carried[0], stayed[1] + carried[0]];

            // `i` stays below where its bit equals the bound's, and falls below where its bit is clear and the bound's set.
            let equal = (from + bound).flipped();
            let without_carry = equal * (unchanged + bound);
            let kept = [below[0] * without_carry, below[1] * (equal + without_carry)];
            let carry = bound * offset * (kept[0] + kept[1]) + (bound + offset) * kept[1];
            let falls = bound * from.flipped();
            below = [kept[0] + kept[1] + carry + falls * if_clear[0], carry + falls * if_clear[1]];
            if bit + 1 < self.0.len() {
                all = [0, 1].map(|carry| between(from, if_clear[carry], if_set[carry]));
            }
        }
        below[0] * F::product(from[self.0.len()..].iter().rev().map(|&from| from.flipped()))
    }
}

#[cfg(test)]
mod tests {
    use proofhouse_kernels::binary::{Gf192, eq_table};
    use rand::prelude::*;

    use super::*;

    #[test]
    fn every_small_sum_is_its_definition() {
        let mut rng = StdRng::seed_from_u64(1);
        let [from, to] = [4, 5].map(|length| Vec::from_iter((0..length).map(|_| Gf192(rng.random()))));
        let (from_weights, to_weights) = (eq_table(&from), eq_table(&to));
        for offset in 0..32 {
            let start = Number::constant(offset, 5);
            assert_eq!(start.sum_through(&to), to_weights[..=offset].iter().copied().sum());
            for (count, width) in (0..=4).flat_map(|width| (0..1 << width).map(move |count| (count, width))) {
                let (number, mut end) = (Number::constant(count, width), start.clone());
                let carry = end.add(&number, 0);
                assert_eq!([end.0, vec![carry]].concat(), Number::constant(offset + count, 6).0);
                if carry == Gf192::ZERO {
                    let expected = (0..count).map(|i| from_weights[i] * to_weights[offset + i]).sum();
                    assert_eq!(number.sum_shifted(&from, &start, &to), expected, "{offset} {count}");
                }
            }
        }
    }
}
