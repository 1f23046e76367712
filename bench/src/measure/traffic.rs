//! An endless sequence of checks with known verdicts. It is seeded by the clock, so that no server has them cached.

use std::time::SystemTime;

use proofhouse_verifier::rules::authorization::{KeySignature, PolicyScheme, PublicKey};
use proofhouse_verifier::{Check, Scheme};

use super::checks::{self, MakeCheck};
use crate::{Signer, TRANSACTION, Workload};

/// The sequence repeats after this many checks, which is more keys than a server caches.
const MAX_DISTINCT: usize = 1 << 16;
/// The most SLH-DSA signatures. That is more than are ever in flight, so no two equal ones meet in a batch and share their work. It is
/// prime, so each is paired with every ML-DSA key before a pair repeats.
const HASH_KEYS: usize = 8209;
const MESSAGE: [u8; 32] = [7; 32];

#[derive(Clone, Copy)]
pub enum Source {
    Each(MakeCheck),
    /// Dual signatures, all on one message.
    Duals,
}

pub struct Traffic {
    checks: Vec<Check>,
    hash_halves: Vec<Check>,
}

fn lattice_half(seed: u64) -> Check {
    Check::Authorization(Signer::authorize(&[Workload::new(seed).signer(Scheme::MlDsa44)], TRANSACTION, &MESSAGE))
}

fn hash_half(seed: u64) -> Check {
    Check::Signature(Workload::new(seed).one_time_signature(1, TRANSACTION, &MESSAGE))
}

impl Traffic {
    pub fn new(source: Source, count: usize) -> Self {
        let seed = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64;
        let (make, hash_keys): (MakeCheck, _) = match source {
            Source::Each(make) => (make, 0),
            Source::Duals => (lattice_half, count.min(HASH_KEYS)),
        };
        Self {
            checks: checks::make(make, seed, count.min(MAX_DISTINCT)),
            hash_halves: checks::make(hash_half, seed, hash_keys),
        }
    }

    /// Check number `index`, which is valid unless [`checks::is_forged`] says otherwise.
    pub fn check(&self, index: usize) -> Check {
        let mut check = self.checks[index % self.checks.len()].clone();
        if let (Check::Authorization(check), Some(Check::Signature(half))) =
            (&mut check, self.hash_halves.get(index % HASH_KEYS).cloned())
        {
            let scheme = PolicyScheme::SLH_DSA_128F;
            check.claim.policy.keys.push(PublicKey { scheme, key: half.claim.public_key });
            check.claim.policy.min_signatures = 2;
            check.signatures.push(KeySignature { key_index: 1, scheme, signature: half.signature });
        }
        if checks::is_forged(index) {
            checks::forge(&mut check);
        }
        check
    }
}
