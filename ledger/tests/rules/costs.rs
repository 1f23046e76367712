//! The hashes and the memory that limits are counted in.

use proofhouse_bench::Workload;
use proofhouse_ledger::rules::authorization::{KeySignature, PublicKey};
use proofhouse_ledger::rules::storage::Leaf;
use proofhouse_ledger::{Check, Scheme};

use crate::support::{authorization, batch, signature};

#[test]
fn each_kind_counts_its_hashes_and_its_bytes() {
    let mut workload = Workload::new(1);
    let policy = 32 + 17_088 + 2 * (1312 + 2420) + 3 * (size_of::<PublicKey>() + size_of::<KeySignature>()) + 60;
    let cases = [
        (workload.chain(7), 7, 0),
        (workload.jump(63, 8, 21), 5 + 1 + 3, 3 * 32),
        (workload.storage(8, 2, 300), 1 + 2 * (1 + 3 + 3), 2 * (size_of::<Leaf>() + 300 + 3 * 32)),
        (workload.inclusion(8, 121), 2 + 3, 121 + 3 * 32),
        (workload.inclusion(8, 120), 1 + 3, 120 + 3 * 32),
        (workload.log(7, 8), 3 + 2, 4 * 32),
        (workload.cohort(8), 1 + 2 * 3, 3 * 64),
        (workload.state(5, true), 1 + 5, 5 * 32),
        (Check::Signature(signature(Scheme::MlDsa44, 196)), 99 + 2, 1312 + 10 + 196 + 2420),
        (Check::Signature(signature(Scheme::SlhDsa128s, 182)), 2158 + 3, 32 + 10 + 182 + 7856),
        (Check::Authorization(authorization()), 6296 + 2 * 100, policy + 20),
        (Check::Batch(batch(5)), 2 * 5 + 6296 + 2 * 100, policy + 5 * 32),
    ];
    for (index, (check, hashes, on_heap)) in cases.into_iter().enumerate() {
        assert_eq!(
            (check.hashes(), check.bytes() as usize),
            (Ok(hashes), size_of::<Check>() + on_heap),
            "case {index}"
        );
    }
}
