//! The types and constants of FIPS 180-4.

pub(crate) type State = [u32; 8];

pub(crate) type Block = [u8; 64];

/// The first 32 bits after the point of the `degree`th root of each of the first primes.
const fn root_fractions<const N: usize>(degree: u32) -> [u32; N] {
    let (mut fractions, mut count, mut prime) = ([0; N], 0, 1_u128);
    while count < N {
        prime += 1;
        let mut divisor = 2;
        while prime % divisor != 0 {
            divisor += 1;
        }
        if divisor == prime {
            let (mut root, mut bit) = (0_u128, 1 << 35);
            while bit > 0 {
                if (root + bit).pow(degree) <= prime << (32 * degree) {
                    root += bit;
                }
                bit /= 2;
            }
            fractions[count] = root as u32;
            count += 1;
        }
    }
    fractions
}

/// The state before the first block.
pub const INITIAL: [u32; 8] = root_fractions(2);

/// What each round adds.
pub const ROUND_CONSTANTS: [u32; 64] = root_fractions(3);
