//! Measuring a device beside the CPU.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use proofhouse_gpu::kernels::Kernel;
use proofhouse_gpu::{Fault, Gpu};
use proofhouse_kernels::Backend;
use serde::Serialize;

use crate::guard;
use crate::probes::{Probes, Visitor, visit_all};

/// How one kernel runs on one device, with its transfers and its guard. A batch takes `latency + hashes / rate`.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Calibration {
    /// The hashes in each item that was measured.
    pub item_hashes: u64,
    /// Seconds for one such item alone.
    pub latency: f64,
    /// Hashes a second, in a large batch.
    pub rate: f64,
    /// The same for the CPU, on every thread.
    pub cpu_rate: f64,
}

impl Calibration {
    /// The items that the CPU finishes before the device has answered at all.
    pub fn crossover(&self) -> usize {
        (self.latency * self.cpu_rate / self.item_hashes as f64).ceil() as usize
    }
}

const TRIES: usize = 3;
const LARGEST_BATCH: usize = 1 << 22;

/// By the kernel's name.
pub(crate) type Calibrations = BTreeMap<&'static str, Calibration>;

/// Doubles each batch until it takes at least `span`.
pub(crate) fn calibrate(gpu: &Gpu, cpu: Backend, span: Duration) -> Result<Calibrations, Fault> {
    let mut calibrator = Calibrator { gpu, cpu, span, found: Calibrations::new() };
    visit_all(&mut calibrator).map(|()| calibrator.found)
}

struct Calibrator<'a> {
    gpu: &'a Gpu,
    cpu: Backend,
    span: Duration,
    found: Calibrations,
}

impl Visitor for Calibrator<'_> {
    fn visit<I: Copy + Send + Sync, K: Kernel<I>>(&mut self, kernel: &K, probes: &Probes<I>) -> Result<(), Fault> {
        let on_device =
            |items: &[I]| guard::run(self.gpu, self.cpu, kernel, &probes.canaries, items, usize::MAX).map(drop);
        let on_cpu = |items: &[I]| {
            std::hint::black_box(kernel.on_cpu(self.cpu, items));
            Ok(())
        };
        let time = |run: &dyn Fn(&[I]) -> Result<(), Fault>, count: usize| {
            let (items, started): (Vec<_>, _) =
                (probes.typical.iter().copied().cycle().take(count).collect(), Instant::now());
            run(&items).map(|()| started.elapsed())
        };
        let item_hashes = kernel.hashes(probes.typical[0]);
        let rate = |run: &dyn Fn(&[I]) -> Result<(), Fault>, latency: Duration| {
            let mut count = 64;
            loop {
                // A run may stall while buffers grow, so a batch counts as long enough only if none of a few is short.
                let mut best = Duration::MAX;
                for _ in 0..TRIES {
                    best = best.min(time(run, count)?);
                    if best < self.span + latency && count < LARGEST_BATCH {
                        break;
                    }
                }
                if best >= self.span + latency || count == LARGEST_BATCH {
                    return Ok::<_, Fault>(count as f64 * item_hashes as f64 / best.as_secs_f64());
                }
                count *= 2;
            }
        };
        let latency = time(&on_device, 1)?.min(time(&on_device, 1)?);
        let (rate, cpu_rate) = (rate(&on_device, 2 * latency)?, rate(&on_cpu, Duration::ZERO)?);
        self.found.insert(kernel.name(), Calibration { item_hashes, latency: latency.as_secs_f64(), rate, cpu_rate });
        Ok(())
    }
}
