//! Careless callers of a server with the default limits.
#![cfg(target_os = "linux")]

mod support;

use std::future::ready;
use std::io::Read;
use std::process::Command;
use std::time::{Duration, Instant, SystemTime};

use bytes::Bytes;
use futures_util::future::join_all;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use h2::client::{ResponseFuture, SendRequest};
use proofhouse_bench::Workload;
use proofhouse_proto::v1::verify_service_client::VerifyServiceClient;
use proofhouse_proto::v1::{self, JobState};
use proofhouse_proto::{Client, DESCRIPTORS, MESSAGE_BYTES, Servers, Token};
use proofhouse_verifier::Check;
use proofhouse_verifier::rules::chain::ChainClaim;
use prost::Message;
use support::jobs::{job, service, watch_until};
use support::{Server, peak_mib, proofhouse};
use tonic::codegen::http;
use tonic::{Code, Status};

/// The most that any one message may take a server to.
const MESSAGE_MIB: u64 = 768;
const VERIFY: &str = "VerifyService/Verify";

/// A server under a shell's `ulimit`.
fn limited(limit: &str, options: &[&str]) -> Server {
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!(r#"ulimit {limit} && exec "$@""#), "sh"]).arg(proofhouse().get_program());
    Server::run(
        shell.args(["serve", "--listen", "127.0.0.1:0", "--threads", "2", "--backend", "portable"]).args(options),
    )
}

/// The allocator reserves a gibibyte at a time, which would count against the cap untouched.
fn capped(mib: u64, options: &[&str]) -> Server {
    limited(&format!("-d {} && export MIMALLOC_ARENA_RESERVE=32MiB", mib << 10), options)
}

fn peak(server: &Server) -> u64 {
    peak_mib(server.process.0.id()).expect("the server has died")
}

fn refusals(server: &Server, limit: &str) -> u32 {
    let (metrics, name) = (server.get("/metrics").body, format!(r#"proofhouse_overload_total{{limit="{limit}"}} "#));
    metrics.lines().find_map(|line| line.strip_prefix(&name)).map_or(0, |count| count.parse().unwrap())
}

fn false_chain(steps: u64) -> Check {
    Check::Chain(ChainClaim { head: [1; 32], value: [2; 32], steps })
}

fn framed(message: &[u8]) -> Bytes {
    [&[0][..], &(message.len() as u32).to_be_bytes(), message].concat().into()
}

/// As many copies of a message as fit in one.
fn largest(message: &impl Message) -> Bytes {
    framed(&message.encode_to_vec().repeat(MESSAGE_BYTES / message.encoded_len()))
}

fn request(check: &Check) -> v1::VerifyRequest {
    v1::VerifyRequest { checks: vec![check.into()] }
}

/// A connection on which a test sends and reads just what it chooses.
struct Raw(SendRequest<Bytes>);

impl Raw {
    async fn to(server: &Server) -> Self {
        let socket = tokio::net::TcpStream::connect(&server.address).await.unwrap();
        let (client, connection) =
            h2::client::Builder::new().initial_connection_window_size(1 << 30).handshake(socket).await.unwrap();
        tokio::spawn(connection);
        Self(client)
    }

    async fn start(&self, method: &str, bytes: Bytes, is_all: bool) -> (ResponseFuture, h2::SendStream<Bytes>) {
        let call = http::Request::post(format!("http://localhost/proofhouse.v1.{method}"))
            .header("content-type", "application/grpc");
        let (response, mut body) =
            self.0.clone().ready().await.unwrap().send_request(call.body(()).unwrap(), false).unwrap();
        body.send_data(bytes, is_all).unwrap();
        (response, body)
    }

    async fn call(&self, method: &str, bytes: Bytes) -> Status {
        status(self.start(method, bytes, true).await.0).await
    }
}

/// Reads a reply to its end.
async fn status(response: impl Future<Output = Result<http::Response<h2::RecvStream>, h2::Error>>) -> Status {
    let (head, mut body) = response.await.unwrap().into_parts();
    if let Some(status) = Status::from_header_map(&head.headers) {
        return status;
    }
    while let Some(bytes) = body.data().await {
        match bytes {
            Ok(bytes) => body.flow_control().release_capacity(bytes.len()).unwrap(),
            Err(reset) => return Status::from_error(reset.into()),
        }
    }
    Status::from_header_map(&body.trailers().await.unwrap().unwrap()).unwrap()
}

async fn gives_a_verdict(server: &Server) {
    let client = Client::new(&server.address, Default::default()).unwrap();
    assert_eq!(client.verify(&Workload::new(1).dual_signature()).await.outcome(), "valid");
}

#[tokio::test]
async fn every_method_of_the_api_is_served() {
    let (server, files) = (Server::start(&[]), prost_types::FileDescriptorSet::decode(DESCRIPTORS).unwrap().file);
    let raw = Raw::to(&server).await;
    for service in files.iter().flat_map(|file| &file.service) {
        for method in &service.method {
            let refusal = raw.call(&format!("{}/{}", service.name(), method.name()), framed(&[0xff])).await;
            assert!(
                refusal.code() == Code::Internal && refusal.message().contains("varint"),
                "{}: {refusal}",
                method.name()
            );
        }
    }
    assert_eq!(raw.call("VerifyService/Other", framed(&[])).await.code(), Code::Unimplemented);
    assert_eq!(raw.call(VERIFY, [1, 0, 0, 0, 0][..].into()).await.code(), Code::Unimplemented);
    assert_eq!(raw.call(VERIFY, [0, 0, 0, 0, 9, 1][..].into()).await.code(), Code::Aborted);
}

#[tokio::test]
async fn no_one_message_takes_a_server_past_768_mib() {
    let (tiny, empty) = (Workload::new(1).chain(1), v1::VerifyRequest { checks: vec![Default::default(); 1 << 20] });
    let walk = v1::Walk { value: vec![0; 32], steps: 0 };
    let plan =
        |length| v1::BuildStreamsRequest { plans: vec![v1::StreamPlan { seed: vec![0; 32], length, spacing: 1 }] };
    let recipes: [(&str, &dyn Fn() -> Bytes); 9] = [
        (VERIFY, &|| largest(&request(&tiny))),
        (VERIFY, &|| largest(&request(&false_chain(1)))),
        (VERIFY, &|| framed(&empty.encode_to_vec())),
        (VERIFY, &|| largest(&request(&Workload::new(2).typical_deal()))),
        ("ProveService/SubmitJob", &|| largest(&job("", std::slice::from_ref(&tiny)))),
        ("ProveService/SubmitJob", &|| {
            framed(&v1::SubmitJobRequest { checks: empty.checks.clone(), ..job("a", &[]) }.encode_to_vec())
        }),
        ("StreamService/WalkChains", &|| largest(&v1::WalkChainsRequest { walks: vec![walk.clone()] })),
        ("StreamService/BuildStreams", &|| largest(&plan(1))),
        ("StreamService/BuildStreams", &|| framed(&plan(1024).encode_to_vec().repeat(1800))),
    ];
    for (method, message) in recipes {
        let server = capped(2 * MESSAGE_MIB, &[]);
        let answer = Raw::to(&server).await.call(method, message()).await;
        if service(&server).get_job(v1::GetJobRequest { job_id: "a".into(), ..Default::default() }).await.is_ok() {
            let watch = v1::WatchJobRequest { job_id: "a".into(), ..Default::default() };
            assert_eq!(
                Raw::to(&server).await.call("ProveService/WatchJob", framed(&watch.encode_to_vec())).await.code(),
                Code::Ok
            );
        }
        println!("{method}: {} MiB: {:?} {}", peak(&server), answer.code(), answer.message());
        assert!(peak(&server) <= MESSAGE_MIB);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn many_senders_of_the_costliest_request_stay_within_max_call_bytes() {
    let (server, message) =
        (capped(3072, &["--max-call-bytes", "2GiB"]), largest(&request(&Workload::new(1).chain(1))));
    let send = async |_| {
        let raw = Raw::to(&server).await;
        while raw.call(VERIFY, message.clone()).await.code() == Code::ResourceExhausted {
            gives_a_verdict(&server).await;
            tokio::time::sleep(Duration::from_millis(500)).await;
        }
    };
    join_all((0..8).map(send)).await;
    println!("{} MiB", peak(&server));
    assert!(peak(&server) <= 2048);
}

#[tokio::test(flavor = "multi_thread")]
async fn replies_that_are_never_read_take_bounded_memory_and_give_way() {
    let (server, mut workload) = (capped(2048, &["--max-call-bytes", "2GiB"]), Workload::new(3));
    // Its data is in its claim, and so in the bundle.
    service(&server).submit_job(job("large", &[workload.inclusion(1, 12 << 20)])).await.unwrap();
    watch_until(&mut service(&server), "large", JobState::Done).await;
    let (before, raw) = (peak(&server), Raw::to(&server).await);
    let get = framed(&v1::GetBundleRequest { feed: String::new(), sequence: 1 }.encode_to_vec());
    let narrow = Client::endpoint(&server.address).unwrap().initial_stream_window_size(1 << 16).connect_lazy();
    let (servers, request) = (Servers::new([Token::default().on(narrow)]), v1::SubscribeRequest::default());
    let mut subscription = servers.subscribe(request, Duration::MAX, |_| ());
    // It is opened, and then not read for a while.
    let mut first = Box::pin(subscription.next());
    for _ in 0..3 {
        assert!((&mut first).now_or_never().is_none());
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    // A reply has its room by the time its head comes. The calls after it get theirs in any order.
    let earliest = raw.start("ProveService/GetBundle", get.clone(), true).await.0.await;
    let mut unread = Vec::new();
    for _ in 0..100 {
        unread.push(raw.start("ProveService/GetBundle", get.clone(), true).await);
        unread.push(raw.start("ProveService/Subscribe", framed(&[]), true).await);
    }
    // Ten fit at a time, so some that had to wait for room have been slow in their turn.
    let started = Instant::now();
    while refusals(&server, "max-call-bytes") <= 10 {
        assert!(started.elapsed() < Duration::from_secs(120), "no reply gives way");
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    gives_a_verdict(&server).await;
    println!("{before} MiB, and then {} MiB", peak(&server));
    // The replies are 2,400 MiB. Their share is 256, the allocator may keep as much again, and each call has room of its own.
    assert!(peak(&server) <= before + 2 * 256 + 128);
    let ended = status(ready(earliest)).await;
    assert!(ended.code() == Code::ResourceExhausted, "{ended}");
    drop(unread);
    assert_eq!(first.await.unwrap().sequence, 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn senders_that_stall_shut_out_no_one() {
    let server = Server::start(&["--max-call-bytes", "2GiB"]);
    let (raw, message) = (Raw::to(&server).await, largest(&request(&Workload::new(4).typical_deal())));
    let mut stalled = Vec::new();
    for _ in 0..100 {
        stalled.push(raw.start(VERIFY, message.slice(..6), false).await);
    }
    assert_eq!(raw.call(VERIFY, message.clone()).await.code(), Code::Ok);

    // These have sent enough to hold all the room that their client may have.
    let (other, mut stalled) = (Raw::to(&server).await, Vec::new());
    for _ in 0..5 {
        stalled.push(Box::pin(status(raw.start(VERIFY, message.slice(..20 << 20), false).await.0)));
    }
    let (refused, _, stalled) = futures_util::future::select_all(stalled).await;
    assert!(refused.message().contains("arriving"), "{refused}");
    tokio::time::sleep(Duration::from_secs(1)).await;
    while other.call(VERIFY, message.clone()).await.code() != Code::Ok {
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
    let mut ended = FuturesUnordered::from_iter(stalled);
    while !ended.next().await.unwrap().message().contains("slow") {}
}

#[tokio::test]
async fn slow_jobs_of_a_low_priority_do_not_hold_up_an_urgent_one() {
    let server = Server::start(&["--max-check-hashes", "4000000000", "--threads", "1"]);
    let mut service = service(&server);
    // Each would take many minutes to judge. The later ones overtake the earlier.
    for priority in [1, 1, 2, 3] {
        service.submit_job(v1::SubmitJobRequest { priority, ..job("", &[false_chain(4_000_000_000)]) }).await.unwrap();
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    let deadline = Some((SystemTime::now() + Duration::from_secs(60)).into());
    service
        .submit_job(v1::SubmitJobRequest { priority: 4, deadline, ..job("urgent", &[Workload::new(5).chain(9)]) })
        .await
        .unwrap();
    watch_until(&mut service, "urgent", JobState::Done).await;
}

#[tokio::test]
async fn calls_and_requests_are_limited() {
    let server = Server::start(&["--max-calls", "4", "--max-requests-per-second", "20"]);
    let mut verify = VerifyServiceClient::new(Client::endpoint(&server.address).unwrap().connect_lazy());
    let subscribe = async || service(&server).subscribe(v1::SubscribeRequest::default()).await;
    let held = [subscribe().await.unwrap(), subscribe().await.unwrap()];
    assert!(subscribe().await.unwrap_err().message().contains("max-calls"));
    drop(held);
    let mut answered = 0;
    let refusal = loop {
        match verify.get_info(v1::GetInfoRequest {}).await {
            Err(refusal) if !refusal.message().contains("max-calls") => break refusal,
            answer => answered += usize::from(answer.is_ok()),
        }
    };
    assert!(answered >= 10 && refusal.message().contains("max-requests-per-second"), "{answered}: {refusal}");
}

#[test]
fn connections_are_limited_and_those_that_say_nothing_make_room() {
    for (server, cause) in
        [(Server::start(&["--max-connections", "8"]), "max-connections"), (limited("-n 64", &[]), "open files")]
    {
        let idle = Vec::from_iter((0..64).map(|_| std::net::TcpStream::connect(&server.address).unwrap()));
        assert!(server.log_line(|line| line.contains("cannot take a connection")).contains(cause));
        idle[0].set_read_timeout(Some(Duration::from_millis(500))).unwrap();
        while (&idle[0]).read(&mut [0]).is_err() {
            drop(std::net::TcpStream::connect(&server.address));
        }
        assert!((1..2000).contains(&refusals(&server, "max-connections")), "it spins");
    }
}
