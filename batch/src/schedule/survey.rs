//! One pass over the queue, on behalf of the worker that is to be given a bundle.

use super::forecast::Pace;
use super::queue::{Queue, Request};
use super::work::Work;

/// A job that has been passed over for this many seconds is starving.
const PATIENCE: f64 = 60.0;
/// What waits now, and what arrives within the usual slack, is to be done in this many times that slack.
const HORIZON: f64 = 1.5;
/// A bundle is never cut shorter than this many seconds for the sake of spreading work.
const WORTH_SPREADING: f64 = 1.0;
/// Nor is it, for the sake of jobs to come, cut shorter than this many times its fixed cost.
const AMORTIZED: f64 = 8.0;
/// A bundle may keep its worker from jobs to come for this share of their usual slack.
const BLOCKING: f64 = 0.1;

/// A job that the worker might still finish in time.
#[derive(Clone, Copy)]
pub(super) struct Candidate<'a> {
    pub request: &'a Request,
    /// Its worth for each second that it takes.
    pub density: f64,
    /// Whether it would very likely be in time.
    pub is_safe: bool,
}

/// Times and prices here count in that worker's seconds.
pub(super) struct Survey<'a> {
    pub now: f64,
    /// When the worker could start.
    pub start: f64,
    pub pace: Pace,
    /// By deadline.
    pub candidates: Vec<Candidate<'a>>,
    /// The worth that a second could earn on the work that has to be turned away. With time for all work, it is 0.
    pub price: f64,
    /// The most seconds that jobs are merged to.
    pub longest: f64,
    /// Whether or not it could be in time.
    pub most_urgent: Option<&'a Request>,
    /// The job that has starved longest.
    pub starving: Option<&'a Request>,
}

impl<'a> Survey<'a> {
    /// `capacity` is how many workers like this one the whole fleet is worth.
    pub fn new(queue: &'a Queue, pace: Pace, capacity: f64, start: f64, now: f64) -> Self {
        let (mut candidates, mut demand) = (Vec::with_capacity(queue.iter().len()), Demand::new());
        let (mut backlog, mut starving, mut owed_since) = (0.0, None, now - PATIENCE);
        let slack = queue.slack(now);
        let horizon = slack.unwrap_or(0.0) * HORIZON;
        for waiting in queue.iter() {
            let (request, forecast) = (&waiting.request, pace.forecast(waiting.request.work));
            if start + forecast.soonest() > request.due {
                continue;
            }
            let seconds = request.seconds(&pace.costs);
            let density = request.stake(now) / seconds;
            candidates.push(Candidate { request, density, is_safe: start + forecast.safe() <= request.due });
            backlog += seconds;
            if request.due.is_finite() {
                // Of a job that is due past the horizon, only a share has to be done before it.
                demand.add(density, seconds * (horizon / (request.due - now)).min(1.0));
            }
            if waiting.owed_since < owed_since {
                (starving, owed_since) = (Some(request), waiting.owed_since);
            }
        }

        let fixed = pace.costs.seconds(queue.typical) - pace.costs.marginal(queue.typical);
        let mut longest = (2.0 * fixed + backlog / capacity.min(1e9)).max(WORTH_SPREADING);
        if let Some(slack) = slack {
            longest = longest.min((BLOCKING * slack).max(AMORTIZED * fixed));
            // The jobs of the last slack stand for those of the next. If some are forgotten, the rest stand for more.
            let oldest = queue.arrivals.front().filter(|_| queue.forgets()).map_or(f64::NEG_INFINITY, |(at, _)| *at);
            let weight = (slack / (now - oldest).max(slack / 1e3)).max(1.0);
            for (_, request) in queue.arrivals.iter().rev().take_while(|(queued, _)| now - queued < slack) {
                let seconds = request.seconds(&pace.costs);
                demand.add(request.worth / seconds, seconds * weight);
            }
        }
        // However dear time is, a worker does not idle while there is something that it can do.
        let densest = candidates.iter().map(|candidate| candidate.density).fold(0.0, f64::max);
        let price = demand.price(capacity * horizon / pace.forecast(queue.typical).skew()).min(densest / 2.0);
        let most_urgent = queue.iter().next().map(|waiting| &waiting.request);
        Self { now, start, pace, candidates, price, longest, most_urgent, starving }
    }

    pub fn draft(&self, lead: &Request) -> Draft {
        Draft::new(lead, self.pace, self.start, self.longest)
    }
}

/// Seconds of work by their density, in steps of a quarter of an octave from 2⁻²⁰.
struct Demand([f64; 256]);

impl Demand {
    /// A float's exponent and first two bits.
    const SHIFT: u32 = 50;
    const LOWEST: u64 = (1023 - 20) << 2;

    fn new() -> Self {
        Self([0.0; 256])
    }

    fn add(&mut self, density: f64, seconds: f64) {
        self.0[(density.to_bits() >> Self::SHIFT).saturating_sub(Self::LOWEST).min(255) as usize] += seconds;
    }

    /// The density at which this many seconds run out, if the densest work is done first.
    fn price(&self, mut supply: f64) -> f64 {
        let last = self.0.iter().rposition(|seconds| {
            supply -= seconds;
            supply < 0.0
        });
        last.map_or(0.0, |step| f64::from_bits((step as u64 + Self::LOWEST) << Self::SHIFT))
    }
}

/// A bundle that jobs are still joining.
pub(super) struct Draft {
    pace: Pace,
    start: f64,
    longest: f64,
    pub work: Work,
    due: f64,
}

impl Draft {
    pub fn new(lead: &Request, pace: Pace, start: f64, longest: f64) -> Self {
        Self { pace, start, longest, work: lead.work, due: lead.due }
    }

    /// Whether with this job it would be short enough, and put no deadline at risk.
    pub fn has_time_for(&self, job: &Request) -> bool {
        let forecast = self.pace.forecast(self.work + job.work);
        forecast.median <= self.longest && self.start + forecast.safe() <= self.due.min(job.due)
    }

    pub fn add(&mut self, job: &Request) {
        (self.work, self.due) = (self.work + job.work, self.due.min(job.due));
    }
}
