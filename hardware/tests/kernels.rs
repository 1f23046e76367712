//! One differential suite for the CUDA source on the host and for wgpu on whatever adapter there is.

mod support;

use proofhouse_bench::PlainVerdict;
use proofhouse_bench::Workload;
use proofhouse_gpu::cuda::nvrtc::{Nvrtc, Version};
use proofhouse_gpu::kernels::{Kernel, Paths, SlhDsa128};
use proofhouse_gpu::{DiscoveredDevice, Gpu, Program, skipped};
use proofhouse_hardware::profile::SHUFFLED_SIZES;
use proofhouse_hardware::{Fleet, self_test};
use proofhouse_kernels::keccak::{Path, Walk};
use proofhouse_kernels::reference::KeyPair;
use proofhouse_kernels::{ParameterSet, Signed};
use proofhouse_verifier::{Backend, Check, Digest, Engine, Judge, Scheme};
use rand::prelude::*;
use support::{CHAIN, MERKLE};
use support::{QUICK, host, vulkan};

fn agrees_with_the_cpu(found: DiscoveredDevice) {
    let cpu = Backend::detect();
    let mut workload = Workload::new(1);
    self_test(&Gpu::new((found.open)().unwrap(), QUICK.timeout), cpu, &SHUFFLED_SIZES).unwrap();
    let fleet = Fleet::start(cpu, vec![found], true, QUICK).unwrap();
    let device = fleet.engine();

    // Legs that are empty, that cross passes, and that are too long for one launch.
    let shapes = [(0, 2), (5, 0), (1, 3), (1000, 70), (70_000, 2), (65_536, 1), (65_537, 1)];
    let walk = |engine: &dyn Engine| {
        let mut ends = shapes.map(|(_, legs)| vec![Digest::default(); legs]);
        engine.walk(
            CHAIN,
            shapes.iter().zip(&mut ends).map(|(&(leg, _), ends)| Walk::new([leg as u8; 32], leg, ends)).collect(),
        );
        ends
    };
    assert!(walk(&device) == walk(&cpu) && walk(&fleet.engine().confirming()) == walk(&cpu));

    let leaves: Vec<Digest> = (0..2000).map(|_| workload.0.random()).collect();
    let messages = [0, 40_000, 4096].map(|length| &leaves.as_flattened()[..length]);
    assert_eq!(device.sha3_256(b"first", &messages), cpu.sha3_256(b"first", &messages));

    let mut checks: Vec<_> = (0..200).flat_map(|_| [workload.any(300), workload.any_tree()]).collect();
    checks.extend([workload.typical_deal(), workload.state(256, true)]);
    for scheme in Scheme::ALL {
        let signer = workload.signer(scheme);
        checks.extend([workload.signature(&signer), Check::Signature(signer.sign(b"", &[1; 20_000]))]);
    }
    checks.extend([workload.dual_signature(), workload.dual_signature()]);
    for mut check in checks.clone() {
        match &mut check {
            Check::Chain(claim) => claim.steps += 1,
            Check::Signature(check) => check.claim.context.push(0),
            Check::Authorization(check) => check.signatures[1].signature[9000] ^= 1,
            Check::Storage(check) => check.claim.root[0] ^= 1,
            Check::Log(check) => check.claim.old_root[0] ^= 1,
            _ => continue,
        }
        checks.push(check);
    }
    assert_eq!(Judge::new(device).judge(&checks), checks.iter().map(Check::judge_plainly).collect::<Vec<_>>());

    let report = &fleet.reports()[0];
    assert_eq!(report.faults, 0, "{report:?}");
    let kernels = ["ML-DSA-44", "SLH-DSA-SHA2-128f", "SLH-DSA-SHA2-128s", "leaves", "paths", "walks"];
    assert!(kernels.iter().all(|kernel| report.results[kernel] > 0), "{report:?}");
}

#[test]
fn the_cuda_source_agrees_with_the_cpu() {
    host().into_iter().for_each(agrees_with_the_cpu);
}

#[test]
fn wgpu_agrees_with_the_cpu() {
    vulkan().into_iter().for_each(agrees_with_the_cpu);
}

#[test]
fn wgpu_takes_batches_past_its_limits() {
    let Some(found) = vulkan() else { return };
    let gpu = Gpu::new((found.open)().unwrap(), QUICK.timeout);
    let kernel = Paths(MERKLE);
    // One thread more than 65,536 workgroups have, in 200 MB.
    let leaf = |index: u32| std::array::from_fn(|byte| index.to_le_bytes()[byte % 4]);
    let path = |index: u32| Path {
        leaf: leaf(index),
        rights: 0,
        siblings: if index.is_multiple_of(999) { &[[5; 32]] } else { &[] },
    };
    let paths: Vec<_> = (0..=65_536 * 64).map(path).collect();
    let chunks = gpu.chunks(&kernel, &paths, &[], usize::MAX);
    assert!(chunks.len() > 1 && chunks.iter().map(|chunk| chunk.len()).sum::<usize>() == paths.len());
    for chunk in chunks {
        assert!(gpu.launch(Backend::detect(), &kernel, chunk).unwrap() == kernel.on_cpu(Backend::detect(), chunk));
    }
    assert!(gpu.launch(Backend::detect(), &kernel, &paths).is_err());
}

#[test]
fn wgpu_takes_more_signatures_than_it_can_bind() {
    let Some(found) = vulkan() else { return };
    let gpu = Gpu::new((found.open)().unwrap(), QUICK.timeout);
    let scheme = ParameterSet::SlhDsa128f;
    let kernel = SlhDsa128::new(scheme).unwrap();
    let sample = KeyPair::new(scheme, [1; 32]).sign(b"", b"signed");
    let holds: Vec<_> = (0..=(64 << 20) / sample.signature.len()).map(|index| index % 97 > 0).collect();
    let batch: Vec<_> = holds
        .iter()
        .map(|&holds| Signed { message: if holds { b"signed" } else { b"forged" }, ..sample.signed() })
        .collect();
    let chunks = gpu.chunks(&kernel, &batch, &[], usize::MAX);
    assert!(gpu.launch(Backend::detect(), &kernel, &batch).is_err());
    assert!(chunks.into_iter().flat_map(|chunk| gpu.launch(Backend::detect(), &kernel, chunk).unwrap()).eq(holds));
}

/// NVRTC 12 is what a V100 or a CUDA 12 driver gets. It has no carry-less product, and so builds the longest kernels.
#[test]
fn each_nvrtc_builds_cubins_with_no_spills() {
    for major in [12, 13] {
        let Ok(nvrtc) = Nvrtc::find(90, Some(Version { major, minor: 0 })).map_err(skipped) else { continue };
        for program in Program::ALL {
            let compiled = nvrtc.compile(program, 90).unwrap();
            assert!(compiled.cubin.starts_with(b"\x7fELF"));
            let frames: Vec<_> = compiled.log.lines().filter(|line| line.contains("spill")).collect();
            assert!(frames.len() >= program.cuda_entry_points().len(), "{}", compiled.log);
            let clean = |line: &&str| line.ends_with(" 0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads");
            assert!(frames.iter().all(clean), "NVRTC {}: {}", nvrtc.version(), compiled.log);
        }
    }
}
