//! The schemes that the ledger allows, and how it tags their keys and signatures.

use crate::encoding::{Reader, count};
use crate::{Refusal, RefusalKind, Scheme};

/// A scheme that the ledger allows in a policy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PolicyScheme(Scheme);

impl PolicyScheme {
    /// The lattice half of the dual signature.
    pub const ML_DSA_44: Self = Self(Scheme::MlDsa44);
    /// A hash-based scheme with shorter signatures, which is slower to sign.
    pub const SLH_DSA_128S: Self = Self(Scheme::SlhDsa128s);
    /// The hash-based half of the dual signature.
    pub const SLH_DSA_128F: Self = Self(Scheme::SlhDsa128f);
    /// All three, in the order of their tags.
    pub const ALL: [Self; 3] = [Self::ML_DSA_44, Self::SLH_DSA_128S, Self::SLH_DSA_128F];

    /// Its byte in the ledger's encoding.
    pub fn tag(self) -> u8 {
        Self::ALL.iter().take_while(|&&scheme| scheme != self).count() as u8
    }

    /// A key or a signature of this scheme, in the ledger's encoding.
    pub fn encode(self, raw: &[u8]) -> Vec<u8> {
        [&[self.tag()][..], &count(raw), raw].concat()
    }

    /// The inverse of [`Self::encode`].
    pub(crate) fn read<'a>(reader: &mut Reader<'a>) -> Result<(Self, &'a [u8]), Refusal> {
        Ok((reader.tag(&Self::ALL)?, reader.bytes()?))
    }
}

impl TryFrom<Scheme> for PolicyScheme {
    type Error = Refusal;

    fn try_from(scheme: Scheme) -> Result<Self, Refusal> {
        match scheme {
            Scheme::MlDsa44 | Scheme::SlhDsa128s | Scheme::SlhDsa128f => Ok(Self(scheme)),
            Scheme::MlDsa65 | Scheme::MlDsa87 => {
                Err(RefusalKind::Malformed.because(format!("a policy cannot hold {scheme}")))
            }
        }
    }
}

impl From<PolicyScheme> for Scheme {
    fn from(PolicyScheme(scheme): PolicyScheme) -> Self {
        scheme
    }
}
