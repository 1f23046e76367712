//! `StreamService`: hashing for payers and payees. Its values are money, so no error or log repeats one.

use std::fmt::Display;
use std::ops::ControlFlow;
use std::sync::Arc;

use proofhouse_batch::Limits;
use proofhouse_hardware::Dispatcher;
use proofhouse_offchain::stream::{BuiltStream, Plan, build_all, walk_all};
use proofhouse_proto::{digest, v1};
use tonic::Status;
use zeroize::Zeroizing;

use super::budget::Held;
use super::call::{Answer, Call, Methods};
use super::errors::allow_request_hashes;
use super::offload::Offload;
use super::replies::Encoded;

/// A 32-byte field on the wire, with its tag and length.
const DIGEST_BYTES: u64 = 34;

pub struct Service {
    pub engine: Arc<Dispatcher>,
    pub hashing: Offload,
}

pub fn routes(methods: Methods<Service>) -> Methods<Service> {
    methods.add("WalkChains", walk_chains).add("BuildStreams", build_streams)
}

fn allow_request(limits: &Limits, hashes: u64, response_bytes: u64) -> Result<(), Status> {
    allow_request_hashes(limits, hashes)?;
    let message_bytes = limits.message_bytes;
    if response_bytes > message_bytes {
        let reason = format!("the answer would take {response_bytes} bytes, and max-message-bytes is {message_bytes}");
        return Err(Status::resource_exhausted(reason));
    }
    Ok(())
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

async fn walk_chains(service: Arc<Service>, mut call: Call) -> Answer {
    let limits = *call.account.limits();
    let parse = move |(index, v1::Walk { value, steps })| {
        let walk = digest("value", &Zeroizing::new(value))
            .and_then(|value| limits.allow_hashes(steps).map(|()| (value, steps)));
        walk.map_err(|refusal| bad_item("walks", index, refusal))
    };
    let walks = call.requests.only().await?.map(move |v1::WalkChainsRequest { walks }| {
        let walks = Zeroizing::new(walks.into_iter().enumerate().map(parse).collect::<Result<Vec<_>, _>>()?);
        let hashes = walks.iter().map(|(_, steps)| *steps).fold(0, u64::saturating_add);
        allow_request(&limits, hashes, DIGEST_BYTES * walks.len() as u64).map(|()| walks)
    });
    let engine = service.engine.clone();
    let values = walks.await?.map_on(&service.hashing, move |mut walks, gone| {
        walk_all(&*engine, &mut walks, &mut |_| unless(gone())).continue_value().ok_or_else(abandoned)?;
        Ok(Encoded::new(&v1::WalkChainsResponse { values: walks.iter().map(|(value, _)| value.to_vec()).collect() }))
    });
    call.answer(values.await?).await
}

async fn build_streams(service: Arc<Service>, mut call: Call) -> Answer {
    let limits = *call.account.limits();
    let parse = move |(index, v1::StreamPlan { seed, length, spacing })| {
        let seed = digest("seed", &Zeroizing::new(seed)).map_err(|refusal| bad_item("plans", index, refusal))?;
        let plan = Plan::new(seed, length, spacing).map_err(|rule| bad_item("plans", index, rule))?;
        limits.allow_hashes(length).map_err(|refusal| bad_item("plans", index, refusal))?;
        Ok::<_, Status>(plan)
    };
    let plans = call.requests.only().await?.map(move |v1::BuildStreamsRequest { plans }| {
        let plans = plans.into_iter().enumerate().map(parse).collect::<Result<Vec<_>, _>>()?;
        let response_bytes = plans.iter().map(|plan| 5 + DIGEST_BYTES * (2 + plan.checkpoints())).sum();
        allow_request(&limits, plans.iter().map(Plan::hashes).sum(), response_bytes).map(|()| (plans, response_bytes))
    });
    let (plans, engine) = (plans.await?, service.engine.clone());
    // The streams, their messages and the encoding are in memory together.
    let room = call.account.more_room(&plans.charge, 5 * plans.value.1 as usize).await?;
    let message = |stream: &BuiltStream| v1::BuiltStream {
        anchor: stream.anchor().into(),
        checkpoints: stream.root().into(),
        elements: stream.elements().iter().map(Vec::from).collect(),
    };
    let built = plans.map_on(&service.hashing, move |(plans, _), gone| {
        let streams = build_all(&*engine, plans, &mut |_| unless(gone())).ok_or_else(abandoned)?;
        Ok((room, Encoded::new(&v1::BuildStreamsResponse { streams: streams.iter().map(message).collect() })))
    });
    let Held { value: (_room, value), charge } = built.await?;
    call.answer(Held { value, charge }).await
}
