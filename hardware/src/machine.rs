//! What this machine offers.

use sysinfo::{CpuRefreshKind, MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate, RefreshKind, System};

/// The bytes of memory that the machine, or this process's cgroup, has.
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
