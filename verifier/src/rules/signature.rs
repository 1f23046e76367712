//! A lone signature.

use crate::signatures::{Leg, Message, Signatures};
use crate::{Rejection, Scheme};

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

impl SignatureCheck {
    /// Applies every rule that needs no cryptography.
    pub(crate) fn signatures(&self) -> Result<Signatures<'_>, Rejection> {
        let SignatureClaim { scheme, public_key, context, message } = &self.claim;
        Signatures::new(context, Message::Given(message), vec![Leg::new(*scheme, public_key, &self.signature)?])
    }
}
