//! The proving kernels against the CPU, for the CUDA source on the host and for wgpu on whatever adapter there is.

mod support;

use proofhouse_bench::Workload;
use proofhouse_gpu::proofs::Workspace;
use proofhouse_gpu::{DiscoveredDevice, Gpu};
use proofhouse_hardware::Fleet;
use proofhouse_kernels::binary::Gf192;
use proofhouse_prover::{ProveError, Prover};
use proofhouse_proving_kernels::{ProvingDevice, States};
use proofhouse_verifier::{Backend, Check, Scheme};
use rand::prelude::*;
use support::{QUICK, host, vulkan};

fn gives_the_cpus_bytes(found: DiscoveredDevice) {
    let cpu = Backend::detect();
    let mut workload = Workload::new(1);
    let fleet = Fleet::start(cpu, vec![found], true, QUICK).unwrap();
    let signer = workload.signer(Scheme::MlDsa44);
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
        workload.signature(&signer),
    ];
    for checks in [vec![workload.chain(0)], mixed] {
        let [found, expected] =
            [Prover::new(fleet.engine(), u64::MAX), Prover::new(cpu, u64::MAX)].map(|prover| prover.prove(&checks));
        assert!(found.unwrap().proof() == expected.unwrap().proof());
    }

    // The device is not to blame for a false claim.
    let Check::Chain(mut claim) = workload.chain(3) else { panic!() };
    claim.steps += 1;
    let outcome = Prover::new(fleet.engine(), u64::MAX).prove(&[Check::Chain(claim)]);
    assert!(matches!(outcome, Err(ProveError::Unverified(_))));

    let report = &fleet.reports()[0];
    assert_eq!((report.faults, report.results.get("proofs")), (0, Some(&2)), "{report:?}");
    assert_eq!(report.proving_seconds.len(), 5, "{report:?}");
}

/// These passes are so short that they are repeated the most times that a launch allows, as on a fast device.
#[test]
fn a_devices_limits_are_measured() {
    for found in [host(), vulkan()].into_iter().flatten() {
        let gpu = Gpu::new((found.open)().unwrap(), QUICK.timeout);
        let device = Workspace::acquire(&gpu, 1).unwrap().unwrap();
        let limits = device.measure_peak_rates().unwrap();
        assert!(
            [limits.launches, limits.bytes_sent, limits.bytes_written, limits.products]
                .iter()
                .all(|rate| rate.is_normal())
        );
    }
}

/// States that take several launches to send, and several shares to sum.
fn loads_the_cpus_states(found: DiscoveredDevice) {
    let rows = 73 * 512;
    let mut rng = StdRng::seed_from_u64(2);
    let mut states = States::zeros(Backend::detect(), rows);
    (0..rows).for_each(|row| states.set(row, &rng.random::<[u64; 25]>()));
    let point: Vec<_> = (0..16).map(|_| Gf192(rng.random())).collect();

    let gpu = Gpu::new((found.open)().unwrap(), QUICK.timeout);
    let device = Workspace::acquire(&gpu, rows).unwrap().unwrap();
    assert!(Workspace::acquire(&gpu, 1).unwrap().is_none(), "it is in use");
    device.load(&states);
    assert!(device.columns(&point) == states.columns(&point));
}

#[test]
fn the_cuda_source_gives_the_cpus_bytes() {
    host().into_iter().for_each(gives_the_cpus_bytes);
    host().into_iter().for_each(loads_the_cpus_states);
}

#[test]
fn wgpu_gives_the_cpus_bytes() {
    vulkan().into_iter().for_each(gives_the_cpus_bytes);
    vulkan().into_iter().for_each(loads_the_cpus_states);
}

#[test]
fn a_proof_that_is_too_large_for_a_device_or_not_worth_it_is_the_cpus() {
    for (pinned, steps) in [(true, 400_000), (false, 100), (false, 8200)] {
        let Some(found) = host() else { return };
        let fleet = Fleet::start(Backend::detect(), vec![found], pinned, QUICK).unwrap();
        Prover::new(fleet.engine(), u64::MAX).prove(&[Workload::new(3).chain(steps)]).unwrap();
        let report = &fleet.reports()[0];
        assert!(report.faults == 0 && report.results.is_empty(), "{report:?}");
    }
}
