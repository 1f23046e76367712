//! A job of many leaves, on real servers and workers.

mod support;

use std::process::Stdio;

use proofhouse_bench::Workload;
use proofhouse_proto::v1::{self, JobState};
use proofhouse_prover::Prover;
use proofhouse_verifier::{Backend, Check};
use support::jobs::{Service, first_change, job, service, watch_until};
use support::nats::Nats;
use support::{Folder, Process, Server, proofhouse, unless_missing};

/// Room for leaves of a few thousand hashes.
const MEMORY_MIB: u64 = 322;

fn options<'a>(more: &[&'a str]) -> Vec<&'a str> {
    [&["--threads", "1", "--max-proving-bytes", "322MiB"], more].concat()
}

/// About ten leaves, with a walk across each of the first few boundaries.
fn checks() -> Vec<Check> {
    let mut workload = Workload::new(1);
    [workload.chain(15_000)].into_iter().chain((0..60).map(|_| workload.typical_jump(500))).collect()
}

/// Waits for the job, whose proof must be the one that a single prover makes.
async fn assert_proved_as_by_one(service: &mut Service) {
    let sequence = watch_until(service, "long", JobState::Done).await.sequence.unwrap();
    let bundle = service.get_bundle(v1::GetBundleRequest { sequence, ..Default::default() }).await.unwrap();
    let alone = Prover::new(Backend::detect(), MEMORY_MIB << 20).prove(&checks()).unwrap();
    assert!(bundle.into_inner().bundle.unwrap().proof == alone.proof());
}

fn stored_pieces(folder: &Folder) -> u32 {
    let database = rusqlite::Connection::open(folder.path("data/proofhouse.sqlite")).unwrap();
    database.query_one("SELECT count(*) FROM pieces", [], |row| row.get(0)).unwrap()
}

#[tokio::test]
async fn finished_leaves_survive_a_crash_and_a_damaged_one_is_proved_again() {
    let folder = Folder::new();
    let server = folder.serve(&options(&[]));
    service(&server).submit_job(job("long", &checks())).await.unwrap();
    first_change(&mut service(&server), "long", |job| job.leaves_done >= 6).await;
    drop(server);
    let damage = "UPDATE pieces SET proof = zeroblob(length(proof)) WHERE level = 0 AND place = 4";
    assert_eq!(rusqlite::Connection::open(folder.path("data/proofhouse.sqlite")).unwrap().execute(damage, []), Ok(1));

    let server = folder.serve(&options(&[]));
    let resumed = first_change(&mut service(&server), "long", |job| job.leaves > 0).await;
    assert!(resumed.leaves_done >= 5 && resumed.leaves_done < resumed.leaves, "{resumed:?}");
    assert_proved_as_by_one(&mut service(&server)).await;
    assert_eq!(stored_pieces(&folder), 0);
}

#[tokio::test]
async fn an_urgent_job_gets_in_between_two_leaves_and_a_cancelled_one_leaves_nothing() {
    let folder = Folder::new();
    let server = folder.serve(&options(&[]));
    let mut service = service(&server);
    service.submit_job(job("long", &[Workload::new(2).chain(1 << 19)])).await.unwrap();
    first_change(&mut service, "long", |job| job.leaves_done > 0).await;
    service.submit_job(job("urgent", &[Workload::new(3).chain(9)])).await.unwrap();
    assert_eq!(watch_until(&mut service, "urgent", JobState::Done).await.sequence, Some(1));

    let explained = folder.run(&format!("job explain long --server {}", server.address)).ok();
    assert!(explained.contains(" leaves, about ") && explained.contains("proving"), "{explained}");
    service.cancel_job(v1::CancelJobRequest { job_id: "long".into(), ..Default::default() }).await.unwrap();
    service.submit_job(job("next", &[Workload::new(4).chain(9)])).await.unwrap();
    watch_until(&mut service, "next", JobState::Done).await;
    assert_eq!(stored_pieces(&folder), 0);
}

#[tokio::test]
async fn two_workers_of_which_one_is_killed_give_the_bytes_of_one() {
    let Some(nats) = unless_missing("nats-server", Nats::start("-1")) else { return };
    let url = format!("127.0.0.1:{}", nats.port);
    let server = Server::start(&options(&["--no-local-proving", "--nats", &url]));
    let worker = ["worker", "--threads", "1", "--lease", "1s", "--nats", &url];
    let [killed, _kept] = [(); 2].map(|()| Process(proofhouse().args(worker).stderr(Stdio::null()).spawn().unwrap()));
    server.get_until("/metrics", "proofhouse_workers 2");
    let mut service = service(&server);
    service.submit_job(job("long", &checks())).await.unwrap();
    first_change(&mut service, "long", |job| job.leaves_done >= 2).await;
    drop(killed);
    assert_proved_as_by_one(&mut service).await;
    server.get_until("/metrics", r#"proofhouse_bundles_total{outcome="worker_failed"} 1"#);
}
