//! From a bundle as it arrives to one that can be relied on.

use proofhouse_verifier::{Claim, Refusal, Verdict, VerifiedBundle};

use crate::v1;

impl v1::Bundle {
    /// Checks the proof against the claims. The error is invalid if the proof fails, and refused if it cannot be judged.
    ///
    /// The proof vouches for the claims alone, not for the feed, the sequence or the id.
    pub fn verify(self) -> Result<VerifiedBundle, Verdict> {
        let parse = |(index, claim): (usize, v1::Claim)| {
            Claim::try_from(claim)
                .map_err(|Refusal { kind, reason }| kind.because(format!("claims[{index}]: {reason}")))
        };
        let claims =
            self.claims.into_iter().enumerate().map(parse).collect::<Result<_, _>>().map_err(Verdict::Refused)?;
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
