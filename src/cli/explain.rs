//! `proofhouse job explain`: the moves that the scheduler considered, and the one that it took.

use std::time::SystemTime;

use anyhow::Result;
use proofhouse_proto::v1::{Decision, DecisionRule, JobState, Move};
use serde_json::{Value, json};

use super::report::{print, printable};

/// As RFC 3339 has it, unless a server has sent a time that it cannot hold.
pub fn timestamp(time: Option<impl TryInto<SystemTime>>) -> Option<String> {
    /// The start of the year 10000.
    const END: u64 = 253_402_300_800;
    let time = time?
        .try_into()
        .ok()
        .filter(|time| time.duration_since(SystemTime::UNIX_EPOCH).is_ok_and(|since| since.as_secs() < END));
    time.map(|time| humantime::format_rfc3339_millis(time).to_string())
}

pub fn json(decision: &Decision) -> Value {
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

pub fn show(decision: Option<&Decision>, state: JobState) -> Result<()> {
    let Some(decision) = decision else {
        let why = if state == JobState::Queued {
            ": it awaits its verdicts or a free worker; /readyz says if there is no worker"
        } else {
            ""
        };
        return print(format!("the scheduler has no decision about it{why}"));
    };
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
