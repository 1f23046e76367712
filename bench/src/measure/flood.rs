//! Senders of the largest requests that a server takes by default.

use proofhouse_proto::{Connection, MESSAGE_BYTES, v1};
use proofhouse_verifier::Check;
use prost::Message;
use prost::bytes::Bytes;
use tokio::task::JoinSet;
use tonic::client::Grpc;
use tonic::codegen::http::uri::PathAndQuery;
use tonic::{Code, Request, Status};
use tonic_prost::ProstCodec;

use super::error::Result;
use super::server::TargetServer;
use super::traffic::{Source, Traffic};
use crate::Workload;

/// As many duals as fill a message.
const DUALS: usize = 3200;
const PAUSE_AFTER_REFUSAL: std::time::Duration = std::time::Duration::from_millis(200);

/// A `VerifyRequest` whose checks are encoded already, so that sending it again costs little.
#[derive(Clone, Message)]
struct EncodedRequest {
    #[prost(bytes = "bytes", repeated, tag = "1")]
    checks: Vec<Bytes>,
}

fn largest(checks: impl Iterator<Item = Check>) -> EncodedRequest {
    let encoded = Vec::from_iter(checks.map(|check| Bytes::from(v1::Check::from(&check).encode_to_vec())));
    let count = MESSAGE_BYTES / (encoded[0].len() + 4);
    EncodedRequest { checks: encoded.into_iter().cycle().take(count).collect() }
}

/// Does some work while half of the senders send the checks that cost most to decode, and half those that cost most to judge.
pub fn while_flooding<T>(server: &TargetServer, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let duals = Traffic::new(Source::Duals, DUALS);
    let requests =
        [largest([Workload::new(1).chain(1)].into_iter()), largest((0..DUALS).map(|index| duals.check(index)))];
    let mut senders = JoinSet::new();
    for (connection, request) in server.flood_connections.iter().zip(requests.iter().cycle()) {
        senders.spawn_on(keep_sending(connection.clone(), request.clone()), server.flood_runtime.handle());
    }
    std::thread::sleep(10 * PAUSE_AFTER_REFUSAL);
    let result = work();
    // A sender ends only if it fails.
    senders.try_join_next().map_or(result, |ended| Err(ended.map_err(std::io::Error::from)?.into()))
}

async fn keep_sending(connection: Connection, request: EncodedRequest) -> Status {
    let mut client = Grpc::new(connection).max_decoding_message_size(MESSAGE_BYTES);
    loop {
        _ = client.ready().await;
        let path = PathAndQuery::from_static("/proofhouse.v1.VerifyService/Verify");
        match client.unary(Request::new(request.clone()), path, ProstCodec::<_, ()>::default()).await {
            Err(status) if status.code() == Code::ResourceExhausted => tokio::time::sleep(PAUSE_AFTER_REFUSAL).await,
            Err(status) => return status,
            Ok(_) => {}
        }
    }
}
