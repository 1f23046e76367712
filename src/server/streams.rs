//! `StreamService`: hashing for payers and payees. Its values are money, so no error or log repeats one.

use std::fmt::Display;
use std::ops::ControlFlow;
use std::sync::Arc;

use proofhouse_batch::Limits;
use proofhouse_hardware::Dispatcher;
use proofhouse_offchain::stream::{BuiltStream, Plan, build_all, walk_all};
use proofhouse_proto::v1::stream_service_server::StreamService;
use proofhouse_proto::{digest, v1};
use tonic::{Request, Response, Status};
use zeroize::Zeroizing;

use super::errors::allow_request_hashes;
use super::offload::Offload;

/// A 32-byte field on the wire, with its tag and length.
const DIGEST_BYTES: u64 = 34;

pub struct Service {
    pub engine: Arc<Dispatcher>,
    pub hashing: Offload,
    pub limits: Limits,
}

impl Service {
    fn allow_request(&self, hashes: u64, response_bytes: u64) -> Result<(), Status> {
        allow_request_hashes(&self.limits, hashes)?;
        let message_bytes = self.limits.message_bytes;
        if response_bytes > message_bytes {
            let reason =
                format!("the answer would take {response_bytes} bytes, and max-message-bytes is {message_bytes}");
            return Err(Status::resource_exhausted(reason));
        }
        Ok(())
    }
}

fn bad_item(list: &str, index: usize, cause: impl Display) -> Status {
    Status::invalid_argument(format!("{list}[{index}]: {cause}"))
}

fn unless(gone: bool) -> ControlFlow<()> {
    if gone { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
}

fn abandoned() -> Status {
    Status::cancelled("the caller has gone")
}

#[tonic::async_trait]
impl StreamService for Service {
    async fn walk_chains(
        &self,
        request: Request<v1::WalkChainsRequest>,
    ) -> Result<Response<v1::WalkChainsResponse>, Status> {
        let parse = |(index, v1::Walk { value, steps })| {
            let walk = digest("value", &Zeroizing::new(value))
                .and_then(|value| self.limits.allow_hashes(steps).map(|()| (value, steps)));
            walk.map_err(|refusal| bad_item("walks", index, refusal))
        };
        let walks = request.into_inner().walks.into_iter().enumerate().map(parse);
        let mut walks = Zeroizing::new(walks.collect::<Result<Vec<_>, _>>()?);
        self.allow_request(
            walks.iter().map(|(_, steps)| *steps).fold(0, u64::saturating_add),
            DIGEST_BYTES * walks.len() as u64,
        )?;

        let engine = self.engine.clone();
        let values = self.hashing.run(move |gone| {
            walk_all(&*engine, &mut walks, &mut |_| unless(gone())).continue_value()?;
            Some(walks.iter().map(|(value, _)| value.to_vec()).collect())
        });
        Ok(Response::new(v1::WalkChainsResponse { values: values.await?.ok_or_else(abandoned)? }))
    }

    async fn build_streams(
        &self,
        request: Request<v1::BuildStreamsRequest>,
    ) -> Result<Response<v1::BuildStreamsResponse>, Status> {
        let parse = |(index, v1::StreamPlan { seed, length, spacing })| {
            let seed = digest("seed", &Zeroizing::new(seed)).map_err(|refusal| bad_item("plans", index, refusal))?;
            let plan = Plan::new(seed, length, spacing).map_err(|rule| bad_item("plans", index, rule))?;
            self.limits.allow_hashes(length).map_err(|refusal| bad_item("plans", index, refusal))?;
            Ok::<_, Status>(plan)
        };
        let plans = request.into_inner().plans.into_iter().enumerate().map(parse).collect::<Result<Vec<_>, _>>()?;
        let response_bytes = plans.iter().map(|plan| 5 + DIGEST_BYTES * (2 + plan.checkpoints())).sum();
        self.allow_request(plans.iter().map(Plan::hashes).sum(), response_bytes)?;

        let engine = self.engine.clone();
        let message = |stream: &BuiltStream| v1::BuiltStream {
            anchor: stream.anchor().into(),
            checkpoints: stream.root().into(),
            elements: stream.elements().iter().map(Vec::from).collect(),
        };
        let streams = self
            .hashing
            .run(move |gone| Some(build_all(&*engine, plans, &mut |_| unless(gone()))?.iter().map(message).collect()));
        Ok(Response::new(v1::BuildStreamsResponse { streams: streams.await?.ok_or_else(abandoned)? }))
    }
}
