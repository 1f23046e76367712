//! Splitting one batch between the CPU and devices so that all finish together.

use crate::Calibration;

/// A batch's work, in hashes.
#[derive(Clone, Copy)]
pub(crate) struct Load {
    pub total: u64,
    /// One thread does a whole item, so the longest sets how soon a device can answer.
    pub longest: u64,
}

/// Who besides devices may take work.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum CpuRole {
    /// It takes its share.
    Shares,
    /// Its cores have other work. It takes only a batch that it would finish before any device answered.
    TakesSmall,
    /// It takes only what devices cannot.
    Idle,
}

impl Calibration {
    pub(crate) fn latency_for(&self, load: Load) -> f64 {
        self.latency * (load.longest as f64 / self.item_hashes as f64).max(1.0)
    }
}

/// The fraction of the work for each device. The CPU takes the rest.
pub(crate) fn shares(devices: &[Calibration], load: Load, role: CpuRole) -> Vec<f64> {
    let (total, mut shares) = (load.total as f64, vec![0.0; devices.len()]);
    let mut order: Vec<_> = (0..devices.len()).collect();
    order.sort_by(|&a, &b| devices[a].latency_for(load).total_cmp(&devices[b].latency_for(load)));
    let Some(cpu_rate) = devices.first().map(|device| device.cpu_rate) else { return shares };

    // Devices join, quickest to answer first, while each would answer before the work is done without it.
    let mut finish = if role == CpuRole::Idle { f64::INFINITY } else { total / cpu_rate };
    let (mut rate, mut owed) = (if role == CpuRole::Shares { cpu_rate } else { 0.0 }, total);
    order.retain(|&device| {
        let latency = devices[device].latency_for(load);
        let joins = latency < finish;
        if joins {
            (rate, owed) = (rate + devices[device].rate, owed + devices[device].rate * latency);
            finish = owed / rate;
        }
        joins
    });
    for device in order {
        shares[device] = devices[device].rate * (finish - devices[device].latency_for(load)) / total;
    }
    shares
}

#[cfg(test)]
mod tests {
    use super::*;

    const FAST: Calibration = Calibration { item_hashes: 10, latency: 1.0, rate: 900.0, cpu_rate: 100.0 };
    const LATE: Calibration = Calibration { latency: 5.0, ..FAST };

    fn percent(devices: &[Calibration], total: u64, longest: u64, role: CpuRole) -> Vec<u64> {
        shares(devices, Load { total, longest }, role).into_iter().map(|share| (100.0 * share).round() as u64).collect()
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
    fn all_who_take_part_finish_together() {
        // Three seconds: 300 hashes on the CPU and 1,800 on the quick device, before the other would answer.
        assert_eq!(percent(&[LATE, FAST], 2100, 10, CpuRole::Shares), [0, 86]);
        // Ten seconds: 1,000, 4,500 and 8,100.
        assert_eq!(percent(&[LATE, FAST], 13_600, 10, CpuRole::Shares), [33, 60]);
        assert_eq!(percent(&[LATE, FAST], 12_600, 10, CpuRole::TakesSmall), [36, 64]);
    }
}
