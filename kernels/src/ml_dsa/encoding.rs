//! Reading a signature's response and hints, and writing w₁.

use super::MlDsa;
use super::poly::{Poly, Q};
use crate::simd::Dwords;

/// For each row, the positions of its hints.
pub(super) struct Hints<'a> {
    positions: &'a [u8],
    /// Where each row's positions end.
    ends: &'a [u8],
}

impl<'a> Hints<'a> {
    /// Accepts only the one encoding of each set of hints: positions rise within a row, and the unused ones are zero.
    pub fn decode(set: &MlDsa, bytes: &'a [u8]) -> Option<Self> {
        let (positions, ends) = bytes.split_at(set.omega);
        let mut start = 0;
        for end in ends.iter().map(|&end| usize::from(end)) {
            positions.get(start..end).filter(|row| row.is_sorted_by(|a, b| a < b))?;
            start = end;
        }
        positions[start..].iter().all(|&unused| unused == 0).then_some(Self { positions, ends })
    }

    pub fn of_row(&self, row: usize) -> &'a [u8] {
        let start = row.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.positions[start.into()..self.ends[row].into()]
    }
}

/// Reads one polynomial of `z`, unless a coefficient reaches γ₁ − β in size. The hints follow it in `bytes`.
#[inline(always)]
pub(super) fn decode_z<S: Dwords>(simd: S, set: &MlDsa, bytes: &[u8], z: &mut Poly) -> Option<()> {
    let gamma1 = 1 << set.gamma1_bits;
    let largest = simd.splat(gamma1 - set.beta - 1);
    // The top bit stays set while every `z − largest − 1` and every `−z − largest − 1` is negative.
    let mut within = simd.splat(u32::MAX);
    for (vector, words) in z.0.chunks_exact_mut(S::LANES).enumerate() {
        let z = simd.sub(simd.splat(gamma1), simd.unpack(bytes, set.gamma1_bits + 1, vector));
        let limit = simd.sub(simd.splat(u32::MAX), largest);
        within = simd.and(within, simd.and(simd.add(limit, z), simd.sub(limit, z)));
        simd.store(words, z);
    }
    (!simd.any_negative(simd.xor(within, simd.splat(u32::MAX)))).then_some(())
}

/// Writes `w1Encode(UseHint(hints, w))` for one polynomial with coefficients in `0..q`.
#[inline(always)]
pub(super) fn encode_w1<S: Dwords>(simd: S, set: &MlDsa, w: &Poly, hints: &[u8], encoded: &mut [u8]) {
    // With r₀ in (−γ₂, γ₂], r₁ is ⌊(r + γ₂ − 1) / 2γ₂⌋, except that the top value wraps to 0. Below 2²⁴, multiplying by
    // the rounded-up reciprocal is exact.
    let (step, values) = (2 * set.gamma2, set.w1_values());
    let reciprocal = simd.splat((1_u64 << 48).div_ceil(step.into()) as u32);
    let mut w1 = Poly::ZERO;
    for (from, to) in w.0.chunks_exact(S::LANES).zip(w1.0.chunks_exact_mut(S::LANES)) {
        let rounded = simd.add(simd.load(from), simd.splat(set.gamma2 - 1));
        let r1 = simd.shr(simd.high(simd.mul_wide(rounded, reciprocal)), 16);
        simd.store(to, simd.min_unsigned(r1, simd.sub(r1, simd.splat(values))));
    }
    let mut bytes = [0_u8; 256];
    for at in 0..256 {
        bytes[at] = w1.0[at] as u8;
    }

    for at in hints.iter().map(|&at| usize::from(at)) {
        let (r, r1) = (w.0[at], w1.0[at]);
        // A coefficient that wrapped has a negative r₀, and a hint at r₀ = 0 goes down too.
        let up = r > r1 * step && r < Q - set.gamma2;
        let moved = r1 + if up { 1 } else { values - 1 };
        bytes[at] = moved.min(moved.wrapping_sub(values)) as u8;
    }

    match encoded.len() {
        128 => pack::<4>(&bytes, encoded),
        _ => pack::<6>(&bytes, encoded),
    }
}

/// Keeps the low `BITS` bits of each byte, whose others are zero.
#[inline(always)]
fn pack<const BITS: usize>(bytes: &[u8; 256], packed: &mut [u8]) {
    let mut words = [0; 32];
    for (word, bytes) in words.iter_mut().zip(bytes.as_chunks().0) {
        let ones = u64::from_le_bytes(*bytes);
        let twos = ones & 0x00FF_00FF_00FF_00FF | (ones & 0xFF00_FF00_FF00_FF00) >> (8 - BITS);
        let fours = twos & 0x0000_FFFF_0000_FFFF | (twos & 0xFFFF_0000_FFFF_0000) >> (16 - 2 * BITS);
        *word = fours & 0xFFFF_FFFF | (fours & 0xFFFF_FFFF_0000_0000) >> (32 - 4 * BITS);
    }
    for (packed, word) in packed.as_chunks_mut::<BITS>().0.iter_mut().zip(words) {
        packed.copy_from_slice(&word.to_le_bytes()[..BITS]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Backend;
    use crate::dispatch;

    const SETS: [MlDsa; 3] = [MlDsa::LEVEL_44, MlDsa::LEVEL_65, MlDsa::LEVEL_87];

    fn packed(fields: impl IntoIterator<Item = u32>, bits: usize) -> Vec<u8> {
        let bits: Vec<_> =
            fields.into_iter().flat_map(|field| (0..bits).map(move |bit| (field >> bit & 1) as u8)).collect();
        bits.chunks(8).map(|byte| byte.iter().rev().fold(0, |sum, bit| 2 * sum + bit)).collect()
    }

    /// Algorithms 36 and 40 of FIPS 204, word for word.
    fn use_hint(set: &MlDsa, hint: bool, r: u32) -> u32 {
        let (r, step, values) = (i64::from(r), i64::from(2 * set.gamma2), i64::from(set.w1_values()));
        let r0 = if r % step > step / 2 { r % step - step } else { r % step };
        let (r1, r0) = if r - r0 == i64::from(Q) - 1 { (0, r0 - 1) } else { ((r - r0) / step, r0) };
        (r1 + if !hint {
            0
        } else if r0 > 0 {
            1
        } else {
            -1
        })
        .rem_euclid(values) as u32
    }

    #[test]
    fn every_residue_rounds_as_the_standard_says_with_and_without_a_hint() {
        let every_position: Vec<u8> = (0..=255).collect();
        for set in &SETS[..2] {
            for first in (0..Q).step_by(256) {
                let w = Poly(std::array::from_fn(|at| (first + at as u32) % Q));
                for hints in [&[][..], &every_position] {
                    let expected = w.0.map(|r| use_hint(set, !hints.is_empty(), r) as u8);
                    for backend in Backend::available() {
                        let mut encoded = vec![0; set.w1_bytes()];
                        dispatch!(backend, |simd| encode_w1(simd, set, &w, hints, &mut encoded));
                        encoded.push(0);
                        let bits = set.w1_bytes() / 32;
                        let field = |at: usize| {
                            u16::from_le_bytes([encoded[at * bits / 8], encoded[at * bits / 8 + 1]]) >> (at * bits % 8)
                        };
                        assert!(
                            std::array::from_fn(|at| field(at) as u8 % (1 << bits)) == expected,
                            "{backend} from {first}"
                        );
                    }
                }
            }
        }
    }

    #[test]
    fn the_bound_on_z_holds_at_every_coefficient() {
        for (set, at) in SETS.iter().flat_map(|set| (0..256).map(move |at| (set, at))) {
            let (gamma1, beta) = (1 << set.gamma1_bits, set.beta as i32);
            let bound: i32 = gamma1 - beta;
            for value in [bound - 1, bound, gamma1, 1 - bound, -bound, 1 - gamma1] {
                let z: [i32; 256] = std::array::from_fn(|index| if index == at { value } else { index as i32 - 99 });
                let bytes =
                    [packed(z.map(|z| (gamma1 - z) as u32), set.gamma1_bits + 1), vec![0xFF; set.omega + set.k]]
                        .concat();
                for backend in Backend::available() {
                    let mut decoded = Poly::ZERO;
                    let within = dispatch!(backend, |simd| decode_z(simd, set, &bytes, &mut decoded)).is_some();
                    assert_eq!((within, decoded.0), (value.abs() < bound, z.map(|z| z as u32)), "{backend}");
                }
            }
        }
    }

    #[test]
    fn hints_have_one_encoding() {
        let decodes = |positions: &[u8], ends: [u8; 4]| {
            let bytes = [positions, &vec![0; 80 - positions.len()], &ends].concat();
            Hints::decode(&MlDsa::LEVEL_44, &bytes).map(|hints| [0, 1, 2, 3].map(|row| hints.of_row(row).to_vec()))
        };
        assert_eq!(decodes(&[0, 9, 3, 255], [2, 2, 4, 4]), Some([vec![0, 9], vec![], vec![3, 255], vec![]]));
        assert!(decodes(&(0..80).collect::<Vec<_>>(), [0, 0, 0, 80]).is_some());
        assert_eq!(decodes(&[9, 9], [2; 4]), None, "repeated");
        assert_eq!(decodes(&[0, 0], [2; 4]), None, "repeated into the padding");
        assert_eq!(decodes(&[9, 3], [2; 4]), None, "unsorted");
        assert_eq!(decodes(&[3, 9, 1], [2; 4]), None, "padded");
        assert_eq!(decodes(&[3, 9], [2, 1, 2, 2]), None, "a row that ends before it starts");
        assert_eq!(decodes(&(0..80).collect::<Vec<_>>(), [0, 0, 0, 81]), None, "past ω");
    }
}
