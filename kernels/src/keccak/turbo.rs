//! One block of TurboSHAKE128 (RFC 9861): 160 bytes in and 32 out, as little-endian words.

use super::permutation::last_rounds;
use crate::simd::{Portable, Simd};

/// The rounds of its permutation.
pub const ROUNDS: usize = 12;
/// The words that a block takes.
pub const INPUT_WORDS: usize = 20;
/// The lane after them: the default domain byte 0x1F, and the padding's last bit.
pub const PADDING: u64 = 0x8000_0000_0000_001F;

/// The hash of one block.
pub fn hash(input: &[u64; INPUT_WORDS]) -> [u64; 4] {
    crate::enabled!(Portable, hash_lanes(Portable, input))
}

/// The hash of a block in each lane.
#[doc(hidden)]
#[inline(always)]
pub fn hash_lanes<S: Simd>(simd: S, input: &[S::Words; INPUT_WORDS]) -> [S::Words; 4] {
    let mut state = [simd.splat(0); 25];
    state[..INPUT_WORDS].copy_from_slice(input);
    state[INPUT_WORDS] = simd.splat(PADDING);
    last_rounds(simd, &mut state, ROUNDS);
    [state[0], state[1], state[2], state[3]]
}

#[cfg(test)]
mod tests {
    use turboshake::TurboShake128;
    use turboshake::digest::ExtendableOutput;

    use super::*;

    #[test]
    fn it_is_turboshake128() {
        let input = std::array::from_fn(|word| 0x0123_4567_89AB_CDEF_u64.rotate_left(word as u32));
        let mut expected = [0; 32];
        <TurboShake128>::digest_xof(input.map(u64::to_le_bytes).as_flattened(), &mut expected);
        assert_eq!(hash(&input).map(u64::to_le_bytes).as_flattened(), expected);
    }
}
