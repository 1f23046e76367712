//! An endless run of checks whose verdicts are known, and of which no server can have seen the same twice.

use proofhouse_bench::{Signer, TRANSACTION, Workload};
use proofhouse_verifier::rules::authorization::AuthorizationCheck;
use proofhouse_verifier::{Check, Scheme};
use rayon::prelude::*;

/// One check in this many is forged.
const FORGED: usize = 97;
/// Prime, so that it pairs with every lattice key before a pair repeats.
const HASH_KEYS: usize = 251;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Kind {
    /// Dual signatures
    Dual,
    /// ML-DSA-44 signatures
    MlDsa,
    /// Jumps of 524 hashes
    Settlement,
}

pub struct Traffic {
    checks: Vec<Check>,
    /// Signing is slow, so each dual signature is a new pairing of halves that sign one message.
    hash_halves: Vec<AuthorizationCheck>,
}

impl Traffic {
    /// `keys` is the number of distinct ML-DSA keys or streams, after which they come round again.
    pub fn new(kind: Kind, keys: usize, seed: u64) -> Self {
        let workload = |index: usize| Workload::new(seed.wrapping_add(index as u64));
        let half = |index, scheme| Signer::authorize(&[workload(index).signer(scheme)], TRANSACTION, &[7; 32]);
        let check = |index| match kind {
            Kind::Dual => Check::Authorization(half(index, Scheme::MlDsa44)),
            Kind::MlDsa => workload(index).signature(&workload(index).signer(Scheme::MlDsa44)),
            Kind::Settlement => workload(index).typical_jump(512),
        };
        let hash_keys = if kind == Kind::Dual { HASH_KEYS } else { 0 };
        let hash_halves = (0..hash_keys).into_par_iter().map(|index| half(index, Scheme::SlhDsa128f)).collect();
        Self { checks: (0..keys).into_par_iter().map(check).collect(), hash_halves }
    }

    /// Check number `index`, and whether it is valid.
    pub fn check(&self, index: usize) -> (Check, bool) {
        let mut check = self.checks[index % self.checks.len()].clone();
        let forged = index % FORGED == FORGED - 1;
        match &mut check {
            Check::Authorization(check) => {
                let mut half = self.hash_halves[index % HASH_KEYS].clone();
                half.signatures[0].key_index = 1;
                half.signatures[0].signature[99] ^= u8::from(forged);
                check.claim.policy.keys.append(&mut half.claim.policy.keys);
                check.claim.policy.min_signatures = 2;
                check.signatures.append(&mut half.signatures);
            }
            Check::Signature(check) => check.claim.message[0] ^= u8::from(forged),
            _ => return (check, true),
        }
        (check, !forged)
    }
}
