//! One root over many signature checks and the true outcome of each, failures included.
//!
//! The ledger plans this check and has fixed no bytes for it, so these are Proofhouse's own.

use super::authorization::PolicyScheme;
use super::signature::{SignatureCheck, SignatureClaim};
pub use crate::auth_entry::AuthEntry;
use crate::kind::{Kind, Work};
use crate::verdict::require;
use crate::{Digest, LONGEST_BUNDLED_MESSAGE, Refusal, RefusalKind, Rejection};

/// `root` commits to `count` signature checks, and to the true outcome of each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the type's sentence defines them")]
pub struct AuthRootClaim {
    pub root: Digest,
    pub count: u64,
}

/// A claim with its entries.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AuthRootCheck {
    /// The claim.
    pub claim: AuthRootClaim,
    /// In the order of the tree's leaves.
    pub entries: Vec<AuthEntry>,
}

impl TryFrom<SignatureCheck> for AuthEntry {
    type Error = Refusal;

    /// Refuses a scheme that the ledger lacks, a context of over 255 bytes, and a message of over 1,024.
    fn try_from(SignatureCheck { claim, signature }: SignatureCheck) -> Result<Self, Refusal> {
        let SignatureClaim { scheme, public_key: key, context, message } = claim;
        let fault = match PolicyScheme::try_from(scheme) {
            Err(_) => format!("scheme is {scheme}, which the ledger lacks"),
            Ok(_) if context.len() > 255 => "context is longer than 255 bytes".into(),
            Ok(_) if message.len() > LONGEST_BUNDLED_MESSAGE => "message is longer than 1,024 bytes".into(),
            Ok(scheme) => {
                let framed = [&[0, context.len() as u8], &context[..], &message].concat();
                return Ok(Self { scheme, strings: [key, framed, signature] });
            }
        };
        Err(RefusalKind::Malformed.because(fault))
    }
}

impl From<&AuthEntry> for SignatureCheck {
    fn from(entry: &AuthEntry) -> Self {
        let ([key, _, signature], [context, message]) = (entry.strings(), entry.signed().map(Vec::from));
        let claim = SignatureClaim { scheme: entry.scheme().into(), public_key: key.into(), context, message };
        Self { claim, signature: signature.into() }
    }
}

impl Kind for AuthRootCheck {
    type Claim = AuthRootClaim;

    const NAME: &str = "auth_root";

    fn claim(&self) -> AuthRootClaim {
        self.claim
    }

    fn fits_a_bundle(_: &AuthRootClaim) -> Result<(), Refusal> {
        Ok(())
    }

    fn precheck(_: &AuthRootClaim) -> Result<(), Rejection> {
        Ok(())
    }

    fn work(&self) -> Result<Work<'_>, Rejection> {
        require(self.claim.count == self.entries.len() as u64, "the count is not that of the entries")?;
        Ok(Work::Outcomes { entries: &self.entries, root: self.claim.root })
    }

    fn heap_bytes(&self) -> usize {
        self.entries.iter().map(|entry| size_of_val(entry) + entry.strings.iter().map(Vec::len).sum::<usize>()).sum()
    }
}
