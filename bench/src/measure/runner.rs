//! A backend, with the threads and devices that it may use.

use proofhouse_hardware::{DeviceReport, Fleet};
use proofhouse_verifier::Backend;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::error::{MeasureError, Result};
use crate::results::{Row, Scope, Time};

/// One way to run a workload.
pub struct Runner {
    /// Its name in the rows.
    pub name: String,
    /// Its CPU backend, and its GPUs.
    pub fleet: Fleet,
    pub(super) scope: Scope,
    pool: ThreadPool,
}

/// What a runner's devices did during some work.
#[derive(Default)]
pub(super) struct DeviceUsage {
    pub results: u64,
    pub proving_seconds: f64,
}

impl Runner {
    /// A CPU backend on one core.
    pub(super) fn one_core(backend: Backend) -> Result<Self> {
        Ok(Self { scope: Scope::OneCore, ..Self::machine(backend.name(), Fleet::cpu_only(backend), 1)? })
    }

    /// A fleet, with all the threads that the run may use.
    pub(super) fn machine(name: &str, fleet: Fleet, threads: usize) -> Result<Self> {
        let pool = ThreadPoolBuilder::new().num_threads(threads).build()?;
        Ok(Self { name: name.into(), fleet, scope: Scope::Machine, pool })
    }

    /// Runs the work on this runner's threads, and counts the devices' results from one kernel. A device fault is an
    /// error, because the time measured would then be the CPU's.
    pub(super) fn run<T: Send>(
        &self,
        kernel: &str,
        work: impl FnOnce() -> Result<T> + Send,
    ) -> Result<(T, DeviceUsage)> {
        let before = self.fleet.reports();
        let result = self.pool.install(work)?;
        let after = self.fleet.reports();
        if let Some(device) = after.iter().find(|device| device.faults > 0) {
            return Err(MeasureError::Faulted(device.id.clone()));
        }
        let results = |all: &[DeviceReport]| all.iter().filter_map(|device| device.results.get(kernel)).sum::<u64>();
        let seconds = |all: &[DeviceReport]| all.iter().flat_map(|device| device.proving_seconds.values()).sum::<f64>();
        let usage = DeviceUsage {
            results: results(&after) - results(&before),
            proving_seconds: seconds(&after) - seconds(&before),
        };
        Ok((result, usage))
    }

    /// Runs work that needs no device on this runner's threads.
    pub(super) fn install<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        self.pool.install(work)
    }

    /// Completes a row with this runner's name and figures.
    pub(super) fn row(&self, template: Row, time: Time, device_share: f64) -> Row {
        Row { runner: self.name.clone(), scope: self.scope, time, device_share, ..template }
    }
}
