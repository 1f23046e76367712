//! `proofhouse doctor`.

use anyhow::Result;
use bytesize::ByteSize;
use proofhouse_bench::measure::{BackendTest, test_cpu_backends};
use proofhouse_hardware::{DeviceReport, GpuInventory, machine};
use proofhouse_verifier::proof::VERSION;
use proofhouse_verifier::proof::security::{ProximityBound, proven_bits};
use proofhouse_verifier::{Backend, LEDGER_VERSION};
use serde_json::json;

use super::report::{print, print_json};
use super::{Context, Status};

/// Whether the build has carry-less multiplication enabled. The commitment's verifier cannot detect it at run time.
const TUNED: bool = cfg!(any(not(target_arch = "x86_64"), target_feature = "pclmulqdq"));

pub fn run(context: &Context) -> Result<Status> {
    let tests = test_cpu_backends()?;
    let gpus = GpuInventory::new(context.backend, context.api, &context.devices)?;
    let version = env!("CARGO_PKG_VERSION");
    let cpu = machine::cpu();
    let memory = machine::memory();
    let [bits, under_2025, under_2020] = ProximityBound::ALL.map(proven_bits);
    if context.json {
        print_json(&json!({
            "version": version, "ledger_version": LEDGER_VERSION, "cpu": cpu, "threads": context.threads,
            "memory_bytes": memory, "backend": context.backend.name(), "backends": tests, "gpus": gpus,
            "proof_version": VERSION, "proven_bits": bits,
            "proven_bits_by_bound": { "2026/2056": bits, "2025/2055": under_2025, "2020/654": under_2020 },
            "tuned_build": TUNED,
        }))?;
    } else {
        print(format!("proofhouse {version}, for ledger {LEDGER_VERSION}"))?;
        print(format!("machine   {cpu}, {} threads, {}", context.threads, ByteSize(memory)))?;
        for name in Backend::NAMES {
            let test = tests.iter().find(|test| test.name == name);
            let in_use = if name == context.backend.name() { " (in use)" } else { "" };
            print(format!("{name:9} {}{in_use}", test.map_or("not on this CPU".into(), describe)))?;
        }
        print_gpus(&gpus)?;
        print(format!(
            "proofs    format {VERSION}, {bits:.1} proven bits under the proximity bound of ePrint 2026/2056"
        ))?;
        print(format!(
            "          {under_2025:.1} under that of 2025/2055, and {under_2020:.1} under that of 2020/654"
        ))?;
        if !TUNED {
            print(
                "build     verifies proofs faster with RUSTFLAGS=\"-C target-cpu=x86-64-v3 -C target-feature=+pclmulqdq\"",
            )?;
        }
    }
    Ok(if gpus.is_healthy() && tests.iter().all(|test| test.agrees) { Status::Valid } else { Status::Refused })
}

fn describe(test: &BackendTest) -> String {
    let outcome = if test.agrees { "passed" } else { "FAILED" };
    let millions = test.steps_per_second as f64 / 1e6;
    let proves = if test.proves_with == test.name {
        String::new()
    } else {
        format!("; proves with {}, lacking GFNI", test.proves_with)
    };
    format!("self-test {outcome}, {millions:.1} million chain steps a second on one core{proves}")
}

fn print_gpus(gpus: &GpuInventory) -> Result<()> {
    for DeviceReport { id, name, driver, quarantined, calibrations, .. } in &gpus.in_use {
        let test = quarantined.as_ref().map_or("passed (in use)".into(), |cause| format!("FAILED: {cause}"));
        print(format!("{id:9} {name}, {driver}: self-test {test}"))?;
        for (kernel, calibration) in calibrations {
            let rate = calibration.rate / 1e6;
            let times = calibration.rate / calibration.cpu_rate;
            let from = calibration.crossover();
            print(format!(
                "          {kernel}: {rate:.1} million hashes a second, {times:.2} times the CPU; used from {from} items"
            ))?;
        }
    }
    for (id, name) in &gpus.unused {
        print(format!("{id:9} {name}: not used unless named in --devices"))?;
    }
    for (api, missing) in &gpus.missing {
        print(format!("{api:9} {missing}"))?;
    }
    for complaint in &gpus.complaints {
        print(format!("PROBLEM   {complaint}"))?;
    }
    Ok(())
}
