//! A round of consensus and a Pulse of transfers, at 100 validators.

use proofhouse_verifier::pulse::lanes::{LaneCertificates, Shard};
use proofhouse_verifier::pulse::messages::approval;
use proofhouse_verifier::{Check, Judge, Verdict};
use rayon::prelude::*;

use super::checks::wire_bytes;
use super::comparison::{Comparison, HASH_BASED};
use super::error::{Result, ensure_correct};
use super::peers;
use super::setup::BenchSetup;
use super::size::RunSize;
use super::timing::RunTime;
use crate::Workload;
use crate::pulse::{CHAIN, Transfers};
use crate::results::{Group, Row};

pub const ROUND: &str = "consensus-round";
pub const TRANSFERS: &str = "pulse";

const VALIDATORS: usize = 100;

/// For each other validator's header: its author's signature, a vote, and its certificate. Only a full run has all 99 headers.
pub fn round(setup: &BenchSetup) -> Result<Vec<Row>> {
    let validators = Workload::new(0).validators(VALIDATORS);
    let of_header = |author: usize| {
        let [header, vote, certified] =
            [0, 1, 2].map(|message| std::array::from_fn(|at| if at == 0 { message } else { author as u8 }));
        [validators.lone(author, header), validators.lone(author, vote), validators.quorum(certified)]
            .map(Check::Quorum)
    };
    let headers = if setup.size == RunSize::Full { VALIDATORS - 1 } else { 4 };
    let checks = Vec::from_par_iter((1..=headers).into_par_iter().flat_map_iter(of_header));
    let signatures = headers * (2 + validators.voters().len());
    measure(setup, [ROUND, "signature"], signatures, &checks, &|judge| judge.judge(&checks))
}

/// 512 transfers in two batches, each with 67 approvals. The peer is given the lanes' checks ready made, and we are not.
pub fn transfers(setup: &BenchSetup) -> Result<Vec<Row>> {
    let mut workload = Workload::new(0);
    let validators = workload.validators(VALIDATORS);
    let (all, shard) = (workload.transfers(&[256, 256], &validators), Shard::new(CHAIN, 0, 0, &validators.committee));
    let authorizations = Vec::from_iter(all.transfers.iter().map(|(check, _)| Check::Transaction(check.clone())));
    let checks = [&authorizations, certificates(&shard, &all).checks()].concat();
    measure(setup, [TRANSFERS, "transfer"], authorizations.len(), &checks, &|judge| {
        let lanes = certificates(&shard, &all);
        [judge.judge(&authorizations), lanes.verdicts(&judge.judge(lanes.checks()))].concat()
    })
}

fn certificates<'a>(shard: &'a Shard, all: &'a Transfers) -> LaneCertificates<'a> {
    let mut lanes = LaneCertificates::new(shard);
    for (index, (check, input)) in all.transfers.iter().enumerate() {
        lanes.add(&approval(&check.claim.body.digest(), &[*input]), &all.certificate(index));
    }
    lanes
}

/// The peers on the checks, and each runner with a new judge. The checks are `count` units, and all are valid.
fn measure(
    setup: &BenchSetup,
    [name, unit]: [&str; 2],
    count: usize,
    checks: &[Check],
    judge_all: &(dyn Fn(&Judge) -> Vec<Verdict> + Sync),
) -> Result<Vec<Row>> {
    let (count, check_bytes) = (count as u64, wire_bytes(checks) as f64 / count as f64);
    let template =
        Row { group: Group::Verdicts, workload: name.into(), unit: unit.into(), count, check_bytes, ..Row::default() };
    let mut comparison = Comparison::new(setup, HASH_BASED);
    for peer in [peers::LEDGER, peers::BEST_DUAL] {
        comparison.add_peer(peer.name, template.clone(), move || peer.run(checks, |_| true));
    }
    for runner in &setup.runners {
        comparison.add(runner, template.clone(), move || {
            let judge = Judge::new(runner.fleet.engine());
            let (verdicts, run_time) = RunTime::of(|| judge_all(&judge));
            ensure_correct(verdicts.iter().all(|verdict| *verdict == Verdict::Valid), &runner.name)?;
            Ok((run_time, judge.signatures_verified() / 2))
        });
    }
    comparison.rows()
}
