//! Granting and revoking, on a stopped server and on one that runs.
#![cfg(unix)]

mod support;

use std::time::Duration;

use futures_util::{StreamExt, stream};
use proofhouse_bench::Workload;
use proofhouse_proto::v1::prove_service_client::ProveServiceClient;
use proofhouse_proto::v1::verify_service_client::VerifyServiceClient;
use proofhouse_proto::{Client, ClientError, ClientOptions, Connection, Token, v1};
use support::data::is_private;
use support::jobs::job;
use support::{Folder, Server, proofhouse};
use tokio::time::{sleep, timeout};
use tonic::{Code, Streaming};

const CONFIG: [&str; 2] = ["--config", "proofhouse.toml"];

fn grant(folder: &Folder, options: &str) -> String {
    folder.run(&format!("grant {options}")).ok()
}

fn config(folder: &Folder) -> String {
    String::from_utf8(folder.read("proofhouse.toml")).unwrap()
}

fn connect(server: &Server, token: &str) -> Connection {
    let token = if token.is_empty() { Token::default() } else { Token::new(token).unwrap() };
    token.on(Client::endpoint(&server.address).unwrap().connect_lazy())
}

fn service(server: &Server, token: &str) -> ProveServiceClient<Connection> {
    ProveServiceClient::new(connect(server, token))
}

fn code<T>(answer: Result<T, tonic::Status>) -> Code {
    answer.map_or_else(|status| status.code(), |_| Code::Ok)
}

async fn is_let_in(server: &Server, token: &str) -> bool {
    code(service(server, token).list_jobs(v1::ListJobsRequest::default()).await) != Code::Unauthenticated
}

async fn subscribe(server: &Server, token: &str, feed: &str) -> tonic::Result<Streaming<v1::SubscribeResponse>> {
    let request = v1::SubscribeRequest { feed: feed.into(), ..Default::default() };
    Ok(service(server, token).subscribe(request).await?.into_inner())
}

async fn next<T>(responses: &mut Streaming<T>) -> Code {
    code(timeout(Duration::from_secs(60), responses.message()).await.expect("the stream is silent"))
}

fn job_on(feed: &str, id: &str, steps: u64) -> v1::SubmitJobRequest {
    v1::SubmitJobRequest { feed: feed.into(), ..job(id, &[Workload::new(steps).chain(steps)]) }
}

/// The job's last state.
async fn ended(server: &Server, token: &str, id: &str) -> v1::Job {
    let changes =
        service(server, token).watch_job(v1::WatchJobRequest { job_id: id.into(), ..Default::default() }).await;
    changes.unwrap().into_inner().collect::<Vec<_>>().await.pop().unwrap().unwrap().job.unwrap()
}

#[tokio::test]
async fn a_further_token_keeps_each_limit_of_its_name_that_is_not_given_anew() {
    let folder = Folder::new();
    grant(&folder, "a --rights submit --feeds x,y --quota 1100 --highest-priority 3");
    let same = grant(&folder, "a");
    let wider = grant(&folder, "a --feeds y,z --quota 1MiB");
    let narrowest = grant(&folder, "a");
    assert_eq!(config(&folder).matches("quota = 1100\n").count(), 3);

    let server = folder.serve(&CONFIG);
    let submit = async |token, job| code(service(&server, token).submit_job(job).await);
    let large = v1::SubmitJobRequest { checks: vec![job_on("", "", 3).checks[0].clone(); 20], ..job_on("y", "", 3) };
    assert_eq!(code(subscribe(&server, &same, "x").await), Code::PermissionDenied);
    assert_eq!(submit(&same, job_on("z", "", 3)).await, Code::PermissionDenied);
    assert_eq!(submit(&same, large.clone()).await, Code::InvalidArgument);
    assert_eq!(submit(&same, v1::SubmitJobRequest { priority: 4, ..job_on("x", "", 3) }).await, Code::PermissionDenied);
    assert_eq!(submit(&same, v1::SubmitJobRequest { priority: 3, ..job_on("x", "", 3) }).await, Code::Ok);
    assert_eq!(submit(&wider, v1::SubmitJobRequest { feed: "z".into(), ..large }).await, Code::Ok);
    for feed in ["x", "z"] {
        assert_eq!(submit(&narrowest, job_on(feed, "", 3)).await, Code::PermissionDenied);
    }
}

#[test]
fn revoking_takes_a_names_tables_out_and_leaves_the_rest_as_it_was_typed() {
    let folder = Folder::new();
    let table = |name: &str, digit: &str| {
        format!(
            "[[client]]\r\nname = '{name}'\r\ntoken-sha256 = '{}'\r\nrights = [\r\n  'verify',\r\n] # few\r\n",
            digit.repeat(64)
        )
    };
    let (head, tail) = ("allow-anonymous = false # by hand\r\n\r\n# Ours\r\n", "# Limits\r\n[limits]\r\n");
    folder.write("proofhouse.toml", [head, &table("a", "1"), &table("b", "2"), &table("a", "3"), tail].concat());
    folder.run("revoke c").fails(2, "no client c");
    folder.run("revoke b --keep-newest").fails(2, "only one token");
    folder.run("revoke a --keep-newest").ok();
    assert_eq!(config(&folder), [head, &table("b", "2"), &table("a", "3"), tail].concat());
    grant(&folder, "b");
    assert_eq!(folder.run("revoke b --json").json()[0]["revoked"], 2);
    assert_eq!(config(&folder).trim_end(), [head, &table("a", "3"), tail].concat().trim_end());
}

#[test]
fn grants_at_the_same_time_are_all_kept() {
    let folder = &Folder::new();
    std::thread::scope(|scope| (0..16).for_each(|name| _ = scope.spawn(move || grant(folder, &format!("c{name}")))));
    assert_eq!(config(folder).matches("[[client]]").count(), 16);
}

#[test]
fn a_token_file_is_for_its_owner_alone() {
    let folder = Folder::new();
    let script = ["-c", r#"umask 022 && "$0" grant a > a.token"#, env!("CARGO_BIN_EXE_proofhouse")];
    assert!(std::process::Command::new("sh").args(script).current_dir(&folder.0).output().unwrap().status.success());
    assert!(is_private(&folder.path("a.token")));
    assert_eq!(grant(&folder, "b --out b.token"), "");
    assert!(is_private(&folder.path("b.token")));
    folder.run("grant c --out b.token").fails(2, "never overwritten");
    assert_eq!(config(&folder).matches("[[client]]").count(), 2);
    folder.run_on(&folder.serve(&CONFIG), "job list --token-file b.token").ok();
}

#[tokio::test]
async fn a_server_that_was_closed_stays_closed() {
    let folder = Folder::new();
    let token = grant(&folder, "a");
    let is_closed = async |server: &Server| !is_let_in(server, &token).await && !is_let_in(server, "").await;
    // The file that `grant` wrote is read without being named.
    let server = folder.serve(&[]);
    assert!(is_let_in(&server, &token).await && !is_let_in(&server, "").await);
    let without_clients = config(&folder).split("[[client]]").next().unwrap().to_owned();

    folder.write("proofhouse.toml", "allow-anonymous = true");
    server.reload();
    assert!(is_closed(&server).await);
    drop(server);

    // The data directory remembers, and so does its backup.
    folder.write("proofhouse.toml", "");
    assert!(is_closed(&folder.serve(&CONFIG)).await);
    folder.run("backup --data-dir data --out copy").ok();
    assert!(is_closed(&Server::start(&["--data-dir", folder.path("copy").to_str().unwrap()])).await);
    assert!(is_let_in(&folder.serve(&["--allow-anonymous"]), "").await);
    assert!(is_closed(&folder.serve(&[])).await);

    // So does the configuration, for a new data directory.
    folder.write("proofhouse.toml", without_clients);
    assert!(
        is_closed(&Server::run(proofhouse().current_dir(&folder.0).args(["serve", "--listen", "127.0.0.1:0"]))).await
    );
    grant(&folder, "a");
    folder.run("serve --allow-anonymous --data-dir data --listen 127.0.0.1:0").fails(2, "no clients");
}

#[tokio::test]
async fn sighup_applies_the_clients_and_a_bad_file_changes_nothing() {
    let folder = Folder::new();
    let server = folder.serve(&[]);
    let mut anonymous = subscribe(&server, "", "x").await.unwrap();
    assert!(server.reload().contains("there is no file") && is_let_in(&server, "").await);

    let token = grant(&folder, "a");
    assert!(server.reload().contains("credentials=1"));
    assert!(is_let_in(&server, &token).await && !is_let_in(&server, "").await);
    assert_eq!(next(&mut anonymous).await, Code::Unauthenticated);

    folder.write("proofhouse.toml", "[[client]]\nname = a");
    assert!(server.reload().contains("line 2") && is_let_in(&server, &token).await);
    tokio::task::spawn_blocking(move || server.stop()).await.unwrap();
    std::fs::remove_file(folder.path("proofhouse.toml")).unwrap();
    assert!(!is_let_in(&folder.serve(&[]), "").await);
}

#[tokio::test]
async fn sighup_ends_the_calls_that_are_no_longer_allowed_and_no_others() {
    let folder = Folder::new();
    let [revoked, narrowed] = ["revoked", "narrowed --feeds kept,lost"].map(|options| grant(&folder, options));
    let server = folder.serve(&CONFIG);
    let mut feeds = Vec::new();
    for (token, feed) in [(&revoked, "kept"), (&narrowed, "lost"), (&narrowed, "kept")] {
        feeds.push(subscribe(&server, token, feed).await.unwrap());
    }
    let verdicts = VerifyServiceClient::new(connect(&server, &revoked)).verify_stream(stream::pending()).await;
    let expired = v1::SubmitJobRequest { deadline: Some(Default::default()), ..job_on("lost", "expired", 3) };
    service(&server, &narrowed).submit_job(expired).await.unwrap();

    // Each upload sends its one part, and ends only after the change.
    let (changed, _) = tokio::sync::broadcast::channel::<()>(1);
    let uploads = [&revoked, &narrowed].map(|token| {
        let (mut service, mut changed) = (service(&server, token), changed.subscribe());
        let parts = stream::iter([v1::UploadJobRequest { part: Some(job_on("lost", "", 3)) }]).chain(stream::pending());
        tokio::spawn(
            async move { code(service.upload_job(parts.take_until(async move { changed.recv().await })).await) },
        )
    });
    sleep(Duration::from_millis(200)).await;

    folder.run("revoke revoked").ok();
    folder.write("proofhouse.toml", config(&folder).replace(r#", "lost""#, ""));
    server.reload();
    drop(changed);
    service(&server, &narrowed).submit_job(job_on("kept", "", 3)).await.unwrap();
    for (feed, expected) in feeds.iter_mut().zip([Code::Unauthenticated, Code::PermissionDenied, Code::Ok]) {
        assert_eq!(next(feed).await, expected);
    }
    assert_eq!(next(verdicts.unwrap().get_mut()).await, Code::Unauthenticated);
    for (upload, expected) in uploads.into_iter().zip([Code::Unauthenticated, Code::PermissionDenied]) {
        assert_eq!(upload.await.unwrap(), expected);
    }
    let retry = v1::RetryJobRequest { job_id: "expired".into(), ..Default::default() };
    assert_eq!(code(service(&server, &narrowed).retry_job(retry).await), Code::PermissionDenied);
}

#[tokio::test]
async fn a_client_reads_only_its_own_feeds() {
    let folder = Folder::new();
    let [all, one] = ["all", "one --feeds mine"].map(|options| grant(&folder, options));
    let server = folder.serve(&CONFIG);
    for feed in ["mine", "theirs"] {
        service(&server, &all).submit_job(job_on(feed, feed, 3)).await.unwrap();
        ended(&server, &all, feed).await;
    }
    let mut service = service(&server, &one);
    for (feed, expected) in [("mine", Code::Ok), ("theirs", Code::PermissionDenied), ("none", Code::PermissionDenied)] {
        let answers = [
            code(service.get_feed(v1::GetFeedRequest { feed: feed.into() }).await),
            code(service.get_bundle(v1::GetBundleRequest { feed: feed.into(), sequence: 1 }).await),
            code(subscribe(&server, &one, feed).await),
        ];
        assert_eq!(answers, [expected; 3], "{feed}");
    }
}

#[tokio::test]
async fn a_submitter_fetches_its_own_bundles_and_they_hold_nothing_of_others() {
    let folder = Folder::new();
    let tokens = ["a --rights submit", "b --rights submit", "reader"].map(|options| grant(&folder, options));
    let server = folder.serve(&CONFIG);
    // While this is proved the others wait together, and could all be merged.
    service(&server, &tokens[2]).submit_job(job_on("other", "long", 1 << 15)).await.unwrap();
    for (token, steps) in tokens.iter().zip(1..) {
        service(&server, token).submit_job(job_on("shared", "job", steps)).await.unwrap();
    }
    let mut sequences = Vec::new();
    for token in &tokens {
        sequences.push(ended(&server, token, "job").await.sequence.unwrap());
    }
    for (token, own) in tokens[..2].iter().zip(&sequences) {
        for sequence in [1, 2, 3, 4, u64::MAX] {
            let answer =
                service(&server, token).get_bundle(v1::GetBundleRequest { feed: "shared".into(), sequence }).await;
            let claims = answer.map(|answer| answer.into_inner().bundle.unwrap().claims.len()).map_err(|it| it.code());
            assert_eq!(claims, if sequence == *own { Ok(1) } else { Err(Code::PermissionDenied) });
        }
    }
    folder.write("token", &tokens[0]);
    folder.write("checks", serde_json::to_string(&job_on("", "", 9).checks[0]).unwrap());
    folder.run_on(&server, "prove checks --out bundle --token-file token").ok();
}

/// It connects only at its first check, so nothing is sent here.
#[tokio::test]
async fn the_rust_client_sends_no_token_in_the_clear() {
    let client =
        |url| Client::new(url, ClientOptions { token: Token::new("ph_secret").unwrap(), ..Default::default() });
    assert!(matches!(client("prover.example:7420"), Err(ClientError::TokenInTheClear)));
    assert!(["localhost:7420", "127.0.0.1:7420", "http://[::1]:7420"].into_iter().all(|url| client(url).is_ok()));
    let later = ClientOptions { token: Token::default().renewed_from("token".into()), ..Default::default() };
    assert!(matches!(Client::new("prover.example:7420", later), Err(ClientError::TokenInTheClear)));
}

#[tokio::test]
async fn the_rust_client_sends_its_checks_again_with_a_renewed_token() {
    let folder = Folder::new();
    folder.run("grant validator --out token").ok();
    let (server, token) = (folder.serve(&[]), Token::new("ph_revoked").unwrap().renewed_from(folder.path("token")));
    let client = Client::new(&server.address, ClientOptions { token, ..Default::default() }).unwrap();
    assert_eq!(client.verify(&Workload::new(1).chain(3)).await, proofhouse_verifier::Verdict::Valid);
}
