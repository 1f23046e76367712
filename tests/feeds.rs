//! From a job on a server to a validator's files, by the command line alone.

mod support;

use proofhouse_bench::Workload;
use proofhouse_proto::v1;
use support::{Folder, Server};

fn with_checks(count: u64) -> Folder {
    let folder = Folder::new();
    for seed in 0..count {
        let check = v1::Check::from(&Workload::new(seed).chain(9));
        folder.write(&format!("checks-{seed}"), serde_json::to_string(&check).unwrap());
    }
    folder
}

#[test]
fn a_feed_is_fetched_and_followed_from_where_its_folder_ends() {
    let (folder, server, other) = (with_checks(3), Server::start(&[]), Server::start(&[]));
    let on = |server: &Server, command: &str| folder.run(&format!("{command} --server {}", server.address));
    let prove = |server, seed| on(server, &format!("prove checks-{seed} --out own-{seed} --feed shard")).ok();
    let follow = |server| on(server, "feed follow shard --out shard --once --json");
    on(&server, "feed get shard --out latest").fails(2, "shard");

    (0..2).for_each(|seed| drop(prove(&server, seed)));
    on(&server, "feed get shard --out latest").ok();
    on(&server, "feed get shard 1 --out first").ok();
    assert!(folder.read("latest") == folder.read("own-1") && folder.read("first") == folder.read("own-0"));
    on(&server, "feed get shard --out checks-0").fails(2, "is not a bundle");

    assert_eq!([follow(&server).json().len(), follow(&server).json().len()], [2, 0]);
    prove(&server, 2);
    assert_eq!(Vec::from_iter(follow(&server).json().iter().map(|line| line["sequence"].clone())), [3]);
    folder.run("verify shard/3.bundle --claims checks-2").ok();

    on(&server, "feed follow elsewhere --out shard").fails(2, "not of that feed");
    (0..3).for_each(|seed| drop(prove(&other, seed)));
    follow(&other).fails(2, "the server lacks your bundles from 1 on");
}

#[test]
fn a_job_is_named_and_its_id_takes_it_up_again() {
    let (folder, server) = (with_checks(2), Server::start(&[]));
    let run = |command: &str| folder.run(&format!("{command} --server {}", server.address));
    let first = run("prove checks-0 --out first");
    let id = run("job list --json").json()[0]["job_id"].as_str().unwrap().to_owned();
    assert!(first.err.contains(&format!("--job-id {id}")), "{first:?}");
    run(&format!("prove checks-0 --out again --job-id {id}")).ok();
    assert!(folder.read("first") == folder.read("again") && run("job list --json").json().len() == 1);
    run(&format!("prove checks-1 --out other --job-id {id}")).fails(2, "AlreadyExists");
    run("job show missing").fails(2, "--client");

    for command in ["prove checks-0 --out here", "check checks-0", "bench --quick"] {
        folder.run(&format!("{command} --token-file first")).fails(2, "--server");
    }
}
