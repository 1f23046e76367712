//! Gadgets that commit nothing.

use super::wires::{Bit, Bits};

pub(super) fn constant(value: usize, width: usize) -> Bits {
    (0..width as u32).map(|bit| Bit::from(value.unbounded_shr(bit) & 1 == 1)).collect()
}

pub(super) fn constant_bytes(bytes: &[u8]) -> Bits {
    bytes.iter().flat_map(|&byte| constant(byte.into(), 8)).collect()
}

/// The same number in more bits.
pub(super) fn widen(number: &[Bit], width: usize) -> Bits {
    [number, &constant(0, width - number.len())].concat()
}

/// A number as this many big-endian bytes.
pub(super) fn to_big_endian(number: &[Bit], bytes: usize) -> Bits {
    from_big_endian(&widen(number, 8 * bytes))
}

pub(super) fn from_big_endian(bytes: &[Bit]) -> Bits {
    bytes.chunks(8).rev().flatten().copied().collect()
}

pub(super) fn xor(a: &[Bit], b: &[Bit]) -> Bits {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).map(|(&a, &b)| a ^ b).collect()
}

pub(super) fn parity(bits: impl IntoIterator<Item = Bit>) -> Bit {
    bits.into_iter().fold(Bit::ZERO, |sum, bit| sum ^ bit)
}

pub(super) fn majority(a: Bit, b: Bit, c: Bit) -> Bit {
    (a ^ c) & (b ^ c) ^ c
}

pub(super) fn select(condition: Bit, if_set: &[Bit], if_clear: &[Bit]) -> Bits {
    xor(if_set, if_clear).into_iter().zip(if_clear).map(|(differ, &bit)| condition & differ ^ bit).collect()
}

/// Whether a number has this value, in a depth that is the logarithm of its width.
pub(super) fn equals(number: &[Bit], value: usize) -> Bit {
    let half = number.len() / 2;
    match number {
        &[bit] => bit ^ Bit::from(value.is_multiple_of(2)),
        _ => equals(&number[..half], value) & equals(&number[half..], value.unbounded_shr(half as u32)),
    }
}

/// Whether two strings of bits are equal, likewise.
pub(super) fn same(a: &[Bit], b: &[Bit]) -> Bit {
    equals(&xor(a, b), 0)
}

/// Whether `a < b`, in a depth that is the logarithm of their width.
pub(super) fn less(a: &[Bit], b: &[Bit]) -> Bit {
    /// Whether `a` is less, and whether they are equal.
    fn compare(a: &[Bit], b: &[Bit]) -> (Bit, Bit) {
        if let ([a], [b]) = (a, b) {
            return (!*a & *b, !(*a ^ *b));
        }
        let half = a.len() / 2;
        let (low, high) = (compare(&a[..half], &b[..half]), compare(&a[half..], &b[half..]));
        (high.0 ^ high.1 & low.0, high.1 & low.1)
    }
    let width = a.len().max(b.len());
    compare(&widen(a, width), &widen(b, width)).0
}

pub(super) fn below(number: &[Bit], bound: usize) -> Bit {
    less(number, &constant(bound, (usize::BITS - bound.leading_zeros()) as usize))
}

/// A bit for each value that the number could have, set for the one that it has.
pub(super) fn one_hot(number: &[Bit]) -> Bits {
    if let &[bit] = number {
        return vec![!bit, bit];
    }
    let (low, high) = number.split_at(number.len() / 2);
    let low = one_hot(low);
    one_hot(high).into_iter().flat_map(|high| low.iter().map(move |&low| high & low)).collect()
}

/// For each place of a [`one_hot`] choice, whether the choice is past it.
pub(super) fn is_before(choice: &[Bit]) -> Bits {
    let later = |sum: &mut Bit, &bit: &Bit| Some(std::mem::replace(sum, *sum ^ bit));
    let mut before = Bits::from_iter(choice.iter().rev().scan(Bit::ZERO, later));
    before.reverse();
    before
}

/// The entry that the one set bit of `choice` picks.
pub(super) fn look_up(choice: &[Bit], width: usize, entry: impl Fn(usize) -> usize) -> Bits {
    let having =
        |bit: usize| (0..choice.len()).filter(|&at| entry(at) >> bit & 1 == 1).map(|at| choice[at]).collect::<Bits>();
    (0..width).map(|bit| parity(having(bit))).collect()
}
