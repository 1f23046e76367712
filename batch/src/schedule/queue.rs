//! The jobs that wait, and what has been arriving.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;

use super::work::{Costs, Kind, Work};
use super::worker::STALE;

/// A job with no deadline gains its own worth again with every so many seconds that it waits.
const AGEING: f64 = 10.0;
const REMEMBERED_ARRIVALS: usize = 512;
/// How much of each running mean the newest arrival is.
const NEWEST: f64 = 0.02;

/// A job that is ready to be proved. Times are in seconds, from any one moment before them all.
#[derive(Clone, Debug)]
pub struct Request {
    /// Its own, and larger for a later job.
    pub id: i64,
    /// Only jobs of one feed share a bundle.
    pub feed: Arc<str>,
    /// What its proof has to do.
    pub work: Work,
    /// What finishing it in time is worth.
    pub worth: f64,
    /// When it came.
    pub arrived: f64,
    /// Its deadline, which may be infinite.
    pub due: f64,
    /// Whether it must have a bundle of its own.
    pub exclusive: bool,
}

impl Request {
    /// Its worth as the scheduler counts it.
    pub(super) fn stake(&self, now: f64) -> f64 {
        if self.due.is_finite() { self.worth } else { self.worth * (1.0 + (now - self.arrived).max(0.0) / AGEING) }
    }

    /// The time that it takes up: a job that may share a bundle is not charged the fixed cost.
    pub(super) fn seconds(&self, costs: &Costs) -> f64 {
        if self.exclusive { costs.seconds(self.work) } else { costs.marginal(self.work) }
    }

    pub(super) fn may_join(&self, lead: &Self) -> bool {
        !self.exclusive && !lead.exclusive && self.feed == lead.feed
    }
}

pub(super) struct Waiting {
    pub request: Request,
    /// Since when it has been passed over, or its feed has had jobs expire and none proved.
    pub owed_since: f64,
}

pub(super) struct Queue {
    /// By deadline, then by age. The bits of a float that is not negative sort as it does.
    waiting: BTreeMap<(u64, i64), Waiting>,
    dues: HashMap<i64, u64>,
    /// For each feed whose last job expired: since when it has had no bundle, and when that job expired.
    neglected: HashMap<Arc<str>, (f64, f64)>,
    /// The last jobs that had a deadline, each with when it was queued.
    pub arrivals: VecDeque<(f64, Request)>,
    log_slack: f64,
    /// A mean of recent jobs, by which workers are compared.
    pub typical: Work,
}

impl Queue {
    pub fn new() -> Self {
        let (waiting, dues, neglected, arrivals) = Default::default();
        Self { waiting, dues, neglected, arrivals, log_slack: 0.0, typical: Work::of(Kind::Chains, 1 << 15) }
    }

    pub fn add(&mut self, request: Request, now: f64) {
        self.typical = self.typical.times(1.0 - NEWEST) + request.work.times(NEWEST);
        if request.due.is_finite() && request.due > now {
            if self.slack(now).is_none() {
                self.arrivals.clear();
            }
            let newest = NEWEST.max(1.0 / (1 + self.arrivals.len()) as f64);
            self.log_slack += newest * ((request.due - now).ln() - self.log_slack);
            if self.forgets() {
                self.arrivals.pop_front();
            }
            self.arrivals.push_back((now, request.clone()));
        }
        let owed_since = match self.neglected.get(&request.feed) {
            Some(&(since, last)) if now - last < STALE => since.min(request.arrived),
            _ => request.arrived,
        };
        let due = request.due.max(0.0).to_bits();
        self.dues.insert(request.id, due);
        self.waiting.insert((due, request.id), Waiting { request, owed_since });
    }

    pub fn remove(&mut self, id: i64) -> Option<Waiting> {
        self.waiting.remove(&(self.dues.remove(&id)?, id))
    }

    /// Removes a job that goes into a bundle, which settles what its feed was owed.
    pub fn serve(&mut self, id: i64) -> Option<Request> {
        let request = self.remove(id)?.request;
        self.neglected.remove(&request.feed);
        Some(request)
    }

    /// Removes a job whose deadline has passed. Its feed's next jobs inherit its wait.
    pub fn expire(&mut self, id: i64, now: f64) -> Option<()> {
        let request = self.remove(id)?.request;
        if self.neglected.len() == self.neglected.capacity() {
            self.neglected.retain(|_, (_, last)| now - *last < STALE);
            self.neglected.reserve(self.neglected.len());
        }
        let since = self.neglected.get(&request.feed).filter(|(_, last)| now - last < STALE).map(|&(since, _)| since);
        self.neglected.insert(request.feed, (since.unwrap_or(request.arrived), now));
        Some(())
    }

    /// By deadline.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Waiting> {
        self.waiting.values()
    }

    /// Whether older arrivals than those kept may have been dropped.
    pub fn forgets(&self) -> bool {
        self.arrivals.len() == REMEMBERED_ARRIVALS
    }

    /// The usual time from a job's arrival to its deadline, if jobs with deadlines have come lately.
    pub fn slack(&self, now: f64) -> Option<f64> {
        self.arrivals.back().filter(|(queued, _)| now - queued < STALE).map(|_| self.log_slack.exp())
    }
}
