//! Splitting one batch between the CPU and devices so that all finish together.

use crate::Calibration;

/// A batch's work, in hashes.
#[derive(Clone, Copy)]
pub(crate) struct BatchWork {
    pub total: u64,
    /// The hashes in the longest item. One thread does a whole item, so this sets a device's latency.
    pub longest: u64,
}

impl BatchWork {
    /// The work of items that take these numbers of hashes.
    pub fn of(item_hashes: impl Iterator<Item = u64>) -> Self {
        let empty = Self { total: 0, longest: 0 };
        item_hashes.fold(empty, |work, hashes| Self { total: work.total + hashes, longest: work.longest.max(hashes) })
    }
}

/// How much of a batch the CPU takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum CpuRole {
    /// It takes a share in proportion to its speed.
    Shares,
    /// Its cores have other work, so it takes a batch only if it would finish within the devices' latency.
    TakesSmall,
    /// It takes only what devices cannot.
    Idle,
}

impl Calibration {
    pub(crate) fn latency_for(&self, work: BatchWork) -> f64 {
        self.latency * (work.longest as f64 / self.item_hashes as f64).max(1.0)
    }
}

/// The fraction of the work for each device. The CPU takes the rest.
pub(crate) fn shares(devices: &[Calibration], work: BatchWork, role: CpuRole) -> Vec<f64> {
    let total = work.total as f64;
    let mut shares = vec![0.0; devices.len()];
    let mut order: Vec<_> = (0..devices.len()).collect();
    order.sort_by(|&a, &b| devices[a].latency_for(work).total_cmp(&devices[b].latency_for(work)));
    let Some(cpu_rate) = devices.first().map(|device| device.cpu_rate) else { return shares };

    // Add devices in order of latency, as long as that latency is less than the batch would take without them.
    // Solving `Σ rateᵢ (finish − latencyᵢ) = total` gives `finish = (total + Σ rateᵢ latencyᵢ) / Σ rateᵢ`.
    let mut finish = if role == CpuRole::Idle { f64::INFINITY } else { total / cpu_rate };
    let mut combined_rate = if role == CpuRole::Shares { cpu_rate } else { 0.0 };
    let mut numerator = total;
    let mut used = Vec::new();
    for device in order {
        let latency = devices[device].latency_for(work);
        if latency < finish {
            combined_rate += devices[device].rate;
            numerator += devices[device].rate * latency;
            finish = numerator / combined_rate;
            used.push(device);
        }
    }
    for device in used {
        shares[device] = devices[device].rate * (finish - devices[device].latency_for(work)) / total;
    }
    shares
}

#[cfg(test)]
mod tests {
    use super::*;

    const FAST: Calibration = Calibration { item_hashes: 10, latency: 1.0, rate: 900.0, cpu_rate: 100.0 };
    const LATE: Calibration = Calibration { latency: 5.0, ..FAST };

    fn percent(devices: &[Calibration], total: u64, longest: u64, role: CpuRole) -> Vec<u64> {
        shares(devices, BatchWork { total, longest }, role)
            .into_iter()
            .map(|share| (100.0 * share).round() as u64)
            .collect()
    }

    #[test]
    fn a_small_batch_or_one_long_chain_stays_on_the_cpu_unless_a_device_is_pinned() {
        assert_eq!(FAST.crossover(), 10);
        for (total, longest) in [(100, 10), (50_000, 10_000)] {
            assert_eq!(percent(&[FAST], total, longest, CpuRole::Shares), [0]);
            assert_eq!(percent(&[FAST], total, longest, CpuRole::TakesSmall), [0]);
            assert_eq!(percent(&[FAST], total, longest, CpuRole::Idle), [100]);
        }
    }

    #[test]
    fn the_cpu_and_the_devices_finish_together() {
        // Three seconds: 300 hashes on the CPU and 1,800 on the quick device, before the other would answer.
        assert_eq!(percent(&[LATE, FAST], 2100, 10, CpuRole::Shares), [0, 86]);
        // Ten seconds: 1,000, 4,500 and 8,100.
        assert_eq!(percent(&[LATE, FAST], 13_600, 10, CpuRole::Shares), [33, 60]);
        assert_eq!(percent(&[LATE, FAST], 12_600, 10, CpuRole::TakesSmall), [36, 64]);
    }
}
