//! `proofhouse demo`: payers, an operator, a storage provider and a validator, around a real server.

use std::ops::ControlFlow;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context as _, Result, anyhow, ensure};
use bytesize::ByteSize;
use futures_util::future::join_all;
use proofhouse_bench::{Signer, TRANSACTION, Workload};
use proofhouse_offchain::deal::{SavedIndex, hash_file};
use proofhouse_offchain::stream::{BuiltStream, Plan};
use proofhouse_proto::v1::stream_service_client::StreamServiceClient;
use proofhouse_proto::{Client, ClientOptions, Servers, Token, digest, v1};
use proofhouse_prover::{FIXED_BYTES, Prover};
use proofhouse_verifier::hash::Domain;
use proofhouse_verifier::proof::security::LEVEL;
use proofhouse_verifier::rules::chain::walk;
use proofhouse_verifier::rules::settlement::{SettlementCheck, SettlementClaim, Stream};
use proofhouse_verifier::{Backend, Check, Coverage, Digest, Judge, Verdict};
use prost::Message;
use rayon::prelude::*;
use serde_json::json;
use tokio::task::block_in_place;
use tonic::transport::Channel;

use super::report::{print, print_json};
use super::{Context, Status, remote};
use crate::server::Server;

const STREAMS: usize = 48;
const LENGTH: u64 = 1 << 20;
const SPACING: u64 = 1024;
/// The settlements that are also proved together with their signatures.
const SIGNED: usize = 4;
/// The dual signatures under one `auth_root`.
const CHUNK: usize = 3;
/// The two jobs whose proofs are compared have this many settlements.
const COMPARED: [usize; 2] = [100, 1000];
/// A full leaf takes several seconds, so the demo gives those jobs room only for small ones.
const SMALL_LEAF_BYTES: u64 = FIXED_BYTES + (19 << 20);
const DEALS: usize = 100;
const DEAL_BYTES: usize = 256 << 10;

pub fn run(context: &Context) -> Result<Status> {
    context.runtime()?.block_on(demo(context))
}

async fn demo(context: &Context) -> Result<Status> {
    let Context { backend, threads, json, .. } = *context;
    let say = |line: String| if json { Ok(()) } else { print(line) };
    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    let fleet = context.fleet(STREAMS as u64 * LENGTH)?;
    let address = Server::spawn_on_loopback(fleet, threads, &folder.path().join("server")).await?;
    let channel = Client::endpoint(&address.to_string())?.connect().await?;
    say(format!("server     listening on {address}, backend {backend}, {threads} threads"))?;

    let started = Instant::now();
    let streams = build_streams(channel.clone(), backend).await?;
    let building = started.elapsed();
    say(format!("payers     built {STREAMS} streams of 2^20 payments, a checkpoint every 1,024, in {building:.2?}"))?;

    let settlements = streams.iter().map(settle).collect::<Result<Vec<_>>>()?;
    let mut forged = *settlements[0].claim();
    forged.position += 1;
    let forgery = SettlementCheck::new(forged, settlements[0].path().to_vec())?;
    let checks: Vec<_> = settlements.iter().cloned().chain([forgery]).map(Check::Settlement).collect();

    let signed = sign(&checks)?;
    say(format!(
        "payees     signed {STREAMS} settlements, each with ML-DSA-44 and SLH-DSA-SHA2-128f; one more is forged"
    ))?;

    let (client, started) = (Client::over(channel.clone(), ClientOptions::default()), Instant::now());
    let authorized = join_all(signed.iter().map(|check| client.verify(check))).await;
    let authorizing = started.elapsed();
    let valid = authorized.iter().take_while(|verdict| **verdict == Verdict::Valid).count();
    ensure!(valid == STREAMS && authorized[STREAMS].outcome() == "invalid", "the signatures got the wrong verdicts");
    say(format!("validator  had {} dual signatures checked in {authorizing:.2?}", signed.len()))?;
    say(format!("           the forgery is invalid: {}", authorized[STREAMS].reason()))?;

    let started = Instant::now();
    let (verdicts, bundle) = prove(channel.clone(), "settlements", &checks).await?;
    let proving = started.elapsed();
    let forgery = verdicts
        .get(STREAMS)
        .filter(|verdict| matches!(verdict, Verdict::Invalid(_)))
        .context("the forgery was not rejected")?;
    let hashes: u64 = checks[..STREAMS].iter().flat_map(Check::hashes).sum();
    say(format!("operator   proved {STREAMS} settlements, {hashes} hashes, in {proving:.2?}"))?;
    say(format!("           rejected a forgery that claims one payment more: {}", forgery.reason()))?;

    // The validator trusts neither the server nor the bundle's claims: it asks about its own.
    let started = Instant::now();
    let bundle = bundle.verify().map_err(|verdict| anyhow!("the bundle fails: {}", verdict.reason()))?;
    let covered: Vec<_> =
        checks.iter().flat_map(Check::claim).map(|claim| bundle.covers(&claim) == Coverage::Proved).collect();
    let verifying = started.elapsed();
    ensure!(
        covered[..STREAMS].iter().all(|&covered| covered) && !covered[STREAMS],
        "the bundle covers the wrong claims"
    );
    let payments: u64 = settlements.iter().map(|check| check.claim().position).sum();
    let proof_bytes = bundle.proof().len();
    say(format!(
        "validator  verified the bundle in {verifying:.2?}: a proof of {}, at {LEVEL} bits",
        ByteSize(proof_bytes as u64)
    ))?;
    say(format!("           {payments} payments covered; the forgery is not"))?;

    let started = Instant::now();
    let whole = [&checks[..SIGNED], &signed[..SIGNED]].concat();
    let whole_bytes = prove_and_cover(channel.clone(), "signed", &whole).await?;
    let signing = started.elapsed();
    say(format!("operator   proved {SIGNED} of them again, with their dual signatures, in {signing:.2?}"))?;
    say(format!("validator  verified a proof of {whole_bytes}, and needed no signature"))?;

    let started = Instant::now();
    let (chunk, outcomes) =
        block_in_place(|| Judge::new(backend).auth_root(Workload::new(0).dual_entries(CHUNK, CHUNK)));
    let rejected = outcomes.iter().filter(|&&is_valid| !is_valid).count();
    ensure!(rejected == 1, "the chunk got the wrong outcomes");
    let (root, chunk_bytes) =
        (chunk.claim.root, prove_and_cover(channel.clone(), "chunk", &[Check::AuthRoot(chunk)]).await?);
    say(format!(
        "operator   proved the outcomes of {} signatures, one of them forged, in {:.2?}",
        outcomes.len(),
        started.elapsed()
    ))?;
    say(format!(
        "validator  verified a proof of {chunk_bytes}, and needed only the root {}…",
        hex::encode(&root[..8])
    ))?;

    let started = Instant::now();
    let answers = answer_round(backend, folder.path())?;
    let raw_bytes: usize = answers.iter().map(|check| v1::Check::from(check).encoded_len()).sum();
    let storage_bytes = prove_and_cover(channel, "storage", &answers).await?;
    let storing = started.elapsed();
    say(format!("provider   added {DEALS} files as deals, and proved a round of 4 challenges each, in {storing:.2?}"))?;
    say(format!(
        "validator  verified a proof of {storage_bytes} in place of {} of answers",
        ByteSize(raw_bytes as u64)
    ))?;

    let mut sealed_bytes = Vec::new();
    for count in COMPARED {
        let (started, (leaves, bytes)) = (Instant::now(), block_in_place(|| seal(backend, count))?);
        let took = started.elapsed();
        say(format!("operator   proved {count} more settlements as {leaves} small leaves, in {took:.2?}"))?;
        say(format!("validator  verified one proof of {bytes} bytes"))?;
        sealed_bytes.push(bytes);
    }

    if json {
        print_json(&json!({
            "backend": backend.name(), "threads": threads, "settlements": STREAMS, "payments": payments, "hashes": hashes,
            "build_seconds": building.as_secs_f64(), "signature_seconds": authorizing.as_secs_f64(),
            "prove_seconds": proving.as_secs_f64(),
            "verify_seconds": verifying.as_secs_f64(), "proof_bytes": proof_bytes, "security_bits": LEVEL,
            "signed_settlements": SIGNED, "signed_seconds": signing.as_secs_f64(), "signed_proof_bytes": whole_bytes.0,
            "chunk_signatures": outcomes.len(), "chunk_rejections": rejected, "chunk_proof_bytes": chunk_bytes.0,
            "sealed_settlements": COMPARED, "sealed_proof_bytes": sealed_bytes,
            "deals": DEALS, "storage_seconds": storing.as_secs_f64(), "storage_proof_bytes": storage_bytes.0,
        }))?;
    }
    Ok(Status::Valid)
}

fn random() -> Result<Digest> {
    let mut bytes = Digest::default();
    getrandom::fill(&mut bytes).map_err(|error| anyhow!("cannot draw a seed: {error}"))?;
    Ok(bytes)
}

async fn build_streams(channel: Channel, backend: Backend) -> Result<Vec<BuiltStream>> {
    let plans = (0..STREAMS).map(|_| Ok(Plan::new(random()?, LENGTH, SPACING)?)).collect::<Result<Vec<_>>>()?;
    let message = |plan: &Plan| v1::StreamPlan { seed: plan.seed().into(), length: LENGTH, spacing: SPACING };
    let request = v1::BuildStreamsRequest { plans: plans.iter().map(message).collect() };
    let built = StreamServiceClient::new(channel).build_streams(request).await?.into_inner().streams;
    let stream = |(plan, built): (Plan, v1::BuiltStream)| {
        let elements =
            built.elements.iter().map(|element| digest("element", element)).collect::<Result<Vec<_>, _>>()?;
        Ok(BuiltStream::from_parts(&backend, plan, digest("anchor", &built.anchor)?, elements.into()))
    };
    plans.into_iter().zip(built).map(stream).collect()
}

/// The settlement of a payment somewhere in the stream's last sixteenth.
fn settle(built: &BuiltStream) -> Result<SettlementCheck> {
    let stream_id = random()?;
    let position = LENGTH - 1 - u64::from(u16::from_le_bytes([stream_id[0], stream_id[1]]));
    let ((from, steps), (checkpoint, path)) =
        built.walk_to(position).zip(built.jump(position)).context("no such payment")?;
    let (head, checkpoints) = (built.anchor(), built.root());
    let stream =
        Stream { unit: 1, length: LENGTH, position: 0, head, escrow: LENGTH.into(), spacing: SPACING, checkpoints };
    let claim = SettlementClaim { stream_id, stream, position, value: walk(from, steps), checkpoint: Some(checkpoint) };
    Ok(SettlementCheck::new(claim, path)?)
}

/// Makes files of random bytes in a folder, adds each as a deal, and answers a round from them.
fn answer_round(backend: Backend, folder: &Path) -> Result<Vec<Check>> {
    let beacon = random()?;
    let answer = |deal: usize| {
        let (file, mut data) = (folder.join(deal.to_string()), vec![0; DEAL_BYTES]);
        getrandom::fill(&mut data).map_err(|error| anyhow!("cannot draw data: {error}"))?;
        std::fs::write(&file, data)?;
        let (index, saved) = (hash_file(&backend, &file, &|_| ControlFlow::Continue(()))?, file.with_extension("deal"));
        let (header, nodes) = index.to_bytes();
        std::fs::write(&saved, [&header, nodes].concat())?;
        Ok(Check::Storage(SavedIndex::open(&saved)?.answer(backend, index.deal.claim(beacon, 1, 4))?))
    };
    (0..DEALS).into_par_iter().map(answer).collect()
}

/// A dual signature for each settlement, from an account of its own. The forgery, which is last, reuses the first's.
fn sign(checks: &[Check]) -> Result<Vec<Check>> {
    // It stands in for the digest of the transaction that would carry the settlement.
    let digest = |check: &Check| Domain("proofhouse/demo").hash(&[&v1::Check::from(check).encode_to_vec()]);
    let authorize = |check: &Check| {
        let account = Workload::new(u64::from_le_bytes(random()?.as_chunks().0[0])).account();
        Ok(Signer::authorize(&account, TRANSACTION, &digest(check)))
    };
    let mut signed = checks[..STREAMS].par_iter().map(authorize).collect::<Result<Vec<_>>>()?;
    let mut forged = signed[0].clone();
    forged.claim.message = digest(&checks[STREAMS]).into();
    signed.push(forged);
    Ok(signed.into_iter().map(Check::Authorization).collect())
}

/// Proves made-up settlements as a tree. Returns its leaves, and the length of its proof.
fn seal(backend: Backend, count: usize) -> Result<(usize, usize)> {
    let (prover, mut workload) = (Prover::new(backend, SMALL_LEAF_BYTES), Workload::new(count as u64));
    let checks = Vec::from_iter((0..count).map(|_| workload.typical_jump(512)));
    let leaves = prover.plan(&Vec::from_iter(&checks))?.leaves().len();
    Ok((leaves, rayon::scope(|_| prover.prove(&checks))?.proof().len()))
}

/// Has valid checks proved, asks the bundle about each as a validator would, and returns the size of its proof.
async fn prove_and_cover(channel: Channel, name: &str, checks: &[Check]) -> Result<ByteSize> {
    let (_, bundle) = prove(channel, name, checks).await?;
    let bundle = bundle.verify().map_err(|verdict| anyhow!("the {name} bundle fails: {}", verdict.reason()))?;
    let is_covered = |check: &Check| check.claim().is_ok_and(|claim| bundle.covers(&claim) == Coverage::Proved);
    ensure!(checks.iter().all(is_covered), "the {name} bundle leaves a claim out");
    Ok(ByteSize(bundle.proof().len() as u64))
}

/// Submits one job, and returns its verdicts and the bundle that a subscriber receives.
async fn prove(channel: Channel, name: &str, checks: &[Check]) -> Result<(Vec<Verdict>, v1::Bundle)> {
    let servers = Servers::new([Token::default().on(channel)]);
    let mut service = servers.current().prove_service();
    let mut feed =
        service.subscribe(v1::SubscribeRequest { feed: name.into(), ..Default::default() }).await?.into_inner();
    let request = v1::SubmitJobRequest {
        feed: name.into(),
        checks: checks.iter().map(Into::into).collect(),
        ..Default::default()
    };
    let job = service.submit_job(request).await?.into_inner().job.unwrap_or_default();
    let job = remote::wait_for(&servers, job).await?;
    ensure!(job.sequence.is_some(), "no check was valid");
    let bundle = feed.message().await?.and_then(|response| response.bundle).context("the feed ended")?;
    Ok((job.verdicts.into_iter().map(Into::into).collect(), bundle))
}
