//! Keeps what strangers can cause from filling the log.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

pub struct Throttle {
    interval: Duration,
    last: Mutex<Option<Instant>>,
}

impl Throttle {
    pub fn new(interval: Duration) -> Self {
        Self { interval, last: Mutex::default() }
    }

    /// True at most once in each interval.
    pub fn is_due(&self) -> bool {
        let mut last = self.last.lock();
        last.take_if(|last| last.elapsed() > self.interval);
        let is_due = last.is_none();
        last.get_or_insert_with(Instant::now);
        is_due
    }
}
