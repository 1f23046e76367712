//! The threads of a server that shares its database. One renews its leases, and one follows what the other servers do.

use std::collections::BTreeSet;
use std::time::{Duration, Instant, SystemTime};

use super::manager::JobManager;
use super::peers::Status;
use super::quotas::Usage;
use super::record::Attempt;
use super::runtime::{JobRuntime, TICK};
use super::store::{ForeignJobs, StoreError, ranges};

/// Changes that come faster than this are taken together.
const LEAST_PAUSE: Duration = Duration::from_millis(2);

/// It takes no lock, so a server that is busy stays live.
pub(super) fn renew_leases(runtime: &JobRuntime) {
    let mut was_failing = false;
    while !runtime.is_stopped() {
        let renewed = runtime.manager.store.renew_leases();
        match (&renewed, was_failing) {
            (Err(error), false) if !runtime.is_stopped() => tracing::error!(%error, "cannot reach the database"),
            (Ok(()), true) => tracing::info!("the database answers again"),
            _ => {}
        }
        was_failing = renewed.is_err();
        std::thread::sleep(TICK);
    }
}

/// A notification only makes it look sooner. It looks at every tick anyway, since one can be lost.
pub(super) fn follow_peers(runtime: &JobRuntime) {
    let (manager, mut listener, mut next_tick) = (&runtime.manager, None, Instant::now());
    while !runtime.is_stopped() {
        listener = listener.or_else(|| manager.store.listen().ok().flatten());
        let heard = listener.as_mut().and_then(|listener| listener.wait(next_tick).ok());
        if heard.is_none() {
            listener = None;
            std::thread::sleep(next_tick.saturating_duration_since(Instant::now()));
        }
        let is_tick = Instant::now() >= next_tick;
        if is_tick || heard == Some(true) {
            manager.published.send_replace(());
        }
        if is_tick && !runtime.is_stopped() {
            next_tick = Instant::now() + TICK;
            // The other thread reports an outage.
            _ = manager.survey();
        }
        let started = Instant::now();
        _ = manager.reconcile(SystemTime::now());
        manager.changed_elsewhere.send_replace(());
        // Its cost grows with the jobs that wait, and must stay a small share of the time.
        std::thread::sleep((8 * started.elapsed()).clamp(LEAST_PAUSE, TICK));
    }
}

impl JobManager {
    /// Exchanges news with the other servers, and takes the feeds whose jobs none of them can prove.
    pub fn survey(&self) -> Result<(), StoreError> {
        let (has_workers, status) = {
            let active = self.active.lock();
            (active.scheduler.worker_count() > 0, Status::of(active.explain_all()))
        };
        let status = serde_json::to_string(&status).expect("a status has no map");
        // The status of another release may not read, and is only for show.
        let statuses = self.store.exchange_status(has_workers, &status)?;
        let peers = statuses.iter().flat_map(|status| serde_json::from_str::<Status>(status)).collect();
        let mut elsewhere = Usage::default();
        for ForeignJobs { feed, client, count, bytes, holder_has_workers } in self.store.foreign_jobs()? {
            if holder_has_workers < Some(has_workers) && self.store.take_over(&feed)? {
                tracing::info!(%feed, %client, jobs = count, "took over a feed");
            } else {
                elsewhere.add(&client, count, bytes);
            }
        }
        let mut active = self.active.lock();
        (active.peers, active.quotas.elsewhere) = (peers, elsewhere);
        Ok(())
    }

    /// Takes in the jobs that other servers have stored on this one's feeds, and drops those that they have ended or taken.
    pub fn reconcile(&self, now: SystemTime) -> Result<(), StoreError> {
        // This is read without the lock, so it only says where to look.
        let held = BTreeSet::from_iter(self.store.held()?);
        let active = BTreeSet::from_iter(self.active.lock().attempts(0..=Attempt::MAX));
        let differing = ranges(held.symmetric_difference(&active).copied());
        differing.into_iter().try_for_each(|range| self.change(|active| self.reload(active, range, now)))
    }
}
