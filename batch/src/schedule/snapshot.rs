//! The queue as seen by the worker that is to get the next bundle, computed in one pass.

use super::forecast::CostModel;
use super::queue::{Queue, Request};
use super::work::Work;

/// A job that has waited this many seconds is starving.
const STARVATION_SECONDS: f64 = 60.0;
/// The price is set so that the demand fits in this multiple of the typical slack. The demand is the waiting jobs, and
/// those expected to arrive within one slack.
const HORIZON: f64 = 1.5;
/// Spreading work over the workers never limits a bundle to fewer seconds than this.
const MIN_SPLIT_SECONDS: f64 = 1.0;
/// Keeping a worker free for future jobs never limits a bundle to less than this multiple of its fixed cost.
const MIN_FIXED_COST_MULTIPLE: f64 = 8.0;
/// A bundle may occupy its worker for this share of the typical slack.
const MAX_BLOCKING_SHARE: f64 = 0.1;

/// A job that the worker might still finish in time.
#[derive(Clone, Copy)]
pub(super) struct Candidate<'a> {
    pub request: &'a Request,
    /// Its worth for each second that it takes.
    pub density: f64,
    /// Whether it would very likely be in time.
    pub is_safe: bool,
    /// How long after this piece the whole job would be done.
    pub later_seconds: f64,
}

/// All times and prices are in seconds of that worker.
pub(super) struct QueueSnapshot<'a> {
    pub now: f64,
    /// When the worker could start.
    pub start: f64,
    pub cost_model: CostModel,
    /// Sorted by deadline.
    pub candidates: Vec<Candidate<'a>>,
    /// The density of the best work that there is no time for, or 0 if there is time for all work.
    pub price: f64,
    /// Jobs are merged until the bundle would take longer than this.
    pub max_seconds: f64,
    /// The job with the earliest deadline, even if it cannot finish in time.
    pub most_urgent: Option<&'a Request>,
    /// The job that has starved longest.
    pub starving: Option<&'a Request>,
}

impl<'a> QueueSnapshot<'a> {
    /// `capacity` is the speed of all workers together, as a multiple of this worker's.
    pub fn new(queue: &'a Queue, cost_model: CostModel, capacity: f64, start: f64, now: f64) -> Self {
        let mut candidates = Vec::with_capacity(queue.iter().len());
        let mut demand = Demand::new();
        let mut backlog = 0.0;
        let mut starving = None;
        let mut waiting_since = now - STARVATION_SECONDS;
        let slack = queue.slack(now);
        let horizon = slack.unwrap_or(0.0) * HORIZON;
        for waiting in queue.iter() {
            let request = &waiting.request;
            let forecast = cost_model.forecast_job(request.work, waiting.later, capacity);
            if start + forecast.soonest() > request.due {
                continue;
            }
            let seconds = request.seconds(&cost_model.costs);
            let density = request.aged_worth(now) / seconds;
            let later_seconds = forecast.median - cost_model.costs.seconds(request.work);
            let is_safe = start + forecast.safe() <= request.due;
            candidates.push(Candidate { request, density, is_safe, later_seconds });
            let seconds = seconds + cost_model.costs.marginal(waiting.later.work);
            backlog += seconds;
            if request.due.is_finite() {
                // Of a job that is due past the horizon, only a share has to be done before it.
                demand.add(density, seconds * (horizon / (request.due - now)).min(1.0));
            }
            if waiting.waiting_since < waiting_since {
                starving = Some(request);
                waiting_since = waiting.waiting_since;
            }
        }

        let fixed = cost_model.costs.seconds(queue.typical) - cost_model.costs.marginal(queue.typical);
        let mut max_seconds = (2.0 * fixed + backlog / capacity.min(1e9)).max(MIN_SPLIT_SECONDS);
        if let Some(slack) = slack {
            max_seconds = max_seconds.min((MAX_BLOCKING_SHARE * slack).max(MIN_FIXED_COST_MULTIPLE * fixed));
            // Recent arrivals predict the coming ones. If the history is shorter than one slack, each is weighted up.
            let oldest =
                queue.arrivals.front().filter(|_| queue.is_history_full()).map_or(f64::NEG_INFINITY, |(at, _)| *at);
            let weight = (slack / (now - oldest).max(slack / 1e3)).max(1.0);
            for (_, request) in queue.arrivals.iter().rev().take_while(|(queued, _)| now - queued < slack) {
                let seconds = request.seconds(&cost_model.costs);
                demand.add(request.worth / seconds, seconds * weight);
            }
        }
        // Cap the price, so that a worker never idles while there is a job that it can finish.
        let densest = candidates.iter().map(|candidate| candidate.density).fold(0.0, f64::max);
        let price = demand.price(capacity * horizon / cost_model.forecast(queue.typical).skew()).min(densest / 2.0);
        let most_urgent = queue.iter().next().map(|waiting| &waiting.request);
        Self { now, start, cost_model, candidates, price, max_seconds, most_urgent, starving }
    }

    pub fn draft(&self, lead: &Request) -> BundleDraft {
        BundleDraft::new(lead, self.cost_model, self.start, self.max_seconds)
    }
}

/// A histogram of seconds of work by density. There are four buckets for each power of two, starting at 2⁻²⁰.
struct Demand([f64; 256]);

impl Demand {
    /// Leaves a float's exponent and the top two bits of its mantissa.
    const SHIFT: u32 = 50;
    const LOWEST: u64 = (1023 - 20) << 2;

    fn new() -> Self {
        Self([0.0; 256])
    }

    fn add(&mut self, density: f64, seconds: f64) {
        let bucket = (density.to_bits() >> Self::SHIFT).saturating_sub(Self::LOWEST).min(255);
        self.0[bucket as usize] += seconds;
    }

    /// Spends `supply` seconds on the densest work first, and returns the density at which they run out.
    fn price(&self, mut supply: f64) -> f64 {
        for (bucket, seconds) in self.0.iter().enumerate().rev() {
            supply -= seconds;
            if supply < 0.0 {
                return f64::from_bits((bucket as u64 + Self::LOWEST) << Self::SHIFT);
            }
        }
        0.0
    }
}

/// A bundle that jobs are still joining.
pub(super) struct BundleDraft {
    cost_model: CostModel,
    start: f64,
    max_seconds: f64,
    pub work: Work,
    due: f64,
}

impl BundleDraft {
    pub fn new(lead: &Request, cost_model: CostModel, start: f64, max_seconds: f64) -> Self {
        Self { cost_model, start, max_seconds, work: lead.work, due: lead.due }
    }

    /// Whether adding this job keeps the bundle short enough, and puts no deadline at risk. The forecast is for this
    /// worker, and a second leaf might go to a slower one. So a bundle with a deadline stays within one leaf.
    pub fn has_time_for(&self, job: &Request) -> bool {
        let work = self.work + job.work;
        let due = self.due.min(job.due);
        let forecast = self.cost_model.forecast(work);
        let meets_deadline = due.is_infinite() || (work.leaves() == 1 && self.start + forecast.safe() <= due);
        forecast.median <= self.max_seconds && meets_deadline
    }

    pub fn add(&mut self, job: &Request) {
        self.work = self.work + job.work;
        self.due = self.due.min(job.due);
    }
}
