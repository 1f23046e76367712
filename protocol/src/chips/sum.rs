//! Integer arithmetic, with few carries committed or none.
//!
//! A sum is a heap of bits in columns. Full adders bring it down to two rows in a depth that is the logarithm of its height.
//! Two rows and their total then show every carry, as the XOR of the three, and each is checked against the one below.
//! So a sum commits either its total, or else one carry in every few, from which the total ripples.

use super::builder::Builder;
use super::logic::{below, constant, majority, select, widen};
use super::wires::{Bit, Bits};

/// The carries that ripple on from each committed one. More would commit fewer bits, and take more stages.
const RIPPLE: usize = 8;

/// `constant + Σ 2^column·bit`, over the integers.
#[derive(Clone, Default)]
pub(super) struct Sum {
    columns: Vec<Bits>,
    constant: i64,
}

fn width_of(number: u64) -> usize {
    (u64::BITS - number.leading_zeros()) as usize
}

/// The greatest number of this one's width.
pub(super) fn all_ones(number: &[Bit]) -> i64 {
    (1 << number.len()) - 1
}

impl Sum {
    pub fn of(number: &[Bit]) -> Self {
        Self::default().plus(number)
    }

    pub fn plus(self, number: &[Bit]) -> Self {
        self.plus_multiple(1, number)
    }

    pub fn minus(self, number: &[Bit]) -> Self {
        self.plus_multiple(-1, number)
    }

    pub fn plus_constant(self, constant: i64) -> Self {
        Self { constant: self.constant + constant, ..self }
    }

    /// Takes a row for each nonzero digit of the factor's non-adjacent form.
    pub fn plus_multiple(mut self, mut factor: i64, number: &[Bit]) -> Self {
        while factor != 0 {
            let shift = factor.trailing_zeros() as usize;
            let digit = 2 - (factor >> shift & 3);
            (shift..).zip(number).for_each(|(column, &bit)| self.add(digit, column, bit));
            factor -= digit << shift;
        }
        self
    }

    /// Adds `sign·(2ab − Ma − Mb)`, where the sign is 1 or −1, and `M` is all ones at the width of both numbers.
    ///
    /// Since `x ^ y = x + y − 2xy`, its partial products are XORs, which are free.
    pub fn plus_offset_product(mut self, sign: i64, a: &[Bit], b: &[Bit]) -> Self {
        assert_eq!(a.len(), b.len());
        for (shift, &a) in a.iter().enumerate() {
            // −(a ^ b) = (!a ^ b) − 1, with one NOT for the row.
            let a = a ^ Bit::from(sign > 0);
            (shift..).zip(b).for_each(|(column, &b)| self.add(1, column, a ^ b));
        }
        self.plus_constant(if sign > 0 { -all_ones(a).pow(2) } else { 0 })
    }

    /// Adds `sign·2ab`, likewise.
    pub fn plus_double_product(self, sign: i64, a: &[Bit], b: &[Bit]) -> Self {
        let offset = sign * all_ones(a);
        self.plus_offset_product(sign, a, b).plus_multiple(offset, a).plus_multiple(offset, b)
    }

    fn add(&mut self, sign: i64, column: usize, bit: Bit) {
        // −b = (1 − b) − 1.
        let bit = if sign < 0 { !bit } else { bit };
        self.constant += (i64::from(bit.value() == Some(true)) - i64::from(sign < 0)) << column;
        if bit.value().is_none() {
            self.columns.resize(self.columns.len().max(column + 1), Bits::new());
            self.columns[column].push(bit);
        }
    }

    /// No assignment of the bits gives more, nor less than the constant.
    fn greatest(&self) -> i64 {
        self.constant + self.columns.iter().enumerate().map(|(column, bits)| (bits.len() as i64) << column).sum::<i64>()
    }

    /// Two numbers with the same sum modulo `2^width`.
    fn two_rows(mut self, width: usize) -> [Bits; 2] {
        self.columns.resize(width + 1, Bits::new());
        let mut rows = [Bits::new(), Bits::new()];
        for column in 0..width {
            let mut bits = std::mem::take(&mut self.columns[column]);
            bits.extend((self.constant >> column & 1 == 1).then_some(Bit::ONE));
            // The shallowest go first, and a sum is no deeper than its operands, so the order holds throughout.
            bits.sort_by_key(|bit| std::cmp::Reverse(bit.depth));
            while bits.len() > 2 {
                // Of three, the deepest stays: through a full adder, carries would ripple.
                let kept = bits.len().saturating_sub(3).max(1);
                let [a, b, c] = [0, 1, 2].map(|at| bits.get(kept + at).copied().unwrap_or(Bit::ZERO));
                bits.truncate(kept);
                let a_or_c = a ^ c;
                bits.push(a_or_c ^ b);
                self.columns[column + 1].push(a_or_c & (b ^ c) ^ c);
            }
            rows.iter_mut().for_each(|row| row.push(bits.pop().unwrap_or(Bit::ZERO)));
        }
        rows
    }

    /// The sum modulo `2^width`, as wires that lie [`RIPPLE`] ANDs deeper than its rows.
    pub fn rippled(self, chip: &mut Builder, width: usize) -> Bits {
        let [a, b] = self.two_rows(width);
        let mut carry = Bit::ZERO;
        let add = |(column, (a, b)): (usize, (Bit, Bit))| {
            if column > 0 && column.is_multiple_of(RIPPLE) {
                carry = chip.committed(carry);
            }
            let a_or_carry = a ^ carry;
            carry = a_or_carry & (a ^ b) ^ a;
            a_or_carry ^ b
        };
        a.into_iter().zip(b).enumerate().map(add).collect()
    }

    /// For advice: the sum modulo `2^width`.
    pub fn total(self, width: usize) -> Bits {
        ripple(&self.two_rows(width))
    }

    /// Demands that the sum be `total`, modulo its width.
    pub fn require(self, chip: &mut Builder, total: &[Bit]) {
        require_total(chip, &self.two_rows(total.len()), total);
    }

    /// Commits the sum, and demands that it fit.
    pub fn exact(self, chip: &mut Builder, width: usize) -> Bits {
        let total = chip.advised(width, || self.clone().total(width));
        self.minus(&total).require_zero(chip);
        total
    }

    fn require_zero(self, chip: &mut Builder) {
        // The sum is nearer to zero than 2^width, so it is zero if it is so modulo that.
        let width = width_of(self.constant.unsigned_abs().max(self.greatest().unsigned_abs()));
        require_total(chip, &self.two_rows(width), &constant(0, width));
    }

    /// Commits a number that is congruent to the sum. It has as many bits as the modulus, but need not be below it.
    pub fn residue(self, chip: &mut Builder, modulus: u32) -> Bits {
        self.reduce(chip, modulus, width_of(modulus.into()))[1].clone()
    }

    pub fn require_multiple_of(self, chip: &mut Builder, modulus: u32) {
        self.reduce(chip, modulus, 0);
    }

    /// Commits the quotient and the remainder of a sum that cannot be negative.
    pub fn divide(self, chip: &mut Builder, divisor: u32) -> [Bits; 2] {
        assert!(self.constant >= 0);
        let [quotient, remainder] = self.reduce(chip, divisor, width_of(divisor.into()));
        chip.forbid(!below(&remainder, divisor as usize));
        [quotient, remainder]
    }

    /// Lifts the sum to zero or above by a multiple of the modulus, and ties it to a quotient and a remainder.
    fn reduce(mut self, chip: &mut Builder, modulus: u32, remainder_bits: usize) -> [Bits; 2] {
        let signed = i64::from(modulus);
        self.constant -= self.constant.min(0).div_euclid(signed) * signed;
        let (sum_bits, quotient_bits) = (width_of(self.greatest() as u64), width_of((self.greatest() / signed) as u64));
        let mut quotient = chip.advised(quotient_bits + remainder_bits, || {
            long_division(&self.clone().total(sum_bits), modulus, quotient_bits)
        });
        let remainder = quotient.split_off(quotient_bits);
        self.plus_multiple(-signed, &quotient).minus(&remainder).require_zero(chip);
        [quotient, remainder]
    }
}

/// Commits `a + b`, and demands that it fit the width of `a`. Unlike a [`Sum`], the numbers may be of any width.
pub(super) fn add(chip: &mut Builder, a: &[Bit], b: &[Bit]) -> Bits {
    let rows = [a, b].map(|row| widen(row, a.len() + 1));
    let total = chip.advised(a.len(), || ripple(&rows));
    require_total(chip, &rows, &widen(&total, a.len() + 1));
    total
}

/// Demands `a + b = total`, modulo their width.
fn require_total(chip: &mut Builder, [a, b]: &[Bits; 2], total: &[Bit]) {
    let mut due = Bit::ZERO;
    for ((&a, &b), &total) in a.iter().zip(b).zip(total) {
        // With the carry `a ^ b ^ total`, the majority of the three simplifies.
        let (a_or_total, b_or_total) = (a ^ total, b ^ total);
        let carry = a_or_total ^ b;
        chip.forbid(carry ^ due);
        due = a_or_total & b_or_total ^ carry;
    }
}

/// For advice: the total of two rows, modulo their width.
fn ripple([a, b]: &[Bits; 2]) -> Bits {
    let add = |carry: &mut Bit, (&a, &b): (&Bit, &Bit)| Some(a ^ b ^ std::mem::replace(carry, majority(a, b, *carry)));
    a.iter().zip(b).scan(Bit::ZERO, add).collect()
}

/// For advice: the quotient's bits, and then the remainder's.
fn long_division(number: &[Bit], divisor: u32, quotient_bits: usize) -> Bits {
    let width = width_of(divisor.into());
    let (low, high) = number.split_at(quotient_bits);
    let (mut quotient, mut remainder) = (Bits::new(), widen(high, width));
    for &next in low.iter().rev() {
        let doubled = [&[next][..], &remainder, &[Bit::ZERO]].concat();
        let lessened = ripple(&[doubled.clone(), constant((divisor as usize).wrapping_neg(), width + 2)]);
        let fits = !lessened[width + 1];
        remainder = select(fits, &lessened[..width], &doubled[..width]);
        quotient.insert(0, fits);
    }
    [quotient, remainder].concat()
}
