//! A small copy of the queue and the fleet, on which moves are proposed and played out.

use super::forecast::{Forecast, Pace};
use super::queue::Request;
use super::survey::{Draft, Survey};

/// Of the jobs that are worth their time, the table holds this many of the most urgent that are at risk, and of those
/// that are safe: a long queue always has enough at risk to hide all others. It adds this many of the densest.
const AT_RISK: usize = 4;
const SAFE: usize = 36;
const DENSE: usize = 4;
/// And this many workers: those that would finish a job soonest.
pub(super) const SEATS: usize = 24;

/// Jobs of the table, a bit for each.
pub(super) type Jobs = u64;

fn each(mut jobs: Jobs) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let first = (jobs != 0).then(|| jobs.trailing_zeros() as usize)?;
        jobs &= jobs - 1;
        Some(first)
    })
}

/// A worker at the table. The first is the one that is to be given a bundle.
pub(super) struct Seat<'a> {
    pub name: &'a str,
    pub pace: Pace,
    pub free_at: f64,
    /// The share of its bundles that succeed.
    pub success: f64,
    /// How many of the first seat's seconds one of its own is worth.
    pub speed: f64,
}

/// Sealing some jobs into a bundle for a seat. With none, every worker that is free waits for that seat.
#[derive(Clone, Copy)]
pub(super) struct Move {
    pub seat: usize,
    pub jobs: Jobs,
    pub seconds: f64,
    /// Worth times the chance of success.
    pub worth: f64,
    /// That, less the price of the time.
    pub gain: f64,
}

/// The table after some moves.
#[derive(Clone, Copy)]
pub(super) struct Position {
    left: Jobs,
    free_at: [f64; SEATS],
    gain: f64,
}

pub(super) struct Table<'a> {
    survey: &'a Survey<'a>,
    pub seats: Vec<Seat<'a>>,
    /// By deadline.
    jobs: Vec<&'a Request>,
    /// For each job, those that may share its bundle.
    mates: Vec<Jobs>,
    /// For each job, its time alone at each seat.
    alone: Vec<f64>,
}

/// The table's jobs, by deadline.
fn shortlist<'a>(survey: &Survey<'a>) -> Vec<&'a Request> {
    let (candidates, mut room) = (&survey.candidates, [AT_RISK, SAFE]);
    let worthwhile = (0..candidates.len()).filter(|&place| candidates[place].density >= survey.price);
    let (mut places, mut others): (Vec<_>, Vec<_>) = worthwhile.partition(|&place| {
        let room = &mut room[usize::from(candidates[place].is_safe)];
        std::mem::replace(room, room.saturating_sub(1)) > 0
    });
    if others.len() > DENSE {
        let densest_first =
            |a: &usize, b: &usize| candidates[*b].density.total_cmp(&candidates[*a].density).then(a.cmp(b));
        others.select_nth_unstable_by(DENSE, densest_first);
    }
    places.extend(others.into_iter().take(DENSE));
    places.sort_unstable();
    places.into_iter().map(|place| candidates[place].request).collect()
}

impl<'a> Table<'a> {
    pub fn new(survey: &'a Survey<'a>, seats: Vec<Seat<'a>>) -> Self {
        let jobs = shortlist(survey);
        let mut mates = vec![0; jobs.len()];
        for lead in 0..jobs.len() {
            if mates[lead] == 0 {
                let all = (lead..jobs.len()).filter(|&job| jobs[job].may_join(jobs[lead])).map(|job| 1 << job).sum();
                each(all).for_each(|job| mates[job] = all);
            }
        }
        let alone = jobs.iter().flat_map(|job| seats.iter().map(|seat| seat.pace.costs.seconds(job.work))).collect();
        Self { survey, seats, jobs, mates, alone }
    }

    pub fn requests(&self, jobs: Jobs) -> impl Iterator<Item = &'a Request> {
        each(jobs).map(|job| self.jobs[job])
    }

    /// About how long one playout takes this machine.
    pub fn playout_seconds(&self) -> f64 {
        1e-6 + self.jobs.len() as f64 * (100e-9 + 1.5e-9 * self.seats.len() as f64)
    }

    pub fn opening(&self) -> Position {
        let free_at = std::array::from_fn(|seat| self.seats.get(seat).map_or(f64::INFINITY, |seat| seat.free_at));
        Position { left: (1 << self.jobs.len()) - 1, free_at, gain: 0.0 }
    }

    /// At most `width` moves for the first seat, with the greedy one first. Waiting is among them if a much quicker
    /// worker is busy.
    pub fn first_moves(&self, width: usize) -> Vec<Move> {
        let mut moves = self.moves(&self.opening(), 0, width);
        let (first, seats) = (&self.seats[0], self.seats.iter().enumerate());
        let better =
            seats.filter(|(_, seat)| seat.free_at > first.free_at && seat.speed * seat.success > 2.0 * first.success);
        if let Some((seat, awaited)) = better.min_by(|a, b| a.1.free_at.total_cmp(&b.1.free_at))
            && width > 1
        {
            let seconds = awaited.free_at - first.free_at;
            moves.truncate(width - 1);
            moves.push(Move { seat, jobs: 0, seconds, worth: 0.0, gain: -self.survey.price * seconds });
        }
        moves
    }

    /// The same for whichever seat is free next.
    pub fn next_moves(&self, position: &Position, width: usize) -> Vec<Move> {
        let order = |&a: &usize, &b: &usize| {
            position.free_at[a]
                .total_cmp(&position.free_at[b])
                .then(self.seats[b].speed.total_cmp(&self.seats[a].speed))
        };
        let mut moves = self.moves(position, (0..self.seats.len()).min_by(order).unwrap_or(0), width);
        moves.retain(|proposed| proposed.gain > 0.0);
        moves
    }

    /// Each job leads a bundle, unless it is in that of a more urgent one. Half of those proposed have the highest
    /// gains, and the others are the most urgent.
    fn moves(&self, position: &Position, seat: usize, width: usize) -> Vec<Move> {
        let (pace, start) = (self.seats[seat].pace, position.free_at[seat]);
        let (mut moves, mut unplaced) = (Vec::new(), position.left);
        while let Some(lead) = each(unplaced).next() {
            let (mut draft, mut jobs) = (Draft::new(self.jobs[lead], pace, start, self.survey.longest), 1 << lead);
            for mate in each(self.mates[lead] & unplaced & !jobs) {
                if draft.has_time_for(self.jobs[mate]) {
                    draft.add(self.jobs[mate]);
                    jobs |= 1 << mate;
                }
            }
            moves.push(self.appraise(seat, jobs, start, pace.forecast(draft.work)));
            unplaced &= !jobs;
        }
        if moves.iter().all(|proposed| proposed.gain <= 0.0) {
            let rate = |proposed: &Move| proposed.worth / proposed.seconds;
            return Vec::from_iter(moves.into_iter().max_by(|a, b| rate(a).total_cmp(&rate(b))));
        }
        moves.retain(|proposed| proposed.gain > 0.0);
        for place in 0..width.div_ceil(2).min(moves.len()) {
            let best = (place..moves.len()).rev().max_by(|&a, &b| moves[a].gain.total_cmp(&moves[b].gain));
            moves[place..=best.unwrap_or(place)].rotate_right(1);
        }
        moves.truncate(width);
        moves
    }

    fn appraise(&self, seat: usize, jobs: Jobs, start: f64, forecast: Forecast) -> Move {
        let Seat { success, speed, .. } = self.seats[seat];
        let expected = |job: &Request| job.stake(self.survey.now) * forecast.chance(job.due - start);
        let worth = success * self.requests(jobs).map(expected).sum::<f64>();
        let seconds = forecast.median * forecast.skew();
        Move { seat, jobs, seconds, worth, gain: worth - self.survey.price * speed * seconds }
    }

    pub fn play(&self, mut position: Position, played: &Move) -> Position {
        if played.jobs == 0 {
            let until = position.free_at[played.seat];
            position.free_at =
                position.free_at.map(|free_at| if free_at <= position.free_at[0] { until } else { free_at });
        } else {
            position.free_at[played.seat] += played.seconds;
        }
        Position { left: position.left & !played.jobs, gain: position.gain + played.gain, ..position }
    }

    /// The gain in all, if the jobs that are left go by deadline, each where it is done soonest, unless that is a loss.
    pub fn play_out(&self, mut position: Position) -> f64 {
        for job in each(position.left) {
            let alone = &self.alone[job * self.seats.len()..][..self.seats.len()];
            let (mut seat, mut soonest) = (0, f64::INFINITY);
            for (other, (free_at, seconds)) in position.free_at.iter().zip(alone).enumerate() {
                if free_at + seconds < soonest {
                    (seat, soonest) = (other, free_at + seconds);
                }
            }
            let forecast = Forecast { median: alone[seat], spread: self.seats[seat].pace.spread };
            let played = self.appraise(seat, 1 << job, position.free_at[seat], forecast);
            if played.gain > 0.0 && soonest < self.jobs[job].due {
                position.free_at[seat] += played.seconds;
                position.gain += played.gain;
            }
        }
        position.gain
    }
}
