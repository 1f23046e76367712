//! The parameter sets of FIPS 204 and FIPS 205, pure, with a context.

use std::fmt;

use crate::ml_dsa::{KeyCache, MlDsa};
use crate::slh_dsa::SlhDsa;
use crate::{Backend, Signed};

/// A parameter set of FIPS 204 or FIPS 205.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the standards' own names")]
pub enum ParameterSet {
    MlDsa44,
    MlDsa65,
    MlDsa87,
    SlhDsa128s,
    SlhDsa128f,
}

/// The kernel that verifies a parameter set.
#[derive(Clone, Copy)]
#[expect(missing_docs, reason = "each variant is its type")]
pub enum Algorithm {
    MlDsa(MlDsa),
    SlhDsa(SlhDsa),
}

impl ParameterSet {
    /// Every set, the cheapest first.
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

    /// Its kernel.
    pub fn algorithm(self) -> Algorithm {
        match self {
            Self::MlDsa44 => Algorithm::MlDsa(MlDsa::LEVEL_44),
            Self::MlDsa65 => Algorithm::MlDsa(MlDsa::LEVEL_65),
            Self::MlDsa87 => Algorithm::MlDsa(MlDsa::LEVEL_87),
            Self::SlhDsa128s => Algorithm::SlhDsa(SlhDsa::SHA2_128S),
            Self::SlhDsa128f => Algorithm::SlhDsa(SlhDsa::SHA2_128F),
        }
    }

    /// The lengths of a public key and of a signature.
    pub fn lengths(self) -> (usize, usize) {
        match self.algorithm() {
            Algorithm::MlDsa(set) => (set.key_bytes(), set.signature_bytes()),
            Algorithm::SlhDsa(set) => (set.key_bytes(), set.signature_bytes()),
        }
    }

    /// Whether every length is one that can verify.
    pub fn fits(self, signed: &Signed<'_>) -> bool {
        signed.has_lengths(self.lengths())
    }

    /// The hashes that verifying takes on average under a new key, for this many bytes of context and message.
    pub fn hashes(self, signed_bytes: usize) -> u64 {
        match self.algorithm() {
            Algorithm::MlDsa(set) => set.hashes(signed_bytes),
            Algorithm::SlhDsa(set) => set.hashes(signed_bytes),
        }
    }

    /// Whether each signature verifies. A large batch uses every thread of the current rayon pool.
    pub fn verify(self, backend: Backend, keys: &KeyCache, batch: &[Signed<'_>]) -> Vec<bool> {
        match self.algorithm() {
            Algorithm::MlDsa(set) => set.verify(backend, keys, batch),
            Algorithm::SlhDsa(set) => set.verify(backend, batch),
        }
    }
}

impl fmt::Display for ParameterSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
