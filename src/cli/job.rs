//! `proofhouse job`: a server's jobs, for operators.

use std::time::SystemTime;

use anyhow::{Result, anyhow};
use proofhouse_proto::v1::{self, JobState};
use proofhouse_verifier::Verdict;
use serde_json::{Value, json};

use super::remote::{PATIENCE, Server, call, log_outage, server_error};
use super::report::{print, print_json, printable};
use super::{Context, Status, explain};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    /// Whose jobs, for one who may administer [default: your own; in a list, everyone's]
    #[arg(long, global = true, value_name = "NAME", default_value = "", hide_default_value = true)]
    client: String,
    #[command(flatten)]
    server: Server,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List jobs, newest first
    List {
        /// How many, at most 1000
        #[arg(long, value_name = "N", default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..=1000))]
        limit: u32,
        /// Where to go on, as the page before said
        #[arg(long, value_name = "TOKEN")]
        page: Option<String>,
    },
    /// Show a job, and each of its checks that is not valid
    Show { id: String },
    /// Show a job at each change, until it ends
    Watch { id: String },
    /// Show why the scheduler sealed a job when it did, or has passed it over
    Explain { id: String },
    /// Withdraw a job, unless it has ended
    Cancel { id: String },
    /// Queue a job that failed, expired or was cancelled again, with no deadline
    Retry { id: String },
}

pub fn run(Args { command, server, client }: Args, context: &Context) -> Result<Status> {
    context.runtime()?.block_on(async {
        let servers = server.connect().await?;
        let hint = if client.is_empty() { ". Another client's job needs --client" } else { "" };
        let server_error = |status: tonic::Status| match status.code() {
            tonic::Code::NotFound => anyhow!("{}{hint}", server_error(status)),
            _ => server_error(status),
        };
        let job = match command {
            Command::List { limit, page } => {
                let request = v1::ListJobsRequest { client, page_size: limit, page_token: page.unwrap_or_default() };
                let v1::ListJobsResponse { jobs, next_page_token: next } =
                    call!(servers, list_jobs, request).map_err(server_error)?;
                jobs.iter().try_for_each(|job| show(job, context))?;
                match &*next {
                    "" => Ok(()),
                    _ if context.json => print_json(&json!({ "next_page": next })),
                    _ => print(format!("there may be more: --page {}", printable(&next))),
                }?;
                return Ok(Status::Valid);
            }
            Command::Watch { id: job_id } => {
                let (request, mut last) = (v1::WatchJobRequest { job_id, client }, v1::Job::default());
                let mut changes = servers.watch(request, PATIENCE, log_outage);
                while let Some(job) = changes.next().await.map_err(server_error)? {
                    last = job;
                    show(&last, context)?;
                }
                let worst = last.verdicts.iter().map(|verdict| Status::from(&Verdict::from(verdict.clone()))).max();
                return Ok(if last.state() == JobState::Done { worst.unwrap_or_default() } else { Status::Refused });
            }
            Command::Explain { id: job_id } => {
                let v1::ExplainJobResponse { job, decision } =
                    call!(servers, explain_job, v1::ExplainJobRequest { job_id, client }).map_err(server_error)?;
                let job = job.unwrap_or_default();
                if context.json {
                    print_json(&json!({ "job": job_json(&job), "decision": decision.as_ref().map(explain::json) }))?;
                } else {
                    show(&job, context)?;
                    explain::show(decision.as_ref(), job.state())?;
                }
                return Ok(Status::Valid);
            }
            Command::Show { id: job_id } => {
                call!(servers, get_job, v1::GetJobRequest { job_id, client }).map_err(server_error)?.job
            }
            Command::Cancel { id: job_id } => {
                call!(servers, cancel_job, v1::CancelJobRequest { job_id, client }).map_err(server_error)?.job
            }
            Command::Retry { id: job_id } => {
                call!(servers, retry_job, v1::RetryJobRequest { job_id, client }).map_err(server_error)?.job
            }
        };
        show(&job.unwrap_or_default(), context).map(|()| Status::Valid)
    })
}

fn state(job: &v1::Job) -> String {
    format!("{:?}", job.state()).to_lowercase()
}

fn not_valid(job: &v1::Job) -> impl Iterator<Item = (usize, Verdict)> {
    job.verdicts.iter().cloned().map(Verdict::from).enumerate().filter(|(_, verdict)| *verdict != Verdict::Valid)
}

fn job_json(job: &v1::Job) -> Value {
    let v1::Job { job_id, client, feed, sequence, error, first_claim, progress, estimated_finish, .. } = job;
    let others: Vec<_> = not_valid(job)
        .map(|(check, verdict)| json!({ "check": check, "outcome": verdict.outcome(), "reason": verdict.reason() }))
        .collect();
    json!({
        "job_id": job_id, "client": client, "feed": feed, "state": state(job), "sequence": sequence, "first_claim": first_claim,
        "leaves": job.leaves, "leaves_done": job.leaves_done,
        "progress": progress, "estimated_finish": explain::timestamp(*estimated_finish), "error": error, "not_valid": others,
    })
}

fn show(job: &v1::Job, context: &Context) -> Result<()> {
    if context.json {
        return print_json(&job_json(job));
    }
    let v1::Job { job_id, client, feed, sequence, error, first_claim, progress, estimated_finish, .. } = job;
    let finish = estimated_finish.and_then(|finish| SystemTime::try_from(finish).ok());
    let leaves = if job.leaves > 1 { format!(", {} of {} leaves", job.leaves_done, job.leaves) } else { String::new() };
    let detail = match (sequence, finish.map(|finish| finish.duration_since(SystemTime::now()).unwrap_or_default())) {
        (Some(sequence), _) => format!("bundle {sequence}, from claim {first_claim}"),
        (None, Some(left)) => format!("{:.0}%{leaves}, about {:.1} s left", 100.0 * progress, left.as_secs_f64()),
        (None, None) => error.clone(),
    };
    print(printable(format!("{job_id}  {client}  {feed}  {}  {detail}", state(job)).trim_end()))?;
    not_valid(job).try_for_each(|(check, verdict)| {
        print(format!("  check {check}: {}: {}", verdict.outcome(), printable(verdict.reason())))
    })
}
