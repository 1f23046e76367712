//! A Pulse's data root, from its blob.

use std::hint::black_box;

use proofhouse_verifier::data::{self, DataSquare};
use proofhouse_verifier::{Backend, Engine};
use rand::prelude::*;

use super::comparison::{Comparison, LEAVES};
use super::error::{Result, ensure_correct};
use super::peers::HASHERS;
use super::setup::BenchSetup;
use super::timing::RunTime;
use crate::results::{Group, Row};

/// A size of blob.
pub struct DataWorkload {
    pub name: &'static str,
    bytes: usize,
    /// Whether a quick run has time for it.
    pub is_quick: bool,
}

pub static WORKLOADS: [DataWorkload; 2] = [
    DataWorkload { name: "data-root-16-kib", bytes: 16 << 10, is_quick: true },
    DataWorkload { name: "data-root-2-mib", bytes: 2 << 20, is_quick: false },
];

/// The bytes that a share's hash takes, and a node's.
const MESSAGES: [&[u8]; 3] = [&[1; 23], &[1; 79], &[1; 79]];

impl DataWorkload {
    pub fn measure(&self, setup: &BenchSetup) -> Result<Vec<Row>> {
        let mut blob = vec![0; self.bytes];
        StdRng::seed_from_u64(0).fill_bytes(&mut blob);
        let root = |backend| DataSquare::new(backend, &blob).expect("a square holds it").data_root();
        let (expected, hashes) =
            (root(Backend::PORTABLE), data::hashes(data::side(self.bytes).expect("a square holds it")));
        let template = Row {
            group: Group::Verdicts,
            workload: self.name.into(),
            unit: "blob".into(),
            count: 1,
            check_bytes: self.bytes as f64,
            ..Row::default()
        };
        let mut comparison = Comparison::new(setup, LEAVES);
        // A peer only does as many hashes. It extends no line.
        for (name, hash) in HASHERS {
            let hash_all = move || {
                MESSAGES
                    .iter()
                    .cycle()
                    .take(hashes as usize)
                    .for_each(|message| _ = black_box(hash(black_box(message))));
            };
            comparison.add_peer(name, template.clone(), move || Ok(RunTime::of(hash_all).1));
        }
        // A GPU has no part in it.
        for runner in setup.runners.iter().filter(|runner| runner.fleet.reports().is_empty()) {
            comparison.add(runner, template.clone(), move || {
                let (found, run_time) = RunTime::of(|| root(runner.fleet.engine().cpu()));
                ensure_correct(found == expected, &runner.name).map(|()| (run_time, 0))
            });
        }
        comparison.rows()
    }
}
