//! `proofhouse doctor`.

use std::time::Instant;

use anyhow::Result;
use bytesize::ByteSize;
use proofhouse_hardware::discovery::{self, Api};
use proofhouse_hardware::{DeviceReport, Fleet, Timing, machine};
use proofhouse_prover::Prover;
use proofhouse_verifier::proof::{self, security};
use proofhouse_verifier::rules::chain::{ChainClaim, walk};
use proofhouse_verifier::{Backend, Check, Judge, LEDGER_VERSION};
use serde::Serialize;
use serde_json::json;

use super::report::{print, print_json};
use super::{Context, Status};

/// Whether the commitment's verifier, which picks its instructions when it is compiled, was built with the fast ones.
const TUNED: bool = cfg!(any(not(target_arch = "x86_64"), target_feature = "pclmulqdq"));

#[derive(Serialize)]
struct Trial {
    name: &'static str,
    proves_with: &'static str,
    agrees: bool,
    steps_per_second: u64,
}

pub fn run(context: &Context) -> Result<Status> {
    let (trials, gpus) = (try_backends()?, try_gpus(context)?);
    let (version, cpu, memory, bits) =
        (env!("CARGO_PKG_VERSION"), machine::cpu(), machine::memory(), security::proven_bits());
    if context.json {
        print_json(&json!({
            "version": version, "ledger_version": LEDGER_VERSION, "cpu": cpu, "threads": context.threads,
            "memory_bytes": memory, "backend": context.backend.name(), "backends": trials, "gpus": gpus,
            "proof_version": proof::VERSION, "proven_bits": bits, "tuned_build": TUNED,
        }))?;
    } else {
        print(format!("proofhouse {version}, for ledger {LEDGER_VERSION}"))?;
        print(format!("machine   {cpu}, {} threads, {}", context.threads, ByteSize(memory)))?;
        for name in Backend::NAMES {
            let found = trials.iter().find(|trial| trial.name == name);
            let in_use = if name == context.backend.name() { " (in use)" } else { "" };
            print(format!("{name:9} {}{in_use}", found.map_or("not on this CPU".into(), Trial::describe)))?;
        }
        gpus.print()?;
        print(format!("proofs    format {}, {bits:.1} proven bits", proof::VERSION))?;
        if !TUNED {
            print(
                "build     verifies proofs faster with RUSTFLAGS=\"-C target-cpu=x86-64-v3 -C target-feature=+pclmulqdq\"",
            )?;
        }
    }
    let usable = gpus.complaints.is_empty() && gpus.in_use.iter().all(|device| device.quarantined.is_none());
    Ok(if usable && trials.iter().all(|trial| trial.agrees) { Status::Valid } else { Status::Refused })
}

impl Trial {
    fn describe(&self) -> String {
        let test = if self.agrees { "passed" } else { "FAILED" };
        let proves = if self.proves_with == self.name {
            String::new()
        } else {
            format!("; proves with {}, lacking GFNI", self.proves_with)
        };
        format!(
            "self-test {test}, {:.1} million chain steps a second on one core{proves}",
            self.steps_per_second as f64 / 1e6
        )
    }
}

/// Holds each backend's verdicts against the plain rules', and has it make a proof that verifies.
fn try_backends() -> Result<Vec<Trial>> {
    let chain = |index: u8| {
        let (value, steps) = ([index; 32], 2000 + u64::from(index));
        // Every third is one step too long.
        Check::Chain(ChainClaim { head: walk(value, steps), value, steps: steps + u64::from(index % 3 == 2) })
    };
    let checks: Vec<_> = (0..32).map(chain).collect();
    let expected: Vec<_> = checks.iter().map(Check::judge_plainly).collect();
    let steps: u64 = checks.iter().flat_map(Check::hashes).sum();
    let trial = |backend: Backend| {
        let started = Instant::now();
        let verdicts = Judge::new(backend).judge(&checks);
        let steps_per_second = (steps as f64 / started.elapsed().as_secs_f64()) as u64;
        let agrees = verdicts == expected && Prover::new(backend, u64::MAX).prove(&checks[..1]).is_ok();
        Trial { name: backend.name(), proves_with: backend.for_proving().name(), agrees, steps_per_second }
    };
    Ok(proofhouse_batch::pool::foreground("doctor", 1)?.install(|| Backend::available().map(trial).collect()))
}

#[derive(Default, Serialize)]
struct Gpus {
    /// Those that the options choose, after their self-tests.
    in_use: Vec<DeviceReport>,
    /// The id and name of each of the others.
    unused: Vec<(String, String)>,
    /// Each API that cannot be used, and how to get it.
    missing: Vec<(&'static str, String)>,
    complaints: Vec<String>,
}

fn try_gpus(context: &Context) -> Result<Gpus> {
    let choice = discovery::choose(context.api, &context.devices)?;
    let in_use = Fleet::start(context.backend, choice.devices, false, Timing::default())?.reports();
    let mut gpus = Gpus { in_use, complaints: choice.complaints, ..Gpus::default() };
    for api in Api::ALL {
        match api.find() {
            Ok(found) => gpus.unused.extend(found.into_iter().map(|device| (device.id, device.name))),
            Err(missing) => gpus.missing.push((api.name(), missing.cause)),
        }
    }
    gpus.unused.retain(|(id, _)| gpus.in_use.iter().all(|device| device.id != *id));
    Ok(gpus)
}

impl Gpus {
    fn print(&self) -> Result<()> {
        for DeviceReport { id, name, driver, quarantined, calibrations, .. } in &self.in_use {
            let test = quarantined.as_ref().map_or("passed (in use)".into(), |cause| format!("FAILED: {cause}"));
            print(format!("{id:9} {name}, {driver}: self-test {test}"))?;
            for (kernel, found) in calibrations {
                let (rate, times, from) = (found.rate / 1e6, found.rate / found.cpu_rate, found.crossover());
                print(format!(
                    "          {kernel}: {rate:.1} million hashes a second, {times:.2} times the CPU; used from {from} items"
                ))?;
            }
        }
        self.unused
            .iter()
            .try_for_each(|(id, name)| print(format!("{id:9} {name}: not used unless named in --devices")))?;
        self.missing.iter().try_for_each(|(api, missing)| print(format!("{api:9} {missing}")))?;
        self.complaints.iter().try_for_each(|complaint| print(format!("PROBLEM   {complaint}")))
    }
}
