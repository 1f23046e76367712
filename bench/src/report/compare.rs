//! Comparing two runs, row by row.

use serde::Serialize;

use super::Table;
use super::units::{figure, seconds, whole};
use crate::results::{Group, Results, Row, Scope};

/// A workload that both runs have.
#[derive(Debug, Serialize)]
pub struct Change {
    workload: String,
    runners: [String; 2],
    scope: Scope,
    counts: [u64; 2],
    seconds: [f64; 2],
    /// How many times as fast the second is.
    speedup: f64,
    /// Whether every run of one was quicker than every run of the other.
    beyond_spread: bool,
    /// Whether either has only one run, and so no spread.
    has_one_run: bool,
    /// The cost of a million units, at each run's own price.
    costs: [Option<f64>; 2],
}

/// Pairs up the rows of two runs. Rows for one core are paired by backend. Machines differ in their backends, so for
/// the whole machine the quickest row of each run is used.
pub fn changes(runs: [&Results; 2]) -> Vec<Change> {
    let [old, new] = runs;
    let counterpart = |row: &Row| match row.scope {
        Scope::Machine => new
            .best_of_machine(row.group, &row.workload)
            .filter(|_| old.best_of_machine(row.group, &row.workload).is_some_and(|best| std::ptr::eq(best, row))),
        _ => new.rows.iter().find(|other| {
            (other.group, &other.workload, other.scope) == (row.group, &row.workload, row.scope)
                && (row.scope == Scope::Remote || other.runner == row.runner)
                && (row.group != Group::Proofs || other.count == row.count)
        }),
    };
    let change = |rows @ [before, after]: [&Row; 2]| Change {
        workload: before.name(),
        runners: rows.map(|row| row.runner.clone()),
        scope: before.scope,
        counts: rows.map(|row| row.count),
        seconds: rows.map(|row| row.time.median),
        speedup: before.time.median / after.time.median,
        beyond_spread: after.time.most < before.time.least || before.time.most < after.time.least,
        has_one_run: rows.iter().any(|row| row.time.runs == 1),
        costs: [0, 1].map(|run| runs[run].cost_of_a_million(rows[run])),
    };
    old.rows.iter().filter_map(|row| Some(change([row, counterpart(row)?]))).collect()
}

/// The changes as a table.
pub fn comparison(changes: &[Change]) -> Table {
    let pair = |[old, new]: [String; 2]| if old == new { old } else { format!("{old} → {new}") };
    let row = |change: &Change| {
        let scope = match change.scope {
            Scope::Peer => " (peer)",
            Scope::Machine => ", whole machine",
            Scope::OneCore | Scope::Remote => "",
        };
        let doubt = match change {
            Change { beyond_spread: false, .. } => " (within the spread)",
            Change { has_one_run: true, .. } => " (one run)",
            _ => "",
        };
        vec![
            change.workload.clone(),
            pair(change.runners.clone()) + scope,
            pair(change.counts.map(|count| whole(count as f64))),
            seconds(change.seconds[0]),
            seconds(change.seconds[1]),
            figure(change.speedup) + doubt,
            pair(change.costs.map(|cost| cost.map(figure).unwrap_or_default())),
        ]
    };
    let header = ["Workload", "Backend", "Count", "First", "Second", "Times as fast", "Cost of a million"];
    Table::new("The second run against the first", &header, changes.iter().map(row)).with_note(
        "A peer's code is the same in both, so its change is the machine's. A whole machine is its quickest \
             backend, whether CPU or GPU.",
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::example_row as row;

    fn run(rows: &[(&str, Scope, f64)]) -> Results {
        let row = |&(name, scope, median): &(&str, _, _)| Row {
            runner: name.into(),
            ..row(Group::Verdicts, "dual", scope, median)
        };
        Results { rows: rows.iter().map(row).collect(), ..Results::default() }
    }

    #[test]
    fn core_rows_are_paired_by_backend_and_machine_rows_by_their_best() {
        let (core, machine) = (Scope::OneCore, Scope::Machine);
        let old =
            run(&[("avx2", core, 8.0), ("avx512", core, 4.0), ("avx512", machine, 2.0), ("wgpu:0", machine, 3.0)]);
        let new = run(&[("avx2", core, 7.5), ("avx2", machine, 4.0), ("cuda:0", machine, 0.5)]);
        let found = changes([&old, &new]);
        let found: Vec<_> = found.iter().map(|it| (it.runners.join(" "), it.speedup, it.beyond_spread)).collect();
        assert_eq!(found, [("avx2 avx2".into(), 8.0 / 7.5, false), ("avx512 cuda:0".into(), 4.0, true)]);
    }

    #[test]
    fn a_gap_from_a_single_run_is_not_within_the_spread() {
        let (mut old, new) = (run(&[("avx2", Scope::OneCore, 9.0)]), run(&[("avx2", Scope::OneCore, 3.0)]));
        old.rows[0].time.runs = 1;
        assert_eq!(comparison(&changes([&old, &new])).rows[0][5], "3.00 (one run)");
    }
}
