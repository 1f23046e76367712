//! What a server has acknowledged outlives it.

mod support;

use std::time::Duration;

use proofhouse_bench::Workload;
use proofhouse_proto::v1::JobState;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use support::Server;
use support::jobs::{audit, job, service, watch_until};
use tempfile::TempDir;
use tokio::time::sleep;

#[tokio::test]
async fn every_acknowledged_job_is_in_one_bundle_whenever_the_server_is_killed() {
    let rounds = std::env::var("PROOFHOUSE_KILLS").map_or(8, |rounds| rounds.parse().unwrap());
    let (data, mut random, mut workload) = (TempDir::new().unwrap(), StdRng::seed_from_u64(1), Workload::new(1));
    let (options, mut jobs) = (["--data-dir", data.path().to_str().unwrap()], Vec::new());
    for round in 0..rounds {
        let server = Server::start(&options);
        let mut service = service(&server);
        let load = async {
            for number in 0.. {
                let (id, check) = (format!("{round}-{number}"), workload.chain(20));
                service.submit_job(job(&id, std::slice::from_ref(&check))).await.unwrap();
                jobs.push((id, check));
                sleep(Duration::from_millis(10)).await;
            }
        };
        tokio::select! {
            () = load => {}
            () = sleep(Duration::from_millis(random.random_range(0..400))) => drop(server),
        }
    }
    let server = Server::start(&options);
    // In each round, one job may have been stored and not acknowledged.
    let claims = audit(&mut service(&server), &jobs).await;
    assert!(!jobs.is_empty() && (jobs.len()..=jobs.len() + rounds).contains(&claims));
    println!("{} jobs over {rounds} kills", jobs.len());
}

#[tokio::test]
async fn sigterm_stops_a_server_in_mid_proof_and_the_next_takes_the_job_up() {
    let (data, jobs) = (TempDir::new().unwrap(), [("long".to_owned(), Workload::new(2).chain(1 << 14))]);
    let options = ["--data-dir", data.path().to_str().unwrap()];
    let server = Server::start(&options);
    service(&server).submit_job(job("long", &[jobs[0].1.clone()])).await.unwrap();
    watch_until(&mut service(&server), "long", JobState::Proving).await;
    tokio::task::spawn_blocking(move || server.stop()).await.unwrap();
    let server = Server::start(&options);
    assert_eq!(audit(&mut service(&server), &jobs).await, 1);
}

#[tokio::test]
async fn a_version_1_data_directory_keeps_its_bundle_and_finishes_its_job() {
    let data = TempDir::new().unwrap();
    std::fs::write(data.path().join("proofhouse.sqlite"), include_bytes!("stored/version-1.sqlite")).unwrap();
    let server = Server::start(&["--data-dir", data.path().to_str().unwrap()]);
    let mut service = service(&server);
    for (id, sequence) in [("proved", 1), ("waiting", 2)] {
        assert_eq!(watch_until(&mut service, id, JobState::Done).await.sequence, Some(sequence));
    }
    assert_eq!(audit(&mut service, &[]).await, 2);
}
