//! The batched form of shares.

use proofhouse_kernels::Engine;
use proofhouse_kernels::keccak::Path;
use proofhouse_ledger::data_square::{Axis, axis_message, data_root_message, share_message};
use proofhouse_ledger::{Digest, Rejection, SharePaths};

use super::hashing::{LIST_MERKLE, hash_all};

pub(super) fn rule(engine: &dyn Engine, shares: &[SharePaths<'_>]) -> Vec<Result<(), Rejection>> {
    let hash = |nodes: Vec<Digest>, message: fn(&SharePaths<'_>, &Digest) -> Vec<u8>| {
        hash_all(engine, &Vec::from_iter(shares.iter().zip(&nodes).map(|(share, node)| message(share, node))))
    };
    let climb = |leaves: Vec<Digest>, tree: usize| {
        let paths = shares.iter().zip(leaves);
        let paths =
            paths.map(|(share, leaf)| Path { leaf, rights: share.bits[tree].rights(), siblings: share.siblings[tree] });
        engine.climb(LIST_MERKLE, &Vec::from_iter(paths))
    };
    let leaves = hash_all(engine, &Vec::from_iter(shares.iter().map(|share| share_message(share.symbol))));
    let lines = hash(climb(leaves, 0), |share, row_root| axis_message(Axis::Row, share.row, row_root));
    let roots = hash(climb(lines, 1), |share, axis_root| data_root_message(share.k, axis_root));
    shares.iter().zip(roots).map(|(share, root)| share.conclude(root)).collect()
}
