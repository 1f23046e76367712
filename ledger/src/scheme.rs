//! The signature schemes: those of FIPS 204 and FIPS 205, in their pure form, with a context.

use std::fmt;

/// A signature scheme. They are ordered from the cheapest to verify.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[expect(missing_docs, reason = "the standards' own names")]
pub enum Scheme {
    MlDsa44,
    MlDsa65,
    MlDsa87,
    SlhDsa128s,
    SlhDsa128f,
}

/// The assumption that a scheme rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Family {
    /// ML-DSA's.
    Lattice,
    /// SLH-DSA's.
    Hash,
}

impl Scheme {
    /// Every scheme, in order.
    pub const ALL: [Self; 5] = [Self::MlDsa44, Self::MlDsa65, Self::MlDsa87, Self::SlhDsa128s, Self::SlhDsa128f];

    /// Its name in the standard.
    pub fn name(self) -> &'static str {
        match self {
            Self::MlDsa44 => "ML-DSA-44",
            Self::MlDsa65 => "ML-DSA-65",
            Self::MlDsa87 => "ML-DSA-87",
            Self::SlhDsa128s => "SLH-DSA-SHA2-128s",
            Self::SlhDsa128f => "SLH-DSA-SHA2-128f",
        }
    }

    /// Its family.
    pub fn family(self) -> Family {
        match self {
            Self::MlDsa44 | Self::MlDsa65 | Self::MlDsa87 => Family::Lattice,
            Self::SlhDsa128s | Self::SlhDsa128f => Family::Hash,
        }
    }

    /// The lengths of a public key and of a signature, from table 2 of each standard.
    pub fn lengths(self) -> (usize, usize) {
        match self {
            Self::MlDsa44 => (1312, 2420),
            Self::MlDsa65 => (1952, 3309),
            Self::MlDsa87 => (2592, 4627),
            Self::SlhDsa128s => (32, 7856),
            Self::SlhDsa128f => (32, 17_088),
        }
    }

    /// The Keccak-f or SHA-256 compressions that verifying takes on average under a new key, for this many bytes of
    /// context and message.
    pub fn hashes(self, signed_bytes: usize) -> u64 {
        let for_any_message = match self {
            Self::MlDsa44 => 99,
            Self::MlDsa65 => 174,
            Self::MlDsa87 => 311,
            Self::SlhDsa128s => 2158,
            Self::SlhDsa128f => 6295,
        };
        let further_blocks = match self.family() {
            // SHAKE256 absorbs the key's hash and two bytes first.
            Family::Lattice => (66 + signed_bytes) / 136,
            Family::Hash => signed_bytes / 64,
        };
        for_any_message + further_blocks as u64
    }
}

impl fmt::Display for Scheme {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
