//! Facts about this machine and this process.

use sysinfo::{CpuRefreshKind, MemoryRefreshKind, Pid, ProcessRefreshKind, ProcessesToUpdate, RefreshKind, System};

/// The machine's memory in bytes, or the limit of this process's cgroup if that is lower.
pub fn memory() -> u64 {
    let mut system =
        System::new_with_specifics(RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram()));
    let own = sysinfo::get_current_pid().ok().and_then(|pid| {
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, ProcessRefreshKind::nothing());
        system.process(pid)?.cgroup_limits()
    });
    own.into_iter()
        .chain(system.cgroup_limits())
        .map(|limits| limits.total_memory)
        .fold(system.total_memory(), u64::min)
}

/// The CPU's name.
pub fn cpu() -> String {
    let system = System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()));
    system.cpus().first().map_or("unknown", |cpu| cpu.brand()).to_owned()
}

/// The host's name.
pub fn name() -> String {
    System::host_name().unwrap_or_else(|| "unknown".into())
}

/// The operating system's name and version.
pub fn system() -> String {
    System::long_os_version().unwrap_or_else(|| "unknown".into())
}

/// Returns a function that reads this process's resident memory, in bytes.
pub fn resident_gauge() -> impl FnMut() -> u64 {
    let mut system = System::new();
    let own = Pid::from_u32(std::process::id());
    move || {
        let memory = ProcessRefreshKind::nothing().without_tasks().with_memory();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[own]), false, memory);
        system.process(own).map_or(0, sysinfo::Process::memory)
    }
}

/// This process's system CPU time, with a resolution of 10 ms. `None` except on Linux.
pub fn kernel_seconds() -> Option<f64> {
    // `stime` is the 15th field. The second is a name in brackets that may contain spaces, so count from its end.
    let status = std::fs::read_to_string("/proc/self/stat").ok()?;
    let ticks: f64 = status.rsplit_once(')')?.1.split_whitespace().nth(12)?.parse().ok()?;
    Some(ticks / 100.0)
}
