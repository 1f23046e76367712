//! Two servers, workers and NATS, as real processes on loopback.

mod support;

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use futures_util::StreamExt;
use proofhouse_batch::cluster::{Access, Link, Report, encode};
use proofhouse_bench::Workload;
use proofhouse_proto::v1::{self, JobState};
use proofhouse_verifier::Check;
use support::jobs::{audit, job, service, watch_until};
use support::{Server, proofhouse, signal};
use tempfile::TempDir;
use tokio::time::sleep;

struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

struct Cluster {
    servers: [Server; 2],
    nats: Option<(Process, TempDir)>,
    port: String,
    workload: Workload,
    jobs: [Vec<(String, Check)>; 2],
}

/// NATS with an empty store, and the port that it took.
fn nats(port: &str) -> std::io::Result<((Process, TempDir), String)> {
    let (store, mut command) = (TempDir::new()?, Command::new("nats-server"));
    command.args(["-js", "-a", "127.0.0.1", "-p", port, "-sd"]).arg(store.path()).stderr(Stdio::piped());
    let mut process = Process(command.spawn()?);
    let mut log = BufReader::new(process.0.stderr.take().unwrap()).lines().map_while(Result::ok);
    let port = log.find_map(|line| Some(line.split_once("client connections on 127.0.0.1:")?.1.to_owned())).unwrap();
    std::thread::spawn(move || log.for_each(drop));
    Ok(((process, store), port))
}

impl Cluster {
    fn start() -> Option<Self> {
        let (nats, port) = match nats("-1") {
            Ok(started) => started,
            Err(error) if std::env::var_os("PROOFHOUSE_TEST_ALL").is_some() => panic!("nats-server: {error}"),
            Err(error) => {
                eprintln!("skipped: nats-server cannot be run: {error}");
                return None;
            }
        };
        let servers = [(); 2].map(|()| Server::start(&["--no-local-proving", "--nats", &format!("127.0.0.1:{port}")]));
        Some(Self { servers, nats: Some(nats), port, workload: Workload::new(1), jobs: Default::default() })
    }

    fn worker(&self) -> Process {
        let options = ["worker", "--threads", "1", "--lease", "1s", "--nats", &format!("127.0.0.1:{}", self.port)];
        Process(proofhouse().args(options).stderr(Stdio::null()).spawn().unwrap())
    }

    /// Gives each server a job with a bundle of its own, and waits until the workers have had time to start on them.
    async fn submit(&mut self, id: &str, steps: u64) {
        for (server, jobs) in self.servers.iter().zip(&mut self.jobs) {
            let check = self.workload.chain(steps);
            let request = v1::SubmitJobRequest { exclusive: true, ..job(id, std::slice::from_ref(&check)) };
            service(server).submit_job(request).await.unwrap();
            jobs.push((id.into(), check));
        }
        watch_until(&mut service(&self.servers[1]), id, JobState::Proving).await;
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
    signal(&frozen.0, "STOP");
    let _workers = [(); 2].map(|()| cluster.worker());
    cluster.audit().await;
    signal(&frozen.0, "CONT");

    cluster.submit("wiped", 1 << 14).await;
    drop(cluster.nats.take());
    cluster.nats = Some(nats(&cluster.port).unwrap().0);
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
async fn a_workers_bad_proof_is_never_published() {
    let Some(mut cluster) = Cluster::start() else { return };
    let honest = cluster.worker();
    cluster.submit("first", 10).await;
    cluster.audit().await;
    let request = v1::GetBundleRequest { sequence: 1, ..Default::default() };
    let of_other_claims =
        service(&cluster.servers[0]).get_bundle(request).await.unwrap().into_inner().bundle.unwrap().proof;

    // The servers still count the frozen worker, so they hand out tasks, which the liar takes.
    signal(&honest.0, "STOP");
    let link =
        Link::connect(Access { url: format!("127.0.0.1:{}", cluster.port), ..Default::default() }).await.unwrap();
    let tasks = link.tasks(Duration::from_secs(1)).await.unwrap();
    cluster.submit("second", 10).await;
    for proof in [of_other_claims, vec![0; 100], Vec::new()] {
        let message = tasks
            .batch()
            .max_messages(1)
            .expires(Duration::from_secs(30))
            .messages()
            .await
            .unwrap()
            .next()
            .await
            .unwrap()
            .unwrap();
        let report = encode(&Report { worker: "liar".into(), proof: Ok(proof) });
        link.put(&Link::report(message.subject.rsplit('.').next().unwrap()), &report).await.unwrap();
        message.double_ack().await.unwrap();
    }
    signal(&honest.0, "CONT");
    cluster.audit().await;
}
