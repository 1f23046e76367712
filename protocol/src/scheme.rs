//! The signature schemes that have chips.

use proofhouse_kernels::slh_dsa::SlhDsa;
use proofhouse_ledger::Scheme;

/// A scheme whose signatures can be proved. A proof takes them in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[expect(missing_docs, reason = "the standards' own names")]
pub enum ProvedScheme {
    MlDsa44,
    SlhDsa(SlhDsaSet),
}

/// A parameter set of SLH-DSA-SHA2-128.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SlhDsaSet {
    /// 128s.
    Small,
    /// 128f.
    Fast,
}

impl ProvedScheme {
    /// The same scheme, if it has chips.
    pub fn new(scheme: Scheme) -> Option<Self> {
        match scheme {
            Scheme::MlDsa44 => Some(Self::MlDsa44),
            Scheme::SlhDsa128s => Some(Self::SlhDsa(SlhDsaSet::Small)),
            Scheme::SlhDsa128f => Some(Self::SlhDsa(SlhDsaSet::Fast)),
            Scheme::MlDsa65 | Scheme::MlDsa87 => None,
        }
    }
}

impl SlhDsaSet {
    /// Its figures in FIPS 205.
    pub fn parameters(self) -> SlhDsa {
        match self {
            Self::Small => SlhDsa::SHA2_128S,
            Self::Fast => SlhDsa::SHA2_128F,
        }
    }
}
