//! The JSON behind the status page. Only the page of the same build reads it.

use std::cmp::Reverse;
use std::time::SystemTime;

use proofhouse_batch::Services;
use proofhouse_batch::jobs::{Explanation, Job, JobError, JobFilter, JobService, Name, Overview, State};
use proofhouse_batch::schedule::{Kind, WorkerReport};
use serde_json::{Value, json};

use crate::server::messages::wait_message;

/// The most rows in each list.
const MAX_ROWS: usize = 25;

pub fn now(Services { health, jobs: service, fleet, .. }: &Services) -> Result<Value, JobError> {
    let Overview { mut waiting, oldest, proving, bytes, workers, .. } = service.overview();
    let (jobs, _) = service.list(&JobFilter::default(), None, MAX_ROWS as u32)?;
    let all_waiting: usize = waiting.values().sum();
    // The feeds of recent jobs are listed even if nothing of theirs is waiting.
    for job in &jobs {
        waiting.entry(job.feed.clone()).or_default();
    }
    let mut feeds = Vec::from_iter(waiting);
    feeds.sort_by(|(a, at_a), (b, at_b)| (Reverse(at_a), a.as_str()).cmp(&(Reverse(at_b), b.as_str())));
    let feed = |(name, waiting): &(Name, usize)| {
        Ok(json!({ "name": name.as_str(), "waiting": waiting, "latest": service.feed(name)?.latest }))
    };
    Ok(json!({
        "version": env!("CARGO_PKG_VERSION"),
        "unready_reasons": health.unready_reasons(),
        "samples": health.samples(),
        "queue": { "waiting": all_waiting, "proving": proving, "bytes": bytes, "oldest": oldest.as_secs_f64() },
        "sound_workers": workers.iter().filter(|worker| worker.health() == "sound").count(),
        "worker_count": workers.len(),
        "workers": Vec::from_iter(workers.iter().take(MAX_ROWS).map(worker)),
        "quarantined": Vec::from_iter(fleet.reports().into_iter().filter_map(|it| Some([it.id, it.quarantined?]))),
        "feeds": feeds.iter().take(MAX_ROWS).map(feed).collect::<Result<Vec<_>, JobError>>()?,
        "jobs": Vec::from_iter(jobs.iter().map(summary)),
    }))
}

pub fn job(service: &JobService, client: &str, id: &str) -> Result<Value, JobError> {
    let Explanation { job, decision, wait } =
        service.explain(&Name::parse("client", client)?, &Name::parse("job_id", id)?)?;
    Ok(
        json!({ "job": summary(&job), "decision": decision.as_deref(), "waiting_for": wait.map(|wait| wait_message(&wait, |_| true)) }),
    )
}

fn worker(report @ WorkerReport { name, is_busy, proved, failed, costs, .. }: &WorkerReport) -> Value {
    json!({
        "name": &**name, "health": report.health(), "busy": is_busy, "proved": proved, "failed": failed,
        "steps_a_second": 1.0 / costs.0[Kind::Chains as usize].per_hash,
    })
}

fn summary(Job { client, id, feed, state, progress, finish, details, .. }: &Job) -> Value {
    // Sent as a duration, since the browser's clock may differ from ours.
    let left = finish.map(|finish| finish.duration_since(SystemTime::now()).unwrap_or_default().as_secs_f64());
    json!({
        "client": client.as_str(), "id": id.as_str(), "feed": feed.as_str(), "state": state.name(), "progress": progress,
        "seconds_left": left, "sequence": state.published().map(|published| published.sequence),
        "times": ([details.arrived, details.history.judged, details.history.started, details.ended]
            .map(|time| Some(time?.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_secs_f64()))),
        "claims": details.claims, "priority": details.priority, "workers": Vec::from_iter(details.history.workers.keys()),
        "error": if let State::Failed(error) = state { Some(error) } else { None },
    })
}
