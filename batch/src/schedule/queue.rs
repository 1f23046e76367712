//! The waiting jobs, and statistics of recent arrivals.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::sync::Arc;

use proofhouse_prover::Tree;

use super::work::{Costs, Kind, Later, Work};
use super::worker::STALE_SECONDS;

/// A job with no deadline gains 100% of its original worth each time it has waited this many seconds.
const AGEING_SECONDS: f64 = 10.0;
const REMEMBERED_ARRIVALS: usize = 512;
/// The weight of the newest arrival in each moving average.
const SMOOTHING: f64 = 0.02;

/// A job that is ready to be proved. Times are in seconds since any fixed, earlier moment.
#[derive(Clone, Debug)]
pub struct Request {
    /// Unique, and larger for a later job.
    pub id: i64,
    /// Only jobs of one feed share a bundle.
    pub feed: Arc<str>,
    /// What its proof has to do.
    pub work: Work,
    /// What finishing it in time is worth.
    pub worth: f64,
    /// When it arrived.
    pub arrived: f64,
    /// Its deadline, which may be infinite.
    pub due: f64,
    /// Whether it must have a bundle of its own.
    pub exclusive: bool,
}

impl Request {
    /// The jobs of a bundle as one, under the first one's id.
    pub(crate) fn merged(jobs: impl Iterator<Item = Self>) -> Self {
        let merge = |all: Self, job: Self| Self {
            work: all.work + job.work,
            worth: all.worth + job.worth,
            due: all.due.min(job.due),
            ..all
        };
        jobs.reduce(merge).expect("a bundle has a job")
    }

    /// Its worth, which grows with waiting if it has no deadline.
    pub(super) fn aged_worth(&self, now: f64) -> f64 {
        if self.due.is_finite() {
            self.worth
        } else {
            self.worth * (1.0 + (now - self.arrived).max(0.0) / AGEING_SECONDS)
        }
    }

    /// The time that it takes up: a job that may share a bundle is not charged the fixed cost.
    pub(super) fn seconds(&self, costs: &Costs) -> f64 {
        if self.exclusive { costs.seconds(self.work) } else { costs.marginal(self.work) }
    }

    pub(super) fn may_join(&self, lead: &Self) -> bool {
        !self.exclusive && !lead.exclusive && self.feed == lead.feed
    }
}

/// A job as the request for its first leaf. One of several leaves has a bundle of its own.
fn first_leaf(job: &Request) -> (Request, Later) {
    let tree = Tree(job.work.leaves());
    let share = 1.0 / tree.0 as f64;
    let first = Request { work: job.work.times(share), worth: job.worth * share, ..job.clone() };
    let later = Later { work: job.work.times(1.0 - share), levels: tree.top().level };
    (Request { exclusive: job.exclusive || tree.0 > 1, ..first }, later)
}

pub(super) struct Waiting {
    /// For a job of several pieces: its next piece, with that piece's share of the worth.
    pub request: Request,
    pub later: Later,
    /// When it arrived or, if earlier, when its feed began to starve.
    pub waiting_since: f64,
}

struct Starvation {
    /// When the first of the feed's expired jobs arrived.
    since: f64,
    last_expiry: f64,
}

impl Starvation {
    fn is_recent(&self, now: f64) -> bool {
        now - self.last_expiry < STALE_SECONDS
    }
}

pub(super) struct Queue {
    /// Keyed by the deadline's bits and the id. Non-negative floats sort in the same order as their bits.
    waiting: BTreeMap<(u64, i64), Waiting>,
    deadlines: HashMap<i64, u64>,
    /// The requests for later pieces of bundles that have been sealed.
    pub resumed: BTreeSet<i64>,
    /// The feeds that have had a job expire since their last bundle.
    starving_feeds: HashMap<Arc<str>, Starvation>,
    /// The last jobs that had a deadline, each with when it was queued.
    pub arrivals: VecDeque<(f64, Request)>,
    log_slack: f64,
    /// A mean of recent jobs, by which workers are compared.
    pub typical: Work,
}

impl Queue {
    pub fn new() -> Self {
        Self {
            waiting: BTreeMap::new(),
            deadlines: HashMap::new(),
            resumed: BTreeSet::new(),
            starving_feeds: HashMap::new(),
            arrivals: VecDeque::new(),
            log_slack: 0.0,
            typical: Work::of(Kind::Chains, 1 << 15),
        }
    }

    pub fn add(&mut self, request: Request, now: f64) {
        let (first, later) = first_leaf(&request);
        self.typical = self.typical.times(1.0 - SMOOTHING) + first.work.times(SMOOTHING);
        if request.due.is_finite() && request.due > now {
            if self.slack(now).is_none() {
                self.arrivals.clear();
            }
            let newest = SMOOTHING.max(1.0 / (1 + self.arrivals.len()) as f64);
            self.log_slack += newest * ((request.due - now).ln() - self.log_slack);
            if self.is_history_full() {
                self.arrivals.pop_front();
            }
            self.arrivals.push_back((now, request));
        }
        let waiting_since =
            self.starving_since(&first.feed, now).map_or(first.arrived, |since| since.min(first.arrived));
        self.insert(Waiting { request: first, later, waiting_since });
    }

    /// Queues the next piece of a sealed bundle, in place of the one before. It is no arrival.
    pub fn resume(&mut self, request: Request, later: Later, now: f64) {
        let waiting_since = self.remove(request.id).map_or(now, |waiting| waiting.waiting_since);
        self.resumed.insert(request.id);
        self.insert(Waiting { request, later, waiting_since });
    }

    /// A sealed bundle is finished even if it will be late, so it gives up a deadline that it cannot meet.
    pub fn waive_deadlines(&mut self, is_too_late: impl Fn(&Waiting) -> bool) {
        for id in Vec::from_iter(self.resumed.iter().copied()) {
            let key = (self.deadlines[&id], id);
            if let Some((_, mut waiting)) = self.waiting.extract_if(key..=key, |_, it| is_too_late(it)).last() {
                waiting.request.due = f64::INFINITY;
                self.insert(waiting);
            }
        }
    }

    fn insert(&mut self, waiting: Waiting) {
        let (due, id) = (waiting.request.due.max(0.0).to_bits(), waiting.request.id);
        self.deadlines.insert(id, due);
        self.waiting.insert((due, id), waiting);
    }

    pub fn remove(&mut self, id: i64) -> Option<Waiting> {
        self.resumed.remove(&id);
        self.waiting.remove(&(self.deadlines.remove(&id)?, id))
    }

    /// Removes a job that goes into a bundle. Its feed is then no longer starving.
    pub fn serve(&mut self, id: i64) -> Option<Request> {
        let request = self.remove(id)?.request;
        self.starving_feeds.remove(&request.feed);
        Some(request)
    }

    /// Removes a job whose deadline has passed. Its feed's next jobs inherit its wait.
    pub fn expire(&mut self, id: i64, now: f64) -> Option<()> {
        let request = self.remove(id)?.request;
        if self.starving_feeds.len() == self.starving_feeds.capacity() {
            self.starving_feeds.retain(|_, starvation| starvation.is_recent(now));
            self.starving_feeds.reserve(self.starving_feeds.len());
        }
        let since = self.starving_since(&request.feed, now).unwrap_or(request.arrived);
        self.starving_feeds.insert(request.feed, Starvation { since, last_expiry: now });
        Some(())
    }

    fn starving_since(&self, feed: &str, now: f64) -> Option<f64> {
        self.starving_feeds.get(feed).filter(|starvation| starvation.is_recent(now)).map(|starvation| starvation.since)
    }

    /// The waiting jobs, sorted by deadline.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Waiting> {
        self.waiting.values()
    }

    /// Whether `arrivals` is full, so that older ones may have been dropped.
    pub fn is_history_full(&self) -> bool {
        self.arrivals.len() == REMEMBERED_ARRIVALS
    }

    /// The usual time from a job's arrival to its deadline, if jobs with deadlines have come lately.
    pub fn slack(&self, now: f64) -> Option<f64> {
        self.arrivals.back().filter(|(queued, _)| now - queued < STALE_SECONDS).map(|_| self.log_slack.exp())
    }
}
