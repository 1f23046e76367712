//! The scheduler's promises, on simulated time.

use proofhouse_prover::{Piece, Tree};

use super::*;
use crate::simulation::{Machine, Run, Scenario, run_tree, scenarios, simulate};

/// A job of this many seconds on one core.
fn job(id: i64, feed: &str, seconds: f64, worth: f64, arrived: f64, due: f64) -> Request {
    let work = Work::of(Kind::Chains, (seconds / Costs::CORE.0[0].per_hash) as u64);
    Request { id, feed: feed.into(), work, worth, arrived, due, exclusive: false }
}

fn core() -> Machine {
    Machine { noise: 0.0, ..Machine::healthy(Costs::CORE) }
}

/// A scheduler whose workers have each been seen to take exactly their costs, just before time 0.
fn warm(policy: Policy, workers: &[(&str, Costs)]) -> Scheduler {
    let status =
        |&(name, initial_costs): &(&str, Costs)| WorkerStatus { name: name.into(), initial_costs, backlog: 0.0 };
    let mut scheduler = Scheduler::new(policy);
    for worker in workers {
        scheduler.set_workers([status(worker)], 0.0);
        for _ in 0..20 {
            scheduler.add(job(-1, "warm", 1.0, 1.0, -9.0, f64::INFINITY), -9.0);
            let sealed = scheduler.decide(-9.0, |_| true).unwrap();
            scheduler.restart_timing(worker.0, -9.0 - sealed.decision.seconds);
            scheduler.finish(worker.0, Outcome::Proved, -9.0);
        }
    }
    scheduler.set_workers(workers.iter().map(status), 0.0);
    scheduler
}

/// The scenarios of up to 16 machines, cut short.
fn short_scenarios() -> impl Iterator<Item = Scenario> {
    let short = |scenario: Scenario| Scenario { seconds: scenario.seconds / 15.0, ..scenario };
    scenarios().into_iter().filter(|scenario| scenario.machines.len() <= 16).map(short)
}

fn bundles_on(run: &Run, machine: usize) -> usize {
    run.bundles.iter().filter(|bundle| bundle.machine == machine).count()
}

#[test]
fn a_search_of_width_one_makes_exactly_the_greedy_decisions_and_a_wider_one_does_not() {
    for scenario in short_scenarios() {
        let greedy = scenario.run(Policy::Greedy, 7).bundles;
        assert_eq!(scenario.run(Policy::Search { width: 1 }, 7).bundles, greedy, "{}", scenario.name);
        assert_ne!(scenario.run(Policy::default(), 7).bundles, greedy, "{}", scenario.name);
    }
}

#[test]
fn bundles_keep_to_one_feed_and_one_machine_and_prove_no_job_twice() {
    for scenario in short_scenarios() {
        let jobs = scenario.jobs(8);
        let run = scenario.run(Policy::default(), 8);
        let mut is_proved = vec![false; jobs.len()];
        let mut free_at = vec![0.0; scenario.machines.len()];
        for bundle in &run.bundles {
            assert!(free_at[bundle.machine] <= bundle.start);
            free_at[bundle.machine] = bundle.start + bundle.seconds;
            let work = Request::merged(bundle.jobs.iter().map(|&job| jobs[job as usize].clone())).work;
            let is_top = bundle.piece.is_none_or(|piece| piece == Tree(work.leaves()).top());
            for job in bundle.jobs.iter().map(|&job| &jobs[job as usize]) {
                let is_later_piece = bundle.piece.is_some_and(|piece| piece != Piece { level: 0, index: 0 });
                assert!(is_later_piece || (job.arrived..job.due).contains(&bundle.start), "{}", scenario.name);
                assert!(bundle.jobs.len() == 1 || job.may_join(&jobs[bundle.jobs[0] as usize]));
                assert!(!is_proved[job.id as usize]);
                is_proved[job.id as usize] = bundle.outcome == Outcome::Proved && is_top;
            }
        }
        assert!(run.on_time <= scenario.ceiling(8), "{}", scenario.name);
    }
}

#[test]
fn a_fast_worker_merges_no_more_jobs_than_fit_its_leaf() {
    let has_gpus = |scenario: &Scenario| scenario.name == "12 cores and 2 GPUs, steady";
    let scenario = Scenario { seconds: 100.0, ..crate::simulation::scenarios().into_iter().find(has_gpus).unwrap() };
    let all: f64 = scenario.jobs(9).iter().map(|job| job.worth).sum();
    let on_time = scenario.run(Policy::default(), 9).on_time;
    assert!(on_time > 0.97 * all, "{on_time} of {all}");
}

#[test]
fn under_overload_it_delivers_more_than_either_deadline_rule() {
    let scenario = Scenario { seconds: 200.0, ..Scenario::new("", vec![Machine::healthy(Costs::CORE); 4], 3.0) };
    let [plain, shedding, search] =
        [Policy::EarliestDeadline, Policy::Shedding, Policy::default()].map(|policy| scenario.run(policy, 9).on_time);
    assert!(search > 1.05 * shedding && shedding > 2.0 * plain, "{plain} {shedding} {search}");
}

#[test]
fn the_search_sees_that_the_greedy_move_would_cost_a_deadline() {
    let first = |policy| {
        let mut scheduler = warm(policy, &[("core", Costs::CORE)]);
        scheduler.add(job(1, "rich", 3.0, 5.0, 0.0, 60.0), 0.0);
        scheduler.add(job(2, "urgent", 1.0, 1.0, 0.0, 2.0), 0.0);
        scheduler.decide(0.0, |_| true).unwrap()
    };
    let greedy = first(Policy::Greedy);
    let searched = first(Policy::default());
    assert_eq!((greedy.jobs, searched.jobs), (vec![1], vec![2]));
    let [passed, taken] = &searched.decision.moves[..] else { panic!("{:?}", searched.decision) };
    assert!(!passed.taken && passed.gain > taken.gain && passed.value < taken.value && passed.visits < taken.visits);
    assert_eq!((taken.taken, taken.then[0].feed.as_deref()), (true, Some("rich")));
}

#[test]
fn merging_keeps_a_deadline_and_whatever_the_caller_refuses_stays_out() {
    let mut scheduler = warm(Policy::default(), &[("core", Costs::CORE)]);
    scheduler.add(job(1, "feed", 0.2, 1.0, 0.0, 0.6), 0.0);
    for id in 2..=4 {
        scheduler.add(job(id, "feed", 0.2, 1.0, 0.0, 100.0), 0.0);
    }
    assert!(scheduler.decide(0.0, |_| false).is_none());
    assert_eq!(scheduler.decide(0.0, |id| id != 2).unwrap().jobs, [1, 3]);
}

#[test]
fn a_bundle_takes_in_jobs_that_the_search_cannot_see_and_is_spread_over_idle_workers() {
    for (workers, jobs) in [(1, 1000..=1000), (4, 240..=260)] {
        let mut scheduler = warm(Policy::default(), &["a", "b", "c", "d"].map(|name| (name, Costs::CORE))[..workers]);
        for id in 0..1000 {
            scheduler.add(job(id, "feed", 0.1, 1.0, 0.0, f64::INFINITY), 0.0);
        }
        assert!(jobs.contains(&scheduler.decide(0.0, |_| true).unwrap().jobs.len()));
    }
}

#[test]
fn a_slow_worker_leaves_a_tight_job_to_a_quick_one_that_will_soon_be_free() {
    let mut scheduler = warm(Policy::default(), &[("cpu", Costs::CORE), ("gpu", Costs::CORE.quicker(30.0))]);
    scheduler.add(job(1, "feed", 6.0, 1.0, 0.0, f64::INFINITY), 0.0);
    assert_eq!(&*scheduler.decide(0.0, |_| true).unwrap().worker, "gpu");
    scheduler.add(job(2, "feed", 5.0, 1.0, 0.0, 5.0), 0.0);
    assert!(scheduler.decide(0.0, |_| true).is_none());
    scheduler.add(job(3, "other", 1.0, 1.0, 0.0, 60.0), 0.0);
    scheduler.finish("gpu", Outcome::Proved, 0.22);
    assert_eq!(
        scheduler.decide(0.22, |_| true).map(|sealed| (sealed.worker, sealed.jobs)),
        Some(("gpu".into(), vec![2]))
    );
}

#[test]
fn no_feed_or_job_starves_beside_an_endless_high_priority_feed() {
    let mut jobs = vec![job(0, "rich", 5.0, 1.0, 1.0, f64::INFINITY)];
    for second in (0..600).map(f64::from) {
        jobs.extend(
            [("rich", 100.0), ("rich", 100.0), ("poor", 1.0)]
                .map(|(feed, worth)| job(0, feed, 1.0, worth, second, second + 5.0)),
        );
    }
    for (job, id) in jobs.iter_mut().zip(0..) {
        job.id = id;
    }
    let run = simulate(&[core()], &jobs, Policy::default(), 0);
    assert!(run.bundles.iter().any(|bundle| bundle.jobs.contains(&0) && bundle.start < 150.0));
    let poor = run.bundles.iter().filter(|bundle| &*jobs[bundle.jobs[0] as usize].feed == "poor");
    let starts = Vec::from_iter([0.0].into_iter().chain(poor.map(|bundle| bundle.start)).chain([600.0]));
    assert!(starts.windows(2).all(|pair| pair[1] - pair[0] < 150.0) && starts.len() < 70, "{starts:?}");
}

#[test]
fn a_machine_that_is_far_faster_than_its_initial_estimate_is_discovered() {
    let jobs = Vec::from_iter((0..50).map(|id| job(id, "feed", 30.0, 1.0, 5.0 * id as f64, 5.0 * id as f64 + 3.0)));
    let run = simulate(&[Machine::healthy(Costs::CORE.quicker(30.0))], &jobs, Policy::default(), 0);
    assert_eq!(run.on_time, 50.0);
}

#[test]
fn very_noisy_times_do_not_make_it_give_up() {
    let scenario = Scenario { seconds: 600.0, ..Scenario::new("", vec![Machine { noise: 1.0, ..core() }; 4], 0.4) };
    let run = scenario.run(Policy::default(), 1);
    assert!(run.on_time > 0.9 * run.offered, "{} of {}", run.on_time, run.offered);
}

#[test]
fn a_failing_worker_gets_less_work() {
    let scenario = Scenario {
        seconds: 300.0,
        ..Scenario::new("", vec![Machine { failures: 0.8, ..core() }, core(), core()], 0.5)
    };
    let run = scenario.run(Policy::default(), 10);
    assert!((1..bundles_on(&run, 1) / 3).contains(&bundles_on(&run, 0)), "{:?}", [0, 1].map(|it| bundles_on(&run, it)));
}

#[test]
fn a_worker_is_flagged_as_its_ratio_falls_and_cleared_as_it_recovers() {
    let mut scheduler = warm(Policy::default(), &[("only", Costs::CORE)]);
    let mut now = 0.0;
    let mut history = vec![(scheduler.is_flagged("only"), scheduler.ratio())];
    for outcome in [[Outcome::Failed; 3], [Outcome::Proved; 3], [Outcome::Proved; 3]].concat() {
        scheduler.add(job(1, "feed", 1.0, 1.0, now, f64::INFINITY), now);
        now += scheduler.decide(now, |_| true).unwrap().decision.seconds;
        scheduler.finish("only", outcome, now);
        assert_eq!(scheduler.next_wake(now).is_some(), outcome == Outcome::Failed);
        now = scheduler.next_wake(now).unwrap_or(now);
        history.push((scheduler.reports(now)[0].is_flagged, scheduler.ratio()));
    }
    assert_eq!([0, 1, 2, 3, 9].map(|step| history[step].0), [false, false, true, true, false], "{history:?}");
    assert!(history[0].1 > 0.9 && history[3].1 < 0.1 && history[9].1 > 2.0 * history[3].1, "{history:?}");
}

#[test]
fn the_eta_is_what_happens_if_no_other_job_arrives() {
    let jobs = [
        job(0, "a", 2.0, 1.0, 0.0, f64::INFINITY),
        job(1, "b", 3.0, 1.0, 0.0, 4.0),
        job(2, "a", 1.0, 1.0, 0.0, f64::INFINITY),
    ];
    let mut scheduler = warm(Policy::default(), &[("core", Costs::CORE)]);
    let late = [job(3, "hopeless", 9.0, 1.0, 0.0, 1.0), job(4, "outdone", 3.0, 0.1, 0.0, 4.5)];
    for job in jobs.into_iter().chain(late) {
        scheduler.add(job, 0.0);
    }
    let mut eta = scheduler.eta(0.0);
    let mut finishes = Vec::new();
    let mut now = 0.0;
    while let Some(sealed) = scheduler.decide(now, |_| true) {
        // Halfway through, at half the speed that was forecast, it expects to need more than the other half.
        let halfway = now + sealed.decision.seconds;
        assert!(scheduler.bundle_eta("core", 0.5, halfway).unwrap() > halfway + 0.7 * sealed.decision.seconds);
        now = scheduler.bundle_eta("core", 0.0, now).unwrap();
        scheduler.finish("core", Outcome::Proved, now);
        finishes.extend(sealed.jobs.iter().map(|&job| (job, now)));
    }
    eta.sort_by_key(|&(job, _)| job);
    finishes.sort_by_key(|&(job, _)| job);
    assert!(eta.len() == 3 && eta.iter().zip(&finishes).all(|(a, b)| (a.1 - b.1).abs() < 0.1), "{eta:?} {finishes:?}");
}

#[test]
fn a_large_job_is_shared_by_every_worker_and_meets_a_deadline_that_one_could_not() {
    let large = job(0, "feed", 600.0, 1.0, 0.0, 200.0);
    let run = simulate(&[core(); 8], std::slice::from_ref(&large), Policy::default(), 1);
    assert_eq!((run.on_time, run.bundles.len()), (1.0, Tree(large.work.leaves()).pieces().count()));
    assert!((0..8).all(|machine| bundles_on(&run, machine) > 0));
    let alone = run_tree(large.work, Costs::CORE, 8).seconds;
    assert!((run.end / alone - 1.0).abs() < 0.01 && alone < 100.0, "{} {alone}", run.end);
    assert_eq!(simulate(&[core()], &[large], Policy::default(), 1).on_time, 0.0);
}

#[test]
fn an_urgent_job_gets_in_between_two_leaves() {
    let jobs = [job(0, "long", 600.0, 1.0, 0.0, f64::INFINITY), job(1, "urgent", 1.0, 1.0, 100.0, 120.0)];
    assert_eq!(simulate(&[core()], &jobs, Policy::default(), 1).on_time, 2.0);
}

#[test]
fn a_lost_worker_costs_one_piece_and_a_late_job_is_still_finished() {
    let failing = Machine { failures: 0.3, slowdown: (50.0, 4.0), ..core() };
    let large = job(0, "feed", 600.0, 1.0, 0.0, 400.0);
    let run = simulate(&[failing; 2], std::slice::from_ref(&large), Policy::default(), 1);
    let proved = run.bundles.iter().filter(|piece| piece.outcome == Outcome::Proved).count();
    assert_eq!((run.on_time, proved), (0.0, Tree(large.work.leaves()).pieces().count()));
    assert!(run.bundles.len() > proved);
}
