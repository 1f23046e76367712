//! A lone signature.

use crate::kind::{Kind, Work};
use crate::signature_set::{check_context_length, check_key_length, message_fits_a_bundle};
use crate::{Refusal, RefusalKind, Rejection, Scheme, SignatureEntry, SignatureSet, SignedMessage};

/// The key signed the message in this context.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SignatureClaim {
    /// The key's scheme.
    pub scheme: Scheme,
    /// The key, encoded.
    pub public_key: Vec<u8>,
    /// Any bytes: passing the right ones is the caller's job.
    pub context: Vec<u8>,
    /// What was signed.
    pub message: Vec<u8>,
}

/// A claim with its signature.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SignatureCheck {
    /// The claim.
    pub claim: SignatureClaim,
    /// The signature, encoded.
    pub signature: Vec<u8>,
}

impl Kind for SignatureCheck {
    type Claim = SignatureClaim;

    const NAME: &str = "signature";

    fn claim(&self) -> SignatureClaim {
        self.claim.clone()
    }

    fn fits_a_bundle(claim: &SignatureClaim) -> Result<(), Refusal> {
        match claim.scheme {
            Scheme::MlDsa44 | Scheme::SlhDsa128s | Scheme::SlhDsa128f => message_fits_a_bundle(&claim.message),
            scheme @ (Scheme::MlDsa65 | Scheme::MlDsa87) => {
                Err(RefusalKind::Unsupported.because(format!("{scheme} signatures get verdicts, but cannot be proved")))
            }
        }
    }

    fn precheck(claim: &SignatureClaim) -> Result<(), Rejection> {
        check_key_length(claim.scheme, &claim.public_key)?;
        check_context_length(&claim.context)
    }

    fn work(&self) -> Result<Work<'_>, Rejection> {
        let SignatureClaim { scheme, public_key, context, message } = &self.claim;
        let entry = SignatureEntry::new(*scheme, 0, public_key, &self.signature)?;
        SignatureSet::new(context.as_slice(), SignedMessage::Given(message), vec![entry]).map(Work::Signatures)
    }

    fn heap_bytes(&self) -> usize {
        self.claim.public_key.len() + self.claim.context.len() + self.claim.message.len() + self.signature.len()
    }
}
