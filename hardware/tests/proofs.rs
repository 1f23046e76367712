//! The proving kernels against the CPU, for the CUDA source on the host and for wgpu on whatever adapter there is.

mod support;

use proofhouse_bench::{Signer, Workload};
use proofhouse_gpu::proofs::Workspace;
use proofhouse_gpu::{DiscoveredDevice, Gpu};
use proofhouse_hardware::Fleet;
use proofhouse_kernels::binary::{Gf192, Inputs, Port};
use proofhouse_ledger::SignedMessage;
use proofhouse_prover::{ProveError, Prover};
use proofhouse_proving_kernels::{Code, ProvingDevice, Size, States, Table};
use proofhouse_verifier::rules::batch::{BatchCheck, BatchClaim};
use proofhouse_verifier::{Backend, Check, Digest, Scheme};
use rand::prelude::*;
use support::{QUICK, host, host_with_scratch, vulkan};

fn gives_the_cpus_bytes(found: DiscoveredDevice) {
    let cpu = Backend::detect();
    let mut workload = Workload::new(1);
    let fleet = Fleet::start(cpu, vec![found], true, QUICK).unwrap();
    let Err(ProveError::Memory { needed, .. }) = Prover::new(cpu, 0).prove(&[workload.chain(9000)]) else { panic!() };
    // A proof with no rows; one of three blocks, with a cell that is two public inputs; and one of two segments.
    let mixed = vec![
        workload.typical_jump(700),
        workload.chain(0),
        workload.walk(450),
        workload.jump(9, 2, 8),
        workload.storage(5, 2, 300),
        workload.log(3, 7),
        workload.cohort(3),
        workload.inclusion(5, 40),
        workload.state(3, false),
    ];
    let jobs = [
        (vec![workload.chain(0)], u64::MAX),
        (mixed, u64::MAX),
        (vec![workload.typical_jump(1), workload.chain(4200)], needed),
    ];
    for (checks, memory) in &jobs {
        let [found, expected] =
            [Prover::new(fleet.engine(), *memory), Prover::new(cpu, *memory)].map(|prover| prover.prove(checks));
        assert!(found.unwrap().proof() == expected.unwrap().proof());
    }

    // The device is not to blame for a false claim.
    let Check::Chain(mut claim) = workload.chain(3) else { panic!() };
    claim.steps += 1;
    let outcome = Prover::new(fleet.engine(), u64::MAX).prove(&[Check::Chain(claim)]);
    assert!(matches!(outcome, Err(ProveError::Unverified(_))));

    let report = &fleet.reports()[0];
    assert_eq!((report.faults, report.results.get("proofs")), (0, Some(&3)), "{report:?}");
    assert_eq!(report.proving_seconds.len(), 10, "{report:?}");
}

/// `steps` is the number of kinds of step that run on the device. wgpu has fewer, as it leaves the chips to the CPU.
fn gives_the_cpus_bytes_for_signatures(found: DiscoveredDevice, checks: &[Check], steps: usize) {
    let cpu = Backend::detect();
    let fleet = Fleet::start(cpu, vec![found], true, QUICK).unwrap();
    let [found, expected] =
        [Prover::new(fleet.engine(), u64::MAX), Prover::new(cpu, u64::MAX)].map(|prover| prover.prove(checks));
    assert!(found.unwrap().proof() == expected.unwrap().proof());
    let report = &fleet.reports()[0];
    assert_eq!(
        (report.faults, report.results.get("proofs"), report.proving_seconds.len()),
        (0, Some(&1), steps),
        "{report:?}"
    );
}

/// The last rounds of a large proof have such rates. A constant's codeword is that constant throughout.
#[test]
fn a_codeword_thousands_of_times_its_message() {
    for found in [host(), vulkan()].into_iter().flatten() {
        let gpu = Gpu::new((found.open)().unwrap(), QUICK.timeout);
        let size = Size { rows: 1, cells: 8, codeword: 32 << 13, chips: Default::default() };
        let device = Workspace::acquire(&gpu, size).unwrap().unwrap();
        let words = Vec::from_iter(1..=32_u64);
        let bytes = Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes()));
        device.load(&Inputs { rows: 512, constants: &[], ports: &[] }, bytes.as_chunks().0);
        let mut opening = device.opening(5);
        opening.commit(Table::Words, Code { width: 32, log_inv_rate: 13, basis: &[0; 13] });
        assert_eq!(opening.open(&[0, 1, 8191]).0, words.repeat(3));
        device.take_times().unwrap();
    }
}

/// These passes are so short that they are repeated the most times that a launch allows, as on a fast device.
#[test]
fn a_devices_limits_are_measured() {
    for found in [host(), vulkan()].into_iter().flatten() {
        let gpu = Gpu::new((found.open)().unwrap(), QUICK.timeout);
        let device = Workspace::acquire(&gpu, Size { rows: 1, cells: 1, codeword: 0, chips: Default::default() })
            .unwrap()
            .unwrap();
        let limits = device.measure_peak_rates().unwrap();
        assert!(
            [limits.launches, limits.bytes_sent, limits.bytes_written, limits.products]
                .iter()
                .all(|rate| rate.is_normal())
        );
    }
}

#[test]
fn the_cuda_source_proves_every_scheme_and_kind_of_signature() {
    let mut workload = Workload::new(4);
    let signer = [1; 32];
    let digests = vec![[2; 32], [3; 32]];
    let account = [Scheme::MlDsa44, Scheme::SlhDsa128s].map(|scheme| workload.signer(scheme));
    let signed = Signer::authorize(&account, b"", &SignedMessage::Batch { signer: &signer, digests: &digests }.bytes());
    let claim = BatchClaim { policy: signed.claim.policy, context: Vec::new(), signer, digests };
    let batch = Check::Batch(BatchCheck { claim, signatures: signed.signatures });
    let checks = [workload.typical_jump(9), workload.signature(&account[0]), workload.dual_signature(), batch];
    host_with_scratch(1 << 28).into_iter().for_each(|found| gives_the_cpus_bytes_for_signatures(found, &checks, 13));
}

#[test]
fn wgpu_proves_signatures_but_for_their_chips() {
    let mut workload = Workload::new(4);
    let signer = workload.signer(Scheme::MlDsa44);
    let checks = [workload.typical_jump(9), workload.signature(&signer)];
    vulkan().into_iter().for_each(|found| gives_the_cpus_bytes_for_signatures(found, &checks, 10));
}

/// Cells and links that take several launches, rows that take several shares, and windows of every alignment.
fn wires_as_the_cpu_does(found: DiscoveredDevice) {
    let rows = 73 * 512;
    let mut rng = StdRng::seed_from_u64(2);
    let cells: Vec<Digest> = (0..rows + 5).map(|_| rng.random()).collect();
    let mut ports = [0..32, 1..2, 2..7, 3..35, 70..101, 168..200, 199..200].map(Port::new);
    for (port, count) in ports.iter_mut().zip([50_000, 9, 9, 9, 9, 9, 9]) {
        let longest = rows / count + 1;
        for _ in 0..count {
            port.link(
                rng.random_range(0..rows - longest),
                rng.random_range(0..rows - longest),
                rng.random_range(0..=longest).max(1),
            );
        }
    }
    let inputs =
        Inputs { rows, constants: &[(0..9, [1; 200]), (5..5, [2; 200]), (7..rows, [0x80; 200])], ports: &ports };
    let point: Vec<_> = (0..16).map(|_| Gf192(rng.random())).collect();
    let mut states = States::of_inputs(Backend::detect(), &inputs, &cells);
    states.permute();

    let gpu = Gpu::new((found.open)().unwrap(), QUICK.timeout);
    let device = Workspace::acquire(&gpu, Size { rows, cells: cells.len(), codeword: 0, chips: Default::default() })
        .unwrap()
        .unwrap();
    assert!(
        Workspace::acquire(&gpu, Size { rows: 1, cells: 1, codeword: 0, chips: Default::default() }).unwrap().is_none(),
        "it is in use"
    );
    device.load(&inputs, &cells);
    assert!(device.columns(&point) == states.columns(&point));
}

#[test]
fn the_cuda_source_gives_the_cpus_bytes() {
    host().into_iter().for_each(gives_the_cpus_bytes);
    host().into_iter().for_each(wires_as_the_cpu_does);
}

#[test]
fn wgpu_gives_the_cpus_bytes() {
    vulkan().into_iter().for_each(gives_the_cpus_bytes);
    vulkan().into_iter().for_each(wires_as_the_cpu_does);
}

#[test]
fn a_proof_that_is_too_large_for_a_device_or_not_worth_it_is_the_cpus() {
    for (pinned, steps) in [(true, 150_000), (false, 100), (false, 8200)] {
        let Some(found) = host() else { return };
        let fleet = Fleet::start(Backend::detect(), vec![found], pinned, QUICK).unwrap();
        Prover::new(fleet.engine(), u64::MAX).prove(&[Workload::new(3).chain(steps)]).unwrap();
        let report = &fleet.reports()[0];
        assert!(report.faults == 0 && report.results.is_empty(), "{report:?}");
    }
}
