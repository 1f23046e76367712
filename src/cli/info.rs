//! `proofhouse info` and `proofhouse worker list`: what a server says of itself.

use std::collections::BTreeMap;

use anyhow::Result;
use bytesize::ByteSize;
use proofhouse_proto::v1;
use proofhouse_proto::v1::verify_service_client::VerifyServiceClient;
use serde_json::json;

use super::remote::{Server, call, server_error};
use super::report::{print_json, print_table};
use super::{Context, Status};

pub fn run(server: &Server, context: &Context) -> Result<Status> {
    let ask = |connection| async { VerifyServiceClient::new(connection).get_info(v1::GetInfoRequest {}).await };
    let info = context.runtime()?.block_on(async { server.connect().await?.call(ask).await.map_err(server_error) })?;
    let v1::GetInfoResponse { version, ledger_version, kinds, proof_versions, limits, devices, workers, .. } =
        info.into_inner();
    let limits = BTreeMap::from_iter(limits);
    if context.json {
        let devices = devices
            .iter()
            .map(|it| json!({ "id": it.id, "name": it.name, "quarantined": it.quarantined, "faults": it.faults }));
        print_json(&json!({
            "version": version, "ledger_version": ledger_version, "kinds": kinds, "proof_versions": proof_versions, "limits": limits,
            "devices": Vec::from_iter(devices), "workers": Vec::from_iter(workers.iter().map(|worker| &worker.name)),
        }))?;
        return Ok(Status::Valid);
    }
    let facts = [
        ("version", version),
        ("ledger's rules", ledger_version),
        ("kinds", kinds.join(", ")),
        ("proof formats", Vec::from_iter(proof_versions.iter().map(u32::to_string)).join(", ")),
        ("cluster's workers", workers.len().to_string()),
    ];
    let devices = devices.into_iter().map(|v1::Device { id, name, quarantined, .. }| {
        [id, name + &quarantined.map(|cause| format!(", quarantined: {cause}")).unwrap_or_default()]
    });
    let limits = limits.into_iter().map(|(name, limit)| match limit {
        u64::MAX => [name, "none".into()],
        _ if name.ends_with("bytes") => [name, ByteSize(limit).to_string()],
        _ => [name, limit.to_string()],
    });
    print_table(
        ["SETTING", "VALUE"],
        facts.map(|(name, value)| [name.into(), value]).into_iter().chain(devices).chain(limits),
    )?;
    Ok(Status::Valid)
}

pub fn list_workers(server: &Server, context: &Context) -> Result<Status> {
    let list = async { call!(server.connect().await?, list_workers, v1::ListWorkersRequest {}).map_err(server_error) };
    let workers = context.runtime()?.block_on(list)?.workers.into_iter();
    if context.json {
        for v1::WorkerState { name, hardware, health, busy, proved, failed } in workers {
            print_json(
                &json!({ "name": name, "hardware": hardware, "health": health, "busy": busy, "proved": proved, "failed": failed }),
            )?;
        }
    } else {
        let row = |v1::WorkerState { name, hardware, health, busy, proved, failed }| {
            [name, if busy { "busy" } else { "idle" }.into(), health, proved.to_string(), failed.to_string(), hardware]
        };
        print_table(["WORKER", "STATE", "HEALTH", "PROVED", "FAILED", "HARDWARE"], workers.map(row))?;
    }
    Ok(Status::Valid)
}
