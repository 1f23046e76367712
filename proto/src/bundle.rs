//! Decoding and verifying a bundle from an untrusted source.

use std::borrow::Cow;

use proofhouse_verifier::proof::{self, ClaimList};
use proofhouse_verifier::{Claim, Refusal, Verdict, VerifiedBundle};

use crate::{Undecodable, decoding, v1};

/// The most claims that are converted at once before their proof has been verified.
///
/// A [`Claim`] takes over 200 bytes however short it is on the wire. To bound the memory that a false bundle can take, a
/// larger one is first verified with its claims converted one at a time, and then again with all of them.
const MAX_UNVERIFIED_CLAIMS: usize = 1 << 18;

/// Claims that are known to convert.
struct WellFormed<'a>(&'a [v1::Claim]);

impl ClaimList for WellFormed<'_> {
    fn count(&self) -> usize {
        self.0.len()
    }

    fn claim(&self, index: usize) -> Cow<'_, Claim> {
        Cow::Owned(self.0[index].clone().try_into().expect("it was converted before"))
    }
}

fn convert((index, claim): (usize, v1::Claim)) -> Result<Claim, Verdict> {
    Claim::try_from(claim)
        .map_err(|Refusal { kind, reason }| Verdict::Refused(kind.because(format!("claims[{index}]: {reason}"))))
}

impl v1::Bundle {
    /// Decodes a bundle from a source that is not trusted. Unlike [`prost::Message::decode`], it refuses bytes that would
    /// take many times their length in memory, as no valid bundle does.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Undecodable> {
        decoding::decode(bytes)
    }

    /// Verifies the proof against the claims. The error is `Invalid` if the proof fails, and `Refused` if it could not
    /// be checked.
    ///
    /// The proof vouches for the claims alone, not for the feed, the sequence or the id.
    pub fn verify(self) -> Result<VerifiedBundle, Verdict> {
        if self.claims.len() > MAX_UNVERIFIED_CLAIMS {
            for claim in self.claims.iter().cloned().enumerate() {
                convert(claim)?;
            }
            proof::verify(&WellFormed(&self.claims), &self.proof)?;
        }
        let claims = self.claims.into_iter().enumerate().map(convert).collect::<Result<_, _>>()?;
        Ok(VerifiedBundle::verify(claims, self.proof)?)
    }

    /// A bundle that belongs to no feed, as `proofhouse prove` writes it.
    pub fn standalone(bundle: &VerifiedBundle) -> Self {
        Self {
            claims: bundle.claims().iter().map(Into::into).collect(),
            proof: bundle.proof().to_vec(),
            ..Self::default()
        }
    }
}
