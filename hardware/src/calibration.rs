//! Measuring a device's latency and rate, and the CPU's rate on the same work.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use proofhouse_gpu::kernels::Kernel;
use proofhouse_gpu::{Fault, Gpu};
use proofhouse_kernels::Backend;
use serde::Serialize;

use crate::spot_check;
use crate::test_vectors::{TestVectors, Visitor, visit_all};

/// One kernel's speed on one device, including transfers and spot checks. A batch takes `latency + hashes / rate`.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Calibration {
    /// The hashes in each item that was measured.
    pub item_hashes: u64,
    /// Seconds for one such item alone.
    pub latency: f64,
    /// Hashes a second, in a large batch.
    pub rate: f64,
    /// Hashes a second on the CPU, using every thread.
    pub cpu_rate: f64,
}

impl Calibration {
    /// The number of items that the CPU finishes within the device's latency. Smaller batches stay on the CPU.
    pub fn crossover(&self) -> usize {
        (self.latency * self.cpu_rate / self.item_hashes as f64).ceil() as usize
    }
}

const TRIES: usize = 3;
const LARGEST_BATCH: usize = 1 << 22;

/// By the kernel's name.
pub(crate) type Calibrations = BTreeMap<&'static str, Calibration>;

/// Calibrates every kernel, on batches that take at least `span`.
pub(crate) fn calibrate(gpu: &Gpu, cpu: Backend, span: Duration) -> Result<Calibrations, Fault> {
    let mut calibrator = Calibrator { gpu, cpu, span, calibrations: Calibrations::new() };
    visit_all(&mut calibrator)?;
    Ok(calibrator.calibrations)
}

struct Calibrator<'a> {
    gpu: &'a Gpu,
    cpu: Backend,
    span: Duration,
    calibrations: Calibrations,
}

impl Visitor for Calibrator<'_> {
    fn visit<I: Copy + Send + Sync, K: Kernel<I>>(
        &mut self,
        kernel: &K,
        vectors: &TestVectors<I>,
    ) -> Result<(), Fault> {
        let on_device =
            |items: &[I]| spot_check::run(self.gpu, self.cpu, kernel, &vectors.canaries, items, usize::MAX).map(drop);
        let on_cpu = |items: &[I]| {
            std::hint::black_box(kernel.on_cpu(self.cpu, items));
            Ok(())
        };
        let time = |run: &dyn Fn(&[I]) -> Result<(), Fault>, count: usize| {
            let items: Vec<_> = vectors.typical.iter().copied().cycle().take(count).collect();
            let started = Instant::now();
            run(&items).map(|()| started.elapsed())
        };
        let item_hashes = kernel.hashes(vectors.typical[0]);
        let rate = |run: &dyn Fn(&[I]) -> Result<(), Fault>, latency: Duration| {
            let mut count = 64;
            loop {
                // A run may stall while buffers grow, so a batch is long enough only if its quickest try is.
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
        let device_rate = rate(&on_device, 2 * latency)?;
        let cpu_rate = rate(&on_cpu, Duration::ZERO)?;
        let calibration = Calibration { item_hashes, latency: latency.as_secs_f64(), rate: device_rate, cpu_rate };
        self.calibrations.insert(kernel.name(), calibration);
        Ok(())
    }
}
