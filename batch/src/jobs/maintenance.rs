//! The threads that expire overdue jobs and delete old data. Each runs until the service stops.

use std::time::{Duration, Instant, SystemTime};

use super::runtime::{JobRuntime, TICK};

pub(super) fn expire_jobs(runtime: &JobRuntime) {
    let manager = &runtime.manager;
    let mut active = manager.active.lock();
    while !runtime.is_stopped() {
        let now = SystemTime::now();
        let until_next = match manager.expire(&mut active, now) {
            Ok(()) => active.next_deadline().and_then(|deadline| deadline.duration_since(now).ok()),
            Err(_) => None,
        };
        manager.changed.wait_for(&mut active, until_next.unwrap_or(TICK).min(TICK));
    }
}

pub(super) fn clean_up(runtime: &JobRuntime, retention: Option<Duration>) {
    let mut was_failing = false;
    while !runtime.is_stopped() {
        let started = Instant::now();
        let deleted = runtime.manager.clean_up(retention, SystemTime::now());
        let reclaimed = runtime.manager.store.reclaim_space();
        let result = deleted.and(reclaimed);
        if let Err(error) = &result
            && !was_failing
            && !runtime.is_stopped()
        {
            tracing::error!(%error, "cannot delete from the database");
        }
        was_failing = result.is_err();
        // Its scans grow with the jobs that are kept, and must stay a small share of the time.
        std::thread::sleep((20 * started.elapsed()).clamp(2 * TICK, 60 * TICK));
    }
}
