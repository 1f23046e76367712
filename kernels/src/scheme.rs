//! The signature schemes: FIPS 204 and FIPS 205, pure, with a context.

use std::fmt;

use crate::ml_dsa::{KeyCache, MlDsa};
use crate::slh_dsa::SlhDsa;
use crate::{Backend, Signed};

/// A signature scheme. Its number enters the digest of a proof's claims.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the standards' own names")]
pub enum Scheme {
    MlDsa44,
    MlDsa65,
    MlDsa87,
    SlhDsa128s,
    SlhDsa128f,
}

/// The assumption that a scheme rests on, with the kernel that verifies it.
#[derive(Clone, Copy)]
#[expect(missing_docs, reason = "each variant is its type")]
pub enum Family {
    Lattice(MlDsa),
    Hash(SlhDsa),
}

impl Scheme {
    /// Every scheme, the cheapest first.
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
            Self::MlDsa44 => Family::Lattice(MlDsa::LEVEL_44),
            Self::MlDsa65 => Family::Lattice(MlDsa::LEVEL_65),
            Self::MlDsa87 => Family::Lattice(MlDsa::LEVEL_87),
            Self::SlhDsa128s => Family::Hash(SlhDsa::SHA2_128S),
            Self::SlhDsa128f => Family::Hash(SlhDsa::SHA2_128F),
        }
    }

    /// The lengths of a public key and of a signature.
    pub fn lengths(self) -> (usize, usize) {
        match self.family() {
            Family::Lattice(set) => (set.key_bytes(), set.signature_bytes()),
            Family::Hash(set) => (set.key_bytes(), set.signature_bytes()),
        }
    }

    /// Whether every length is one that can verify.
    pub fn fits(self, signed: &Signed<'_>) -> bool {
        signed.has_lengths(self.lengths())
    }

    /// The hashes that verifying takes on average under a new key, for this many bytes of context and message.
    pub fn hashes(self, signed_bytes: usize) -> u64 {
        match self.family() {
            Family::Lattice(set) => set.hashes(signed_bytes),
            Family::Hash(set) => set.hashes(signed_bytes),
        }
    }

    /// Whether each signature verifies. A large batch uses every thread of the current rayon pool.
    pub fn verify(self, backend: Backend, keys: &KeyCache, batch: &[Signed<'_>]) -> Vec<bool> {
        match self.family() {
            Family::Lattice(set) => set.verify(backend, keys, batch),
            Family::Hash(set) => set.verify(backend, batch),
        }
    }
}

impl fmt::Display for Scheme {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
