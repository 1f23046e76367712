//! From a bundle as it arrives to one that can be relied on.

use std::borrow::Cow;

use proofhouse_verifier::proof::{self, ClaimList};
use proofhouse_verifier::{Claim, Refusal, Verdict, VerifiedBundle};

use crate::{Undecodable, decoding, v1};

/// The most claims that are converted before their proof is known to hold. A [`Claim`] takes over 200 bytes however short
/// it is on the wire, so a bundle of more is verified twice: first with one claim converted at a time.
const CONVERTED_ON_TRUST: usize = 1 << 18;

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
        decoding::decode("Bundle", bytes)
    }

    /// Checks the proof against the claims. The error is invalid if the proof fails, and refused if it cannot be judged.
    ///
    /// The proof vouches for the claims alone, not for the feed, the sequence or the id.
    pub fn verify(self) -> Result<VerifiedBundle, Verdict> {
        if self.claims.len() > CONVERTED_ON_TRUST {
            self.claims.iter().cloned().enumerate().try_for_each(|claim| convert(claim).map(drop))?;
            proof::verify(&WellFormed(&self.claims), &self.proof)?;
        }
        let claims = self.claims.into_iter().enumerate().map(convert).collect::<Result<_, _>>()?;
        Ok(VerifiedBundle::verify(claims, self.proof)?)
    }

    /// A bundle of no feed, as `proofhouse prove` writes it.
    pub fn standalone(bundle: &VerifiedBundle) -> Self {
        Self {
            claims: bundle.claims().iter().map(Into::into).collect(),
            proof: bundle.proof().to_vec(),
            ..Self::default()
        }
    }
}
