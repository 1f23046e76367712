//! Selecting and labelling rows, for both the tables and the charts.

use crate::results::{Group, Proof, Results, Row, Scope};

pub fn rows_of(results: &Results, group: Group) -> impl Iterator<Item = &Row> {
    results.rows.iter().filter(move |row| row.group == group)
}

fn proofs(results: &Results) -> impl Iterator<Item = (&Row, &Proof)> {
    results.rows.iter().filter_map(|row| Some((row, row.proof.as_ref()?)))
}

/// The proofs of the best backend on one core, which is measured last. Every backend makes identical proofs.
pub fn validator_rows(results: &Results) -> Vec<(&Row, &Proof)> {
    let one_core = || proofs(results).filter(|(row, _)| row.scope == Scope::OneCore);
    let best = one_core().last().map(|(row, _)| &row.runner);
    one_core().filter(|(row, _)| Some(&row.runner) == best).collect()
}

/// The row's backend or peer, and its threads if it had the whole machine.
pub fn runner(results: &Results, row: &Row) -> String {
    match row.scope {
        Scope::Peer => format!("{} (peer)", row.runner),
        Scope::Machine if results.machine.threads == 1 => format!("{}, 1 thread", row.runner),
        Scope::Machine => format!("{}, {} threads", row.runner, results.machine.threads),
        Scope::OneCore | Scope::Remote => row.runner.clone(),
    }
}
