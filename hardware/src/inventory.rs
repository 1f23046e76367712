//! A list of every GPU on the machine, with self-test results for those in use.

use proofhouse_gpu::Fault;
use proofhouse_kernels::Backend;
use serde::Serialize;

use crate::discovery::{self, Api};
use crate::{DeviceReport, Fleet, Timing};

/// The machine's GPUs, as `proofhouse doctor` reports them.
#[derive(Debug, Serialize)]
pub struct GpuInventory {
    /// The chosen devices, after their self-tests.
    pub in_use: Vec<DeviceReport>,
    /// The id and name of each other device.
    pub unused: Vec<(String, String)>,
    /// Each API that cannot be used, and what to install for it.
    pub missing: Vec<(&'static str, String)>,
    /// Messages about GPUs that are present but unusable.
    pub complaints: Vec<String>,
}

impl GpuInventory {
    /// Opens and tests the devices that [`discovery::choose`] picks, and lists the rest.
    pub fn new(cpu: Backend, pinned: Option<Api>, named: &[String]) -> Result<Self, Fault> {
        let selection = discovery::choose(pinned, named)?;
        let in_use = Fleet::start(cpu, selection.devices, false, Timing::default())?.reports();
        let mut unused = Vec::new();
        let mut missing = Vec::new();
        for api in Api::ALL {
            match api.find() {
                Ok(devices) => unused.extend(devices.into_iter().map(|device| (device.id, device.name))),
                Err(fault) => missing.push((api.name(), fault.cause)),
            }
        }
        unused.retain(|(id, _)| in_use.iter().all(|device| device.id != *id));
        Ok(Self { in_use, unused, missing, complaints: selection.complaints })
    }

    /// Whether there is no complaint, and every chosen device passed its self-test.
    pub fn is_healthy(&self) -> bool {
        self.complaints.is_empty() && self.in_use.iter().all(|device| device.quarantined.is_none())
    }
}
