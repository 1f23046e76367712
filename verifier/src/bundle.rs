//! Claims that a proof has been checked for.

use std::sync::OnceLock;

use proofhouse_ledger::Claim;

use crate::coverage::{Coverage, Facts};
use crate::proof::{self, ProofError};

/// Claims and a proof that holds for them. Only verification makes one.
///
/// The claims are true, but need not describe the ledger: an operator can invent a stream. So never act on
/// [`Self::claims`]; ask [`Self::covers`] about a claim built from your own state.
#[derive(Debug)]
pub struct VerifiedBundle {
    claims: Vec<Claim>,
    proof: Vec<u8>,
    proved: OnceLock<Facts>,
}

impl VerifiedBundle {
    /// Checks `proof` against exactly these claims, in this order.
    pub fn verify(claims: Vec<Claim>, proof: Vec<u8>) -> Result<Self, ProofError> {
        proof::verify(&claims.as_slice(), &proof)?;
        Ok(Self { claims, proof, proved: OnceLock::new() })
    }

    /// The claims as the operator stated them.
    pub fn claims(&self) -> &[Claim] {
        &self.claims
    }

    /// The proof.
    pub fn proof(&self) -> &[u8] {
        &self.proof
    }

    /// Whether the bundle proves the hashing of `claim`, whose arithmetic is redone on its own figures. A top-up of the
    /// escrow since the operator saw the stream so spoils nothing.
    pub fn covers(&self, claim: &Claim) -> Coverage {
        self.proved.get_or_init(|| Facts::of(&self.claims)).cover(claim)
    }
}
