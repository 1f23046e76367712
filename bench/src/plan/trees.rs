//! How long one proof of much work takes, and how many cores finish it in time.

use proofhouse_batch::schedule::{Cost, Costs, Kind, Work};
use proofhouse_batch::simulation::{run_tree, workers_for};
use serde::Serialize;

use super::Load;
use crate::report::Table;
use crate::report::units::{bytes, figure, whole};
use crate::results::{Group, Results, Row, Scope};

/// A proof has at most 2²⁴ claims, and a signed settlement is two.
const MAX_COUNT: u64 = 1 << 23;

/// What one proof covers, and when it is due. Both are in seconds.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Deadline {
    /// The span of the load that goes into one proof.
    pub span: f64,
    /// The time in which it must be proved.
    pub within: f64,
}

/// For each workload of a load, its tree of proofs.
#[derive(Debug, Serialize)]
pub struct Trees {
    #[serde(flatten)]
    deadline: Deadline,
    proofs: Vec<Tree>,
}

#[derive(Debug, PartialEq, Serialize)]
struct Tree {
    workload: &'static str,
    count: u64,
    leaves: usize,
    /// With a core for each piece.
    least_seconds: f64,
    /// The fewest that meet the deadline, if any number does.
    cores: Option<usize>,
    /// Between the server and its workers: the checks, and the pieces.
    traffic_bytes: f64,
}

impl Trees {
    /// Leaves out a workload that was not measured on one core.
    pub fn new(results: &Results, Load { settlements, deals, signatures }: Load, deadline: Deadline) -> Self {
        // Each unit's work, as the scheduler counts it.
        let demands = [
            ("settlement", settlements, Kind::Chains, 524),
            ("storage", deals, Kind::Trees, 196),
            ("signed-settlement", settlements + signatures, Kind::Signatures, 7900),
        ];
        let tree = |(workload, rate, kind, hashes): (&'static str, f64, Kind, u64)| {
            let is_it =
                |row: &&Row| (row.scope, row.group, &*row.workload) == (Scope::OneCore, Group::Proofs, workload);
            let row = results.rows.iter().filter(is_it).min_by(|a, b| a.time.median.total_cmp(&b.time.median))?;
            // The nodes are taken to be as much slower or quicker than on the reference core as the leaves are.
            let slower = row.time.median / hashes as f64 / Costs::CORE.0[kind as usize].per_hash;
            let costs =
                Costs(Costs::CORE.0.map(|cost| Cost { fixed: cost.fixed * slower, per_hash: cost.per_hash * slower }));
            let count = Some((rate * deadline.span).ceil() as u64).filter(|count| (1..=MAX_COUNT).contains(count))?;
            let work = Work::of(kind, count * hashes);
            let run = run_tree(work, costs, usize::MAX);
            Some(Tree {
                workload,
                count,
                leaves: run.leaves,
                least_seconds: run.seconds,
                cores: workers_for(work, costs, deadline.within),
                traffic_bytes: count as f64 * row.check_bytes + run.piece_bytes as f64,
            })
        };
        Self { deadline, proofs: demands.into_iter().filter_map(tree).collect() }
    }

    /// Its table.
    pub fn table(&self) -> Table {
        let Deadline { span, within } = self.deadline;
        let row = |tree: &Tree| {
            vec![
                tree.workload.into(),
                whole(tree.count as f64),
                whole(tree.leaves as f64),
                format!("{} s", figure(tree.least_seconds)),
                tree.cores.map_or("no number".into(), |cores| whole(cores as f64)),
                bytes(tree.traffic_bytes),
            ]
        };
        let columns = ["Workload", "Count", "Leaves", "Least time", "Cores to be in time", "Traffic"];
        Table::new(
            &format!("One proof of {span} s of the load, due in {within} s"),
            &columns,
            self.proofs.iter().map(row),
        )
        .with_note(
            "Simulated from one core's measured rate, with no time for the network. The least time is with a core for \
                 each leaf. The traffic is the checks and the pieces, between the server and its workers.",
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::example_row;

    #[test]
    fn more_time_needs_fewer_cores_and_too_little_cannot_be_met() {
        let results = Results {
            rows: vec![example_row(Group::Proofs, "settlement", Scope::OneCore, 0.005)],
            ..Results::default()
        };
        let load = Load { settlements: 12_000.0, deals: 5.0, signatures: 0.0 };
        let [short, long, longest] =
            [1.0, 60.0, 1000.0].map(|within| Trees::new(&results, load, Deadline { span: 10.0, within }).proofs);
        assert_eq!((short.len(), short[0].count, short[0].cores, longest[0].cores), (1, 120_000, None, Some(1)));
        // The leaves take 600 s in all.
        assert!((11..=16).contains(&long[0].cores.unwrap()), "{long:?}");
    }
}
