//! `bench` and `plan`, from outside. Nothing here asserts a speed.

mod support;

use proofhouse_gpu::{skipped, wgpu};
use proofhouse_hardware::discovery;
use serde_json::Value;
use support::{Folder, Server};

fn rows(results: &Value) -> &[Value] {
    results["rows"].as_array().unwrap()
}

#[test]
fn a_quick_run_has_every_workload_and_can_be_shown_compared_and_planned_with() {
    if discovery::gpu_vendors().is_some_and(|makers| !makers.is_empty()) {
        return eprintln!("skipped: this machine has a GPU, without whose driver the run would stop");
    }
    let folder = Folder::new();
    let tables = folder.run("bench --quick --price-per-hour 2 --out run").ok();
    assert!(!tables.contains("Shedding EDF"), "the scheduler is measured only if it is asked for");
    assert_eq!(folder.run("bench show run.json").ok(), tables);
    assert!(tables.contains("Cost of a million") && folder.read("run.html").starts_with(b"<!DOCTYPE html>"));
    folder.run("bench --quick --out run.json").fails(2, "run.json exists");

    let results: Value = serde_json::from_slice(&folder.read("run.json")).unwrap();
    assert!(results["build"]["compiler"].as_str().unwrap().starts_with("rustc 1."));
    for (group, workload, runner) in [
        ("verdicts", "chains", "p3-keccak"),
        ("verdicts", "ml-dsa-87", "libcrux-ml-dsa"),
        ("verdicts", "slh-dsa-128s", "fips205"),
        ("verdicts", "dual", "portable"),
    ] {
        let is_it = |row: &Value| row["group"] == group && row["workload"] == workload && row["runner"] == runner;
        assert!(rows(&results).iter().any(is_it), "{workload} on {runner}");
    }

    let changes = folder.run("bench compare run.json run.json --json").json();
    assert!(changes.len() > 50 && changes.iter().all(|change| change["speedup"] == 1.0));

    let plan = &folder.run("plan run.json --settlements 12000 --deals 200000 --round 1h --json").json()[0];
    let ways = plan["extrapolated"].as_array().unwrap();
    assert_eq!(ways.len(), 3);
    assert!(ways.iter().all(|way| way["monthly_cost"] == way["machines"].as_f64().unwrap() * 2.0 * 730.0));
}

#[test]
fn a_remote_server_gets_verdicts_to_give_and_no_jobs_unless_they_are_named() {
    let (folder, server) = (Folder::new(), Server::start(&[]));
    let bench = |options: &str| folder.run(&format!("bench --quick --json --server {} {options}", server.address));
    let results = &bench("--only settlement,job --checks 300 --rate 100000 --out load").json()[0];
    let [row] = rows(results) else { panic!("{results}") };
    assert_eq!((&row["scope"], &row["count"], &row["latency"]["refused"]), (&"remote".into(), &75.into(), &0.into()));
    bench("--only jobs").fails(2, "--only service/jobs");
    bench("--only proofs").fails(2, "It has service/settlement");
    folder.run("plan load.json --settlements 1").fails(2, "no local run of service/settlement");
}

#[test]
fn the_scheduler_is_measured_when_it_is_asked_for() {
    let folder = Folder::new();
    let tables = folder.run("bench --quick --backend portable --only scheduler/pol,decisions --out run").ok();
    assert!(tables.contains("| 1 core, overload") && tables.contains("10,000 tiny, exclusive jobs"), "{tables}");
    assert_eq!(folder.run("bench show run.json").ok(), tables);

    let server = Server::start(&[]);
    let results =
        &folder.run(&format!("bench --quick --json --server {} --only scheduler/replay", server.address)).json()[0];
    let replay = &results["scheduler"]["replay"];
    assert!(replay["workers"].as_u64() >= Some(1) && replay["simulated_rate"].as_f64() > Some(0.0), "{replay}");
}

#[test]
fn a_server_that_refuses_everything_is_no_result() {
    let server = Server::start(&["--max-check-hashes", "1"]);
    let command = format!("bench --quick --only settlement --checks 8 --server {}", server.address);
    Folder::new().run(&command).fails(2, "max-check-hashes is 1");
}

#[test]
fn a_pinned_gpu_does_all_of_its_rows() {
    let Ok(_) = wgpu::find().map_err(skipped) else { return };
    let results = &Folder::new().run("bench --quick --json --backend wgpu --only chains,file").json()[0];
    assert!(results["machine"]["devices"][0]["driver"].is_string());
    assert_eq!(rows(results).iter().filter(|row| row["runner"] == "wgpu").count(), 2);
    assert!(rows(results).iter().all(|row| row["device_share"] == f64::from(row["runner"] == "wgpu")), "{results}");
}

#[test]
fn a_file_or_a_load_that_cannot_be_planned_with_says_why() {
    let folder = Folder::new();
    folder.write("later.json", r#"{"bench_version": 2}"#);
    folder.write("other.json", r#"{"version": 1}"#);
    folder.run("plan later.json --settlements 1").fails(2, "it is in format 2");
    folder.run("plan other.json --settlements 1").fails(2, "not the JSON that `proofhouse bench` writes");
    folder.run("plan other.json").fails(2, "give a load");
    folder.run("plan other.json --settlements 12,000").fails(2, "a plain number");
    folder.run("plan other.json --deals 5").fails(2, "--round");
}
