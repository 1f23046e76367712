//! One device's life: admitted, used, quarantined, and tried again.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use proofhouse_gpu::proofs::PassTimes;
use proofhouse_gpu::{COMPILING, Fault, FaultKind, Found, Gpu, watched};
use proofhouse_kernels::Backend;
use serde::Serialize;

use crate::calibration::{Calibrations, calibrate};
use crate::probes::self_test;
use crate::proving::Trials;

/// How long things may take.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    /// A launch that takes longer has hung. Opening a device or compiling its kernels gets ten times this.
    pub patience: Duration,
    /// The pause after a device's first fault. It doubles with each further one, up to 256 times.
    pub pause: Duration,
    /// The batch that calibration measures takes at least this long.
    pub calibration: Duration,
}

impl Default for Timing {
    fn default() -> Self {
        Self {
            patience: Duration::from_secs(20),
            pause: Duration::from_secs(2),
            calibration: Duration::from_millis(20),
        }
    }
}

/// The pauses between tries to open a device that has no memory to spare.
const WAITS_FOR_MEMORY: u32 = 8;

/// A device as an operator sees it.
#[derive(Clone, Debug, Serialize)]
pub struct DeviceReport {
    /// `cuda:0` or `wgpu:1`.
    pub id: String,
    /// Its maker's name for it.
    pub name: String,
    /// Its driver.
    pub driver: String,
    /// Why it gets no work now, if it gets none.
    pub quarantined: Option<String>,
    /// Whether only a new process can use it again.
    pub needs_restart: bool,
    /// How often it has faulted or failed its self-test.
    pub faults: u32,
    /// The results of its that were used, for each kernel.
    pub results: BTreeMap<&'static str, u64>,
    /// The seconds that each kind of step of its proofs has taken.
    pub proving_seconds: BTreeMap<&'static str, f64>,
    /// Its last calibration.
    pub calibrations: Calibrations,
}

/// A device that has passed its self-test.
pub(crate) struct Ready {
    pub gpu: Gpu,
    pub calibrations: Calibrations,
    pub trials: Trials,
}

pub(crate) struct Accelerator {
    found: Arc<Found>,
    cpu: Backend,
    timing: Timing,
    state: Mutex<(Option<Arc<Ready>>, DeviceReport)>,
}

/// Opens a device and holds it against the CPU, on every probe.
fn admit(found: &Arc<Found>, cpu: Backend, timing: Timing) -> Result<Ready, Fault> {
    let found = found.clone();
    let gpu = Gpu::new(watched(COMPILING * timing.patience, move || (found.open)())?, timing.patience);
    gpu.make_slots()?;
    let calibrations = contained(|| self_test(&gpu, cpu, &[]).and_then(|()| calibrate(&gpu, cpu, timing.calibration)))?;
    Ok(Ready { gpu, calibrations, trials: Trials::default() })
}

/// A driver's panic is a fault like any other.
pub(crate) fn contained<T>(work: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(Fault::new("its driver panicked")))
}

impl Accelerator {
    /// Returns once the device is ready or quarantined.
    pub fn start(found: Found, cpu: Backend, timing: Timing) -> Arc<Self> {
        let report = DeviceReport {
            id: found.id.clone(),
            name: found.name.clone(),
            driver: found.driver.clone(),
            quarantined: None,
            needs_restart: false,
            faults: 0,
            results: BTreeMap::new(),
            proving_seconds: BTreeMap::new(),
            calibrations: Calibrations::new(),
        };
        let accelerator = Arc::new(Self { found: found.into(), cpu, timing, state: Mutex::new((None, report)) });
        accelerator.try_to_admit();
        accelerator
    }

    fn try_to_admit(self: &Arc<Self>) {
        let admitted = admit(&self.found, self.cpu, self.timing);
        let (ready, report) = &mut *self.state.lock();
        match admitted {
            Ok(admitted) => {
                tracing::info!(device = report.id, name = report.name, "passed its self-test");
                (report.quarantined, report.calibrations) = (None, admitted.calibrations.clone());
                *ready = Some(admitted.into());
            }
            Err(fault) => self.try_again_later(report, fault),
        }
    }

    fn try_again_later(self: &Arc<Self>, report: &mut DeviceReport, Fault { cause, kind }: Fault) {
        let (device, name) = (&report.id, &report.name);
        // A device that another process has filled is not at fault, and its pause does not grow.
        let is_at_fault = kind != FaultKind::OutOfMemory;
        let pause = self.timing.pause * if is_at_fault { 1 << report.faults.min(8) } else { WAITS_FOR_MEMORY };
        report.needs_restart = kind == FaultKind::Permanent;
        if report.needs_restart {
            tracing::error!(device, name, cause, "lost until this process is restarted; the CPU does its work");
        } else {
            tracing::error!(device, name, cause, "quarantined for {pause:?}; the CPU does its work");
        }
        (report.quarantined, report.faults) = (Some(cause), report.faults + u32::from(is_at_fault));
        if report.needs_restart {
            return;
        }
        let accelerator = Arc::downgrade(self);
        std::thread::spawn(move || {
            std::thread::sleep(pause);
            Weak::upgrade(&accelerator).inspect(|accelerator| accelerator.try_to_admit());
        });
    }

    pub fn ready(&self) -> Option<Arc<Ready>> {
        self.state.lock().0.clone()
    }

    /// Quarantines the device, unless it is only short of memory or `at_fault` has been quarantined already.
    pub fn handle(self: &Arc<Self>, at_fault: &Arc<Ready>, fault: Fault) {
        if fault.kind == FaultKind::OutOfMemory {
            return tracing::warn!(device = self.found.id, "is short of memory; the CPU does this piece of its work");
        }
        let (ready, report) = &mut *self.state.lock();
        if ready.take_if(|ready| Arc::ptr_eq(ready, at_fault)).is_some() {
            at_fault.gpu.retire(fault.clone());
            self.try_again_later(report, fault);
        }
    }

    /// Counts results, and returns whether they may be used: not if their device was quarantined meanwhile.
    pub fn accept(&self, from: &Arc<Ready>, kernel: &'static str, results: usize) -> bool {
        let (ready, report) = &mut *self.state.lock();
        let trusted = ready.as_ref().is_some_and(|ready| Arc::ptr_eq(ready, from));
        *report.results.entry(kernel).or_default() += if trusted { results as u64 } else { 0 };
        trusted
    }

    /// Counts a proof that verified.
    pub fn credit(&self, times: PassTimes) {
        let report = &mut self.state.lock().1;
        *report.results.entry("proofs").or_default() += 1;
        for (step, time) in times {
            *report.proving_seconds.entry(step).or_default() += time.as_secs_f64();
        }
    }

    pub fn faults(&self) -> u32 {
        self.state.lock().1.faults
    }

    pub fn report(&self) -> DeviceReport {
        self.state.lock().1.clone()
    }
}
