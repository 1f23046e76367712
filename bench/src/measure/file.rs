//! Hashing a provider's file into its index, as `store add` does. The file is already in the page cache.

use std::hint::black_box;
use std::io::Write;
use std::ops::ControlFlow;

use proofhouse_offchain::deal::hash_file;
use proofhouse_verifier::rules::storage::LEAF_BYTES;
use proofhouse_verifier::tree::{self, LEAF};
use rand::prelude::*;
use tempfile::NamedTempFile;

use super::error::{Result, ensure_correct};
use super::setup::BenchSetup;
use super::timing::RunTime;
use crate::results::{Group, Row, Scope};

pub const NAME: &str = "file";

pub fn measure(setup: &BenchSetup) -> Result<Vec<Row>> {
    let budget = setup.size.budget();
    let leaves = setup.size.pick([1 << 10, 1 << 14, 1 << 15]);
    let mut file = NamedTempFile::new()?;
    let mut data = vec![0; leaves * LEAF_BYTES];
    StdRng::seed_from_u64(0).fill_bytes(&mut data);
    file.write_all(&data)?;
    let plain_leaves: Vec<_> = data.chunks(LEAF_BYTES).map(|leaf| LEAF.hash(&[leaf])).collect();
    let root = tree::root(&plain_leaves);

    let count = leaves as u64;
    let template = Row {
        group: Group::Verdicts,
        workload: NAME.into(),
        unit: "4 KiB leaf".into(),
        count,
        check_bytes: LEAF_BYTES as f64,
        ..Row::default()
    };
    // The peer only hashes the leaves. It builds no tree.
    let by_peer = || {
        for leaf in data.chunks(LEAF_BYTES) {
            black_box(keccak_asm::Sha3_256::digest(leaf));
        }
    };
    let time = budget.time(count, || Ok(RunTime::of(by_peer).1))?;
    let mut rows = vec![Row { runner: "keccak-asm".into(), scope: Scope::Peer, time, ..template.clone() }];

    for runner in &setup.runners {
        let mut hashed = 0;
        let run = || {
            let engine = runner.fleet.engine().confirming();
            let (index, run_time) = RunTime::of(|| hash_file(&engine, file.path(), &|_| ControlFlow::Continue(())));
            hashed += count;
            ensure_correct(index?.deal.root == root, &runner.name).map(|()| run_time)
        };
        let (time, devices) = runner.run("leaves", || budget.time(count, run))?;
        rows.push(runner.row(template.clone(), time, devices.results as f64 / hashed as f64));
    }
    Ok(rows)
}
