//! The signature schemes: FIPS 204 and FIPS 205, pure, with a context.

use std::fmt;

use proofhouse_kernels::Signed;
use proofhouse_kernels::ml_dsa::MlDsa;
use proofhouse_kernels::slh_dsa::SlhDsa;

/// A signature scheme.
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
pub(crate) enum Family {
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

    pub(crate) fn family(self) -> Family {
        match self {
            Self::MlDsa44 => Family::Lattice(MlDsa::LEVEL_44),
            Self::MlDsa65 => Family::Lattice(MlDsa::LEVEL_65),
            Self::MlDsa87 => Family::Lattice(MlDsa::LEVEL_87),
            Self::SlhDsa128s => Family::Hash(SlhDsa::SHA2_128S),
            Self::SlhDsa128f => Family::Hash(SlhDsa::SHA2_128F),
        }
    }

    /// By the `ml-dsa` and `slh-dsa` crates.
    pub(crate) fn verifies_plainly(self, signed: Signed<'_>) -> bool {
        match self {
            Self::MlDsa44 => lattice::<ml_dsa::MlDsa44>(signed),
            Self::MlDsa65 => lattice::<ml_dsa::MlDsa65>(signed),
            Self::MlDsa87 => lattice::<ml_dsa::MlDsa87>(signed),
            Self::SlhDsa128s => hash_based::<slh_dsa::Sha2_128s>(signed),
            Self::SlhDsa128f => hash_based::<slh_dsa::Sha2_128f>(signed),
        }
        .unwrap_or(false)
    }
}

fn lattice<P: ml_dsa::MlDsaParams>(Signed { key, context, message, signature }: Signed<'_>) -> Option<bool> {
    let key = ml_dsa::VerifyingKey::<P>::decode(key.try_into().ok()?);
    Some(key.verify_with_context(message, context, &signature.try_into().ok()?))
}

fn hash_based<P: slh_dsa::ParameterSet>(Signed { key, context, message, signature }: Signed<'_>) -> Option<bool> {
    let key = slh_dsa::VerifyingKey::<P>::try_from(key).ok()?;
    Some(key.try_verify_with_context(message, context, &signature.try_into().ok()?).is_ok())
}

impl fmt::Display for Scheme {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
