//! An upper bound on the worth that any scheduler could prove on time, even one that knew the future.

use crate::schedule::{Costs, Request};

/// Time is cut into slots of this many seconds.
const SLOT: f64 = 2.0;
const ROUNDS: u32 = 200;

/// An upper bound on the worth that this many cores can prove on time, if bundles have no fixed cost, nothing fails,
/// and a job may be split among cores. Every deadline is finite.
///
/// By Lagrangian duality, any prices for the slots give a bound: the price of all time, plus each job's profit in its
/// cheapest slot. Each round raises the prices of the slots that are overbooked, and lowers the others.
pub(super) fn ceiling(jobs: &[Request], cores: f64) -> f64 {
    let slot = |time: f64| (time / SLOT) as usize;
    let mut prices = vec![0.1; jobs.iter().map(|job| slot(job.due) + 1).max().unwrap_or(0)];
    let mut least = jobs.iter().map(|job| job.worth).sum();
    for round in 0..ROUNDS {
        let mut bound = cores * SLOT * prices.iter().sum::<f64>();
        let mut booked = vec![0.0; prices.len()];
        for job in jobs {
            let cheapest = (slot(job.arrived)..=slot(job.due)).min_by(|&a, &b| prices[a].total_cmp(&prices[b]));
            let cheapest = cheapest.expect("a job is due after it arrives");
            let seconds = Costs::CORE.marginal(job.work);
            let profit = job.worth - prices[cheapest] * seconds;
            if profit > 0.0 {
                bound += profit;
                booked[cheapest] += seconds;
            }
        }
        least = bound.min(least);
        let step = 0.3 * 0.98_f64.powi(round as i32);
        for (price, booked) in prices.iter_mut().zip(booked) {
            *price *= (step * (booked / (cores * SLOT) - 1.0).min(4.0)).exp();
        }
    }
    least
}
