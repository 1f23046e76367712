//! When the waiting jobs should be finished, if no others came.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use super::queue::Request;
use super::survey::{Candidate, Draft, Survey};
use super::worker::Worker;

/// It is a sketch of the scheduler: the jobs that are worth their time go by deadline, then the others by density, and
/// then those with no deadline by worth. They merge as they would, and each bundle goes to the worker that is free first.
/// A job that would then be late has no entry.
pub(super) fn finishes(survey: &Survey<'_>, workers: &[&Worker]) -> Vec<(i64, f64)> {
    let mut order = survey.candidates.clone();
    let rank = |&Candidate { request, density, .. }: &Candidate<'_>| match request.due {
        f64::INFINITY => (f64::INFINITY, -request.stake(survey.now)),
        due if density >= survey.price => (due, 0.0),
        _ => (f64::MAX, -density),
    };
    order.sort_by(|a, b| rank(a).partial_cmp(&rank(b)).expect("no rank is NaN"));

    let (mut bundles, mut open) = (Vec::<(Draft, Vec<&Request>)>::new(), HashMap::<&str, usize>::new());
    for Candidate { request, .. } in order {
        match open.get(&*request.feed).map(|&place| &mut bundles[place]) {
            Some((draft, jobs)) if !request.exclusive && draft.has_time_for(request) => {
                draft.add(request);
                jobs.push(request);
            }
            _ => {
                open.extend((!request.exclusive).then_some((&*request.feed, bundles.len())));
                bundles.push((survey.draft(request), vec![request]));
            }
        }
    }

    // The bits of a float that is not negative sort as it does.
    let turn = |free_at: f64, worker: usize| Reverse((free_at.to_bits(), worker));
    let mut turns: BinaryHeap<_> =
        workers.iter().enumerate().map(|(index, worker)| turn(worker.free_at(survey.now), index)).collect();
    let mut finishes = Vec::new();
    for (draft, mut jobs) in bundles {
        let Some(&Reverse((free_at, worker))) = turns.peek() else { break };
        let finish = f64::from_bits(free_at) + workers[worker].forecaster.pace.costs.seconds(draft.work);
        jobs.retain(|job| finish <= job.due);
        if !jobs.is_empty() {
            turns.pop();
            turns.push(turn(finish, worker));
            finishes.extend(jobs.into_iter().map(|job| (job.id, finish)));
        }
    }
    finishes
}
