//! The checks that workloads are made of. Each depends only on its seed, so they can be made in parallel.

use proofhouse_proto::v1;
use proofhouse_verifier::rules::settlement::SettlementCheck;
use proofhouse_verifier::{Check, Scheme};
use prost::Message;
use rand::RngExt;
use rayon::prelude::*;

use crate::Workload;
use crate::pulse::auth_root;

/// A function that makes a valid check from a seed.
pub type MakeCheck = fn(u64) -> Check;

/// The number of keys that [`known_key`] signs with.
pub const KNOWN_KEYS: u64 = 64;

/// Makes `count` checks from consecutive seeds, starting at `first`.
pub fn make(make: MakeCheck, first: u64, count: usize) -> Vec<Check> {
    (0..count as u64).into_par_iter().map(|index| make(first.wrapping_add(index))).collect()
}

/// The checks' size in a request.
pub fn wire_bytes(checks: &[Check]) -> u64 {
    checks.iter().map(|check| v1::Check::from(check).encoded_len() as u64).sum()
}

/// A chain of 1 to 1,023 steps.
pub fn chain(seed: u64) -> Check {
    let mut workload = Workload::new(seed);
    let steps = workload.0.random_range(1..1024);
    workload.chain(steps)
}

/// A jump of 524 hashes.
pub fn settlement(seed: u64) -> Check {
    Workload::new(seed).typical_jump(512)
}

pub fn deal(seed: u64) -> Check {
    Workload::new(seed).typical_deal()
}

pub fn dual(seed: u64) -> Check {
    Workload::new(seed).dual_signature()
}

/// A share of a 2 MiB blob.
pub fn share(seed: u64) -> Check {
    Check::Share(Workload::new(seed).share(1024))
}

/// The outcomes of this many dual signatures, a tenth of which are forged.
pub fn chunk(duals: usize, seed: u64) -> Check {
    Check::AuthRoot(auth_root(Workload::new(seed).dual_entries(duals, 10)))
}

pub fn new_key(scheme: Scheme, seed: u64) -> Check {
    let mut workload = Workload::new(seed);
    let signer = workload.signer(scheme);
    workload.signature(&signer)
}

pub fn known_key(seed: u64) -> Check {
    Workload::new(seed).signature(&Workload::new(seed % KNOWN_KEYS).signer(Scheme::MlDsa44))
}

/// Whether the check at this index is forged. One in 97 is, starting with the second, so that even a short run catches
/// a verifier that accepts everything.
pub fn is_forged(index: usize) -> bool {
    index % 97 == 1
}

/// Makes a check invalid in a way that only its last hash reveals, so that it costs as much as a valid one.
pub fn forge(check: &mut Check) {
    match check {
        Check::Chain(claim) => claim.head[0] ^= 1,
        Check::Settlement(check) => {
            let mut claim = *check.claim();
            claim.value[0] ^= 1;
            *check = SettlementCheck::new(claim, check.path().to_vec()).expect("its shape is unchanged");
        }
        Check::Signature(check) => check.claim.message[0] ^= 1,
        Check::Authorization(check) => check.signatures.last_mut().expect("it is signed").signature[99] ^= 1,
        Check::Storage(check) => check.leaves.last_mut().expect("it was challenged").data[0] ^= 1,
        Check::Transaction(check) => check.signatures.last_mut().expect("it is signed").signature[99] ^= 1,
        Check::Share(check) => check.claim.symbol ^= 1,
        Check::AuthRoot(check) => check.claim.root[0] ^= 1,
        _ => unreachable!("no workload of verdicts has this kind"),
    }
}
