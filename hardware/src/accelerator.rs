//! The life cycle of one device: opened and tested, used, quarantined after a fault, and retried.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use proofhouse_gpu::proofs::PassTimes;
use proofhouse_gpu::{COMPILE_TIMEOUT_FACTOR, DiscoveredDevice, Fault, FaultKind, Gpu, call_with_timeout};
use proofhouse_kernels::Backend;
use serde::Serialize;

use crate::calibration::{Calibrations, calibrate};
use crate::panics::catch_driver_panic;
use crate::proving::ProvingTrials;
use crate::self_test::self_test;

/// The timeouts and delays of a device's life cycle.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    /// A launch that takes longer counts as hung. Opening a device or compiling its kernels gets ten times this.
    pub timeout: Duration,
    /// The wait before a device is retried after its first fault. It doubles with each fault, up to 256 times.
    pub backoff: Duration,
    /// Calibration grows its batch until it takes at least this long.
    pub calibration: Duration,
}

impl Default for Timing {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(20),
            backoff: Duration::from_secs(2),
            calibration: Duration::from_millis(20),
        }
    }
}

/// A device that is out of memory is retried after this many times [`Timing::backoff`].
const OUT_OF_MEMORY_BACKOFF: u32 = 8;

/// A device's state and counters, for the operator.
#[derive(Clone, Debug, Serialize)]
pub struct DeviceReport {
    /// `cuda:0` or `wgpu:1`.
    pub id: String,
    /// The model name.
    pub name: String,
    /// Its driver.
    pub driver: String,
    /// The cause of its quarantine, or `None` while it is in use.
    pub quarantined: Option<String>,
    /// Whether the process must restart before the device can be used again.
    pub needs_restart: bool,
    /// How often it has faulted or failed its self-test.
    pub faults: u32,
    /// The number of its results that were used, by kernel.
    pub results: BTreeMap<&'static str, u64>,
    /// The total seconds spent in each step of its proofs.
    pub proving_seconds: BTreeMap<&'static str, f64>,
    /// Its last calibration.
    pub calibrations: Calibrations,
}

/// A device that has passed its self-test.
pub(crate) struct ActiveDevice {
    pub gpu: Gpu,
    pub calibrations: Calibrations,
    pub trials: ProvingTrials,
}

pub(crate) struct Accelerator {
    found: Arc<DiscoveredDevice>,
    cpu: Backend,
    timing: Timing,
    state: Mutex<State>,
}

struct State {
    /// `None` while the device is quarantined.
    active: Option<Arc<ActiveDevice>>,
    report: DeviceReport,
}

/// Opens a device, compares it with the CPU on every test vector, and calibrates it.
fn open_and_test(found: &Arc<DiscoveredDevice>, cpu: Backend, timing: Timing) -> Result<ActiveDevice, Fault> {
    let found = found.clone();
    let device = call_with_timeout(COMPILE_TIMEOUT_FACTOR * timing.timeout, move || (found.open)())?;
    let gpu = Gpu::new(device, timing.timeout);
    gpu.make_slots()?;
    let calibrations = catch_driver_panic(|| {
        self_test(&gpu, cpu, &[])?;
        calibrate(&gpu, cpu, timing.calibration)
    })?;
    Ok(ActiveDevice { gpu, calibrations, trials: ProvingTrials::default() })
}

impl Accelerator {
    /// Returns once the device is ready or quarantined.
    pub fn start(found: DiscoveredDevice, cpu: Backend, timing: Timing) -> Arc<Self> {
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
        let state = Mutex::new(State { active: None, report });
        let accelerator = Arc::new(Self { found: found.into(), cpu, timing, state });
        accelerator.try_to_activate();
        accelerator
    }

    fn try_to_activate(self: &Arc<Self>) {
        let opened = open_and_test(&self.found, self.cpu, self.timing);
        let State { active, report } = &mut *self.state.lock();
        match opened {
            Ok(device) => {
                tracing::info!(device = report.id, name = report.name, "passed its self-test");
                report.quarantined = None;
                report.calibrations = device.calibrations.clone();
                *active = Some(device.into());
            }
            Err(fault) => self.try_again_later(report, fault),
        }
    }

    fn try_again_later(self: &Arc<Self>, report: &mut DeviceReport, Fault { cause, kind }: Fault) {
        let (device, name) = (&report.id, &report.name);
        // Another process may have filled the device's memory. That is not counted as a fault, so the wait stays fixed.
        let is_at_fault = kind != FaultKind::OutOfMemory;
        let backoff = self.timing.backoff * if is_at_fault { 1 << report.faults.min(8) } else { OUT_OF_MEMORY_BACKOFF };
        report.needs_restart = kind == FaultKind::Permanent;
        if report.needs_restart {
            tracing::error!(device, name, cause, "lost until this process is restarted; the CPU does its work");
        } else {
            tracing::error!(device, name, cause, "quarantined for {backoff:?}; the CPU does its work");
        }
        report.quarantined = Some(cause);
        report.faults += u32::from(is_at_fault);
        if report.needs_restart {
            return;
        }
        let accelerator = Arc::downgrade(self);
        std::thread::spawn(move || {
            std::thread::sleep(backoff);
            if let Some(accelerator) = accelerator.upgrade() {
                accelerator.try_to_activate();
            }
        });
    }

    pub fn active(&self) -> Option<Arc<ActiveDevice>> {
        self.state.lock().active.clone()
    }

    /// Quarantines the device, unless it is only short of memory, or the instance `at_fault` was already quarantined.
    pub fn handle_fault(self: &Arc<Self>, at_fault: &Arc<ActiveDevice>, fault: Fault) {
        if fault.kind == FaultKind::OutOfMemory {
            return tracing::warn!(device = self.found.id, "is short of memory; the CPU does this piece of its work");
        }
        let State { active, report } = &mut *self.state.lock();
        if active.take_if(|active| Arc::ptr_eq(active, at_fault)).is_some() {
            at_fault.gpu.retire(fault.clone());
            self.try_again_later(report, fault);
        }
    }

    /// Counts a device's results, and returns whether they may be used. They may not if it has since been quarantined.
    pub fn accept(&self, from: &Arc<ActiveDevice>, kernel: &'static str, results: usize) -> bool {
        let State { active, report } = &mut *self.state.lock();
        let trusted = active.as_ref().is_some_and(|active| Arc::ptr_eq(active, from));
        *report.results.entry(kernel).or_default() += if trusted { results as u64 } else { 0 };
        trusted
    }

    /// Counts a proof that verified.
    pub fn record_proof(&self, times: PassTimes) {
        let report = &mut self.state.lock().report;
        *report.results.entry("proofs").or_default() += 1;
        for (step, time) in times {
            *report.proving_seconds.entry(step).or_default() += time.as_secs_f64();
        }
    }

    pub fn faults(&self) -> u32 {
        self.state.lock().report.faults
    }

    pub fn report(&self) -> DeviceReport {
        self.state.lock().report.clone()
    }
}
