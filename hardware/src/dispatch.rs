//! Running a batch on the CPU and devices together.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use proofhouse_gpu::Fault;
use proofhouse_gpu::kernels::{Ends, Kernel, Leaves, MlDsa44, Paths, SlhDsa128, Walks};
use proofhouse_kernels::binary::{ProvingDevice, Size};
use proofhouse_kernels::keccak::{Chain, Merkle, Path, Walk};
use proofhouse_kernels::ml_dsa::KeyCache;
use proofhouse_kernels::{Backend, Bulk, Conduct, Digest, Engine, Scheme, Signed};

use crate::accelerator::{Accelerator, Ready, contained};
use crate::shares::{CpuRole, Load, shares};
use crate::{Calibration, Fleet, guard, probes, repeat};

/// An [`Engine`] over some of a [`Fleet`]'s devices.
///
/// A device's hash may be wrong. That is harmless where it is compared with what a claim says, and a rejection is confirmed.
/// Work that nothing will check takes [`Self::confirming`].
pub struct Dispatcher {
    fleet: Fleet,
    devices: Range<usize>,
    role: CpuRole,
    /// Whether a device does all its work twice.
    repeats: bool,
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
        Self { fleet, devices, role, repeats: false, from_devices: AtomicU64::new(0) }
    }

    /// For work that nothing will check. Every hash that it gives is the CPU's, or came from two separate launches.
    pub fn confirming(self) -> Self {
        Self { repeats: true, ..self }
    }

    fn ready(&self) -> impl Iterator<Item = (&Arc<Accelerator>, Arc<Ready>)> {
        self.fleet.devices[self.devices.clone()].iter().filter_map(|device| Some((device, device.ready()?)))
    }

    /// The devices that are worth a part of this work. `load` is asked for only if some are ready.
    fn plan(&self, kernel: &str, load: impl FnOnce() -> Load) -> Vec<Share<'_>> {
        let ready: Vec<_> = self.ready().filter(|(_, ready)| ready.calibrations.contains_key(kernel)).collect();
        let Some(load) = (!ready.is_empty()).then(load).filter(|load| load.total > 0) else { return Vec::new() };
        let runs = if self.repeats { 2.0 } else { 1.0 };
        let slowed = |once: Calibration| Calibration { latency: once.latency * runs, rate: once.rate / runs, ..once };
        let calibrations: Vec<_> = ready.iter().map(|(_, ready)| slowed(ready.calibrations[kernel])).collect();
        let shared = ready.into_iter().zip(shares(&calibrations, load, self.role)).filter(|(_, share)| *share > 0.0);
        shared.map(|((device, ready), share)| Share { device, ready, hashes: share * load.total as f64 }).collect()
    }

    /// Shares the items out. `on_device` gives a device's results, and the CPU redoes them if it fails.
    fn run<I: Copy + Send + Sync, K: Kernel<I>>(
        &self,
        kernel: &K,
        items: &[I],
        on_device: impl Fn(&Ready, &[I]) -> Result<Vec<K::Output>, Fault> + Sync,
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
            let on_devices = plan.iter().zip(&parts).map(|(share, part)| {
                scope.spawn(|| self.accept(share, kernel.name(), contained(|| on_device(&share.ready, part))))
            });
            let on_devices: Vec<_> = on_devices.collect();
            let own = kernel.on_cpu(self.fleet.cpu, &parts[plan.len()]);
            let on_devices = on_devices.into_iter().zip(&parts).map(|(results, part)| {
                results.join().ok().flatten().unwrap_or_else(|| kernel.on_cpu(self.fleet.cpu, part))
            });
            on_devices.chain([own]).map(Vec::into_iter).collect()
        });
        owners.into_iter().map(|part| results[part].next().expect("a result for each item")).collect()
    }

    fn launch<I: Copy + Send + Sync, K: Kernel<I>>(
        &self,
        ready: &Ready,
        kernel: &K,
        canaries: &[I; 2],
        items: &[I],
    ) -> Result<Vec<K::Output>, Fault> {
        let (calibration, load) =
            (ready.calibrations[kernel.name()], load(items.iter().map(|&item| kernel.hashes(item))));
        let hashes = calibration.rate * LAUNCH_SECONDS.max(2.0 * calibration.latency_for(load));
        let most = (hashes / load.total as f64 * items.len() as f64).max(1.0) as usize;
        guard::run(&ready.gpu, self.fleet.cpu, kernel, canaries, items, most)
    }

    /// A device's results, unless it has faulted.
    fn accept<T>(&self, share: &Share<'_>, kernel: &'static str, results: Result<Vec<T>, Fault>) -> Option<Vec<T>> {
        let results = results.map_err(|fault| share.device.handle(&share.ready, fault)).ok()?;
        self.from_devices.fetch_add(results.len() as u64, Ordering::Relaxed);
        share.device.accept(&share.ready, kernel, results.len()).then_some(results)
    }

    fn verify_by<K: for<'a> Kernel<Signed<'a>, Output = bool>>(
        &self,
        scheme: Scheme,
        kernel: &K,
        batch: &[Signed<'_>],
    ) -> Vec<bool> {
        self.run(kernel, batch, |ready, batch| self.launch(ready, kernel, &probes::signatures(scheme).canaries, batch))
    }
}

impl Engine for Dispatcher {
    fn cpu(&self) -> Backend {
        self.fleet.cpu
    }

    fn walk(&self, chain: Chain, mut walks: Vec<Walk<'_>>) {
        let kernel = Walks { chain, is_unrevealed: self.repeats };
        loop {
            let stretches: Vec<_> = walks.iter().filter_map(|walk| walk.stretch(Walks::LONGEST)).collect();
            if self.plan(kernel.name(), || load(stretches.iter().map(|&stretch| kernel.hashes(stretch)))).is_empty() {
                break;
            }
            let ends = self.run(&kernel, &stretches, |ready, stretches| {
                let ends = self.launch(ready, &kernel, &probes::WALKS.canaries, stretches)?;
                if self.repeats {
                    let again = |legs: &[_]| self.launch(ready, &kernel, &probes::WALKS.canaries, legs);
                    repeat::confirm(repeat::legs(stretches, &ends), again, |end: &Ends| &end.digests()[0])?;
                }
                Ok(ends)
            });
            let moving = walks.iter_mut().filter(|walk| walk.steps() > 0);
            moving.zip(ends).for_each(|(walk, ends)| walk.advance(Walks::LONGEST, ends.digests()));
        }
        chain.walk(self.fleet.cpu, walks);
    }

    fn sha3_256(&self, prefix: &[u8], messages: &[&[u8]]) -> Vec<Digest> {
        let kernel = Leaves(prefix);
        // One core hashes leaves faster than most disks read them, so sending each one twice would gain nothing.
        if self.repeats && self.role != CpuRole::Idle {
            return kernel.on_cpu(self.fleet.cpu, messages);
        }
        self.run(&kernel, messages, |ready, messages| {
            let hash = |messages: &[&[u8]]| self.launch(ready, &kernel, &probes::LEAVES.canaries, messages);
            let digests = hash(messages)?;
            if self.repeats {
                repeat::confirm(messages.iter().copied().zip(&digests).collect(), hash, |digest| digest)?;
            }
            Ok(digests)
        })
    }

    fn climb(&self, merkle: Merkle, paths: &[Path<'_>]) -> Vec<Digest> {
        let kernel = Paths(merkle);
        if self.repeats {
            return kernel.on_cpu(self.fleet.cpu, paths);
        }
        self.run(&kernel, paths, |ready, paths| self.launch(ready, &kernel, &probes::PATHS.canaries, paths))
    }

    /// Nothing checks a tree that is grown, so that is never a device's work.
    fn levels(&self, merkle: Merkle, leaves: &[Digest]) -> Vec<Vec<Digest>> {
        self.fleet.cpu.levels(merkle, leaves)
    }

    fn verify(&self, scheme: Scheme, keys: &KeyCache, batch: &[Signed<'_>]) -> Vec<bool> {
        match SlhDsa128::new(scheme) {
            Some(kernel) => self.verify_by(scheme, &kernel, batch),
            None if scheme == Scheme::MlDsa44 => self.verify_by(scheme, &MlDsa44(keys), batch),
            None => scheme.verify(self.fleet.cpu, keys, batch),
        }
    }

    fn results_from_devices(&self) -> u64 {
        self.from_devices.load(Ordering::Relaxed)
    }

    /// A long walk may have been through any device, so all must pass their self-tests again.
    fn report_contradiction(&self) {
        for (device, ready) in self.fleet.devices.iter().filter_map(|device| Some((device, device.ready()?))) {
            device.handle(&ready, Fault::new("the CPU contradicts a rejection that rested on a device's hashing"));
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
                Ok(Some((Conduct::Wrong, _))) => device.handle(&ready, Fault::new("its proof does not verify")),
                Ok(Some((Conduct::Unknown, _))) => {}
                Err(fault) => device.handle(&ready, fault),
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
