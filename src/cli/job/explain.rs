//! `proofhouse job explain`: what a job waits for, where its time went, the moves that the scheduler considered, and the one that it took.

use std::time::SystemTime;

use anyhow::Result;
use proofhouse_proto::v1::{Decision, DecisionRule, ExplainJobResponse, Job, JobState, Move};
use serde_json::{Value, json};

use super::show::{job_json, show_whole, timestamp};
use crate::cli::Context;
use crate::cli::report::{print, print_json, printable};

fn json(decision: &Decision) -> Value {
    let Decision { time, worker, feed, jobs, forecast_seconds, waiting_jobs, price, moves, .. } = decision;
    json!({
        "time": timestamp(*time), "rule": format!("{:?}", decision.rule()).to_lowercase(), "worker": worker, "feed": feed,
        "piece": decision.piece, "jobs": jobs, "forecast_seconds": forecast_seconds, "waiting_jobs": waiting_jobs, "price": price, "moves": moves_json(moves),
    })
}

fn moves_json(moves: &[Move]) -> Value {
    let one = |Move { worker, feed, jobs, seconds, gain, visits, value, taken, then }: &Move| {
        json!({
            "worker": worker, "feed": feed, "jobs": jobs, "seconds": seconds, "gain": gain, "visits": visits,
            "value": value, "taken": taken, "then": moves_json(then),
        })
    };
    moves.iter().map(one).collect()
}

pub fn show(ExplainJobResponse { job, decision, waiting_for }: ExplainJobResponse, context: &Context) -> Result<()> {
    let job = job.unwrap_or_default();
    if context.json {
        return print_json(
            &json!({ "job": job_json(&job), "decision": decision.as_ref().map(json), "waiting_for": waiting_for }),
        );
    }
    show_whole(&job, context)?;
    print(format!("time       {}", time_spent(&job)))?;
    if !waiting_for.is_empty() {
        print(format!("waiting    {}", printable(&waiting_for)))?;
    }
    decision.map_or_else(
        || print("the scheduler has no decision about it"),
        |decision| show_decision(&decision, job.state()),
    )
}

/// From each of its times to the next that is known.
fn time_spent(job: &Job) -> String {
    let time = |time: Option<_>| SystemTime::try_from(time?).ok();
    let stages = [
        (job.submit_time, "until its verdicts"),
        (job.judge_time, "waiting for a worker"),
        (job.start_time, "proving"),
    ];
    let stages = Vec::from_iter(stages.into_iter().filter_map(|(start, name)| Some((time(start)?, name))));
    let ends =
        stages.iter().skip(1).map(|&(start, _)| start).chain([time(job.end_time).unwrap_or_else(SystemTime::now)]);
    let spent = stages.iter().zip(ends).map(|(&(start, name), end)| {
        // A server that restarts forgets when a job got its verdicts.
        let name = if job.judge_time.is_none() && name != "proving" { "waiting" } else { name };
        format!("{:.2} s {name}", end.duration_since(start).unwrap_or_default().as_secs_f64())
    });
    Vec::from_iter(spent).join(", ")
}

fn show_decision(decision: &Decision, state: JobState) -> Result<()> {
    let Decision { time, worker, feed, jobs, forecast_seconds, waiting_jobs, price, moves, .. } = decision;
    let verb = if matches!(state, JobState::Queued | JobState::Expired) { "last passed over" } else { "sealed" };
    let (time, bundle) = (timestamp(*time).unwrap_or_default(), bundle(*jobs, feed, worker));
    let piece = if decision.piece.is_empty() { String::new() } else { format!("{} of ", decision.piece) };
    print(printable(&format!("{verb} at {time}: {piece}{bundle}, forecast at {forecast_seconds:.2} s")))?;
    print(if *waiting_jobs == 1 { "1 job was waiting".into() } else { format!("{waiting_jobs} jobs were waiting") })?;
    if *price > 0.0 {
        print(format!("the workers had no time for all, so a job had to be worth {price:.2} for each second it took"))?;
    }
    match decision.rule() {
        DecisionRule::Starvation => print("its first job, or its feed, had been passed over for too long"),
        DecisionRule::Trial => print("no job seemed possible in time, but every worker was idle"),
        DecisionRule::Search | DecisionRule::Unspecified => {
            print("  visits     value      gain   seconds  move, with * where it was taken")?;
            show_moves(moves, 0)
        }
    }
}

fn bundle(jobs: u32, feed: &str, worker: &str) -> String {
    let feed = if feed.is_empty() { "another feed" } else { feed };
    match jobs {
        0 => format!("wait for {worker}"),
        1 => format!("1 job of {feed} on {worker}"),
        _ => format!("{jobs} jobs of {feed} on {worker}"),
    }
}

fn show_moves(moves: &[Move], depth: usize) -> Result<()> {
    for Move { worker, feed, jobs, seconds, gain, visits, value, taken, then } in moves {
        let (mark, indent) =
            (if *taken { '*' } else { ' ' }, "  ".repeat(depth) + if depth > 0 { "then " } else { "" });
        let bundle = printable(&bundle(*jobs, feed, worker));
        print(format!("{mark} {visits:6} {value:9.2} {gain:9.2} {seconds:9.2}  {indent}{bundle}"))?;
        show_moves(then, depth + 1)?;
    }
    Ok(())
}
