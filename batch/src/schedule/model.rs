//! A small model of the queue and the workers, on which the search proposes moves and plays them out.

use super::forecast::{CostModel, Forecast};
use super::queue::Request;
use super::snapshot::{BundleDraft, QueueSnapshot};

// The model holds only jobs whose density reaches the price. Jobs at risk of being late are limited separately, because a
// long queue has enough of them to crowd out all others.

/// The most jobs at risk, chosen by deadline.
const MAX_AT_RISK: usize = 4;
/// The most jobs that are very likely to be in time, chosen by deadline.
const MAX_SAFE: usize = 36;
/// The most further jobs, chosen by density.
const MAX_DENSEST: usize = 4;
/// The most workers in the model.
pub(super) const MAX_SLOTS: usize = 24;

/// A set of the model's jobs, one bit each.
pub(super) type JobSet = u64;

fn indices(mut jobs: JobSet) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let first = (jobs != 0).then(|| jobs.trailing_zeros() as usize)?;
        jobs &= jobs - 1;
        Some(first)
    })
}

/// A worker in the model. Slot 0 is the worker that is to get the next bundle.
pub(super) struct WorkerSlot<'a> {
    pub name: &'a str,
    pub cost_model: CostModel,
    pub free_at: f64,
    /// The share of its bundles that succeed.
    pub success: f64,
    /// Its speed as a multiple of slot 0's.
    pub speed: f64,
}

/// Gives `jobs` to a worker as one bundle. If `jobs` is empty, every free worker waits for that worker instead.
#[derive(Clone, Copy)]
pub(super) struct Move {
    pub slot: usize,
    pub jobs: JobSet,
    pub seconds: f64,
    /// Worth times the chance of success.
    pub worth: f64,
    /// `worth`, less the price of the time.
    pub gain: f64,
}

/// The model's state after some moves.
#[derive(Clone, Copy)]
pub(super) struct Position {
    remaining: JobSet,
    free_at: [f64; MAX_SLOTS],
    gain: f64,
}

pub(super) struct SearchModel<'a> {
    snapshot: &'a QueueSnapshot<'a>,
    pub slots: Vec<WorkerSlot<'a>>,
    /// Sorted by deadline.
    jobs: Vec<&'a Request>,
    /// For each job, those that may share its bundle.
    mergeable: Vec<JobSet>,
    /// The seconds of each job in a bundle of its own: a row for each job, and a column for each worker.
    solo_seconds: Vec<f64>,
}

/// The jobs that go into the model, sorted by deadline.
fn shortlist<'a>(snapshot: &QueueSnapshot<'a>) -> Vec<&'a Request> {
    let candidates = &snapshot.candidates;
    let mut vacancies = [MAX_AT_RISK, MAX_SAFE];
    let mut selected = Vec::new();
    let mut others = Vec::new();
    for (index, candidate) in candidates.iter().enumerate().filter(|(_, it)| it.density >= snapshot.price) {
        let vacant = &mut vacancies[usize::from(candidate.is_safe)];
        if *vacant > 0 {
            *vacant -= 1;
            selected.push(index);
        } else {
            others.push(index);
        }
    }
    if others.len() > MAX_DENSEST {
        let densest_first =
            |a: &usize, b: &usize| candidates[*b].density.total_cmp(&candidates[*a].density).then(a.cmp(b));
        others.select_nth_unstable_by(MAX_DENSEST, densest_first);
    }
    selected.extend(others.into_iter().take(MAX_DENSEST));
    selected.sort_unstable();
    selected.into_iter().map(|index| candidates[index].request).collect()
}

impl<'a> SearchModel<'a> {
    pub fn new(snapshot: &'a QueueSnapshot<'a>, slots: Vec<WorkerSlot<'a>>) -> Self {
        let jobs = shortlist(snapshot);
        let mut mergeable = vec![0; jobs.len()];
        for lead in 0..jobs.len() {
            if mergeable[lead] == 0 {
                let all = (lead..jobs.len()).filter(|&job| jobs[job].may_join(jobs[lead])).map(|job| 1 << job).sum();
                for job in indices(all) {
                    mergeable[job] = all;
                }
            }
        }
        let solo_seconds =
            jobs.iter().flat_map(|job| slots.iter().map(|slot| slot.cost_model.costs.seconds(job.work))).collect();
        Self { snapshot, slots, jobs, mergeable, solo_seconds }
    }

    pub fn requests(&self, jobs: JobSet) -> impl Iterator<Item = &'a Request> {
        indices(jobs).map(|job| self.jobs[job])
    }

    /// An estimate of the real time that one playout takes.
    pub fn playout_seconds(&self) -> f64 {
        1e-6 + self.jobs.len() as f64 * (100e-9 + 1.5e-9 * self.slots.len() as f64)
    }

    pub fn initial_position(&self) -> Position {
        let free_at = std::array::from_fn(|slot| self.slots.get(slot).map_or(f64::INFINITY, |slot| slot.free_at));
        Position { remaining: (1 << self.jobs.len()) - 1, free_at, gain: 0.0 }
    }

    /// At most `width` moves for slot 0, with the greedy one first. One of them is to wait, if a much faster worker is
    /// busy.
    pub fn first_moves(&self, width: usize) -> Vec<Move> {
        let mut moves = self.moves(&self.initial_position(), 0, width);
        let first = &self.slots[0];
        let slots = self.slots.iter().enumerate();
        let better =
            slots.filter(|(_, slot)| slot.free_at > first.free_at && slot.speed * slot.success > 2.0 * first.success);
        if let Some((slot, awaited)) = better.min_by(|a, b| a.1.free_at.total_cmp(&b.1.free_at))
            && width > 1
        {
            let seconds = awaited.free_at - first.free_at;
            moves.truncate(width - 1);
            moves.push(Move { slot, jobs: 0, seconds, worth: 0.0, gain: -self.snapshot.price * seconds });
        }
        moves
    }

    /// At most `width` moves with a positive gain, for the worker that is free next.
    pub fn next_moves(&self, position: &Position, width: usize) -> Vec<Move> {
        let order = |&a: &usize, &b: &usize| {
            position.free_at[a]
                .total_cmp(&position.free_at[b])
                .then(self.slots[b].speed.total_cmp(&self.slots[a].speed))
        };
        let mut moves = self.moves(position, (0..self.slots.len()).min_by(order).unwrap_or(0), width);
        moves.retain(|proposed| proposed.gain > 0.0);
        moves
    }

    /// Groups the remaining jobs into bundles, starting from the most urgent job. Returns at most `width` of them: half
    /// with the highest gains, and then the most urgent.
    fn moves(&self, position: &Position, slot: usize, width: usize) -> Vec<Move> {
        let cost_model = self.slots[slot].cost_model;
        let start = position.free_at[slot];
        let mut moves = Vec::new();
        let mut unplaced = position.remaining;
        while let Some(lead) = indices(unplaced).next() {
            let mut draft = BundleDraft::new(self.jobs[lead], cost_model, start, self.snapshot.max_seconds);
            let mut jobs = 1 << lead;
            for other in indices(self.mergeable[lead] & unplaced & !jobs) {
                if draft.has_time_for(self.jobs[other]) {
                    draft.add(self.jobs[other]);
                    jobs |= 1 << other;
                }
            }
            moves.push(self.evaluate(slot, jobs, start, cost_model.forecast(draft.work)));
            unplaced &= !jobs;
        }
        if moves.iter().all(|proposed| proposed.gain <= 0.0) {
            let rate = |proposed: &Move| proposed.worth / proposed.seconds;
            return Vec::from_iter(moves.into_iter().max_by(|a, b| rate(a).total_cmp(&rate(b))));
        }
        moves.retain(|proposed| proposed.gain > 0.0);
        for index in 0..width.div_ceil(2).min(moves.len()) {
            let best = (index..moves.len()).rev().max_by(|&a, &b| moves[a].gain.total_cmp(&moves[b].gain));
            moves[index..=best.unwrap_or(index)].rotate_right(1);
        }
        moves.truncate(width);
        moves
    }

    fn evaluate(&self, slot: usize, jobs: JobSet, start: f64, forecast: Forecast) -> Move {
        let WorkerSlot { success, speed, .. } = self.slots[slot];
        let expected = |job: &Request| job.aged_worth(self.snapshot.now) * forecast.chance(job.due - start);
        let worth = success * self.requests(jobs).map(expected).sum::<f64>();
        let seconds = forecast.median * forecast.skew();
        Move { slot, jobs, seconds, worth, gain: worth - self.snapshot.price * speed * seconds }
    }

    pub fn play(&self, mut position: Position, played: &Move) -> Position {
        if played.jobs == 0 {
            let until = position.free_at[played.slot];
            position.free_at =
                position.free_at.map(|free_at| if free_at <= position.free_at[0] { until } else { free_at });
        } else {
            position.free_at[played.slot] += played.seconds;
        }
        Position { remaining: position.remaining & !played.jobs, gain: position.gain + played.gain, ..position }
    }

    /// The total gain if each remaining job, in order of deadline, goes to the worker that would finish it first. Jobs
    /// that would be late or gain nothing are skipped.
    pub fn play_out(&self, mut position: Position) -> f64 {
        for job in indices(position.remaining) {
            let solo_seconds = &self.solo_seconds[job * self.slots.len()..][..self.slots.len()];
            let mut slot = 0;
            let mut soonest = f64::INFINITY;
            for (other, (free_at, seconds)) in position.free_at.iter().zip(solo_seconds).enumerate() {
                if free_at + seconds < soonest {
                    slot = other;
                    soonest = free_at + seconds;
                }
            }
            let forecast = Forecast { median: solo_seconds[slot], spread: self.slots[slot].cost_model.spread };
            let played = self.evaluate(slot, 1 << job, position.free_at[slot], forecast);
            if played.gain > 0.0 && soonest < self.jobs[job].due {
                position.free_at[slot] += played.seconds;
                position.gain += played.gain;
            }
        }
        position.gain
    }
}
