//! Claims that a proof has been checked for, and what they mean for a validator's own.

use std::collections::HashSet;
use std::sync::OnceLock;

use crate::descent::Descent;
use crate::proof::{self, ProofError};
use crate::rules::log::LogClaim;
use crate::{Claim, Rejection};

/// Claims and a proof that holds for them. Only verification makes one.
///
/// The claims are true, but need not describe the ledger: an operator can invent a stream. So never act on
/// [`Self::claims`]; ask [`Self::covers`] about a claim built from your own state.
#[derive(Debug)]
pub struct VerifiedBundle {
    claims: Vec<Claim>,
    proof: Vec<u8>,
    proved: OnceLock<HashSet<Fact>>,
}

/// What a claim says of hashing. Two claims with equal facts stand or fall together.
#[derive(Debug, PartialEq, Eq, Hash)]
enum Fact {
    Descent(Descent),
    /// One whose every field enters the hashing.
    Whole(Claim),
}

/// What a bundle says about a validator's own claim.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Coverage {
    /// The claim is valid.
    Proved,
    /// The bundle says nothing about it. It may still be valid.
    Unproved,
    /// The claim's own figures break a rule, so no evidence or bundle could make it valid.
    Rejected(Rejection),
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
        let proved = self.proved.get_or_init(|| self.claims.iter().flat_map(Fact::of).collect());
        match Fact::of(claim) {
            Ok(fact) if proved.contains(&fact) => Coverage::Proved,
            Ok(_) => Coverage::Unproved,
            Err(rejection) => Coverage::Rejected(rejection),
        }
    }
}

impl Fact {
    fn of(claim: &Claim) -> Result<Self, Rejection> {
        claim.screen()?;
        Ok(match claim {
            Claim::Chain(claim) => Self::Descent(claim.descent()),
            Claim::Settlement(claim) => Self::Descent(claim.descent()?),
            // The root of a log of no entries is not read.
            &Claim::Log(claim) if claim.old_size == 0 => {
                Self::Whole(Claim::Log(LogClaim { old_root: [0; 32], ..claim }))
            }
            _ => Self::Whole(claim.clone()),
        })
    }
}
