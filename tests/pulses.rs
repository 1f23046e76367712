//! A Pulse's checks, from outside.

mod support;

use std::path::Path;
use std::process::Command;

use proofhouse_bench::Workload;
use proofhouse_proto::v1;
use proofhouse_verifier::Check;
use serde_json::json;
use support::{Folder, Server, unless_missing};

fn lines(checks: impl IntoIterator<Item = Check>) -> String {
    checks.into_iter().map(|check| serde_json::to_string(&v1::Check::from(&check)).unwrap() + "\n").collect()
}

#[test]
fn the_example_gives_the_same_in_process_by_grpc_and_with_the_server_gone() {
    let example = Path::new(env!("CARGO_BIN_EXE_proofhouse")).with_file_name("examples").join("check_pulse");
    let run =
        |urls: &[&str]| Command::new(&example).args(urls).output().map(|ran| String::from_utf8(ran.stdout).unwrap());
    let Some(in_process) = unless_missing("the example check_pulse, which --workspace builds", run(&[])) else {
        return;
    };
    let counts = Vec::from_iter(in_process.lines().filter_map(|line| line.strip_suffix(" valid")?.split(": ").nth(1)));
    assert_eq!(counts, ["31 of 32", "32 of 32", "2 of 2", "1 of 1"]);

    let server = Server::start(&[]);
    let address = server.address.clone();
    assert_eq!(run(&[&address]).unwrap(), in_process);
    let metrics = server.get("/metrics").body;
    assert!(metrics.contains("kind=\"transaction\"") && metrics.contains("kind=\"quorum\""), "{metrics}");
    server.stop();
    assert_eq!(run(&[&address]).unwrap(), in_process);
}

#[test]
fn a_root_is_made_checked_proved_and_covered_with_a_forgery_in_it() {
    let (folder, mut workload) = (Folder::new(), Workload::new(1));
    let entries = workload.dual_entries(2, 2);
    folder.write("signatures", lines(entries.iter().map(|entry| Check::Signature(entry.into()))));
    let made = folder.run("auth-root signatures --out root --json").json().remove(0);
    let outcomes = Vec::from_iter(
        (1..=4).map(|line| json!({ "line": line, "outcome": if line == 4 { "invalid" } else { "valid" } })),
    );
    let root = hex::encode(proofhouse_bench::pulse::auth_root(entries).claim.root);
    assert_eq!(made, json!({ "root": root, "count": 4, "outcomes": outcomes }));
    assert!(
        folder.run("auth-root signatures").ok().ends_with(&format!("line 4: invalid\nroot {root}, of 4 outcomes\n"))
    );

    folder.run("prove root --out bundle").ok();
    let claim = json!({ "auth_root": { "root": root, "count": 4 } }).to_string();
    assert_eq!(folder.pipe(&claim, "verify bundle --claims -").ok(), "line 1: covered\n");
    folder.run("auth-root signatures --out signatures").fails(2, "signatures");
    folder
        .pipe(&lines([workload.chain(1)]), "auth-root -")
        .fails(2, "line 1: a root holds signature checks, and this is a chain");
}
