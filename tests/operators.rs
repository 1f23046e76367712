//! An operator's second day.

mod support;

use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use proofhouse_bench::Workload;
use proofhouse_proto::v1::JobState;
use serde_json::Value;
use support::jobs::{job, service, watch_until};
use support::nats::Nats;
use support::{Folder, Server, proofhouse, signal, unless_missing};

fn append(folder: &Folder, text: &str) {
    folder.write("proofhouse.toml", [folder.read("proofhouse.toml"), text.into()].concat());
}

fn gauge(metrics: &str, name: &str) -> f64 {
    metrics.lines().find_map(|line| line.strip_prefix(&format!("proofhouse_{name} "))).expect(name).parse().unwrap()
}

#[test]
fn a_certificate_a_token_and_limits_change_under_load() {
    let folder = Folder::new();
    folder.run("grant ops --hosts 127.0.0.1,localhost --rights verify,monitor --out old.token").ok();
    folder.write("copy.crt", folder.read("proofhouse.crt"));
    folder.write("token", folder.read("old.token"));
    folder.write_checks("checks", &[Workload::new(1).chain(1 << 16)]);
    let server = folder.serve(&[]);
    let url = format!("https://{}", server.address);
    let variables = [("PROOFHOUSE_SERVER", &*url), ("PROOFHOUSE_CA", "copy.crt"), ("PROOFHOUSE_TOKEN_FILE", "token")];
    let run = |command: &str| folder.run_with(&variables, command);
    // Python has only HTTP/1.1, and holds certificates to stricter rules.
    let script = "import ssl, sys, urllib.request as r
context = ssl.create_default_context(cafile='copy.crt')
context.verify_flags |= ssl.VERIFY_X509_STRICT
request = r.Request(sys.argv[1], headers={'authorization': 'Bearer ' + open('token').read().strip()})
print(r.build_opener(r.ProxyHandler({}), r.HTTPSHandler(context=context)).open(request).read().decode())";
    let days_left = || {
        let output =
            Command::new("python3").args(["-c", script, &format!("{url}/metrics")]).current_dir(&folder.0).output();
        let output = unless_missing("python3", output)?;
        assert!(output.status.success(), "{output:?}");
        let expiry = gauge(&String::from_utf8(output.stdout).unwrap(), "certificate_expiry_seconds");
        Some(((expiry - SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs_f64()) / 86400.0).round())
    };
    assert!(days_left().is_none_or(|days| days == 365.0));

    let is_over = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            (0..2000).take_while(|_| !is_over.load(Ordering::Relaxed)).for_each(|_| _ = run("check checks").ok())
        });
        assert!(folder.run("certify --lifetime 20d").ok().contains("for 127.0.0.1, localhost, until"));
        folder.run("grant ops --out new.token").ok();
        append(&folder, "\n[limits]\nmax-check-hashes = 100000\nmax-calls = 100\n");
        assert!(server.reload().contains("reloaded"));
        std::fs::rename(folder.0.path().join("new.token"), folder.0.path().join("token")).unwrap();
        is_over.store(true, Ordering::Relaxed);
    });
    folder.run("revoke ops --keep-newest").ok();
    server.reload();
    run("check checks --token-file old.token").fails(2, "needs a token");
    assert!(server.log_line(|line| line.contains("refused a token")).contains("127.0.0.1"));
    assert!(days_left().is_none_or(|days| days == 20.0));
    assert_eq!(run("info --json").json()[0]["limits"]["max-calls"], 100);
    folder.write_checks("long", &[Workload::new(1).chain(100_001)]);
    run("check long").fails(2, "max-check-hashes is 100000");
    run("check long --local").ok();

    // Nothing of a file is applied unless all of it can be.
    let (config, key) = (String::from_utf8(folder.read("proofhouse.toml")).unwrap(), folder.read("proofhouse.key"));
    for (more, key, cause) in [("", &b"junk"[..], "key"), ("max-proving-bytes = 1", &key, "restart")] {
        folder.write("proofhouse.toml", config.replace("max-calls = 100", &format!("max-calls = 7\n{more}")));
        folder.write("proofhouse.key", key);
        let said = server.reload();
        assert!(said.contains("stay as they were") && said.contains(cause), "{said}");
        assert!(run("info").ok().lines().any(|line| line.starts_with("max-calls ") && line.ends_with(" 100")));
    }
}

#[test]
fn a_certificate_from_elsewhere_is_not_replaced() {
    let folder = Folder::new();
    folder.run("certify").fails(2, "proofhouse.toml");
    folder.run("certify --hosts prover.example").ok();
    let mut foreign = rcgen::CertificateParams::default();
    foreign.distinguished_name.push(rcgen::DnType::CommonName, "Elsewhere");
    folder.write("proofhouse.crt", foreign.self_signed(&rcgen::KeyPair::generate().unwrap()).unwrap().pem());
    folder.run("certify").fails(2, "CN=Elsewhere");
    folder.write("proofhouse.crt", rcgen::generate_simple_self_signed(["old.example".into()]).unwrap().cert.pem());
    assert!(folder.run("certify").ok().contains("for old.example"));
}

#[test]
fn a_token_expires_also_in_the_middle_of_a_call() {
    let folder = Folder::new();
    folder.run("grant lasting --feeds a,b --out lasting").ok();
    folder.run("grant past --expires 2020-01-01T00:00:00Z --out past").ok();
    let server = folder.serve(&[]);
    let follow =
        |token: &str| folder.run(&format!("feed follow a --out a --token-file {token} --server {}", server.address));
    follow("past").fails(2, "client past has expired");
    folder.run("grant brief --expires 3s --out brief").ok();
    server.reload();
    follow("brief").fails(2, "has expired");
    let listed = folder.run("tokens").ok();
    let rows = Vec::from_iter(listed.lines());
    assert!(rows[0].starts_with("CLIENT") && rows[1].contains(" a,b ") && rows[1].ends_with("never"), "{listed}");
    assert!(
        rows[2].ends_with("2020-01-01T00:00:00Z, expired") && folder.run("tokens --json").json()[2]["expired"] == true
    );
}

#[test]
fn a_follower_takes_up_the_new_token_in_its_file() {
    let folder = Folder::new();
    folder.run("grant validator --out token").ok();
    folder.write_checks("checks", &[Workload::new(1).chain(3)]);
    let server = folder.serve(&[]);
    let options = format!("--server {} --token-file token", server.address);
    let (_follower, mut lines) = folder.spawn(&format!("feed follow default --out feed {options}"));
    for sequence in 1..=2 {
        folder.run(&format!("prove checks --out bundle {options}")).ok();
        assert!(lines.next().unwrap().starts_with(&format!("feed/{sequence}.bundle")));
        folder.run("grant validator --out new").ok();
        server.reload();
        std::fs::rename(folder.0.path().join("new"), folder.0.path().join("token")).unwrap();
        folder.run("revoke validator --keep-newest").ok();
        server.reload();
    }
}

#[tokio::test]
async fn a_job_says_that_its_worker_is_silent_or_that_nats_is_down() {
    let Some(nats) = unless_missing("nats-server", Nats::start("-1")) else { return };
    let (url, folder) = (format!("127.0.0.1:{}", nats.port), Folder::new());
    let server = Server::start(&["--nats", &url, "--no-local-proving"]);
    let options = ["worker", "--name", "frozen", "--listen", "127.0.0.1:0", "--threads", "1", "--nats", &url];
    let worker = Server::listening(proofhouse().args(options), Folder::new().0);
    while server.get("/readyz").status != 200 {}
    signal(&worker.process, "STOP");
    service(&server).submit_job(job("stuck", &[Workload::new(4).chain(9)])).await.unwrap();
    let says = |text: &str| {
        let explained = || folder.run(&format!("job explain stuck --server {}", server.address)).ok();
        assert!(
            (0..300).any(|_| (std::thread::sleep(Duration::from_millis(100)), explained().contains(text)).1),
            "{text}"
        );
    };
    says("waiting    worker frozen/cpu is silent");
    drop(nats);
    says("; NATS cannot be used");
}

#[test]
fn jobs_are_submitted_listed_and_accounted_for() {
    let (folder, mut workload) = (Folder::new(), Workload::new(2));
    folder.write_checks("checks", &[workload.chain(5), workload.chain(6)]);
    let server = folder.serve(&[]);
    let run = |server: &Server, command: &str| folder.run_with(&[("PROOFHOUSE_SERVER", &server.address)], command);
    run(&server, "job submit checks --job-id first --feed a --priority 3 --deadline 1h").ok();
    run(&server, "job watch first").ok();
    assert!(server.log_line(|line| line.contains("published a bundle")).contains("first"));
    run(&server, "prove checks --job-id second --feed b --out bundle").ok();
    folder.write_checks("long", &[workload.chain(1 << 22)]);
    run(&server, "job submit long --job-id third --feed b").ok();
    run(&server, "job cancel third").ok();
    assert!(server.log_line(|line| line.contains("was cancelled")).contains("third"));
    folder.write("broken", "{}");
    run(&server, "job submit broken").fails(2, "line 1: ");
    let workers = run(&server, "worker list").ok();
    assert!(workers.starts_with("WORKER") && workers.contains(" sound "), "{workers}");
    server.stop();

    let server = folder.serve(&[]);
    let first = run(&server, "job show first --json").json().remove(0);
    let times =
        ["submit_time", "judge_time", "start_time", "end_time", "deadline"].map(|time| first[time].as_str().unwrap());
    assert!(
        times.is_sorted() && first["claims"] == 2 && first["priority"] == 3 && first["workers"]["local/cpu"] == 1,
        "{first}"
    );
    let explained = run(&server, "job explain first").ok();
    assert!(
        ["s until its verdicts", "s waiting for a worker", "s proving"].iter().all(|stage| explained.contains(stage))
    );
    let ids = |options: &str| {
        Vec::from_iter(
            run(&server, &format!("job list --json {options}")).json().iter().map(|job| job["job_id"].clone()),
        )
    };
    assert_eq!(ids("--feed b"), ["third", "second"]);
    assert_eq!(ids("--state done,failed"), ["second", "first"]);
    assert_eq!(ids("--state done --limit 1"), ["second".into(), Value::Null]);
    assert!(run(&server, "job list").ok().starts_with("JOB     CLIENT  FEED  STATE"));
    assert_eq!(run(&server, "feed list").ok(), "FEED  OLDEST  LATEST\na     1       1\nb     1       1\n");
}

#[test]
fn a_client_lists_only_the_feeds_that_it_may_read() {
    let folder = Folder::new();
    folder.write_checks("checks", &[Workload::new(3).chain(5)]);
    folder.run("grant all --out all").ok();
    folder.run("grant some --feeds b,c --out some").ok();
    let server = folder.serve(&[]);
    let run =
        |token: &str, command: &str| folder.run(&format!("{command} --token-file {token} --server {}", server.address));
    ["a", "b"].iter().for_each(|feed| _ = run("all", &format!("job submit checks --feed {feed}")).ok());
    let feeds = |token| Vec::from_iter(run(token, "feed list --json").json().iter().map(|row| row["feed"].clone()));
    assert_eq!([feeds("all"), feeds("some")], [vec!["a", "b"], vec!["b"]]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_worker_has_a_name_and_metrics_and_finishes_its_leaf() {
    let Some(nats) = unless_missing("nats-server", Nats::start("-1")) else { return };
    let (url, folder) = (format!("127.0.0.1:{}", nats.port), Folder::new());
    let server = Server::start(&["--nats", &url, "--no-local-proving"]);
    let run = |command: &str| folder.run(&format!("{command} --server {}", server.address));
    service(&server).submit_job(job("long", &[Workload::new(4).chain(1 << 18)])).await.unwrap();
    while !run("job explain long").ok().contains("waiting    no worker") {}

    let options = ["worker", "--name", "rack-7", "--listen", "127.0.0.1:0", "--threads", "1", "--nats", &url];
    let mut worker = Server::listening(proofhouse().args(options), Folder::new().0);
    assert_eq!(worker.get("/readyz").status, 200);
    assert!(
        worker.get_until("/metrics", "proofhouse_busy_workers 1").body.contains("proofhouse_proved_pieces_total 0")
    );
    assert_eq!(run("worker list --json").json()[0]["name"], "rack-7/cpu");
    signal(&worker.process, "TERM");
    assert_eq!(watch_until(&mut service(&server), "long", JobState::Done).await.workers["rack-7/cpu"], 1);
    assert!(worker.process.0.wait().unwrap().success());
}

#[tokio::test]
async fn forecasts_start_from_calibration_and_survive_a_restart() {
    let (folder, check) = (Folder::new(), [Workload::new(5).chain(2000)]);
    let forecast = async |id: &str, backend: &str| {
        let server = folder.serve(&["--backend", backend]);
        service(&server).submit_job(job(id, &check)).await.unwrap();
        watch_until(&mut service(&server), id, JobState::Done).await;
        let explained = folder.run(&format!("job explain {id} --json --server {}", server.address)).json().remove(0);
        (explained["decision"]["forecast_seconds"].as_f64().unwrap(), server)
    };
    let database = || rusqlite::Connection::open(folder.0.path().join("data/proofhouse.sqlite")).unwrap();
    let (portable, server) = forecast("first", "portable").await;
    while database().query_one("SELECT count(*) FROM forecasts", [], |row| row.get(0)) == Ok(0) {
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    server.stop();
    let slow = serde_json::json!(vec![serde_json::json!({ "fixed": 77.0, "per_hash": 1e-9 }); 4]).to_string();
    database().execute("UPDATE forecasts SET costs = ?", [slow]).unwrap();
    assert_eq!(forecast("second", "portable").await.0.round(), 77.0);
    if proofhouse_verifier::Backend::detect().name() != "portable" {
        assert!(forecast("third", "auto").await.0 < portable);
    }
}

#[tokio::test]
async fn a_data_directory_stays_within_its_bound() {
    let (folder, mut workload) = (Folder::new(), Workload::new(6));
    let server = folder.serve(&["--max-data-bytes", "1MiB"]);
    let mut count = 0;
    let refusal = loop {
        count += 1;
        match service(&server).submit_job(job(&count.to_string(), &[workload.inclusion(1, 100_000)])).await {
            Ok(_) => _ = watch_until(&mut service(&server), &count.to_string(), JobState::Done).await,
            Err(refusal) => break refusal,
        }
    };
    let metrics = server.get("/metrics").body;
    assert!(refusal.message().contains("max-data-bytes") && count > 3, "{count}: {refusal}");
    assert!((0.8e6..1.4e6).contains(&gauge(&metrics, "data_bytes")) && gauge(&metrics, "disk_free_bytes") > 0.0);
}
