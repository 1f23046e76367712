//! `proofhouse feed`: a server's feeds, and their bundles as files. Each is verified before it is written.

mod follow;
mod save;

use std::path::{Path, PathBuf};

use anyhow::Result;
use proofhouse_proto::{Servers, v1};
use serde_json::json;

use super::remote::{Server, call, server_error};
use super::report::{print_json, print_table};
use super::{Context, Status, bundles};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    server: Server,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the feeds that you may read
    List,
    /// Write one bundle of a feed to a file
    Get {
        feed: String,
        /// The bundle's number [default: the latest]
        sequence: Option<u64>,
        /// Where to write it. It may replace another bundle, but no other file
        #[arg(long, value_name = "BUNDLE")]
        out: PathBuf,
    },
    /// Write each bundle of a feed as it is published, starting after the last one in the folder
    Follow(follow::Args),
}

pub fn run(Args { command, server }: Args, context: &Context) -> Result<Status> {
    context.runtime()?.block_on(async {
        let servers = &server.connect().await?;
        match command {
            Command::List => list(servers, context).await,
            Command::Get { feed, sequence, out } => get(servers, feed, sequence, &out, context).await,
            Command::Follow(args) => follow::run(&args, servers, context).await,
        }
    })
}

async fn list(servers: &Servers, context: &Context) -> Result<Status> {
    let (mut feeds, mut next) = (Vec::new(), Some(String::new()));
    while let Some(page_token) = next {
        let page = call!(servers, list_feeds, v1::ListFeedsRequest { page_token }).map_err(server_error)?;
        feeds.extend(page.feeds);
        next = Some(page.next_page_token).filter(|token| !token.is_empty());
    }
    if context.json {
        for v1::FeedState { feed, oldest_sequence, latest_sequence, damaged } in feeds {
            print_json(
                &json!({ "feed": feed, "oldest": oldest_sequence, "latest": latest_sequence, "damaged": damaged }),
            )?;
        }
    } else {
        let row = |feed: v1::FeedState| match feed.damaged {
            true => [feed.feed, "damaged".into(), String::new()],
            false => [feed.feed, feed.oldest_sequence.to_string(), feed.latest_sequence.to_string()],
        };
        print_table(["FEED", "OLDEST", "LATEST"], feeds.into_iter().map(row))?;
    }
    Ok(Status::Valid)
}

async fn get(servers: &Servers, feed: String, sequence: Option<u64>, out: &Path, context: &Context) -> Result<Status> {
    let file = bundles::new_file(out)?;
    let sequence = match sequence {
        Some(sequence) => sequence,
        None => {
            call!(servers, get_feed, v1::GetFeedRequest { feed: feed.clone() }).map_err(server_error)?.latest_sequence
        }
    };
    let response = call!(servers, get_bundle, v1::GetBundleRequest { feed, sequence }).map_err(server_error)?;
    save::save(&response.bundle.unwrap_or_default(), file, out, context).map(|_| Status::Valid)
}
