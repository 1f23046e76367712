//! An endless sequence of checks with known verdicts. It is seeded by the clock, so that no server has them cached.

use std::time::SystemTime;

use proofhouse_verifier::{Check, Scheme};

use super::checks::{self, MakeCheck};
use crate::{Signer, TRANSACTION, Workload};

/// The sequence repeats after this many checks, which is more keys than a server caches.
const MAX_DISTINCT: usize = 1 << 16;
/// The number of SLH-DSA keys. It is prime, so each is paired with every ML-DSA key before a pair repeats.
const HASH_KEYS: usize = 61;

#[derive(Clone, Copy)]
pub enum Source {
    Each(MakeCheck),
    /// Dual signatures. Each pairs a new ML-DSA key's signature with one of a few SLH-DSA signatures on the same message.
    /// SLH-DSA is slow to sign with, and a server caches nothing of it, so reusing those does not affect the result.
    Duals,
}

pub struct Traffic {
    checks: Vec<Check>,
    hash_halves: Vec<Check>,
}

fn half(scheme: Scheme, seed: u64) -> Check {
    Check::Authorization(Signer::authorize(&[Workload::new(seed).signer(scheme)], TRANSACTION, &[7; 32]))
}

impl Traffic {
    pub fn new(source: Source, count: usize) -> Self {
        let seed = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64;
        let (make, hash_keys): (MakeCheck, _) = match source {
            Source::Each(make) => (make, 0),
            Source::Duals => (|seed| half(Scheme::MlDsa44, seed), HASH_KEYS),
        };
        Self {
            checks: checks::make(make, seed, count.min(MAX_DISTINCT)),
            hash_halves: checks::make(|seed| half(Scheme::SlhDsa128f, seed), seed, hash_keys),
        }
    }

    /// Check number `index`, which is valid unless [`checks::is_forged`] says otherwise.
    pub fn check(&self, index: usize) -> Check {
        let mut check = self.checks[index % self.checks.len()].clone();
        if let (Check::Authorization(check), Some(Check::Authorization(mut half))) =
            (&mut check, self.hash_halves.get(index % HASH_KEYS).cloned())
        {
            half.signatures[0].key_index = 1;
            check.claim.policy.keys.append(&mut half.claim.policy.keys);
            check.claim.policy.min_signatures = 2;
            check.signatures.append(&mut half.signatures);
        }
        if checks::is_forged(index) {
            checks::forge(&mut check);
        }
        check
    }
}
