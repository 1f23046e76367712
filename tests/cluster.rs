//! Two servers, workers and NATS, as real processes on loopback.

mod support;

use std::time::Duration;

use futures_util::StreamExt;
use proofhouse_batch::cluster::{Heartbeat, NatsConfig, NatsConnection, Report, WorkerInfo, encode};
use proofhouse_bench::Workload;
use proofhouse_proto::v1::{self, JobState};
use proofhouse_verifier::Check;
use support::jobs::{audit, first_change, job, service};
use support::nats::{Nats, worker};
use support::{Folder, Process, Server, signal, unless_missing};
use tokio::time::sleep;

struct Cluster {
    servers: [Server; 2],
    nats: Option<Nats>,
    port: String,
    workload: Workload,
    jobs: [Vec<(String, Check)>; 2],
}

impl Cluster {
    fn start() -> Option<Self> {
        let nats = unless_missing("nats-server", Nats::start("-1"))?;
        let port = nats.port.clone();
        let servers = [(); 2].map(|()| Server::start(&["--no-local-proving", "--nats", &format!("127.0.0.1:{port}")]));
        Some(Self { servers, nats: Some(nats), port, workload: Workload::new(1), jobs: Default::default() })
    }

    fn worker(&self) -> Process {
        worker(&format!("127.0.0.1:{}", self.port))
    }

    /// Gives each server a job with a bundle of its own, and waits until the workers have had time to start on them.
    async fn submit(&mut self, id: &str, steps: u64) {
        for (server, jobs) in self.servers.iter().zip(&mut self.jobs) {
            let check = self.workload.chain(steps);
            let request = v1::SubmitJobRequest { exclusive: true, ..job(id, std::slice::from_ref(&check)) };
            service(server).submit_job(request).await.unwrap();
            jobs.push((id.into(), check));
        }
        first_change(&mut service(&self.servers[1]), id, |job| job.state() != JobState::Queued).await;
        sleep(Duration::from_millis(150)).await;
    }

    async fn audit(&self) {
        for (server, jobs) in self.servers.iter().zip(&self.jobs) {
            assert_eq!(audit(&mut service(server), jobs).await, jobs.len());
        }
    }
}

#[tokio::test]
async fn every_job_is_in_one_bundle_whatever_befalls_the_workers_and_nats() {
    let Some(mut cluster) = Cluster::start() else { return };
    let [killed, frozen] = [(); 2].map(|()| cluster.worker());
    cluster.submit("abandoned", 1 << 14).await;
    drop(killed);
    signal(&frozen, "STOP");
    let _workers = [(); 2].map(|()| cluster.worker());
    cluster.audit().await;
    signal(&frozen, "CONT");

    cluster.submit("wiped", 1 << 14).await;
    drop(cluster.nats.take());
    cluster.nats = Some(Nats::start(&cluster.port).unwrap());
    cluster.audit().await;

    cluster.submit("longer-than-its-lease", 1 << 16).await;
    cluster.audit().await;

    let mut service = service(&cluster.servers[0]);
    for round in 0..10 {
        let (id, check) = (format!("raced-{round}"), cluster.workload.chain(10));
        service.submit_job(job(&id, std::slice::from_ref(&check))).await.unwrap();
        sleep(Duration::from_millis(round * round * 3)).await;
        let request = v1::CancelJobRequest { job_id: id.clone(), ..Default::default() };
        if service.cancel_job(request).await.unwrap().into_inner().job.unwrap().state() == JobState::Done {
            cluster.jobs[0].push((id, check));
        }
    }
    cluster.submit("last", 1 << 13).await;
    cluster.audit().await;
}

#[tokio::test]
async fn servers_stop_cleanly_while_workers_have_their_bundles() {
    let Some(mut cluster) = Cluster::start() else { return };
    let _workers = [(); 2].map(|()| cluster.worker());
    cluster.submit("under-way", 1 << 16).await;
    for server in cluster.servers {
        tokio::task::spawn_blocking(move || server.stop()).await.unwrap();
    }
}

#[tokio::test]
async fn a_workers_bad_proof_is_never_published_and_gets_it_flagged() {
    let Some(mut cluster) = Cluster::start() else { return };
    let honest = cluster.worker();
    cluster.submit("first", 10).await;
    cluster.audit().await;
    let request = v1::GetBundleRequest { sequence: 1, ..Default::default() };
    let of_other_claims =
        service(&cluster.servers[0]).get_bundle(request).await.unwrap().into_inner().bundle.unwrap().proof;

    drop(honest);
    let config = NatsConfig { url: format!("127.0.0.1:{}", cluster.port), ..Default::default() };
    let nats = NatsConnection::connect(config).await.unwrap();
    let liar = WorkerInfo {
        name: "liar".into(),
        hardware: String::new(),
        threads: 64,
        slowness: 1.0,
        memory: 1 << 30,
        lease: Duration::from_secs(600),
    };
    let mut offers = nats.client.subscribe(NatsConnection::offers("liar")).await.unwrap();
    let heartbeat = Heartbeat { worker: liar, task: None, is_draining: false };
    let send_heartbeats = async {
        loop {
            nats.client.publish(NatsConnection::HEARTBEATS, encode(&heartbeat).into()).await.unwrap();
            sleep(Duration::from_millis(200)).await;
        }
    };
    let lie = async {
        for proof in [of_other_claims, vec![0; 100], Vec::new()].into_iter().cycle() {
            let task = String::from_utf8(offers.next().await.unwrap().payload.into()).unwrap();
            nats.objects
                .put(&NatsConnection::report(&task), encode(&Report::Ok(proof)).into(), &mut Vec::new())
                .await
                .unwrap();
        }
    };
    let see_it_flagged = async {
        cluster.submit("second", 10).await;
        for server in &cluster.servers {
            while !server.get("/metrics").body.contains(r#"proofhouse_worker_flagged{worker="liar"} 1"#) {
                sleep(Duration::from_millis(50)).await;
            }
        }
    };
    tokio::select! {
        _ = futures_util::future::join(send_heartbeats, lie) => {}
        () = see_it_flagged => {}
    }
    let farewell =
        Heartbeat { worker: WorkerInfo { lease: Duration::ZERO, ..heartbeat.worker }, task: None, is_draining: false };
    nats.client.publish(NatsConnection::HEARTBEATS, encode(&farewell).into()).await.unwrap();
    let _honest = cluster.worker();
    cluster.audit().await;
}

#[test]
fn a_server_that_leaves_all_proving_to_workers_is_ready_only_while_it_has_one() {
    let Some(cluster) = Cluster::start() else { return };
    let server = &cluster.servers[0];
    assert_eq!(server.get("/readyz").body, "not ready: there is no worker\n");
    let mut worker = cluster.worker();
    assert_eq!(server.get_until("/readyz", "ready\n").status, 200);
    signal(&worker, "HUP");
    signal(&worker, "TERM");
    assert!(worker.0.wait().unwrap().success());
    assert_eq!(server.get_until("/readyz", "there is no worker").status, 503);
}

/// This one listens on loopback, but reports the address that NATS has by default.
#[test]
fn nats_that_anyone_could_read_is_refused() {
    let start = |options: &[&str]| Nats::with("-1", &[&["--client_advertise", "0.0.0.0"], options].concat());
    let Some(open) = unless_missing("nats-server", start(&[])) else { return };
    let (guarded, folder) = (start(&["--auth", "secret"]).unwrap(), Folder::new());
    folder.write("token", "secret");
    let [open, guarded] = [&open, &guarded].map(|nats| format!("127.0.0.1:{}", nats.port));
    // With a data directory that cannot be made, it ends either way.
    folder.run(&format!("serve --data-dir token/data --nats {open}")).fails(2, "asks for no credentials");
    folder.serve(&["--nats", &open, "--nats-plaintext"]);
    folder.serve(&["--nats", &guarded, "--nats-token-file", "token"]);
}
