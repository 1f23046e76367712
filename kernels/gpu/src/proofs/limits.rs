//! A device's peak rates, measured with its simplest kernels. They bound the speed of proving.

use std::time::{Duration, Instant};

use proofhouse_kernels::binary::Gf192;

use super::arguments::Offset;
use super::launch::Launch;
use super::layout::{ELEMENT, LINE};
use super::session::{PIECE, Session};
use super::tables::{Sumcheck, Tables};

const STEP: &str = "limits";
const MAX_PASSES: usize = 64;
/// A launch that takes this long is not dominated by its overhead.
const MIN_LAUNCH_TIME: Duration = Duration::from_millis(30);

/// A device's peak rates, per second.
#[derive(Clone, Copy, Debug)]
pub struct PeakRates {
    /// Empty launches, each waited for.
    pub launches: f64,
    /// Bytes that the host writes and sends.
    pub bytes_sent: f64,
    /// Bytes of its own memory that it writes.
    pub bytes_written: f64,
    /// Products in GF(2¹⁹²).
    pub products: f64,
}

impl Session<'_> {
    pub(super) fn measure_peak_rates(&self) -> PeakRates {
        let words = self.free.get().left() / LINE * LINE;
        let (all, entries) = (self.free.get().planes(1, words), 1 << (words / (4 * ELEMENT)).ilog2());
        let table = Tables::new(1, entries, &mut self.free.get());
        let fold = |launch: &mut Launch<'_>| {
            let mut sumcheck = Sumcheck::new(vec![table]);
            sumcheck.bind(Gf192([u64::MAX; 3]));
            sumcheck.fold(launch);
        };
        let send = |launch: &mut Launch<'_>| _ = launch.append(PIECE, |words| words.fill(1));
        PeakRates {
            launches: self.rate(1, |_| ()),
            bytes_sent: self.rate(1, send) * (4 * PIECE) as f64,
            bytes_written: self.rate(MAX_PASSES, |launch| launch.clear([all])) * (4 * words) as f64,
            products: self.rate(MAX_PASSES, fold) * (entries / 2) as f64,
        }
    }

    /// How many times a second the device runs the passes of `write`. It is the best of six launches, each of which
    /// repeats them up to `most` times.
    fn rate(&self, most: usize, write: impl Fn(&mut Launch<'_>)) -> f64 {
        let (mut count, mut best) = (1, 0.0_f64);
        for _ in 0..6 {
            let started = Instant::now();
            self.launch(STEP, 1, |launch| {
                for _ in 0..count {
                    write(launch);
                }
                launch.fetch(Offset(0), 1, 0);
            });
            let took = started.elapsed();
            best = best.max(count as f64 / took.as_secs_f64());
            count = if took < MIN_LAUNCH_TIME { most.min(4 * count) } else { count };
        }
        best
    }
}
