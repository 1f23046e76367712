//! A job, for people and as JSON.

use std::collections::BTreeMap;
use std::time::SystemTime;

use anyhow::Result;
use bytesize::ByteSize;
use proofhouse_proto::v1;
use proofhouse_verifier::Verdict;
use serde_json::{Value, json};

use crate::cli::Context;
use crate::cli::report::{print, print_json, printable};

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

pub fn state(job: &v1::Job) -> String {
    format!("{:?}", job.state()).to_lowercase()
}

fn not_valid(job: &v1::Job) -> impl Iterator<Item = (usize, Verdict)> {
    job.verdicts.iter().cloned().map(Verdict::from).enumerate().filter(|(_, verdict)| *verdict != Verdict::Valid)
}

pub fn job_json(job: &v1::Job) -> Value {
    let v1::Job { job_id, client, feed, sequence, error, first_claim, progress, estimated_finish, .. } = job;
    let others: Vec<_> = not_valid(job)
        .map(|(check, verdict)| json!({ "check": check, "outcome": verdict.outcome(), "reason": verdict.reason() }))
        .collect();
    json!({
        "job_id": job_id, "client": client, "feed": feed, "state": state(job), "sequence": sequence, "first_claim": first_claim,
        "leaves": job.leaves, "leaves_done": job.leaves_done,
        "progress": progress, "estimated_finish": timestamp(*estimated_finish), "error": error, "not_valid": others,
        "submit_time": timestamp(job.submit_time), "judge_time": timestamp(job.judge_time),
        "start_time": timestamp(job.start_time), "end_time": timestamp(job.end_time), "deadline": timestamp(job.deadline),
        "bytes": job.bytes, "claims": job.claims, "priority": job.priority, "workers": job.workers,
    })
}

/// Its bundle, its progress or its error.
pub fn result(job: &v1::Job) -> String {
    let finish = job.estimated_finish.and_then(|finish| SystemTime::try_from(finish).ok());
    let leaves = if job.leaves > 1 { format!(", {} of {} leaves", job.leaves_done, job.leaves) } else { String::new() };
    match (job.sequence, finish.map(|finish| finish.duration_since(SystemTime::now()).unwrap_or_default())) {
        (Some(sequence), _) => format!("bundle {sequence}, from claim {}", job.first_claim),
        (None, Some(left)) => format!("{:.0}%{leaves}, about {:.1} s left", 100.0 * job.progress, left.as_secs_f64()),
        (None, None) => job.error.clone(),
    }
}

/// In one line, and then each check that is not valid.
pub fn show(job: &v1::Job, context: &Context) -> Result<()> {
    if context.json {
        return print_json(&job_json(job));
    }
    let v1::Job { job_id, client, feed, .. } = job;
    print(printable(format!("{job_id}  {client}  {feed}  {}  {}", state(job), result(job)).trim_end()))?;
    not_valid(job).try_for_each(|(check, verdict)| {
        print(format!("  check {check}: {}: {}", verdict.outcome(), printable(verdict.reason())))
    })
}

/// The same, with its size, times and workers.
pub fn show_whole(job: &v1::Job, context: &Context) -> Result<()> {
    show(job, context)?;
    let workers = BTreeMap::from_iter(&job.workers).into_iter().map(|(name, pieces)| format!("{name} ({pieces})"));
    let facts = [
        ("size", Some(format!("{}, with {} claims", ByteSize(job.bytes), job.claims))),
        ("priority", Some(job.priority.to_string())),
        ("deadline", timestamp(job.deadline)),
        ("submitted", timestamp(job.submit_time)),
        ("judged", timestamp(job.judge_time)),
        ("started", timestamp(job.start_time)),
        ("ended", timestamp(job.end_time)),
        ("pieces by", Some(Vec::from_iter(workers).join(", ")).filter(|workers| !workers.is_empty())),
    ];
    let mut known = facts.into_iter().filter_map(|(name, value)| Some((name, value?))).filter(|_| !context.json);
    known.try_for_each(|(name, value)| print(format!("{name:9}  {}", printable(&value))))
}
