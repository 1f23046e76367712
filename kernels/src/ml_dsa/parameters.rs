//! The parameter sets, and the lengths that follow from them.

use super::poly::Q;

/// A parameter set, in the letters of FIPS 204.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MlDsa {
    pub(super) k: usize,
    pub(super) l: usize,
    pub(super) tau: usize,
    pub(super) beta: u32,
    pub(super) omega: usize,
    pub(super) gamma1_bits: usize,
    pub(super) gamma2: u32,
    /// Of c̃: λ / 4.
    pub(super) commitment_bytes: usize,
}

impl MlDsa {
    /// ML-DSA-44.
    pub const LEVEL_44: Self =
        Self { k: 4, l: 4, tau: 39, beta: 78, omega: 80, gamma1_bits: 17, gamma2: (Q - 1) / 88, commitment_bytes: 32 };
    /// ML-DSA-65.
    pub const LEVEL_65: Self =
        Self { k: 6, l: 5, tau: 49, beta: 196, omega: 55, gamma1_bits: 19, gamma2: (Q - 1) / 32, commitment_bytes: 48 };
    /// ML-DSA-87.
    pub const LEVEL_87: Self =
        Self { k: 8, l: 7, tau: 60, beta: 120, omega: 75, gamma1_bits: 19, gamma2: (Q - 1) / 32, commitment_bytes: 64 };

    /// The length of a public key.
    pub const fn key_bytes(&self) -> usize {
        32 + 320 * self.k
    }

    /// The length of a signature.
    pub const fn signature_bytes(&self) -> usize {
        self.commitment_bytes + self.l * self.z_bytes() + self.omega + self.k
    }

    /// The Keccak-f that verifying takes under a new key, for this many bytes of context and message.
    pub const fn hashes(&self, signed_bytes: usize) -> u64 {
        let (key, message, commitment) = (self.key_bytes(), 66 + signed_bytes, 64 + self.encoded_w1_bytes());
        (5 * self.k * self.l + key / 136 + message / 136 + commitment / 136 + 4) as u64
    }

    pub(super) const fn z_bytes(&self) -> usize {
        32 * (self.gamma1_bits + 1)
    }

    /// How many values a coefficient of w₁ can have.
    pub(super) const fn w1_values(&self) -> u32 {
        (Q - 1) / (2 * self.gamma2)
    }

    pub(super) const fn w1_bytes(&self) -> usize {
        32 * self.w1_values().next_power_of_two().ilog2() as usize
    }

    /// The length of an encoded w₁.
    pub(super) const fn encoded_w1_bytes(&self) -> usize {
        self.k * self.w1_bytes()
    }
}
