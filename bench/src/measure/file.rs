//! Hashing a provider's file into its index, as `store add` does. The file is already in the page cache.

use std::hint::black_box;
use std::io::Write;
use std::ops::ControlFlow;

use proofhouse_offchain::deal::hash_file;
use proofhouse_verifier::rules::storage::LEAF_BYTES;
use proofhouse_verifier::tree::{self, LEAF};
use rand::prelude::*;
use tempfile::NamedTempFile;

use super::comparison::{Comparison, MainKernel};
use super::error::{Result, ensure_correct};
use super::peers::HASHERS;
use super::setup::BenchSetup;
use super::timing::RunTime;
use crate::results::{Group, Row};

pub const NAME: &str = "file";

pub fn measure(setup: &BenchSetup) -> Result<Vec<Row>> {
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
    let (data, path, mut comparison) = (&data, file.path(), Comparison::new(setup, MainKernel("leaves", 1)));
    // A peer only hashes the leaves. It builds no tree.
    for (name, hash) in HASHERS {
        let hash_all = move || data.chunks(LEAF_BYTES).for_each(|leaf| _ = black_box(hash(leaf)));
        comparison.add_peer(name, template.clone(), move || Ok(RunTime::of(hash_all).1));
    }
    for runner in &setup.runners {
        comparison.add(runner, template.clone(), move || {
            let engine = runner.fleet.engine().confirming();
            let (index, run_time) = RunTime::of(|| hash_file(&engine, path, &|_| ControlFlow::Continue(())));
            ensure_correct(index?.deal.root == root, &runner.name).map(|()| (run_time, count))
        });
    }
    comparison.rows()
}
