//! What the status page is told, in JSON. Only the page of the same build reads it.

use std::cmp::Reverse;
use std::time::SystemTime;

use proofhouse_batch::jobs::{Job, JobError, Name, Overview, Proving, State};
use proofhouse_batch::schedule::{Kind, WorkerReport};
use serde_json::{Value, json};

use super::Monitor;

/// The most of each list.
const ROWS: usize = 25;

pub fn now(Monitor { pulse, proving, fleet, .. }: &Monitor) -> Result<Value, JobError> {
    let Overview { mut waiting, oldest, proving: being_proved, bytes, ratio, workers } = proving.overview();
    let (jobs, _) = proving.list(None, None, ROWS as u32)?;
    let all_waiting: usize = waiting.values().sum();
    jobs.iter().for_each(|job| _ = waiting.entry(job.feed.clone()).or_default());
    let mut feeds = Vec::from_iter(waiting);
    feeds.sort_by(|(a, at_a), (b, at_b)| (Reverse(at_a), a.as_str()).cmp(&(Reverse(at_b), b.as_str())));
    let feed = |(name, waiting): &(Name, usize)| {
        Ok(json!({ "name": name.as_str(), "waiting": waiting, "latest": proving.feed(name)?.latest }))
    };
    Ok(json!({
        "version": env!("CARGO_PKG_VERSION"),
        "hindrances": pulse.hindrances(),
        "samples": pulse.samples(),
        "queue": { "waiting": all_waiting, "proving": being_proved, "bytes": bytes, "oldest": oldest.as_secs_f64() },
        "ratio": ratio,
        "worker_count": workers.len(),
        "workers": Vec::from_iter(workers.iter().take(ROWS).map(worker)),
        "quarantined": Vec::from_iter(fleet.reports().into_iter().filter_map(|it| Some([it.id, it.quarantined?]))),
        "feeds": feeds.iter().take(ROWS).map(feed).collect::<Result<Vec<_>, JobError>>()?,
        "jobs": Vec::from_iter(jobs.iter().map(summary)),
    }))
}

pub fn job(proving: &Proving, client: &str, id: &str) -> Result<Value, JobError> {
    let (job, decision) = proving.explain(&Name::parse("client", client)?, &Name::parse("job_id", id)?)?;
    Ok(json!({ "job": summary(&job), "decision": decision.as_deref() }))
}

fn worker(WorkerReport { name, ratio, is_flagged, is_busy, proved, failed, costs }: &WorkerReport) -> Value {
    json!({
        "name": &**name, "ratio": ratio, "flagged": is_flagged, "busy": is_busy, "proved": proved, "failed": failed,
        "steps_a_second": 1.0 / costs.0[Kind::Chains as usize].per_hash,
    })
}

fn summary(Job { client, id, feed, state, progress, finish, .. }: &Job) -> Value {
    // A span, as the browser's clock may differ.
    let left = finish.map(|finish| finish.duration_since(SystemTime::now()).unwrap_or_default().as_secs_f64());
    json!({
        "client": client.as_str(), "id": id.as_str(), "feed": feed.as_str(), "state": state.name(), "progress": progress,
        "seconds_left": left, "sequence": state.published().map(|published| published.sequence),
        "error": if let State::Failed(error) = state { Some(error) } else { None },
    })
}
