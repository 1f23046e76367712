//! What bounds the proving passes on a device, as its simplest kernels measure it.

use std::time::{Duration, Instant};

use proofhouse_kernels::binary::Gf192;

use super::launch::Launch;
use super::layout::{ELEMENT, Free, LINE};
use super::tables::Tables;
use super::{Segment, Workspace};
use crate::Fault;

const STEP: &str = "limits";
const MOST_PASSES: usize = 64;
/// A launch of this length hides its own overhead.
const LONG_ENOUGH: Duration = Duration::from_millis(30);

/// The most that a device does in a second.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Launches that do nothing, each waited for.
    pub launches: f64,
    /// Bytes that the host writes and sends.
    pub bytes_sent: f64,
    /// Bytes of its own memory that it writes.
    pub bytes_written: f64,
    /// Products in GF(2¹⁹²).
    pub products: f64,
}

impl Workspace<'_> {
    /// Overwrites all scratch, which should be larger than the device's caches.
    pub fn measure_limits(&self) -> Result<Limits, Fault> {
        let limits = self.segment.lock().limits();
        self.take_times().map(|_| limits)
    }
}

impl Segment<'_> {
    fn limits(&mut self) -> Limits {
        let (words, pairs) = (self.room.scratch / LINE * LINE, self.piece(2));
        let all = Free::new(words).planes(1, words);
        let entries = 1 << (words / (4 * ELEMENT)).ilog2();
        let fold = Tables::new(1, entries, &mut Free::new(words)).fold(Gf192([u64::MAX; 3]));
        let send = |launch: &mut Launch<'_>| _ = launch.fill(pairs, |index| index as u64);
        Limits {
            launches: self.rate(1, |_| ()),
            bytes_sent: self.rate(1, send) * (8 * pairs) as f64,
            bytes_written: self.rate(MOST_PASSES, |launch| launch.clear(all)) * (4 * words) as f64,
            products: self.rate(MOST_PASSES, |launch| fold.write(launch)) * (entries / 2) as f64,
        }
    }

    /// How often a second the device does what `write` asks for: the best of a few launches, each with up to `most` of them.
    fn rate(&mut self, most: usize, write: impl Fn(&mut Launch<'_>)) -> f64 {
        let (mut count, mut best) = (1, 0.0_f64);
        for _ in 0..6 {
            let started = Instant::now();
            self.launch(STEP, 1, |launch| {
                (0..count).for_each(|_| write(launch));
                launch.fetch(&[0]);
            });
            let took = started.elapsed();
            best = best.max(count as f64 / took.as_secs_f64());
            count = if took < LONG_ENOUGH { most.min(4 * count) } else { count };
        }
        best
    }
}
