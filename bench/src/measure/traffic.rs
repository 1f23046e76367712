//! An endless run of checks whose verdicts are known, and that no server can have seen before.

use std::time::SystemTime;

use proofhouse_verifier::{Check, Scheme};

use super::checks::{self, Make};
use crate::{Signer, TRANSACTION, Workload};

/// Past this many, checks come round again. No server remembers as many keys.
const MOST_DISTINCT: usize = 1 << 16;
/// Prime, so that each pairs with every lattice key before a pair repeats.
const HASH_KEYS: usize = 61;

#[derive(Clone, Copy)]
pub enum Source {
    Each(Make),
    /// SLH-DSA is slow to sign with, and nothing of it is remembered. So each dual signature is a new ML-DSA key's
    /// signature, paired with one of a few by SLH-DSA on the same message.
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
        let (make, hash_keys): (Make, _) = match source {
            Source::Each(make) => (make, 0),
            Source::Duals => (|seed| half(Scheme::MlDsa44, seed), HASH_KEYS),
        };
        Self {
            checks: checks::make(make, seed, count.min(MOST_DISTINCT)),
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
