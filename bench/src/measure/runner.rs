//! A backend, with the threads and devices that it may use.

use proofhouse_hardware::{DeviceReport, Fleet};
use proofhouse_verifier::Backend;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::{MeasureError, Result};
use crate::results::{Row, Scope, Time};

/// One way to run a workload.
pub struct Runner {
    /// As the rows show it.
    pub name: String,
    /// Its CPU backend, and its GPUs.
    pub fleet: Fleet,
    pub(super) scope: Scope,
    pool: ThreadPool,
}

/// What a runner's devices did during some work.
#[derive(Default)]
pub(super) struct Contribution {
    pub results: u64,
    pub proving_seconds: f64,
}

impl Runner {
    /// A CPU backend on one core.
    pub fn one_core(backend: Backend) -> Result<Self> {
        Ok(Self { scope: Scope::OneCore, ..Self::machine(backend.name(), Fleet::cpu_only(backend), 1)? })
    }

    /// A fleet, with all the threads that the run may use.
    pub fn machine(name: &str, fleet: Fleet, threads: usize) -> Result<Self> {
        let pool = ThreadPoolBuilder::new().num_threads(threads).build()?;
        Ok(Self { name: name.into(), fleet, scope: Scope::Machine, pool })
    }

    /// Does the work on its threads, and counts the devices' results from one kernel. A fault is an error, since the
    /// time would then be the CPU's.
    pub(super) fn run<T: Send>(
        &self,
        kernel: &str,
        work: impl FnOnce() -> Result<T> + Send,
    ) -> Result<(T, Contribution)> {
        let (before, result, after) = (self.fleet.reports(), self.pool.install(work)?, self.fleet.reports());
        if let Some(device) = after.iter().find(|device| device.faults > 0) {
            return Err(MeasureError::Faulted(device.id.clone()));
        }
        let results = |all: &[DeviceReport]| all.iter().filter_map(|device| device.results.get(kernel)).sum::<u64>();
        let seconds = |all: &[DeviceReport]| all.iter().flat_map(|device| device.proving_seconds.values()).sum::<f64>();
        let (results, proving_seconds) = (results(&after) - results(&before), seconds(&after) - seconds(&before));
        Ok((result, Contribution { results, proving_seconds }))
    }

    /// Does work on its threads that uses no device.
    pub(super) fn install<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        self.pool.install(work)
    }

    /// Its row for the work that `blank` describes.
    pub(super) fn row(&self, blank: Row, time: Time, device_share: f64) -> Row {
        Row { runner: self.name.clone(), scope: self.scope, time, device_share, ..blank }
    }
}
