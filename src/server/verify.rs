//! `VerifyService`: verdicts.

use std::sync::Arc;
use std::task::Poll;

use futures_util::stream::{self, FuturesUnordered};
use futures_util::{StreamExt, TryFutureExt, TryStreamExt};
use proofhouse_batch::Limits;
use proofhouse_batch::cluster::{Cluster, WorkerInfo};
use proofhouse_batch::verdicts::Batcher;
use proofhouse_hardware::{DeviceReport, Fleet};
use proofhouse_proto::v1::{self, VerifyStreamRequest, VerifyStreamResponse};
use proofhouse_verifier::{Check, LEDGER_VERSION, Verdict};
use prost::Message;
use tonic::Status;

use super::budget::{Held, Holding};
use super::call::{Answer, Call, Methods};
use super::messages::{check_count, verdict_messages};
use super::offload::Offload;
use super::replies::Encoded;

/// A stream is not read further while this many of its bytes, or requests, are unanswered. HTTP/2's flow control then
/// makes the client wait, and it is not refused as busy.
const STREAM_BYTES: usize = 8 << 20;
const STREAM_REQUESTS: usize = 1024;

pub struct Service {
    pub batcher: Arc<Batcher>,
    pub fleet: Fleet,
    pub proofs: Offload,
    pub cluster: Option<Arc<Cluster>>,
}

pub fn routes(methods: Methods<Service>) -> Methods<Service> {
    methods
        .add("Verify", verify)
        .add("VerifyStream", verify_stream)
        .add("VerifyProof", verify_proof)
        .add("GetInfo", get_info)
}

/// Gets a request's verdicts, and encodes the `reply` that has them.
async fn judge<M: Message>(
    batcher: Arc<Batcher>,
    limits: Limits,
    checks: Held<Vec<v1::Check>>,
    reply: impl FnOnce(Vec<v1::Verdict>) -> M + Send + 'static,
) -> Result<Held<Encoded>, Status> {
    let submit = move |checks: Vec<_>| {
        check_count(checks.len(), &limits).map(|()| batcher.submit(checks.into_iter().map(Check::try_from)))
    };
    let Held { value: verdicts, charge } = checks.map(submit).await?;
    let verdicts = Held { value: verdicts.await, charge };
    verdicts.map(move |verdicts| Ok(Encoded::new(&reply(verdict_messages(verdicts, &limits))))).await
}

async fn verify(service: Arc<Service>, mut call: Call) -> Answer {
    let Held { value: v1::VerifyRequest { checks }, charge } = call.requests.only().await?;
    let (checks, limits) = (Held { value: checks, charge }, *call.account.limits());
    let verdicts = judge(service.batcher.clone(), limits, checks, |verdicts| v1::VerifyResponse { verdicts }).await?;
    call.answer(verdicts).await
}

async fn verify_stream(service: Arc<Service>, Call { account, requests, .. }: Call) -> Answer {
    let limits = *account.limits();
    let window = STREAM_BYTES.min(limits.waiting_verdict_bytes as usize / 4);
    let sized =
        |request: VerifyStreamRequest| Ok((request.encoded_len() + request.checks.len() * size_of::<Check>(), request));
    let requests = stream::try_unfold(requests, move |mut requests| async move {
        let Some(request) = requests.next().await? else { return Ok(None) };
        Ok::<_, Status>(Some((request.map(sized).await?, requests)))
    });
    let (mut requests, mut unanswered, mut bytes) = (requests.boxed().fuse(), FuturesUnordered::new(), 0);
    // This is polled only while the client reads responses. If it stops, we soon stop reading its requests.
    let answered = stream::poll_fn(move |context| {
        while unanswered.is_empty() || (bytes < window && unanswered.len() < STREAM_REQUESTS) {
            let Poll::Ready(Some(request)) = requests.poll_next_unpin(context)? else { break };
            let Held { value: (size, VerifyStreamRequest { tag, checks }), charge } = request;
            bytes += size;
            let reply = move |verdicts| VerifyStreamResponse { tag, verdicts };
            let verdicts = judge(service.batcher.clone(), limits, Held { value: checks, charge }, reply);
            unanswered.push(verdicts.map_ok(move |encoded| (size, encoded)));
        }
        if unanswered.is_empty() && !requests.is_done() {
            return Poll::Pending;
        }
        unanswered.poll_next_unpin(context).map_ok(|(size, encoded)| {
            bytes -= size;
            encoded
        })
    });
    let replying = account.clone();
    let replies = answered.and_then(move |encoded| {
        let account = replying.clone();
        async move { account.reply(encoded).await }
    });
    Ok(account.respond_with_all(Holding::RequestsAndReply, replies))
}

async fn verify_proof(service: Arc<Service>, mut call: Call) -> Answer {
    let verdict = call.requests.only().await?.map_on(&service.proofs, |v1::VerifyProofRequest { claims, proof }, _| {
        let verdict = v1::Bundle { claims, proof, ..v1::Bundle::default() }.verify().err().unwrap_or(Verdict::Valid);
        Ok(Encoded::new(&v1::VerifyProofResponse { verdict: Some((&verdict).into()) }))
    });
    call.answer(verdict.await?).await
}

fn device_message(DeviceReport { id, name, quarantined, faults, results, .. }: DeviceReport) -> v1::Device {
    let results = results.into_iter().map(|(kernel, count)| (kernel.into(), count)).collect();
    v1::Device { id, name, quarantined, faults, results }
}

async fn get_info(service: Arc<Service>, mut call: Call) -> Answer {
    let Held { value: v1::GetInfoRequest {}, charge } = call.requests.only().await?;
    let workers = service.cluster.iter().flat_map(|cluster| cluster.workers());
    let info = v1::GetInfoResponse {
        version: env!("CARGO_PKG_VERSION").into(),
        ledger_version: LEDGER_VERSION.into(),
        kinds: Check::KINDS.iter().map(ToString::to_string).collect(),
        provable_kinds: Check::KINDS.iter().map(ToString::to_string).collect(),
        devices: service.fleet.reports().into_iter().map(device_message).collect(),
        workers: workers.map(|WorkerInfo { name, hardware, .. }| v1::Worker { name, hardware }).collect(),
        proof_versions: proofhouse_verifier::proof::VERSIONS.into(),
        limits: call.account.limits().by_name().into_iter().map(|(name, limit)| (name.into(), limit)).collect(),
    };
    call.answer(Held { value: Encoded::new(&info), charge }).await
}
