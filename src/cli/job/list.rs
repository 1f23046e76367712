//! `proofhouse job list`.

use std::time::{Duration, SystemTime};

use anyhow::Result;
use proofhouse_proto::Servers;
use proofhouse_proto::v1::{self, JobState};
use serde_json::json;

use super::show::{job_json, result, state};
use crate::cli::remote::{call, server_error};
use crate::cli::report::{print, print_json, print_table, printable};
use crate::cli::{Context, Status};

#[derive(clap::Args)]
pub struct Args {
    /// Only the jobs of this feed
    #[arg(long, value_name = "NAME")]
    feed: Option<String>,
    /// Only the jobs in these states
    #[arg(long, value_name = "STATES", value_delimiter = ',', value_parser = ["queued", "proving", "done", "failed", "cancelled", "expired"])]
    state: Vec<String>,
    /// How many, at most 1000
    #[arg(long, value_name = "N", default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..=1000))]
    limit: u32,
    /// Where to go on, as the page before said
    #[arg(long, value_name = "TOKEN")]
    page: Option<String>,
}

/// In its largest unit alone.
fn age(job: &v1::Job) -> Option<String> {
    let seconds = SystemTime::try_from(job.submit_time?).ok()?.elapsed().unwrap_or_default().as_secs();
    humantime::format_duration(Duration::from_secs(seconds)).to_string().split(' ').next().map(Into::into)
}

pub async fn run(args: Args, client: String, servers: &Servers, context: &Context) -> Result<Status> {
    let states =
        args.state.iter().flat_map(|name| JobState::from_str_name(&format!("JOB_STATE_{}", name.to_uppercase())));
    let (feed, states) = (args.feed.unwrap_or_default(), states.map(Into::into).collect());
    let mut request =
        v1::ListJobsRequest { client, feed, states, page_size: args.limit, page_token: args.page.unwrap_or_default() };
    let mut jobs = Vec::new();
    // A filtered page may be short.
    let next = loop {
        let page = call!(servers, list_jobs, request.clone()).map_err(server_error)?;
        request.page_size = request.page_size.saturating_sub(page.jobs.len() as u32);
        jobs.extend(page.jobs);
        if request.page_size == 0 || page.next_page_token.is_empty() {
            break page.next_page_token;
        }
        request.page_token = page.next_page_token;
    };
    if context.json {
        jobs.iter().try_for_each(|job| print_json(&job_json(job)))?;
    } else {
        let row = |job: &v1::Job| {
            let [id, client, feed] = [&job.job_id, &job.client, &job.feed].map(Clone::clone);
            [
                id,
                client,
                feed,
                state(job),
                age(job).unwrap_or_default(),
                job.priority.to_string(),
                job.claims.to_string(),
                result(job),
            ]
        };
        print_table(["JOB", "CLIENT", "FEED", "STATE", "AGE", "PRIORITY", "CLAIMS", "RESULT"], jobs.iter().map(row))?;
    }
    match &*next {
        "" => Ok(()),
        _ if context.json => print_json(&json!({ "next_page": next })),
        _ => print(format!("there may be more: --page {}", printable(&next))),
    }?;
    Ok(Status::Valid)
}
