//! Running a batch on the CPU and devices together.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use proofhouse_gpu::Fault;
use proofhouse_gpu::kernels::{Kernel, Leaves, LegEnds, MlDsa44, Paths, SlhDsa128, Walks};
use proofhouse_kernels::keccak::{Chain, Merkle, Path, Walk};
use proofhouse_kernels::ml_dsa::KeyCache;
use proofhouse_kernels::{Backend, Bulk, Digest, Engine, ParameterSet, Signed};
use proofhouse_proving_kernels::{DeviceOutcome, Passes, PieceSize, ProvingEngine};

use crate::accelerator::{Accelerator, ActiveDevice};
use crate::panics::catch_driver_panic;
use crate::shares::{BatchWork, CpuRole, shares};
use crate::{Calibration, recompute, spot_check, test_vectors};

/// An [`Engine`] over the CPU and some of a [`Fleet`](crate::Fleet)'s devices.
///
/// A device may return a wrong hash. That is harmless when the hash is compared with a claim, because the CPU confirms
/// every rejection. For hashes that are not compared with anything, use [`Self::confirming`].
pub struct Dispatcher {
    cpu: Backend,
    /// Every device of the process.
    all_devices: Arc<[Arc<Accelerator>]>,
    /// The range of them that this engine sends work to.
    devices: Range<usize>,
    role: CpuRole,
    /// Whether each device result is computed twice and compared.
    recomputes: bool,
    from_devices: AtomicU64,
}

/// A device, and how much of a batch it is to take.
struct Share<'a> {
    device: &'a Arc<Accelerator>,
    active: Arc<ActiveDevice>,
    hashes: f64,
}

/// The target length of a launch. Short launches overlap across slots, and make a hang easy to detect.
const LAUNCH_SECONDS: f64 = 0.05;

impl Dispatcher {
    pub(crate) fn new(
        cpu: Backend,
        all_devices: Arc<[Arc<Accelerator>]>,
        devices: Range<usize>,
        role: CpuRole,
    ) -> Self {
        Self { cpu, all_devices, devices, role, recomputes: false, from_devices: AtomicU64::new(0) }
    }

    /// An engine for results that nothing else checks. Each hash comes from the CPU, or from two launches that agree.
    pub fn confirming(self) -> Self {
        Self { recomputes: true, ..self }
    }

    fn active(&self) -> impl Iterator<Item = (&Arc<Accelerator>, Arc<ActiveDevice>)> {
        self.all_devices[self.devices.clone()].iter().filter_map(|device| Some((device, device.active()?)))
    }

    /// Decides how much of a batch each device takes. `measure` is called only if some device is active.
    fn plan(&self, kernel: &str, measure: impl FnOnce() -> BatchWork) -> Vec<Share<'_>> {
        let active: Vec<_> = self.active().filter(|(_, active)| active.calibrations.contains_key(kernel)).collect();
        if active.is_empty() {
            return Vec::new();
        }
        let work = measure();
        if work.total == 0 {
            return Vec::new();
        }
        let runs = if self.recomputes { 2.0 } else { 1.0 };
        let slowed = |once: Calibration| Calibration { latency: once.latency * runs, rate: once.rate / runs, ..once };
        let calibrations: Vec<_> = active.iter().map(|(_, active)| slowed(active.calibrations[kernel])).collect();
        active
            .into_iter()
            .zip(shares(&calibrations, work, self.role))
            .filter(|(_, share)| *share > 0.0)
            .map(|((device, active), share)| Share { device, active, hashes: share * work.total as f64 })
            .collect()
    }

    /// Splits the items between the devices and the CPU. If `on_device` fails, the CPU redoes that device's part.
    fn run<I: Copy + Send + Sync, K: Kernel<I>>(
        &self,
        kernel: &K,
        items: &[I],
        on_device: impl Fn(&ActiveDevice, &[I]) -> Result<Vec<K::Output>, Fault> + Sync,
    ) -> Vec<K::Output> {
        let takes = |item: &I| kernel.footprint(*item).is_some();
        let plan = self.plan(kernel.name(), || {
            BatchWork::of(items.iter().filter(|item| takes(item)).map(|&item| kernel.hashes(item)))
        });
        if plan.is_empty() {
            return kernel.on_cpu(self.cpu, items);
        }

        // Part `i` is for device `i`, and the last part is for the CPU.
        let cpu_part = plan.len();
        // Unless the CPU takes a share, the last device also takes whatever rounding leaves over.
        let last_part = cpu_part - usize::from(self.role != CpuRole::Shares);
        let mut parts = vec![Vec::new(); cpu_part + 1];
        let mut part_of_item = Vec::with_capacity(items.len());
        let mut current = 0;
        let mut assigned_hashes = 0.0;
        for item in items {
            if current < last_part && assigned_hashes >= plan[current].hashes {
                current += 1;
                assigned_hashes = 0.0;
            }
            let part = if takes(item) { current } else { cpu_part };
            if part == current {
                assigned_hashes += kernel.hashes(*item) as f64;
            }
            parts[part].push(*item);
            part_of_item.push(part);
        }

        let mut results = Vec::with_capacity(parts.len());
        std::thread::scope(|scope| {
            let mut threads = Vec::with_capacity(plan.len());
            for (share, part) in plan.iter().zip(&parts) {
                threads.push(scope.spawn(|| {
                    self.accept(share, kernel.name(), catch_driver_panic(|| on_device(&share.active, part)))
                }));
            }
            let from_cpu = kernel.on_cpu(self.cpu, &parts[cpu_part]);
            for (thread, part) in threads.into_iter().zip(&parts) {
                let from_device = thread.join().ok().flatten();
                results.push(from_device.unwrap_or_else(|| kernel.on_cpu(self.cpu, part)).into_iter());
            }
            results.push(from_cpu.into_iter());
        });
        part_of_item.into_iter().map(|part| results[part].next().expect("a result for each item")).collect()
    }

    fn launch<I: Copy + Send + Sync, K: Kernel<I>>(
        &self,
        active: &ActiveDevice,
        kernel: &K,
        canaries: &[I; 2],
        items: &[I],
    ) -> Result<Vec<K::Output>, Fault> {
        let calibration = active.calibrations[kernel.name()];
        let work = BatchWork::of(items.iter().map(|&item| kernel.hashes(item)));
        let hashes = calibration.rate * LAUNCH_SECONDS.max(2.0 * calibration.latency_for(work));
        let most = (hashes / work.total as f64 * items.len() as f64).max(1.0) as usize;
        spot_check::run(&active.gpu, self.cpu, kernel, canaries, items, most)
    }

    /// Returns a device's results, or `None` if it faulted on this or any concurrent work.
    fn accept<T>(&self, share: &Share<'_>, kernel: &'static str, results: Result<Vec<T>, Fault>) -> Option<Vec<T>> {
        let results = results.map_err(|fault| share.device.handle_fault(&share.active, fault)).ok()?;
        self.from_devices.fetch_add(results.len() as u64, Ordering::Relaxed);
        share.device.accept(&share.active, kernel, results.len()).then_some(results)
    }

    fn verify_by<K: for<'a> Kernel<Signed<'a>, Output = bool>>(
        &self,
        scheme: ParameterSet,
        kernel: &K,
        batch: &[Signed<'_>],
    ) -> Vec<bool> {
        self.run(kernel, batch, |active, batch| {
            self.launch(active, kernel, &test_vectors::signatures(scheme).canaries, batch)
        })
    }
}

impl Engine for Dispatcher {
    fn cpu(&self) -> Backend {
        self.cpu
    }

    fn walk(&self, chain: Chain, mut walks: Vec<Walk<'_>>) {
        let kernel = Walks { chain, is_secret: self.recomputes };
        loop {
            let stretches: Vec<_> = walks.iter().filter_map(|walk| walk.stretch(Walks::LONGEST)).collect();
            let measure = || BatchWork::of(stretches.iter().map(|&stretch| kernel.hashes(stretch)));
            if self.plan(kernel.name(), measure).is_empty() {
                break;
            }
            let ends = self.run(&kernel, &stretches, |active, stretches| {
                let ends = self.launch(active, &kernel, &test_vectors::WALKS.canaries, stretches)?;
                if self.recomputes {
                    let again = |legs: &[_]| self.launch(active, &kernel, &test_vectors::WALKS.canaries, legs);
                    recompute::confirm(recompute::legs(stretches, &ends), again, |end: &LegEnds| &end.digests()[0])?;
                }
                Ok(ends)
            });
            let unfinished = walks.iter_mut().filter(|walk| walk.steps() > 0);
            for (walk, ends) in unfinished.zip(ends) {
                walk.advance(Walks::LONGEST, ends.digests());
            }
        }
        chain.walk(self.cpu, walks);
    }

    fn sha3_256(&self, prefix: &[u8], messages: &[&[u8]]) -> Vec<Digest> {
        let kernel = Leaves(prefix);
        // One core hashes leaves faster than most disks read them, so sending each one twice would gain nothing.
        if self.recomputes && self.role != CpuRole::Idle {
            return kernel.on_cpu(self.cpu, messages);
        }
        self.run(&kernel, messages, |active, messages| {
            let hash = |messages: &[&[u8]]| self.launch(active, &kernel, &test_vectors::LEAVES.canaries, messages);
            let digests = hash(messages)?;
            if self.recomputes {
                recompute::confirm(messages.iter().copied().zip(&digests).collect(), hash, |digest| digest)?;
            }
            Ok(digests)
        })
    }

    fn climb(&self, merkle: Merkle, paths: &[Path<'_>]) -> Vec<Digest> {
        let kernel = Paths(merkle);
        if self.recomputes {
            return kernel.on_cpu(self.cpu, paths);
        }
        self.run(&kernel, paths, |active, paths| self.launch(active, &kernel, &test_vectors::PATHS.canaries, paths))
    }

    /// Always on the CPU, because nothing would catch a wrong node in a newly built tree.
    fn levels(&self, merkle: Merkle, leaves: &[Digest]) -> Vec<Vec<Digest>> {
        self.cpu.levels(merkle, leaves)
    }

    fn verify(&self, scheme: ParameterSet, keys: &KeyCache, batch: &[Signed<'_>]) -> Vec<bool> {
        match SlhDsa128::new(scheme) {
            Some(kernel) => self.verify_by(scheme, &kernel, batch),
            None if scheme == ParameterSet::MlDsa44 => self.verify_by(scheme, &MlDsa44(keys), batch),
            None => scheme.verify(self.cpu, keys, batch),
        }
    }

    fn results_from_devices(&self) -> u64 {
        self.from_devices.load(Ordering::Relaxed)
    }

    /// Quarantines every device, because the parts of a long walk may have run on any of them.
    fn report_contradiction(&self) {
        for (device, active) in self.all_devices.iter().filter_map(|device| Some((device, device.active()?))) {
            device
                .handle_fault(&active, Fault::new("the CPU contradicts a rejection that rested on a device's hashing"));
        }
    }

    fn faults(&self) -> u64 {
        self.all_devices.iter().map(|device| u64::from(device.faults())).sum()
    }

    fn bulk(&self) -> Option<Bulk> {
        let (_, active) = self.active().next()?;
        let kernels = || active.calibrations.values();
        let most_hashes = kernels().map(|kernel| (kernel.rate * LAUNCH_SECONDS) as u64).max()?.max(1);
        Some(Bulk { fewest_checks: kernels().map(Calibration::crossover).min()?, most_hashes })
    }
}

impl ProvingEngine for Dispatcher {
    fn lend_device(&self, piece: &PieceSize<'_>, prove: &mut dyn FnMut(&dyn Passes) -> DeviceOutcome) {
        let (cpu, pinned) = (self.cpu, self.role == CpuRole::Idle);
        for (device, active) in self.active() {
            match catch_driver_panic(|| active.trials.lend(&active.gpu, cpu, pinned, piece, prove)) {
                Ok(None) => continue,
                Ok(Some((DeviceOutcome::Right, times))) => device.record_proof(times),
                Ok(Some((DeviceOutcome::Wrong, _))) => {
                    device.handle_fault(&active, Fault::new("its proof does not verify"))
                }
                Ok(Some((DeviceOutcome::Unknown, _))) => {}
                Err(fault) => device.handle_fault(&active, fault),
            }
            return;
        }
    }
}
