//! Hashing a provider's file into its index, as `store add` does. The file is already in the page cache.

use std::hint::black_box;
use std::io::Write;
use std::ops::ControlFlow;

use proofhouse_prover::deal::hash_file;
use proofhouse_verifier::rules::storage::LEAF_BYTES;
use proofhouse_verifier::tree::{LEAF, Tree};
use rand::prelude::*;
use tempfile::NamedTempFile;

use super::timing::Lap;
use super::{Result, Rig, expect_right};
use crate::results::{Group, Row, Scope};

pub const NAME: &str = "file";

pub fn measure(rig: &Rig) -> Result<Vec<Row>> {
    let (pace, leaves) = (rig.size.pace(), rig.size.pick([1 << 10, 1 << 14, 1 << 15]));
    let (mut file, mut data) = (NamedTempFile::new()?, vec![0; leaves * LEAF_BYTES]);
    StdRng::seed_from_u64(0).fill_bytes(&mut data);
    file.write_all(&data)?;
    let plain_leaves = data.chunks(LEAF_BYTES).map(|leaf| LEAF.hash(&[leaf])).collect();
    let root = Tree::new(&proofhouse_verifier::Backend::PORTABLE, plain_leaves).root();

    let (workload, unit, count) = (NAME.into(), "4 KiB leaf".into(), leaves as u64);
    let blank = Row { group: Group::Verdicts, workload, unit, count, check_bytes: LEAF_BYTES as f64, ..Row::default() };
    // The peer hashes the leaves alone, and grows no tree.
    let by_peer = || data.chunks(LEAF_BYTES).for_each(|leaf| _ = black_box(keccak_asm::Sha3_256::digest(leaf)));
    let time = pace.time(count, || Ok(Lap::of(by_peer).1))?;
    let mut rows = vec![Row { runner: "keccak-asm".into(), scope: Scope::Peer, time, ..blank.clone() }];

    for runner in &rig.runners {
        let mut hashed = 0;
        let run = || {
            let engine = runner.fleet.engine().confirming();
            let (index, lap) = Lap::of(|| hash_file(&engine, file.path(), &|_| ControlFlow::Continue(())));
            hashed += count;
            expect_right(index?.deal.root == root, &runner.name).map(|()| lap)
        };
        let (time, devices) = runner.run("leaves", || pace.time(count, run))?;
        rows.push(runner.row(blank.clone(), time, devices.results as f64 / hashed as f64));
    }
    Ok(rows)
}
