//! `proofhouse job`: a server's jobs.

mod explain;
mod list;
mod show;

use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::{Result, anyhow, bail};
use proofhouse_proto::Servers;
use proofhouse_proto::v1::{self, JobState};
use proofhouse_verifier::Verdict;

use self::show::{show, show_whole};
use super::check::read_checks;
use super::remote::{self, JobOptions, PATIENCE, Server, call, log_outage, server_error};
use super::{Context, Status, deadline};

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
    /// Submit a file's checks as a job, and return once the server has stored it
    Submit(Submit),
    /// List jobs, newest first
    List(list::Args),
    /// Show a job, and each of its checks that is not valid
    Show { id: String },
    /// Show a job at each change, until it ends
    Watch { id: String },
    /// Say what a job waits for, or where its time went, and what the scheduler decided
    Explain { id: String },
    /// Withdraw a job, unless it has ended
    Cancel { id: String },
    /// Queue a job that failed, expired or was cancelled again, with no deadline
    Retry { id: String },
}

#[derive(clap::Args)]
struct Submit {
    /// A checks file, or - for standard input
    file: PathBuf,
    /// The job expires if it still waits at this time, such as 2027-01-31T12:00:00Z, or after this long, such as 90s
    #[arg(long, value_name = "WHEN", value_parser = deadline::parse)]
    deadline: Option<SystemTime>,
    /// Give the job a bundle of its own
    #[arg(long)]
    exclusive: bool,
    #[command(flatten)]
    options: JobOptions,
}

impl Submit {
    async fn send(self, servers: &Servers) -> Result<v1::Job> {
        let (places, checks) = read_checks(&self.file)?;
        // Leaving one out would shift the numbers of the later verdicts.
        if let Some((place, Err(refusal))) = places.iter().zip(&checks).find(|(_, check)| check.is_err()) {
            bail!("{place}: {}", refusal.reason);
        }
        let request = v1::SubmitJobRequest { exclusive: self.exclusive, ..self.options.request(self.deadline) };
        Ok(remote::submit(servers, request, checks.into_iter().flatten(), self.deadline).await?.0)
    }
}

pub fn run(Args { command, server, client }: Args, context: &Context) -> Result<Status> {
    context.runtime()?.block_on(async {
        let servers = server.connect().await?;
        let hint = if client.is_empty() { ". If it is another client's, give --client" } else { "" };
        let server_error = |status: tonic::Status| match status.code() {
            tonic::Code::NotFound => anyhow!("{}{hint}", server_error(status)),
            _ => server_error(status),
        };
        let job = match command {
            Command::Submit(submit) => Some(submit.send(&servers).await?),
            Command::List(args) => return list::run(args, client, &servers, context).await,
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
                let explained =
                    call!(servers, explain_job, v1::ExplainJobRequest { job_id, client }).map_err(server_error)?;
                return explain::show(explained, context).map(|()| Status::Valid);
            }
            Command::Show { id: job_id } => {
                let job = call!(servers, get_job, v1::GetJobRequest { job_id, client }).map_err(server_error)?.job;
                return show_whole(&job.unwrap_or_default(), context).map(|()| Status::Valid);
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
