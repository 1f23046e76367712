//! Estimates when each waiting job will finish, assuming that no more jobs arrive.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use super::queue::Request;
use super::snapshot::{BundleDraft, Candidate, QueueSnapshot};
use super::worker::Worker;

/// Each job's finish time, from a cheap approximation of the scheduler. Jobs that would be late are left out.
///
/// Jobs whose density reaches the price go first, by deadline. The other jobs with a deadline follow, by density, and
/// then those with none, by worth. Jobs merge by the usual rule, and each bundle goes to the worker that is free first.
pub(super) fn finishes(snapshot: &QueueSnapshot<'_>, workers: &[&Worker]) -> Vec<(i64, f64)> {
    let mut order = snapshot.candidates.clone();
    let rank = |&Candidate { request, density, .. }: &Candidate<'_>| match request.due {
        f64::INFINITY => (f64::INFINITY, -request.aged_worth(snapshot.now)),
        due if density >= snapshot.price => (due, 0.0),
        _ => (f64::MAX, -density),
    };
    order.sort_by(|a, b| rank(a).partial_cmp(&rank(b)).expect("no rank is NaN"));

    let mut bundles = Vec::<(BundleDraft, Vec<&Request>, f64)>::new();
    let mut open = HashMap::<&str, usize>::new();
    for Candidate { request, later_seconds, .. } in order {
        match open.get(&*request.feed).map(|&index| &mut bundles[index]) {
            Some((draft, jobs, _)) if !request.exclusive && draft.has_time_for(request) => {
                draft.add(request);
                jobs.push(request);
            }
            _ => {
                if !request.exclusive {
                    open.insert(&request.feed, bundles.len());
                }
                bundles.push((snapshot.draft(request), vec![request], later_seconds));
            }
        }
    }

    // Non-negative floats sort in the same order as their bits.
    let heap_entry = |free_at: f64, worker: usize| Reverse((free_at.to_bits(), worker));
    let mut by_free_time: BinaryHeap<_> =
        workers.iter().enumerate().map(|(index, worker)| heap_entry(worker.free_at(snapshot.now), index)).collect();
    let mut finishes = Vec::new();
    // The later pieces of a large job occupy every worker.
    let mut delay = 0.0;
    for (draft, mut jobs, later_seconds) in bundles {
        let Some(&Reverse((free_at, worker))) = by_free_time.peek() else { break };
        let finish = f64::from_bits(free_at) + workers[worker].forecaster.cost_model.costs.seconds(draft.work);
        jobs.retain(|job| finish + delay + later_seconds <= job.due);
        if !jobs.is_empty() {
            delay += later_seconds;
            by_free_time.pop();
            by_free_time.push(heap_entry(finish, worker));
            finishes.extend(jobs.into_iter().map(|job| (job.id, finish + delay)));
        }
    }
    finishes
}
