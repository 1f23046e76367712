//! `VerifyService`: verdicts.

use std::pin::Pin;
use std::sync::Arc;
use std::task::Poll;

use futures_util::stream::{self, FuturesUnordered};
use futures_util::{FutureExt, Stream, StreamExt};
use proofhouse_batch::Limits;
use proofhouse_batch::cluster::{Cluster, WorkerInfo};
use proofhouse_batch::verdicts::Batcher;
use proofhouse_hardware::{DeviceReport, Fleet};
use proofhouse_proto::v1::verify_service_server::VerifyService;
use proofhouse_proto::v1::{self, VerifyStreamRequest, VerifyStreamResponse};
use proofhouse_verifier::{Check, LEDGER_VERSION, Verdict};
use prost::Message;
use tonic::{Request, Response, Status, Streaming};

use super::messages::{check_count, verdict_messages};
use super::offload::Offload;

/// A stream is not read further while this many of its bytes, or requests, are unanswered. HTTP/2's flow control then
/// makes the client wait, and it is not refused as busy.
const STREAM_BYTES: usize = 8 << 20;
const STREAM_REQUESTS: usize = 1024;

pub struct Service {
    pub batcher: Arc<Batcher>,
    pub fleet: Fleet,
    pub proofs: Offload,
    pub cluster: Option<Arc<Cluster>>,
    pub limits: Limits,
}

fn submit(
    batcher: &Batcher,
    limits: Limits,
    checks: Vec<v1::Check>,
) -> Result<impl Future<Output = Vec<v1::Verdict>> + use<>, Status> {
    check_count(checks.len(), &limits)?;
    let verdicts = batcher.submit(checks.into_iter().map(Check::try_from));
    Ok(verdicts.map(move |verdicts| verdict_messages(&verdicts, &limits)))
}

fn device_message(DeviceReport { id, name, quarantined, faults, results, .. }: DeviceReport) -> v1::Device {
    let results = results.into_iter().map(|(kernel, count)| (kernel.into(), count)).collect();
    v1::Device { id, name, quarantined, faults, results }
}

#[tonic::async_trait]
impl VerifyService for Service {
    type VerifyStreamStream = Pin<Box<dyn Stream<Item = Result<VerifyStreamResponse, Status>> + Send>>;

    async fn verify(&self, request: Request<v1::VerifyRequest>) -> Result<Response<v1::VerifyResponse>, Status> {
        let verdicts = submit(&self.batcher, self.limits, request.into_inner().checks)?.await;
        Ok(Response::new(v1::VerifyResponse { verdicts }))
    }

    async fn verify_stream(
        &self,
        request: Request<Streaming<VerifyStreamRequest>>,
    ) -> Result<Response<Self::VerifyStreamStream>, Status> {
        let batcher = self.batcher.clone();
        let limits = self.limits;
        let window = STREAM_BYTES.min(limits.waiting_verdict_bytes as usize / 4);
        let mut requests = request.into_inner().fuse();
        let mut unanswered = FuturesUnordered::new();
        let mut bytes = 0;
        // This is polled only while the client reads responses. If it stops, we soon stop reading its requests.
        Ok(Response::new(Box::pin(stream::poll_fn(move |context| {
            while unanswered.is_empty() || (bytes < window && unanswered.len() < STREAM_REQUESTS) {
                let Poll::Ready(Some(request)) = requests.poll_next_unpin(context)? else { break };
                let tag = request.tag;
                let size = request.encoded_len() + request.checks.len() * size_of::<Check>();
                bytes += size;
                let verdicts = submit(&batcher, limits, request.checks)?;
                unanswered.push(verdicts.map(move |verdicts| (size, VerifyStreamResponse { tag, verdicts })));
            }
            if unanswered.is_empty() && !requests.is_done() {
                return Poll::Pending;
            }
            unanswered.poll_next_unpin(context).map(|answered| {
                let (size, response) = answered?;
                bytes -= size;
                Some(Ok(response))
            })
        }))))
    }

    async fn verify_proof(
        &self,
        request: Request<v1::VerifyProofRequest>,
    ) -> Result<Response<v1::VerifyProofResponse>, Status> {
        let v1::VerifyProofRequest { claims, proof } = request.into_inner();
        let bundle = v1::Bundle { claims, proof, ..v1::Bundle::default() };
        let verdict = self.proofs.run(|_| bundle.verify().err().unwrap_or(Verdict::Valid)).await?;
        Ok(Response::new(v1::VerifyProofResponse { verdict: Some((&verdict).into()) }))
    }

    async fn get_info(&self, _: Request<v1::GetInfoRequest>) -> Result<Response<v1::GetInfoResponse>, Status> {
        Ok(Response::new(v1::GetInfoResponse {
            version: env!("CARGO_PKG_VERSION").into(),
            ledger_version: LEDGER_VERSION.into(),
            kinds: Check::KINDS.iter().map(ToString::to_string).collect(),
            provable_kinds: Check::KINDS.iter().map(ToString::to_string).collect(),
            devices: self.fleet.reports().into_iter().map(device_message).collect(),
            workers: self
                .cluster
                .iter()
                .flat_map(|cluster| cluster.workers())
                .map(|WorkerInfo { name, hardware, .. }| v1::Worker { name, hardware })
                .collect(),
            proof_versions: proofhouse_verifier::proof::VERSIONS.into(),
            limits: self.limits.by_name().into_iter().map(|(name, limit)| (name.into(), limit)).collect(),
        }))
    }
}
