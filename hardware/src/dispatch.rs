//! Running a batch on the CPU and devices together.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use proofhouse_gpu::Fault;
use proofhouse_gpu::kernels::{Kernel, Leaves, Paths, Signatures, Subtrees, Walks};
use proofhouse_kernels::binary::{ProvingDevice, Size};
use proofhouse_kernels::keccak::{Chain, Merkle, Path, Walk};
use proofhouse_kernels::ml_dsa::KeyCache;
use proofhouse_kernels::{Backend, Bulk, Conduct, Digest, Engine, Scheme, Signed};

use crate::accelerator::{Accelerator, Ready, contained};
use crate::shares::{CpuRole, Load, shares};
use crate::{Calibration, Fleet, guard, probes};

/// An [`Engine`] over some of a [`Fleet`]'s devices. Whatever they do, its results are the CPU's.
pub struct Dispatcher {
    fleet: Fleet,
    devices: Range<usize>,
    role: CpuRole,
    from_devices: AtomicU64,
}

/// A device, and how much of a batch it is to take.
struct Share<'a> {
    device: &'a Arc<Accelerator>,
    ready: Arc<Ready>,
    hashes: f64,
}

/// A launch is cut to about this many seconds, so that slots overlap and a hang stands out.
const LAUNCH_SECONDS: f64 = 0.05;

fn load(hashes: impl Iterator<Item = u64>) -> Load {
    hashes.fold(Load { total: 0, longest: 0 }, |load, hashes| Load {
        total: load.total + hashes,
        longest: load.longest.max(hashes),
    })
}

impl Dispatcher {
    pub(crate) fn new(fleet: Fleet, devices: Range<usize>, role: CpuRole) -> Self {
        Self { fleet, devices, role, from_devices: AtomicU64::new(0) }
    }

    /// Does work of many steps that nothing will check, and does it again on the CPU if any device faulted meanwhile.
    pub fn undisturbed<T>(&self, work: impl Fn(&dyn Engine) -> T) -> T {
        let (faults, result) = (self.faults(), work(self));
        if self.faults() == faults { result } else { work(&self.fleet.cpu) }
    }

    fn ready(&self) -> impl Iterator<Item = (&Arc<Accelerator>, Arc<Ready>)> {
        self.fleet.devices[self.devices.clone()].iter().filter_map(|device| Some((device, device.ready()?)))
    }

    /// The devices that are worth a part of this work. `load` is asked for only if some are ready.
    fn plan(&self, kernel: &str, load: impl FnOnce() -> Load) -> Vec<Share<'_>> {
        let ready: Vec<_> = self.ready().filter(|(_, ready)| ready.calibrations.contains_key(kernel)).collect();
        let Some(load) = (!ready.is_empty()).then(load).filter(|load| load.total > 0) else { return Vec::new() };
        let calibrations: Vec<_> = ready.iter().map(|(_, ready)| ready.calibrations[kernel]).collect();
        let shared = ready.into_iter().zip(shares(&calibrations, load, self.role)).filter(|(_, share)| *share > 0.0);
        shared.map(|((device, ready), share)| Share { device, ready, hashes: share * load.total as f64 }).collect()
    }

    fn run<I: Copy + Send + Sync, K: Kernel<I>>(
        &self,
        kernel: &K,
        canaries: impl Fn() -> [I; 2] + Sync,
        items: &[I],
    ) -> Vec<K::Output> {
        let takes = |item: &I| kernel.footprint(*item).is_some();
        let plan =
            self.plan(kernel.name(), || load(items.iter().filter(|item| takes(item)).map(|&item| kernel.hashes(item))));
        if plan.is_empty() {
            return kernel.on_cpu(self.fleet.cpu, items);
        }

        // Part `i` is for device `i`, and the last is the CPU's.
        let (mut parts, mut device, mut given) = (vec![Vec::new(); plan.len() + 1], 0, 0.0);
        let last = plan.len() - usize::from(self.role != CpuRole::Shares);
        let deal = |item: &I| {
            if device < last && given >= plan[device].hashes {
                (device, given) = (device + 1, 0.0);
            }
            let part = if takes(item) { device } else { plan.len() };
            given += if part == device { kernel.hashes(*item) as f64 } else { 0.0 };
            parts[part].push(*item);
            part
        };
        let owners: Vec<_> = items.iter().map(deal).collect();

        let mut results: Vec<_> = std::thread::scope(|scope| {
            let on_devices = plan
                .iter()
                .zip(&parts)
                .map(|(share, part)| scope.spawn(|| self.on_device(share, kernel, &canaries(), part)));
            let on_devices: Vec<_> = on_devices.collect();
            let own = kernel.on_cpu(self.fleet.cpu, &parts[plan.len()]);
            let on_devices = on_devices.into_iter().zip(&parts).map(|(results, part)| {
                results.join().ok().flatten().unwrap_or_else(|| kernel.on_cpu(self.fleet.cpu, part))
            });
            on_devices.chain([own]).map(Vec::into_iter).collect()
        });
        owners.into_iter().map(|part| results[part].next().expect("a result for each item")).collect()
    }

    fn on_device<I: Copy + Send + Sync, K: Kernel<I>>(
        &self,
        share: &Share<'_>,
        kernel: &K,
        canaries: &[I; 2],
        items: &[I],
    ) -> Option<Vec<K::Output>> {
        let (Share { device, ready, .. }, load) = (share, load(items.iter().map(|&item| kernel.hashes(item))));
        let calibration = ready.calibrations[kernel.name()];
        let hashes = calibration.rate * LAUNCH_SECONDS.max(2.0 * calibration.latency_for(load));
        let most = (hashes / load.total as f64 * items.len() as f64).max(1.0) as usize;
        let results = contained(|| guard::run(&ready.gpu, self.fleet.cpu, kernel, canaries, items, most));
        let results = results.map_err(|fault| device.quarantine(ready, fault)).ok()?;
        self.from_devices.fetch_add(results.len() as u64, Ordering::Relaxed);
        device.accept(ready, kernel.name(), results.len()).then_some(results)
    }
}

impl Engine for Dispatcher {
    fn cpu(&self) -> Backend {
        self.fleet.cpu
    }

    fn walk(&self, chain: Chain, mut walks: Vec<Walk<'_>>) {
        let kernel = Walks(chain);
        loop {
            let stretches: Vec<_> = walks.iter().filter_map(|walk| walk.stretch(Walks::LONGEST)).collect();
            if self.plan(kernel.name(), || load(stretches.iter().map(|&stretch| kernel.hashes(stretch)))).is_empty() {
                break;
            }
            let ends = self.run(&kernel, || probes::WALKS.canaries, &stretches);
            let moving = walks.iter_mut().filter(|walk| walk.steps() > 0);
            moving.zip(ends).for_each(|(walk, ends)| walk.advance(Walks::LONGEST, ends.digests()));
        }
        chain.walk(self.fleet.cpu, walks);
    }

    fn sha3_256(&self, prefix: &[u8], messages: &[&[u8]]) -> Vec<Digest> {
        self.run(&Leaves(prefix), || probes::LEAVES.canaries, messages)
    }

    fn climb(&self, merkle: Merkle, paths: &[Path<'_>]) -> Vec<Digest> {
        self.run(&Paths(merkle), || probes::PATHS.canaries, paths)
    }

    fn levels(&self, merkle: Merkle, leaves: &[Digest]) -> Vec<Vec<Digest>> {
        let (kernel, mut levels) = (Subtrees(merkle), Vec::<Vec<Digest>>::new());
        while let Some(level) = Some(levels.last().map_or(leaves, Vec::as_slice)).filter(|level| level.len() > 1) {
            let height = Subtrees::HEIGHT.min(level.len().next_power_of_two().ilog2() as usize);
            let subtrees =
                self.run(&kernel, || probes::SUBTREES.canaries, &level.chunks(Subtrees::LEAVES).collect::<Vec<_>>());
            levels.extend(
                (0..height).map(|level| subtrees.iter().flat_map(|subtree| &subtree[level]).copied().collect()),
            );
        }
        levels
    }

    fn verify(&self, scheme: Scheme, keys: &KeyCache, batch: &[Signed<'_>]) -> Vec<bool> {
        self.run(&Signatures { scheme, keys }, || probes::signatures(scheme).canaries, batch)
    }

    fn results_from_devices(&self) -> u64 {
        self.from_devices.load(Ordering::Relaxed)
    }

    /// A long walk may have been through any device, so all must pass their self-tests again.
    fn report_contradiction(&self) {
        for (device, ready) in self.fleet.devices.iter().filter_map(|device| Some((device, device.ready()?))) {
            device
                .quarantine(&ready, Fault("the CPU contradicts a rejection that rested on a device's hashing".into()));
        }
    }

    fn faults(&self) -> u64 {
        self.fleet.devices.iter().map(|device| u64::from(device.faults())).sum()
    }

    fn lend_device(&self, size: Size, prove: &mut dyn FnMut(&dyn ProvingDevice) -> Conduct) {
        let (cpu, pinned) = (self.fleet.cpu, self.role == CpuRole::Idle);
        for (device, ready) in self.ready() {
            match contained(|| ready.trials.lend(&ready.gpu, cpu, pinned, size, prove)) {
                Ok(None) => continue,
                Ok(Some((Conduct::Right, times))) => device.credit(times),
                Ok(Some((Conduct::Wrong, _))) => device.quarantine(&ready, Fault("its proof does not verify".into())),
                Ok(Some((Conduct::Unknown, _))) => {}
                Err(fault) => device.quarantine(&ready, fault),
            }
            return;
        }
    }

    fn bulk(&self) -> Option<Bulk> {
        let (_, ready) = self.ready().next()?;
        let kernels = || ready.calibrations.values();
        let most_hashes = kernels().map(|kernel| (kernel.rate * LAUNCH_SECONDS) as u64).max()?.max(1);
        Some(Bulk { fewest_checks: kernels().map(Calibration::crossover).min()?, most_hashes })
    }
}
