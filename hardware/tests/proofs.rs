//! The proving kernels against the CPU, for the CUDA source on the host and for wgpu on whatever adapter there is.

mod support;

use std::ops::ControlFlow;
use std::time::Duration;

use proofhouse_bench::Workload;
use proofhouse_gpu::proofs::Workspace;
use proofhouse_gpu::{DiscoveredDevice, Gpu, PROOF_SLOTS};
use proofhouse_hardware::Fleet;
use proofhouse_kernels::binary::Gf192;
use proofhouse_prover::{FIXED_BYTES, ProveError, Prover};
use proofhouse_proving_kernels::{OnCpu, Passes, PieceSize, States};
use proofhouse_verifier::{Backend, Check, Scheme};
use rand::prelude::*;
use support::{QUICK, host, host_with_scratch, vulkan};

fn acquire(gpu: &Gpu, rows: usize) -> Option<Workspace<'_>> {
    Workspace::acquire(gpu, Backend::detect(), &PieceSize { rows, ..PieceSize::default() }, Duration::ZERO).unwrap()
}

fn gives_the_cpus_bytes(found: DiscoveredDevice) {
    let cpu = Backend::detect();
    let mut workload = Workload::new(1);
    let fleet = Fleet::start(cpu, vec![found], true, QUICK).unwrap();
    let mut mixed = vec![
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
    // More instances of one chip than a sheet holds.
    mixed.extend((0..600).map(|_| workload.chain(0)));
    // The later jobs find other chips' netlists in their slot, and some or all of their own.
    let (stride, short) = (vec![workload.chain(16)], vec![workload.chain(0)]);
    for checks in [short.clone(), mixed, stride, short] {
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
    assert_eq!((report.faults, report.results.get("proofs")), (0, Some(&4)), "{report:?}");
}

/// These passes are so short that they are repeated the most times that a launch allows, as on a fast device.
#[test]
fn a_devices_limits_are_measured() {
    for found in [host(), vulkan()].into_iter().flatten() {
        let gpu = Gpu::new((found.open)().unwrap(), QUICK.timeout);
        let device = acquire(&gpu, 512).unwrap();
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
    const ROWS: usize = 83 * 512;
    let columns = |passes: &dyn Passes| {
        let mut rng = StdRng::seed_from_u64(2);
        let mut states = States::zeros(Backend::detect(), ROWS);
        (0..ROWS).for_each(|row| states.set(row, &rng.random::<[u64; 25]>()));
        passes.permute(states, 12).columns(&Vec::from_iter((0..16).map(|_| Gf192(rng.random()))))
    };
    let gpu = Gpu::new((found.open)().unwrap(), QUICK.timeout);
    assert!(columns(&acquire(&gpu, ROWS).unwrap()) == columns(&OnCpu::new(Backend::detect())));
}

#[test]
fn the_cuda_source_gives_the_cpus_bytes() {
    host().into_iter().for_each(gives_the_cpus_bytes);
    host().into_iter().for_each(loads_the_cpus_states);
}

/// The smaller of two leaves, and then their seal. Mesa's software driver cannot bind their codewords.
#[test]
fn the_cuda_source_gives_the_cpus_leaf_and_seal() {
    let Some(found) = host() else { return };
    let (cpu, memory) = (Backend::detect(), FIXED_BYTES + (1 << 20));
    let fleet = Fleet::start(cpu, vec![found], true, QUICK).unwrap();
    let (on_device, on_cpu) = (Prover::new(fleet.engine(), memory), Prover::new(cpu, memory));
    let checks = [Workload::new(4).chain(2500)];
    let plan = on_cpu.plan(&[&checks[0]]).unwrap();
    assert_eq!(plan.leaves().len(), 2);

    let mut proofs: Vec<Vec<u8>> = Vec::new();
    for piece in plan.tree().pieces() {
        let prove = |prover: &Prover| {
            prover.prove_piece(&plan.input(piece, &checks, &proofs), &|_| ControlFlow::Continue(())).unwrap()
        };
        let expected = prove(&on_cpu);
        assert!(proofs.is_empty() || prove(&on_device) == expected, "{piece:?}");
        proofs.push(expected);
    }
    let report = &fleet.reports()[0];
    assert_eq!((report.faults, report.results.get("proofs")), (0, Some(&2)), "{report:?}");
}

#[test]
fn the_cuda_source_gives_the_cpus_bytes_for_signatures() {
    let (Some(found), cpu, mut workload) = (host(), Backend::detect(), Workload::new(1)) else { return };
    let fleet = Fleet::start(cpu, vec![found], true, QUICK).unwrap();
    let checks = [Scheme::MlDsa44, Scheme::SlhDsa128s].map(|scheme| {
        let signer = workload.signer(scheme);
        workload.signature(&signer)
    });
    let [found, expected] =
        [Prover::new(fleet.engine(), u64::MAX), Prover::new(cpu, u64::MAX)].map(|prover| prover.prove(&checks));
    assert!(found.unwrap().proof() == expected.unwrap().proof());
    assert_eq!(fleet.reports()[0].results.get("proofs"), Some(&1));
}

#[test]
fn a_device_with_less_memory_takes_fewer_pieces_at_a_time() {
    // Each of these pieces needs about 6.7 million words.
    const ROWS: usize = 40 * 512;
    for (scratch, pieces) in [(1 << 22, 0), (1 << 23, 1), (1 << 24, 2), (1 << 27, PROOF_SLOTS)] {
        let Some(found) = host_with_scratch(scratch) else { return };
        let gpu = Gpu::new((found.open)().unwrap(), QUICK.timeout);
        let mut held = Vec::from_iter(std::iter::from_fn(|| acquire(&gpu, ROWS)).take(10));
        assert_eq!(held.len(), pieces);
        held.pop();
        assert_eq!(acquire(&gpu, ROWS).is_some(), pieces > 0);
    }
}

#[test]
fn a_piece_waits_for_its_turn() {
    let Some(found) = host_with_scratch(1 << 23) else { return };
    let (gpu, piece) =
        (Gpu::new((found.open)().unwrap(), QUICK.timeout), PieceSize { rows: 40 * 512, ..PieceSize::default() });
    let first = acquire(&gpu, piece.rows).unwrap();
    std::thread::scope(|scope| {
        let second =
            scope.spawn(|| Workspace::acquire(&gpu, Backend::detect(), &piece, QUICK.timeout).unwrap().is_some());
        std::thread::sleep(Duration::from_millis(50));
        drop(first);
        assert!(second.join().unwrap());
    });
}

#[test]
fn wgpu_gives_the_cpus_bytes() {
    vulkan().into_iter().for_each(gives_the_cpus_bytes);
    vulkan().into_iter().for_each(loads_the_cpus_states);
}

#[test]
fn a_proof_that_is_too_large_for_a_device_or_not_worth_it_is_the_cpus() {
    for (pinned, steps) in [(true, 400_000), (false, 100), (false, 8200)] {
        let Some(found) = host_with_scratch(1 << 25) else { return };
        let fleet = Fleet::start(Backend::detect(), vec![found], pinned, QUICK).unwrap();
        Prover::new(fleet.engine(), u64::MAX).prove(&[Workload::new(3).chain(steps)]).unwrap();
        let report = &fleet.reports()[0];
        assert!(report.faults == 0 && report.results.is_empty(), "{report:?}");
    }
}
