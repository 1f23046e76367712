//! NATS as operators set it up, and in trouble.

mod support;

use std::time::Duration;

use proofhouse_batch::cluster::NatsConnection;
use proofhouse_bench::Workload;
use proofhouse_proto::v1::JobState;
use proofhouse_verifier::Check;
use serde_json::Value;
use support::jobs::{job, service, watch_until};
use support::nats::{Nats, NatsCluster, worker};
use support::{Folder, Process, Server, unless_missing};

fn configured(config: &str) -> Option<Nats> {
    let folder = Folder::new();
    folder.write("nats.conf", config);
    unless_missing("nats-server", Nats::with("-1", &["-c", folder.0.path().join("nats.conf").to_str().unwrap()]))
}

fn server_and_worker(url: &str) -> (Server, Process) {
    (Server::start(&["--no-local-proving", "--nats", url]), worker(url))
}

/// About 19 KB each.
fn deals(count: usize) -> Vec<Check> {
    let mut workload = Workload::new(count as u64);
    (0..count).map(|_| workload.typical_deal()).collect()
}

async fn ends_as(server: &Server, id: &str, checks: &[Check], state: JobState) -> String {
    service(server).submit_job(job(id, checks)).await.unwrap();
    watch_until(&mut service(server), id, state).await.error
}

async fn stream_info(nats: &NatsConnection) -> Value {
    loop {
        let reply = nats.client.request("$JS.API.STREAM.INFO.proofhouse-v4", "".into()).await;
        match reply.map(|reply| serde_json::from_slice::<Value>(&reply.payload).unwrap()) {
            Ok(info) if info["state"]["messages"] == 0 => return info,
            _ => tokio::time::sleep(Duration::from_millis(50)).await,
        }
    }
}

/// Waits until the stream is empty, and returns its settings.
async fn emptied(url: &str) -> Value {
    let config = proofhouse_batch::cluster::NatsConfig { url: url.into(), ..Default::default() };
    let nats = NatsConnection::connect(config).await.unwrap();
    tokio::time::timeout(Duration::from_secs(60), stream_info(&nats)).await.expect("objects are left")["config"].take()
}

#[tokio::test]
async fn a_job_too_large_for_the_store_fails_and_leaves_room_for_the_next() {
    let Some(nats) = configured("jetstream { max_file_store: 1MB }") else { return };
    let url = format!("127.0.0.1:{}", nats.port);
    let (server, _worker) = server_and_worker(&url);
    assert!(ends_as(&server, "large", &deals(150), JobState::Failed).await.contains("NATS has no room"));
    // Together these pass the limit, so each must give all its room back.
    for count in 1..=8 {
        ends_as(&server, &count.to_string(), &deals(count), JobState::Done).await;
    }
    emptied(&url).await;
    assert!(server.get("/metrics").body.contains("proofhouse_nats_failures_total 8"));
}

#[tokio::test]
async fn a_report_too_large_for_the_store_ends_its_tries() {
    let Some(nats) = configured("jetstream { max_file_store: 40KB }") else { return };
    let (server, _worker) = server_and_worker(&format!("127.0.0.1:{}", nats.port));
    let error = ends_as(&server, "any", &[Workload::new(1).chain(1)], JobState::Failed).await;
    assert!(error.contains("NATS has no room"), "{error}");
}

#[tokio::test]
async fn small_payloads_a_password_and_an_account_whose_streams_need_sizes() {
    let account =
        r#"jetstream { max_file: 100MB, max_bytes_required: true }, users: [{ user: ops, password: "p@ss/word" }]"#;
    let Some(nats) = configured(&format!("max_payload: 64KB\naccounts {{ A {{ {account} }} }}")) else { return };
    let (folder, address) = (Folder::new(), format!("127.0.0.1:{}", nats.port));
    folder.write("password", "p@ss/word\r\n");
    let server = folder.serve(&[
        "--no-local-proving",
        "--nats",
        &address,
        "--nats-user",
        "ops",
        "--nats-password-file",
        "password",
    ]);
    let url = format!("nats://ops:p%40ss%2Fword@{address}");
    let _worker = worker(&url);
    ends_as(&server, "job", &deals(20), JobState::Done).await;
    assert_eq!(emptied(&url).await["max_bytes"], 64 << 20);
    let refused = folder.run(&format!("worker --nats nats://ops:hunter2@{address}"));
    assert!(refused.err.contains("authorization") && !refused.err.contains("hunter2"), "{refused:?}");
}

#[tokio::test]
async fn any_one_node_of_three_may_go_down_and_worse_trouble_shows() {
    let Some(mut nats) = unless_missing("nats-server", NatsCluster::start()) else { return };
    let (server, _worker) = server_and_worker(&nats.url());
    assert_eq!(emptied(&nats.url()).await["num_replicas"], 3);
    for node in 0..3 {
        nats.nodes[node] = None;
        ends_as(&server, &format!("without-{node}"), &deals(1), JobState::Done).await;
        nats.restart(node).unwrap();
    }
    nats.nodes = Default::default();
    server.log_line(|line| line.contains("NATS cannot be used"));
    assert_eq!(server.get_until("/readyz", "NATS cannot be used").status, 503);
    assert!(server.get("/metrics").body.contains("proofhouse_nats_up 0"));
}

#[tokio::test]
async fn a_worker_that_starts_while_the_cluster_has_no_leader_waits_for_one() {
    let Some(mut nats) = unless_missing("nats-server", NatsCluster::start()) else { return };
    nats.nodes[1..].fill_with(|| None);
    let mut worker = worker(&nats.url());
    // Its first request times out in this time.
    tokio::time::sleep(Duration::from_secs(13)).await;
    assert_eq!(worker.0.try_wait().unwrap(), None);
    (1..3).try_for_each(|node| nats.restart(node)).unwrap();
    let server = Server::start(&["--no-local-proving", "--nats", &nats.url()]);
    ends_as(&server, "job", &deals(1), JobState::Done).await;
}

#[test]
fn a_worker_that_is_too_small_does_not_start() {
    let Some(nats) = configured("") else { return };
    Folder::new()
        .run(&format!("worker --nats 127.0.0.1:{} --max-proving-bytes 400MiB", nats.port))
        .fails(2, "needs 512");
}
