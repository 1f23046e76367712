//! A Pulse's data root, from its blob.

use std::hint::black_box;

use proofhouse_verifier::data::{self, DataSquare};
use proofhouse_verifier::{Backend, Engine};
use rand::prelude::*;

use super::error::{Result, ensure_correct};
use super::setup::BenchSetup;
use super::timing::RunTime;
use crate::results::{Group, Row, Scope};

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
        let (budget, mut blob) = (setup.size.budget(), vec![0; self.bytes]);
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
        // The peer only does as many hashes. It extends no line.
        let by_peer = || {
            for message in MESSAGES.iter().cycle().take(hashes as usize) {
                black_box(keccak_asm::Sha3_256::digest(black_box(message)));
            }
        };
        let time = budget.time(1, || Ok(RunTime::of(by_peer).1))?;
        let mut rows = vec![Row { runner: "keccak-asm".into(), scope: Scope::Peer, time, ..template.clone() }];

        // A GPU has no part in it.
        for runner in setup.runners.iter().filter(|runner| runner.fleet.reports().is_empty()) {
            let run = || {
                let (found, run_time) = RunTime::of(|| root(runner.fleet.engine().cpu()));
                ensure_correct(found == expected, &runner.name).map(|()| run_time)
            };
            rows.push(runner.row(template.clone(), runner.install(|| budget.time(1, run))?, 0.0));
        }
        Ok(rows)
    }
}
