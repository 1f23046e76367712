//! The devices of one process.

use std::sync::Arc;

use proofhouse_gpu::{DiscoveredDevice, Fault, SLOTS};
use proofhouse_kernels::Backend;

use crate::accelerator::Accelerator;
use crate::shares::CpuRole;
use crate::{DeviceReport, Dispatcher, Timing};

/// The CPU, and any number of GPUs.
#[derive(Clone)]
pub struct Fleet {
    cpu: Backend,
    pub(crate) devices: Arc<[Arc<Accelerator>]>,
    pinned: bool,
}

impl Fleet {
    /// The CPU alone.
    pub fn cpu_only(cpu: Backend) -> Self {
        Self { cpu, devices: Arc::default(), pinned: false }
    }

    /// Opens, tests and calibrates each device.
    ///
    /// If the devices are `pinned`, they get all the work that they have a kernel for, and it is an error if none passes.
    pub fn start(cpu: Backend, devices: Vec<DiscoveredDevice>, pinned: bool, timing: Timing) -> Result<Self, Fault> {
        let fleet = Self {
            cpu,
            devices: devices.into_iter().map(|found| Accelerator::start(found, cpu, timing)).collect(),
            pinned,
        };
        let causes: Option<Vec<_>> =
            fleet.reports().into_iter().map(|report| Some(format!("{}: {}", report.id, report.quarantined?))).collect();
        match causes {
            Some(causes) if pinned => Err(Fault::new(causes.join("; "))),
            _ => Ok(fleet),
        }
    }

    /// An engine for one large piece of work, which it splits between the CPU and every device.
    pub fn engine(&self) -> Dispatcher {
        self.dispatcher(0..self.devices.len(), CpuRole::Shares)
    }

    /// An engine for a worker that takes small batches from a queue.
    pub fn small_batch_engine(&self) -> Dispatcher {
        let device_count = if self.pinned { self.devices.len() } else { 0 };
        self.dispatcher(0..device_count, CpuRole::Shares)
    }

    /// Engines for workers that take large batches from the same queue: one for each slot of each device.
    pub fn bulk_engines(&self) -> Vec<Dispatcher> {
        (0..SLOTS * self.devices.len())
            .map(|worker| self.dispatcher(worker / SLOTS..worker / SLOTS + 1, CpuRole::TakesSmall))
            .collect()
    }

    /// A named engine for each device, or one for the CPU if there is none.
    pub fn proving_engines(&self) -> Vec<(String, Dispatcher)> {
        if self.devices.is_empty() {
            return vec![("cpu".into(), self.engine())];
        }
        let ids = self.reports().into_iter().map(|report| report.id).enumerate();
        ids.map(|(device, id)| (id, self.dispatcher(device..device + 1, CpuRole::Shares))).collect()
    }

    fn dispatcher(&self, devices: std::ops::Range<usize>, role: CpuRole) -> Dispatcher {
        let role = if self.pinned { CpuRole::Idle } else { role };
        Dispatcher::new(self.cpu, self.devices.clone(), devices, role)
    }

    /// Each device's state and counters.
    pub fn reports(&self) -> Vec<DeviceReport> {
        self.devices.iter().map(|device| device.report()).collect()
    }
}
