//! The backends that a benchmark runs on.

use proofhouse_batch::Limits;
use proofhouse_hardware::discovery::{self, Api};
use proofhouse_hardware::{DiscoveredDevice, Fleet, Timing, machine};
use proofhouse_verifier::Backend;

use super::error::{MeasureError, Result};
use super::runner::Runner;
use super::size::RunSize;
use crate::results::{Device, Machine, Scope};

/// A GPU is measured on at least as much input as this many cores would get, which is enough to fill it.
const GPU_WIDTH: usize = 16;

/// The operator's choice of backends.
pub struct BackendOptions<'a> {
    /// The CPU backend that gets every thread.
    pub cpu: Backend,
    /// The most threads to use.
    pub threads: usize,
    /// Whether a CPU backend or a GPU API was named. If so, `cpu` is the only CPU backend that is measured.
    pub is_pinned: bool,
    /// The GPU API that was named, if any.
    pub api: Option<Api>,
    /// The ids of the GPUs to use, or none to choose automatically.
    pub devices: &'a [String],
    /// Whether to open GPUs at all. Loading a remote server needs none.
    pub uses_gpus: bool,
}

/// What the workloads run on, and how large they are.
pub struct BenchSetup {
    pub(super) size: RunSize,
    /// The one-core runners, slowest first, and then the whole-machine runners. There is at least one of each.
    pub(super) runners: Vec<Runner>,
    /// The whole machine gets this many times the input of one core.
    pub(super) width: usize,
    /// The memory limit for proving.
    pub(super) proving_bytes: u64,
    /// Returns freed memory to the system, so that a row's peak does not include that of earlier rows.
    pub(super) release_memory: fn(),
}

/// GPUs that are measured together, as one runner.
struct GpuSet {
    name: String,
    gpus: Vec<DiscoveredDevice>,
    /// Whether they get all the work, instead of sharing it with the CPU.
    is_pinned: bool,
}

impl BenchSetup {
    /// Opens every backend that the options allow, and describes the machine. `release_memory` should make the
    /// allocator return freed memory to the system.
    pub fn new(size: RunSize, options: &BackendOptions<'_>, release_memory: fn()) -> Result<(Self, Machine)> {
        let &BackendOptions { cpu, threads, .. } = options;
        let cpus = Backend::available().filter(|&backend| backend == cpu || !options.is_pinned);
        let mut runners = cpus.map(Runner::one_core).collect::<Result<Vec<_>>>()?;
        runners.push(Runner::machine(cpu.name(), Fleet::cpu_only(cpu), threads)?);

        let mut devices = Vec::<Device>::new();
        let mut width = threads;
        for GpuSet { name, gpus, is_pinned } in gpu_sets(options)? {
            if size != RunSize::Quick && gpus.iter().any(|gpu| !gpu.software) {
                width = width.max(GPU_WIDTH);
            }
            let fleet = Fleet::start(cpu, gpus, is_pinned, Timing::default())
                .map_err(|fault| MeasureError::UnusableGpu(fault.cause))?;
            for report in fleet.reports() {
                if let Some(cause) = report.quarantined {
                    return Err(MeasureError::UnusableGpu(format!("{}: {cause}", report.id)));
                }
                if devices.iter().all(|device| device.id != report.id) {
                    devices.push(Device { id: report.id, name: report.name, driver: report.driver });
                }
            }
            runners.push(Runner::machine(&name, fleet, threads)?);
        }

        let memory_bytes = machine::memory();
        let proving_bytes = Limits::for_memory(memory_bytes).proving_bytes;
        let setup = Self { size, runners, width, proving_bytes, release_memory };
        Ok((setup, Machine { cpu: machine::cpu(), threads, memory_bytes, system: machine::system(), devices }))
    }

    /// The runner with the devices that a server would use.
    pub fn server_runner(&self) -> &Runner {
        self.runners.last().expect("the CPU is always there")
    }

    /// The best backend on one core. A validator's work and the peers are measured on its thread.
    pub(super) fn one_core(&self) -> &Runner {
        self.runners.iter().rfind(|runner| runner.scope == Scope::OneCore).expect("some runner has one core")
    }
}

/// Each model of GPU alone through each API, and then all the GPUs that a server would use.
fn gpu_sets(options: &BackendOptions<'_>) -> Result<Vec<GpuSet>> {
    let &BackendOptions { api, devices, .. } = options;
    let cpu_is_pinned = options.is_pinned && api.is_none();
    if cpu_is_pinned || !options.uses_gpus {
        return Ok(Vec::new());
    }
    let selection = discovery::choose(api, devices).map_err(|fault| MeasureError::UnusableGpu(fault.cause))?;
    if !selection.complaints.is_empty() {
        return Err(MeasureError::UnusableGpu(selection.complaints.join("; ")));
    }
    if selection.devices.is_empty() {
        return Ok(Vec::new());
    }
    let mut sets = Vec::new();
    if api.is_none() && devices.is_empty() {
        for gpu in discovery::one_of_each_model().devices {
            sets.push(GpuSet { name: gpu.id.clone(), gpus: vec![gpu], is_pinned: true });
        }
    }
    sets.push(GpuSet { name: api.map_or("auto", Api::name).into(), gpus: selection.devices, is_pinned: api.is_some() });
    Ok(sets)
}
