//! The gRPC service and the Rust client, against a real server.

mod support;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use proofhouse_bench::PlainVerdict;
use proofhouse_bench::Workload;
use proofhouse_proto::v1::prove_service_client::ProveServiceClient;
use proofhouse_proto::v1::stream_service_client::StreamServiceClient;
use proofhouse_proto::v1::verify_service_client::VerifyServiceClient;
use proofhouse_proto::v1::{self, JobState};
use proofhouse_proto::{Client, ClientOptions};
use proofhouse_verifier::data::{DataSquare, MAX_BLOB_BYTES};
use proofhouse_verifier::rules::chain::{ChainClaim, walk};
use proofhouse_verifier::{Backend, Check, Coverage, RefusalKind, Verdict};
use prost::Message;
use support::jobs::{job, watch_until};
use support::{Folder, Server};
use tonic::Code;
use tonic::codegen::http;
use tonic::transport::Channel;
use tonic_types::StatusExt;

fn channel(server: &Server) -> Channel {
    Client::endpoint(&server.address).unwrap().connect_lazy()
}

fn false_chain(steps: u64) -> Check {
    Check::Chain(ChainClaim { head: [1; 32], value: [2; 32], steps })
}

fn is_refused(verdict: &Verdict, kind: RefusalKind) -> bool {
    matches!(verdict, Verdict::Refused(refusal) if refusal.kind == kind)
}

#[tokio::test]
async fn jobs_that_wait_behind_a_proof_merge_or_expire() {
    let (server, mut workload) = (Server::start(&["--backend", "portable"]), Workload::new(1));
    let mut service = ProveServiceClient::new(channel(&server));
    let mut feed = service.subscribe(v1::SubscribeRequest::default()).await.unwrap().into_inner();
    service.submit_job(job("long", &[workload.chain(1 << 20)])).await.unwrap();
    watch_until(&mut service, "long", JobState::Proving).await;

    let (first, second) = ([workload.typical_jump(3), false_chain(2), workload.walk(4)], [workload.chain(5)]);
    let deadline = Some((SystemTime::now() + Duration::from_millis(100)).into());
    for request in
        [job("first", &first), job("second", &second), v1::SubmitJobRequest { deadline, ..job("late", &second) }]
    {
        service.submit_job(request).await.unwrap();
    }
    watch_until(&mut service, "late", JobState::Expired).await;
    // Jobs are judged in order, so once this one is done the others are ready to merge.
    service.submit_job(job("hopeless", &[false_chain(1)])).await.unwrap();
    assert_eq!(watch_until(&mut service, "hopeless", JobState::Done).await.sequence, None);
    let cancelled = service
        .cancel_job(v1::CancelJobRequest { job_id: "long".into(), ..Default::default() })
        .await
        .unwrap()
        .into_inner();
    assert_eq!(cancelled.job.unwrap().state(), JobState::Cancelled);

    let done = watch_until(&mut service, "second", JobState::Done).await;
    assert_eq!((done.sequence, done.first_claim), (Some(1), 2));
    let bundle = feed.message().await.unwrap().unwrap().bundle.unwrap();
    let resume = |after| v1::SubscribeRequest { from_sequence: 2, after, ..Default::default() };
    service.subscribe(resume(bundle.bundle_id.clone())).await.unwrap();
    assert_eq!(service.subscribe(resume(vec![1])).await.unwrap_err().code(), Code::FailedPrecondition);
    let bundle = bundle.verify().unwrap();
    let covered: Vec<_> =
        first.iter().chain(&second).map(|check| bundle.covers(&check.claim().unwrap()) == Coverage::Proved).collect();
    assert_eq!(covered, [true, false, true, true]);
}

#[tokio::test]
async fn each_limit_is_refused_with_its_code_and_name() {
    let limits = "--max-message-bytes 1MiB --max-request-hashes 100 --max-proving-bytes 1GiB";
    let server = Server::start(&limits.split(' ').collect::<Vec<_>>());
    let mut verify = VerifyServiceClient::new(channel(&server));
    let info = verify.get_info(v1::GetInfoRequest {}).await.unwrap().into_inner();
    assert_eq!((info.limits["max-request-hashes"], info.limits["max-check-hashes"]), (100, 1 << 24));

    let request = |checks: &[Check]| v1::VerifyRequest { checks: checks.iter().map(Into::into).collect() };
    let verdicts =
        verify.verify(request(&[60, (1 << 24) + 1, 60, 40].map(false_chain))).await.unwrap().into_inner().verdicts;
    let refusals: Vec<_> = verdicts.iter().map(v1::Verdict::refusal).collect();
    assert_eq!(refusals, [v1::Refusal::Unspecified, v1::Refusal::Limit, v1::Refusal::Busy, v1::Refusal::Unspecified]);
    assert_eq!(verify.verify(request(&vec![false_chain(1); 15_000])).await.unwrap_err().code(), Code::OutOfRange);
    let crowd = v1::VerifyRequest { checks: vec![v1::Check::default(); 16_384] };
    assert!(
        verify.verify(crowd).await.unwrap().into_inner().verdicts.iter().all(|verdict| verdict.reason.contains("kind"))
    );
    let swarm = v1::VerifyRequest { checks: vec![v1::Check::default(); 20_000] };
    assert_eq!(verify.verify(swarm).await.unwrap_err().code(), Code::ResourceExhausted);

    let mut streams = StreamServiceClient::new(channel(&server));
    let walks = |steps| v1::WalkChainsRequest { walks: vec![v1::Walk { value: vec![3; 32], steps }; 2] };
    assert_eq!(streams.walk_chains(walks(50)).await.unwrap().into_inner().values, [walk([3; 32], 50); 2]);
    for (steps, name) in [(51, "max-request-hashes"), (u64::MAX, "walks[0]")] {
        let status = streams.walk_chains(walks(steps)).await.unwrap_err();
        assert!(status.code() == Code::InvalidArgument && status.message().contains(name), "{status}");
    }

    let mut prove = ProveServiceClient::new(channel(&server));
    let too_many_claims = job("a", &vec![false_chain(1); 11_000]);
    for (request, name) in [(job("a b", &[]), "job_id"), (too_many_claims, "max-message-bytes")] {
        let status = prove.submit_job(request).await.unwrap_err();
        assert!(status.code() == Code::InvalidArgument && status.message().contains(name), "{status}");
    }
}

#[tokio::test]
async fn a_full_service_says_when_to_come_back() {
    let server = Server::start(&["--max-waiting-job-bytes", "800"]);
    let mut prove = ProveServiceClient::new(channel(&server));
    prove.submit_job(job("slow", &[false_chain(1 << 24)])).await.unwrap();
    let status = prove.submit_job(job("next", &[false_chain(1)])).await.unwrap_err();
    assert!(status.code() == Code::ResourceExhausted && status.get_details_retry_info().is_some(), "{status}");
}

#[tokio::test]
async fn a_stream_is_slowed_and_not_refused() {
    // The requests come to many times the queue, and a client that reads no response is soon not read either.
    let server = Server::start(&["--max-waiting-verdict-bytes", "1MiB"]);
    let (check, sent) = (v1::Check::from(&Workload::new(2).dual_signature()), Arc::new(AtomicU64::new(0)));
    let counter = sent.clone();
    let requests = stream::iter(0..3000).map(move |tag| {
        counter.fetch_add(1, Ordering::Relaxed);
        v1::VerifyStreamRequest { tag, checks: [vec![check.clone()], vec![v1::Check::default(); 40]].concat() }
    });
    let narrow = Client::endpoint(&server.address).unwrap().initial_stream_window_size(1 << 16).connect_lazy();
    let responses = VerifyServiceClient::new(narrow).verify_stream(requests).await.unwrap().into_inner();
    tokio::time::sleep(Duration::from_secs(1)).await;
    assert!(sent.load(Ordering::Relaxed) < 2000);

    let responses: Vec<_> = responses.map(Result::unwrap).collect().await;
    assert!(responses.iter().all(|response| response.verdicts[0].outcome() == v1::Outcome::Valid));
    let mut tags: Vec<_> = responses.iter().map(|response| response.tag).collect();
    tags.sort_unstable();
    assert!(tags.into_iter().eq(0..3000));
}

#[tokio::test]
async fn a_long_chain_holds_up_no_other_verdict() {
    let server = Server::start(&["--threads", "1", "--max-check-hashes", "1073741824"]);
    let (client, quick) = (Client::new(&server.address, ClientOptions::default()).unwrap(), Workload::new(3).chain(9));
    let slow = false_chain(1 << 30);
    let quick_ones = async {
        for _ in 0..20 {
            assert_eq!(client.verify(&quick).await, Verdict::Valid);
        }
    };
    tokio::select! {
        biased;
        verdict = client.verify(&slow) => panic!("{verdict:?} came first"),
        () = quick_ones => {}
    }
}

#[tokio::test]
async fn the_client_gives_no_verdict_while_the_service_is_down_and_then_reconnects() {
    let (server, mut workload) = (Server::start(&[]), Workload::new(4));
    let checks: Vec<_> =
        (0..3000).map(|index| if index % 7 == 0 { false_chain(index) } else { workload.any(20) }).collect();
    let expected: Vec<_> = checks.iter().map(Check::judge_plainly).collect();
    let client = Client::new(&server.address, ClientOptions::default()).unwrap();
    let all = || join_all(checks.iter().map(|check| client.verify(check)));
    assert_eq!(all().await, expected);

    let hasty =
        Client::new(&server.address, ClientOptions { timeout: Duration::from_millis(20), ..Default::default() })
            .unwrap();
    assert!(is_refused(&hasty.verify(&false_chain(1 << 24)).await, RefusalKind::Busy));

    let address = server.address.clone();
    drop(server);
    assert!(all().await.iter().all(|verdict| is_refused(verdict, RefusalKind::Busy)));
    let _server = Server::at(&address, &[]);
    assert_eq!(all().await, expected);
}

#[tokio::test]
async fn health_is_served() {
    use tonic_health::pb::{HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient};
    let server = Server::start(&[]);
    for service in ["", "proofhouse.v1.VerifyService"] {
        let response = HealthClient::new(channel(&server)).check(HealthCheckRequest { service: service.into() }).await;
        assert_eq!(response.unwrap().into_inner().status(), ServingStatus::Serving);
    }
}

fn part(request: v1::SubmitJobRequest) -> v1::UploadJobRequest {
    v1::UploadJobRequest { part: Some(request) }
}

#[tokio::test]
async fn a_job_larger_than_a_message_is_uploaded_and_is_the_same_job_however_it_is_cut() {
    let (server, mut workload) = (Server::start(&["--max-message-bytes", "512KiB"]), Workload::new(7));
    let mut service = ProveServiceClient::new(channel(&server));
    let checks: Vec<_> = (0..40).map(|_| workload.typical_deal()).chain([false_chain(1)]).collect();
    assert!(service.submit_job(job("large", &checks)).await.is_err());

    let parts =
        |size: usize| stream::iter(Vec::from_iter(checks.chunks(size).map(|checks| part(job("large", checks)))));
    service.upload_job(parts(7)).await.unwrap();
    let done = watch_until(&mut service, "large", JobState::Done).await;
    assert_eq!(service.upload_job(parts(20)).await.unwrap().into_inner().job.unwrap(), done);
    assert_eq!(service.upload_job(parts(7).skip(1)).await.unwrap_err().code(), Code::AlreadyExists);
    assert_eq!(service.upload_job(parts(7).take(0)).await.unwrap_err().code(), Code::InvalidArgument);

    let request = v1::GetBundleRequest { feed: done.feed, sequence: 1 };
    let bundle = service.get_bundle(request).await.unwrap().into_inner().bundle.unwrap().verify().unwrap();
    assert_eq!(bundle.claims(), Vec::from_iter(checks[..40].iter().flat_map(Check::claim)));
}

#[tokio::test]
async fn an_upload_holds_room_as_it_arrives_and_a_broken_one_leaves_nothing() {
    let server = Server::start(&["--max-waiting-job-bytes", "100KiB"]);
    let mut service = ProveServiceClient::new(channel(&server));
    let checks: Vec<_> = (0..3).map(|seed| Workload::new(seed).typical_deal()).collect();
    let endless = stream::repeat(part(job("endless", &checks)));
    assert_eq!(service.upload_job(endless).await.unwrap_err().code(), Code::InvalidArgument);

    // A job that has expired on arrival shows whether there is room, and keeps none.
    let probe = v1::SubmitJobRequest { deadline: Some(SystemTime::UNIX_EPOCH.into()), ..job("", &checks) };
    let wait_until_room_is = async |wanted: bool| {
        while service.clone().submit_job(probe.clone()).await.is_ok() != wanted {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    let connection = tokio::net::TcpStream::connect(&server.address).await.unwrap();
    let (mut client, connection) = h2::client::handshake(connection).await.unwrap();
    tokio::spawn(connection);
    for reason in [h2::Reason::CANCEL, h2::Reason::NO_ERROR] {
        let call = http::Request::post(format!("http://{}/proofhouse.v1.ProveService/UploadJob", server.address));
        let (_response, mut body) =
            client.send_request(call.header("content-type", "application/grpc").body(()).unwrap(), false).unwrap();
        let message = part(job("broken", &checks)).encode_to_vec();
        body.send_data([&[0][..], &(message.len() as u32).to_be_bytes(), &message].concat().into(), false).unwrap();
        wait_until_room_is(false).await;
        body.send_reset(reason);
        wait_until_room_is(true).await;
        let found = service.clone().get_job(v1::GetJobRequest { job_id: "broken".into(), ..Default::default() }).await;
        assert_eq!(found.unwrap_err().code(), Code::NotFound, "{reason}");
    }
}

#[test]
fn a_data_root_is_the_same_here_and_on_a_server_within_its_limits() {
    let (folder, server) = (Folder::new(), Server::start(&["--max-request-hashes", "100000"]));
    let remote = |file: &str| folder.run(&format!("data-root {file} --json --server {}", server.address));
    let blob = [7; 20_000];
    folder.write("blob", blob);
    let root = hex::encode(DataSquare::new(Backend::detect(), &blob).unwrap().data_root());
    assert_eq!(folder.run("data-root blob").ok().trim(), root);
    let answer = remote("blob").json();
    assert_eq!(answer, folder.run("data-root blob --json").json());
    assert_eq!((&answer[0]["data_root"], answer[0]["row_roots"].as_array().unwrap().len()), (&root.into(), 128));

    folder.write("costly", [7; 30_000]);
    remote("costly").fails(2, "max-request-hashes");
    folder.write("long", vec![0; MAX_BLOB_BYTES + 1]);
    folder.run("data-root long").fails(2, "the largest square holds");
}
