//! The threads that expire overdue jobs, delete old data and save forecasts. Each runs until the service stops.

use std::collections::HashMap;
use std::time::{Duration, Instant, SystemTime};

use super::manager::JobManager;
use super::record::seconds;
use super::runtime::{JobRuntime, TICK};
use crate::schedule::Costs;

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
    let (mut was_failing, mut forecasts) = (false, HashMap::new());
    while !runtime.is_stopped() {
        save_forecasts(&runtime.manager, &mut forecasts);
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

/// Stores the costs of each kind of machine, as its most measured worker has them, if they differ from those `saved`.
fn save_forecasts(manager: &JobManager, saved: &mut HashMap<String, Costs>) {
    let active = manager.active.lock();
    let mut workers = active.scheduler.reports(seconds(SystemTime::now()));
    workers.retain(|worker| worker.proved > 0);
    workers.sort_by_key(|worker| worker.proved);
    let measured = workers.iter().filter_map(|worker| Some((active.hardware.get(&worker.name)?.clone(), worker.costs)));
    let measured = HashMap::<_, _>::from_iter(measured);
    drop(active);
    for (hardware, costs) in measured {
        if saved.get(&hardware) != Some(&costs) && manager.store.save_forecast(&hardware, &costs).is_ok() {
            saved.insert(hardware, costs);
        }
    }
}
