//! What an operator sees: estimates, explanations, metrics, readiness, logs and the status page.

mod support;

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::SystemTime;

use proofhouse_bench::Workload;
use proofhouse_proto::Client;
use proofhouse_proto::v1::{self, JobState};
use proofhouse_verifier::Check;
use proofhouse_verifier::rules::chain::ChainClaim;
use serde_json::Value;
use support::jobs::{Service, first_change, job, service, watch_until};
use support::{Folder, Server, proofhouse, unless_missing};
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::{HealthCheckRequest, health_client::HealthClient};

const ALERTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docker/alerts.yaml");

/// A server that is at a job of several minutes, while two others wait on feeds of their own.
async fn busy_server() -> (Server, Service) {
    // The first leaf keeps the worker for long enough, and still notices a cancellation soon.
    let server = Server::start(&["--backend", "portable", "--threads", "1", "--max-proving-bytes", "400MiB"]);
    let mut workload = Workload::new(1);
    let mut service = service(&server);
    service.submit_job(job("long", &[workload.chain(1 << 20)])).await.unwrap();
    watch_until(&mut service, "long", JobState::Proving).await;
    for (id, priority) in [("poor", 1), ("rich/1", 1000)] {
        let request = v1::SubmitJobRequest { feed: format!("{id}-feed"), priority, ..job(id, &[workload.chain(9)]) };
        service.submit_job(request).await.unwrap();
        first_change(&mut service, id, |job| job.estimated_finish.is_some()).await;
    }
    (server, service)
}

async fn finish_the_others(service: &mut Service) {
    service.cancel_job(v1::CancelJobRequest { job_id: "long".into(), ..Default::default() }).await.unwrap();
    for id in ["rich/1", "poor"] {
        watch_until(service, id, JobState::Done).await;
    }
}

#[tokio::test]
async fn a_job_shows_its_progress_its_finish_and_why_it_was_chosen() {
    let (started, (server, mut service)) = (SystemTime::now(), busy_server().await);
    let long = first_change(&mut service, "long", |job| job.progress > 0.0).await;
    assert!(long.progress < 1.0 && SystemTime::try_from(long.estimated_finish.unwrap()).unwrap() > started);
    let run = |command: &str| Folder::new().run(&format!("job {command} --server {}", server.address));
    assert!(run("show poor").ok().contains("s left"));
    assert!(run("explain poor").ok().contains("waiting    behind job long on worker local/cpu"));
    run("explain unknown").fails(2, "no job");

    finish_the_others(&mut service).await;
    let explained = run("explain rich/1 --json").json().remove(0);
    assert_eq!((&explained["job"]["progress"], &explained["job"]["estimated_finish"]), (&1.0.into(), &Value::Null));
    let moves = explained["decision"]["moves"].as_array().unwrap();
    assert_eq!((&moves[0]["feed"], &moves[0]["taken"]), (&"rich/1-feed".into(), &true.into()));
    assert_eq!((&moves[1]["feed"], &moves[1]["taken"]), (&"poor-feed".into(), &false.into()));
    let text = run("explain rich/1").ok();
    assert!(
        text.lines().any(|line| line.starts_with('*') && line.ends_with("1 job of rich/1-feed on local/cpu")),
        "{text}"
    );
}

/// Every name in a file that starts with `proofhouse_`.
fn metric_names(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| word.starts_with("proofhouse_"))
}

#[tokio::test]
async fn metrics_count_what_happened_and_have_all_that_the_dashboard_and_the_alerts_ask_for() {
    let (server, mut service) = busy_server().await;
    assert!(server.get("/metrics").body.contains("\nproofhouse_waiting_jobs 2.0\n"));
    let client = Client::new(&server.address, Default::default()).unwrap();
    for steps in [3, 4, u64::MAX] {
        client.verify(&Check::Chain(ChainClaim { head: [1; 32], value: [2; 32], steps })).await;
    }
    finish_the_others(&mut service).await;
    let metrics = server.get_until("/metrics", "proofhouse_proof_bytes_count 2").body;
    for line in [
        r#"proofhouse_verdicts_total{kind="chain",outcome="valid",backend="portable"} 3"#,
        r#"proofhouse_verdicts_total{kind="chain",outcome="invalid",backend="portable"} 2"#,
        r#"proofhouse_verdicts_total{kind="chain",outcome="refused",backend="none"} 1"#,
        r#"proofhouse_jobs_total{outcome="done"} 2"#,
        r#"proofhouse_jobs_total{outcome="cancelled"} 1"#,
        r#"proofhouse_worker_flagged{worker="local/cpu"} 0"#,
        "proofhouse_verdict_seconds_count 3",
        "proofhouse_batch_checks_count 2",
        "proofhouse_waiting_jobs 0.0",
    ] {
        assert!(metrics.lines().any(|found| found == line), "{line} is not in {metrics}");
    }
    assert!(!metrics.contains("poor") && metrics.ends_with("# EOF\n"));

    // Those of devices and of TLS have no samples here. `gpus.rs` and `operators.rs` see them.
    let asked = [include_str!("../docker/dashboard.json"), include_str!("../docker/alerts.yaml")];
    for name in asked
        .into_iter()
        .flat_map(metric_names)
        .filter(|name| !name.contains("_device_") && !name.contains("_certificate_"))
    {
        assert!(metric_names(&metrics).any(|found| found == name), "there is no {name}");
    }
}

#[test]
fn prometheus_takes_the_alerts_and_the_dashboards_queries() {
    let dashboard: Value = serde_json::from_str(include_str!("../docker/dashboard.json")).unwrap();
    let targets = dashboard["panels"].as_array().unwrap().iter().flat_map(|panel| panel["targets"].as_array().unwrap());
    let rule = |target: &Value| serde_json::json!({ "alert": "Panel", "expr": target["expr"].as_str().unwrap().replace("$__rate_interval", "1m") });
    let (folder, rules) = (Folder::new(), Vec::from_iter(targets.map(rule)));
    folder.write("panels", serde_json::json!({ "groups": [{ "name": "panels", "rules": rules }] }).to_string());
    let tests = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/alerts.yaml");
    for arguments in [
        ["check", "rules", "--lint=none", "panels"],
        ["check", "rules", "--lint=all", ALERTS],
        ["test", "rules", "--", tests],
    ] {
        let ran = Command::new("promtool").args(arguments).current_dir(&folder.0).output();
        let Some(output) = unless_missing("promtool", ran) else { return };
        assert!(output.status.success(), "{output:?}");
    }
}

#[tokio::test]
async fn a_server_that_has_lost_its_data_directory_is_not_ready_but_still_gives_verdicts() {
    let folder = Folder::new();
    let [data, moved] = ["data", "moved"].map(|name| folder.0.path().join(name));
    let server = Server::start(&["--data-dir", data.to_str().unwrap()]);
    assert_eq!(server.get("/readyz").status, 200);
    std::fs::rename(&data, &moved).unwrap();
    assert_eq!(server.get_until("/readyz", "the data directory is full or cannot be written").status, 503);

    let mut health = HealthClient::new(Client::endpoint(&server.address).unwrap().connect_lazy());
    for (service, status) in [("ProveService", ServingStatus::NotServing), ("VerifyService", ServingStatus::Serving)] {
        let request = HealthCheckRequest { service: format!("proofhouse.v1.{service}") };
        let mut changes = health.watch(request).await.unwrap().into_inner();
        while changes.message().await.unwrap().unwrap().status() != status {}
    }
    std::fs::rename(&moved, &data).unwrap();
    assert_eq!(server.get_until("/readyz", "ready\n").status, 200);
}

#[tokio::test]
async fn a_log_in_json_has_an_object_a_line() {
    let folder = Folder::new();
    let options = "serve --listen 127.0.0.1:0 --data-dir data --log-format json --log-level debug".split(' ');
    let mut process =
        support::Process(proofhouse().args(options).current_dir(&folder.0).stderr(Stdio::piped()).spawn().unwrap());
    let lines = BufReader::new(process.0.stderr.take().unwrap()).lines();
    let mut log = lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    let address =
        log.find_map(|event| Some(event["message"].as_str()?.strip_prefix("listening on ")?.to_owned())).unwrap();
    let mut service = Service::new(Client::endpoint(&address).unwrap().connect_lazy());
    service.submit_job(job("logged", &[Workload::new(2).chain(9)])).await.unwrap();
    let ended = log.find(|event| event["message"] == "a job ended").unwrap();
    assert_eq!(
        (&ended["job"], &ended["outcome"], &ended["level"]),
        (&"logged".into(), &"done".into(), &"DEBUG".into())
    );
    let published = log.find(|event| event["message"] == "published a bundle").unwrap();
    assert!(published["sequence"] == 1 && published["seconds"].as_f64().unwrap() > 0.0, "{published}");
}

/// The page as Chromium has it after a few of its polls.
fn rendered(url: &str) -> Option<String> {
    let (profile, mut chromium) = (Folder::new(), Command::new("chromium"));
    let quiet = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                 --disable-component-update --disable-sync --no-proxy-server --virtual-time-budget=2500 --dump-dom";
    chromium.args(quiet.split(' ')).arg("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
    // Its sandbox does not start for root.
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&profile.0.path().metadata().unwrap()) == 0 {
        chromium.arg("--no-sandbox");
    }
    let ran = chromium.arg(format!("--user-data-dir={}", profile.0.path().display())).arg(url).output();
    let output = unless_missing("chromium", ran)?;
    assert!(output.status.success(), "{output:?}");
    Some(String::from_utf8(output.stdout).unwrap())
}

#[tokio::test]
async fn the_status_page_shows_the_service_in_a_browser() {
    let (server, mut service) = busy_server().await;
    assert!(server.get("/").head.contains("content-security-policy: default-src 'none'"));
    let Some(page) = rendered(&format!("http://{}/#local/long", server.address)) else { return };
    for text in [
        ">ready<",
        "<dt>Jobs waiting</dt><dd>2</dd>",
        ">local/cpu<",
        ">busy<",
        r#"<td class="" title="sound"><span class="sound">"#,
        "<dt>Sound workers</dt><dd>1</dd>",
        "no failure in its last few pieces",
        "Workers: local/cpu.",
        ">poor-feed<",
        "<progress",
        "Sealed at",
        "<path",
    ] {
        assert!(page.contains(text), "{text} is not in {page}");
    }
    assert!(rendered(&format!("http://{}/#local/poor", server.address)).unwrap().contains("behind job long on worker"));
    finish_the_others(&mut service).await;
    let page = rendered(&format!("http://{}/#local/rich%2F1", server.address)).unwrap();
    for text in
        [">1 job of rich/1-feed<", ">1 job of poor-feed<", r#"<tr class="marked">"#, ">bundle 1<", ">cancelled<"]
    {
        assert!(page.contains(text), "{text} is not in {page}");
    }
}

#[test]
fn a_browser_reaches_the_page_with_a_token_as_its_password_and_markup_stays_text() {
    let folder = Folder::new();
    let token = folder.run("grant watcher --rights monitor").ok();
    let data = folder.0.path().join("data");
    std::fs::create_dir(&data).unwrap();
    std::fs::write(data.join("proofhouse.sqlite"), include_bytes!("stored/version-1.sqlite")).unwrap();
    // No name can hold markup, but the error that a worker reports can.
    let failed =
        "UPDATE jobs SET ended = 1, outcome = 'failed', error = '<img src=x onerror=alert(1)>' WHERE id = 'waiting'";
    rusqlite::Connection::open(data.join("proofhouse.sqlite")).unwrap().execute(failed, []).unwrap();
    let config = folder.0.path().join("proofhouse.toml");
    let server = Server::start(&["--config", config.to_str().unwrap(), "--data-dir", data.to_str().unwrap()]);
    let Some(page) = rendered(&format!("http://any:{}@{}/#local/waiting", token.trim(), server.address)) else {
        return;
    };
    for after in ["</td>", ". Claims"] {
        assert!(page.contains(&format!("&lt;img src=x onerror=alert(1)&gt;{after}")), "{page}");
    }
    assert!(!page.contains("><img"), "{page}");
}
