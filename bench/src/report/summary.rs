//! The tables of one run.

use super::rows::{rows_of, runner, validator_rows};
use super::units::{bytes, figure, percent, seconds, whole};
use super::{Table, break_even, scheduler};
use crate::results::{Group, Proof, Results, Row, Scope, Time};

/// The machine, build and options of a run, as labelled lines.
pub fn environment(results: &Results) -> Vec<(&'static str, String)> {
    let Results { build, machine, .. } = results;
    let memory = bytes(machine.memory_bytes as f64);
    let mut lines = vec![
        ("Run", format!("{}, started {}", results.size, results.started)),
        ("Machine", format!("{}, {} threads, {memory}, {}", machine.cpu, machine.threads, machine.system)),
    ];
    lines.extend(machine.devices.iter().map(|gpu| ("GPU", format!("{}: {}, {}", gpu.id, gpu.name, gpu.driver))));
    lines.extend(results.server.clone().map(|url| ("Server", url)));
    lines.extend(results.price_per_hour.map(|price| ("Price", format!("{price} an hour"))));
    let flags = if build.flags.is_empty() { "no flags" } else { &build.flags };
    lines.push(("Build", format!("{}, commit {}", build.version, build.commit)));
    lines.push(("Compiler", format!("{}, {}, {}, {flags}", build.compiler, build.target, build.profile)));
    lines
}

/// The best that one core did at the main workloads, in a sentence each.
pub fn headlines(results: &Results) -> Vec<String> {
    let verdicts = ["settlement", "storage", "ml-dsa-44", "dual"].into_iter().filter_map(|workload| {
        let ours =
            rows_of(results, Group::Verdicts).filter(|row| row.workload == workload && row.scope == Scope::OneCore);
        let (row, peer) = (ours.last()?, results.best_peer(workload)?);
        let (each, times) = (seconds(row.time.median), against_peer(results, row));
        Some(format!("A verdict on {workload} takes {each}, which is {times} times as fast as {}.", peer.runner))
    });
    let proved = validator_rows(results);
    let proofs = ["settlement", "storage", "signed-settlement"].into_iter().filter_map(|workload| {
        let (row, proof) = proved.iter().rfind(|(row, _)| row.workload == workload)?;
        let (count, size) = (row.count as f64, bytes(proof.proof_bytes as f64));
        let [proving, verifying] = [row.time.median * count, proof.verify_seconds].map(seconds);
        Some(format!(
            "Proving {workload} × {} takes {proving}. The proof has {size}, and verifies in {verifying}.",
            whole(count)
        ))
    });
    let disturbed = results.rows.iter().filter(|row| row.is_disturbed()).count();
    let doubt = (disturbed > 0).then(|| format!("Disturbed rows, which are marked below: {disturbed}."));
    verdicts.chain(proofs).chain(doubt).collect()
}

/// Every table that has a row.
pub fn tables(results: &Results) -> Vec<Table> {
    let all = [verdicts(results), proving(results), validating(results), break_even::table(results), service(results)];
    all.into_iter().chain(scheduler::tables(&results.scheduler)).filter(|table| !table.rows.is_empty()).collect()
}

fn spread(row: &Row) -> String {
    let Time { median, least, most, runs, .. } = row.time;
    let range = format!("-{} +{}", percent(1.0 - least / median), percent(most / median - 1.0));
    let spread = if runs == 1 { "one run".into() } else { range };
    spread + if row.is_disturbed() { ", disturbed" } else { "" }
}

fn against_peer(results: &Results, row: &Row) -> String {
    let peer = results.best_peer(&row.workload).filter(|_| row.fixed_rate.is_none());
    peer.map(|peer| figure(peer.time.median / row.time.median)).unwrap_or_default()
}

/// The cells that every row in a table of rates starts with.
fn timed(results: &Results, row: &Row) -> Vec<String> {
    let [each, spread] = match row.fixed_rate {
        Some(rate) => [format!("sent at {} a second", whole(rate.into())), String::new()],
        None => [format!("{} a {}", seconds(row.time.median), row.unit), spread(row)],
    };
    vec![row.workload.clone(), runner(results, row), each, spread]
}

/// A table of rates. Each row ends with its GPUs' share, and with its cost if the machine has a price.
fn rates(results: &Results, group: Group, title: &str, header: &[&str], cells: impl Fn(&Row) -> Vec<String>) -> Table {
    let price = results.price_per_hour;
    let cost = price.map(|_| "Cost of a million");
    let header = [&["Workload", "Backend", "Median", "Spread"], header, &["On GPU"], cost.as_slice()].concat();
    let row = |row: &Row| {
        let cost = price.map(|_| results.cost_of_a_million(row).map(figure).unwrap_or_default());
        [timed(results, row), cells(row), vec![percent(row.device_share)], Vec::from_iter(cost)].concat()
    };
    Table::new(title, &header, rows_of(results, group).map(row))
}

fn verdicts(results: &Results) -> Table {
    let cells = |row: &Row| vec![figure(1.0 / row.time.median), against_peer(results, row)];
    rates(results, Group::Verdicts, "Verdicts", &["A second", "Times best peer"], cells)
        .with_note("A row is of one core unless it gives its threads. The spread is the quickest and the slowest run. \
             A disturbed row's median is 15% above its quickest run, or it lost a tenth of its time to other processes.")
}

fn proving(results: &Results) -> Table {
    let cells = |row: &Row| {
        let proof = row.proof.clone().unwrap_or_default();
        let Time { cpu, kernel, .. } = row.time;
        let overhead = format!("{} × {}", figure(proof.overhead), proof.yardstick);
        vec![whole(row.count as f64), overhead, percent(kernel / cpu), bytes(proof.peak_bytes as f64)]
    };
    rates(results, Group::Proofs, "Proving", &["Bundle", "Overhead", "In kernel", "Memory"], cells).with_note(
        "Overhead is the time over that of the peer's plain work. The keccak-asm step is a fixed yardstick, and not the \
         quickest way to hash: see the chains' rows. In kernel is the operating system's share of the CPU \
         time, mostly in handing out memory.",
    )
}

fn validating(results: &Results) -> Table {
    let row = |(row, proof): (&Row, &Proof)| {
        vec![
            row.workload.clone(),
            whole(row.count as f64),
            bytes(row.evidence_bytes(proof)),
            bytes(proof.proof_bytes as f64),
            seconds(proof.verify_seconds),
            seconds(proof.verdict_seconds),
            format!("{}, {}", seconds(proof.peer_seconds), proof.peer),
        ]
    };
    let header = ["Workload", "Bundle", "Evidence", "Proof", "Verifying it", "Our verdicts", "A peer's verdicts"];
    Table::new("What a validator gets", &header, validator_rows(results).into_iter().map(row))
        .with_note("For the whole bundle, on one core. The claims travel either way, and are in neither size.")
}

fn service(results: &Results) -> Table {
    let cells = |row: &Row| {
        let cpu = if row.scope == Scope::Remote { String::new() } else { seconds(row.time.cpu) };
        let latency = row.latency.map_or(Default::default(), |latency| {
            let refused = match latency.refused {
                0 => "0".into(),
                count => format!("{count}, 99% within {}", seconds(latency.refusal_p99)),
            };
            [seconds(latency.median), seconds(latency.p99), refused]
        });
        [&[figure(1.0 / row.time.median), against_peer(results, row), cpu][..], &latency].concat()
    };
    let header = ["A second", "Times best peer", "CPU each", "Latency", "99%", "Refused"];
    rates(results, Group::Service, "Through gRPC", &header, cells).with_note(
        "The peer has one core and no network. A local server shares its threads and CPU time with its callers, \
         and with its proofs.",
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::example_row as row;

    #[test]
    fn ratios_are_to_the_quickest_peer_and_only_the_whole_machine_has_a_cost() {
        let times = [(Scope::Peer, 9e-3), (Scope::Peer, 6e-3), (Scope::OneCore, 2e-3), (Scope::Machine, 1e-3)];
        let rows = times.map(|(scope, median)| row(Group::Verdicts, "dual", scope, median)).into();
        let table = verdicts(&Results { rows, price_per_hour: Some(7.2), ..Results::default() });
        assert_eq!(table.rows[2][3..], ["-10% +10%", "500", "3.00", "0%", ""]);
        assert_eq!(table.rows[3][4..], ["1,000", "6.00", "0%", "2.00"]);
    }

    #[test]
    fn a_fixed_rate_is_no_throughput_and_a_slowed_peer_is_flagged() {
        let mut peer = row(Group::Verdicts, "dual", Scope::Peer, 1e-3);
        let paced = Row { fixed_rate: Some(1000), ..row(Group::Service, "dual", Scope::Machine, 1e-3) };
        assert!(!peer.is_disturbed());
        peer.time.least = 7e-4;
        let results = Results { rows: vec![peer, paced], price_per_hour: Some(1.0), ..Results::default() };
        assert_eq!(verdicts(&results).rows[0][3], "-30% +10%, disturbed");
        assert_eq!(headlines(&results), ["Disturbed rows, which are marked below: 1."]);
        let cells = &service(&results).rows[0];
        assert_eq!([&cells[2], &cells[5], &cells[cells.len() - 1]], ["sent at 1,000 a second", "", ""]);
    }
}
