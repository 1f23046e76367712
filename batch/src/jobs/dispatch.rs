//! From the scheduler's decisions to published bundles: one thread decides, and each bundle gets a thread of its own.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use super::board::{Board, MOST_FAULTS, Sealed};
use super::entry::{Attempt, seconds};
use super::workers::{TICK, Workers, isolated};
use super::{Bench, Progress, Setback};
use crate::metrics::Proof;
use crate::schedule::Outcome;

/// How often, at most, the benches are counted and watchers are told of progress.
const ROLL_CALL: Duration = Duration::from_millis(100);
const PROGRESS: Duration = Duration::from_secs(1);
/// Estimates are renewed after this long for each job, which holds their cost to about a hundredth of a core.
const FORESIGHT: Duration = Duration::from_micros(100);

/// The benches that there are at each moment.
pub type Benches = Box<dyn Fn() -> Vec<Arc<dyn Bench>> + Send>;

/// The benches by name, as the scheduler last heard of them.
pub(super) struct Roll {
    benches: Benches,
    present: HashMap<Arc<str>, Arc<dyn Bench>>,
    called: Instant,
}

impl Roll {
    pub fn new(benches: Benches, board: &mut Board) -> Self {
        let mut roll = Self { benches, present: HashMap::new(), called: Instant::now() };
        roll.call(board);
        roll
    }

    fn call(&mut self, board: &mut Board) {
        let benches = Vec::from_iter((self.benches)().into_iter().map(|bench| (bench.presence(), bench)));
        board.scheduler.attend(benches.iter().map(|(presence, _)| presence.clone()), seconds(SystemTime::now()));
        self.present = benches.into_iter().map(|(presence, bench)| (presence.name, bench)).collect();
        self.called = Instant::now();
    }
}

impl Workers {
    pub(super) fn dispatch(self: Arc<Self>, mut roll: Roll) {
        let (mut board, mut foreseen) = (self.desk.board.lock(), Instant::now());
        while !self.is_stopped() {
            if roll.called.elapsed() >= ROLL_CALL {
                roll.call(&mut board);
            }
            let (started, now) = (Instant::now(), SystemTime::now());
            let sealed = board.seal(now);
            if board.len() > 0 {
                self.desk.metrics.deciding_seconds.observe(started.elapsed().as_secs_f64());
            }
            if let Some(bundle) = sealed.map(Arc::new) {
                let (bench, given) = (roll.present[&bundle.worker].clone(), bundle.clone());
                let Err(error) = self.spawn(move |workers| workers.see_through(&*bench, &given)) else {
                    // With many workers free there is much to decide, and callers must not wait for all of it.
                    parking_lot::MutexGuard::bump(&mut board);
                    continue;
                };
                tracing::error!(%error, "cannot prove more bundles at once");
                board.finish(&bundle, Outcome::Abandoned, now);
                board.unseal(&bundle.members, false, now);
            }
            if foreseen.elapsed() >= FORESIGHT * board.len() as u32 {
                board.foresee(now);
                foreseen = Instant::now();
            }
            let rest = board.scheduler.next_wake(seconds(now)).map(|wake| wake - seconds(now));
            self.desk.changed.wait_for(&mut board, rest.map_or(TICK, Duration::from_secs_f64).min(TICK));
        }
    }

    /// Proves a bundle and publishes it, or queues its jobs again. A job that fails alone has failed.
    fn see_through(&self, bench: &dyn Bench, bundle: &Sealed) {
        let (Sealed { worker, members, .. }, desk) = (bundle, &self.desk);
        let attempts = Vec::from_iter(members.iter().map(|member| member.attempt));
        let made = self.counted(&attempts, || isolated(|| self.prove(bench, bundle, &attempts)));
        // The wait for the disk is no part of the worker's time.
        let ended = SystemTime::now();
        // Stopping may itself break the work, which is no one's fault.
        let made = made.map_err(|setback| if self.is_stopped() { Setback::Stopped } else { setback });
        let (outcome, label) = match made {
            Ok(_) => (Outcome::Proved, "proved"),
            Err(Setback::Stopped) => (Outcome::Abandoned, "stopped"),
            Err(Setback::Failed(_)) => (Outcome::Abandoned, "failed"),
            Err(Setback::Faulty(_)) => (Outcome::Failed, "worker_failed"),
        };
        desk.metrics.bundles.get_or_create(&[("outcome", label)]).inc();
        let (worker, feed, jobs) = (&**worker, members[0].feed.as_str(), members.len());
        if let Ok((message, proof)) = &made
            && let Some(Some(sequence)) = self.insist(|now| desk.publish(members, message, now))
        {
            let &Proof { claims, bytes, seconds, forecast, .. } = proof;
            tracing::info!(feed, sequence, jobs, claims, bytes, worker, seconds, forecast, "published a bundle");
            desk.metrics.published(*proof);
        }
        let hopeless = desk.board.lock().finish(bundle, outcome, ended);
        let fail = |attempt, error: &str| _ = self.insist(|now| desk.fail(attempt, error, now));
        match &made {
            Err(Setback::Failed(error)) => {
                tracing::error!(feed, jobs, worker, error, "proving failed");
                attempts.iter().filter(|_| jobs == 1).for_each(|&alone| fail(alone, error));
            }
            Err(Setback::Faulty(error)) => {
                tracing::error!(feed, jobs, worker, error, "a worker gave no good proof");
                let error = format!("{MOST_FAULTS} tries gave no good proof. The last was on worker {worker}: {error}");
                hopeless.into_iter().for_each(|attempt| fail(attempt, &error));
            }
            Ok(_) | Err(Setback::Stopped) => {}
        }
        desk.change(|board| board.unseal(members, matches!(made, Err(Setback::Failed(_))), SystemTime::now()));
    }

    /// A bundle's message, and its figures.
    fn prove(&self, bench: &dyn Bench, bundle: &Sealed, attempts: &[Attempt]) -> Result<(Vec<u8>, Proof), Setback> {
        let (mut started, mut reported) = (Instant::now(), Instant::now());
        let claims = bundle.members.iter().map(|member| member.size.claims).sum::<u64>();
        // A feed whose record is damaged can publish nothing.
        self.desk.store.feed(&bundle.members[0].feed)?;
        let checks = self.desk.load(&bundle.members);
        // A job that has just been cancelled may have lost its evidence.
        self.still_wanted(attempts).continue_value().ok_or(Setback::Stopped)?;
        let checks = checks?;
        if checks.len() as u64 != claims {
            return Err(Setback::Failed("its checks are no longer whole in the data directory".into()));
        }
        let verified = bench.prove(checks, &mut |progress| {
            match progress {
                Progress::Waiting => {
                    started = Instant::now();
                    self.desk.board.lock().scheduler.delay(&bundle.worker, seconds(SystemTime::now()));
                }
                Progress::Share(done) if reported.elapsed() >= PROGRESS => {
                    reported = Instant::now();
                    self.desk.board.lock().report_progress(bundle, done, SystemTime::now());
                }
                Progress::Share(_) => {}
            }
            self.still_wanted(attempts)
        })?;
        let message = self.desk.codec.bundle(&verified);
        self.desk.allow(&message).map_err(|error| Setback::Failed(error.to_string()))?;
        let (jobs, bytes, seconds) = (attempts.len(), verified.proof().len(), started.elapsed().as_secs_f64());
        Ok((message, Proof { jobs, claims, bytes, seconds, forecast: bundle.forecast }))
    }
}
