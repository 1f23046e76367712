//! `proofhouse feed`: a server's bundles as files. Each is verified before it is written.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, ensure};
use bytesize::ByteSize;
use proofhouse_proto::{Servers, v1};
use prost::Message;
use serde_json::json;

use super::bundles;
use super::io::NewFile;
use super::remote::{Server, call, log_outage, server_error};
use super::report::{print, print_json};
use super::{Context, Status};

const EXTENSION: &str = "bundle";

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    server: Server,
}

#[derive(clap::Subcommand)]
enum Command {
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
    Follow {
        feed: String,
        /// The folder for 1.bundle, 2.bundle and so on
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
        /// Stop after the latest bundle, instead of waiting for more
        #[arg(long)]
        once: bool,
    },
}

pub fn run(Args { command, server }: Args, context: &Context) -> Result<Status> {
    context.runtime()?.block_on(async {
        let servers = &server.connect().await?;
        match command {
            Command::Get { feed, sequence, out } => get(servers, feed, sequence, &out, context).await,
            Command::Follow { feed, out, once } => follow(servers, feed, &out, once, context).await,
        }
    })?;
    Ok(Status::Valid)
}

/// The number of the latest bundle, or 0 if none is kept.
async fn latest_sequence(servers: &Servers, feed: &str) -> Result<u64> {
    let kept = call!(servers, get_feed, v1::GetFeedRequest { feed: feed.into() }).map_err(server_error)?;
    Ok(if kept.oldest_sequence == 0 { 0 } else { kept.latest_sequence })
}

async fn get(servers: &Servers, feed: String, sequence: Option<u64>, out: &Path, context: &Context) -> Result<()> {
    let file = bundles::new_file(out)?;
    let sequence = match sequence {
        Some(sequence) => sequence,
        None => latest_sequence(servers, &feed).await?,
    };
    let response = call!(servers, get_bundle, v1::GetBundleRequest { feed, sequence }).map_err(server_error)?;
    save(&response.bundle.unwrap_or_default(), file, out, context)
}

async fn follow(servers: &Servers, feed: String, folder: &Path, once: bool, context: &Context) -> Result<()> {
    let path = |sequence: u64| folder.join(format!("{sequence}.{EXTENSION}"));
    let mut request = v1::SubscribeRequest { feed, ..Default::default() };
    let mut last = last_sequence_in(folder).with_context(|| format!("cannot use the folder {}", folder.display()))?;
    if last > 0 {
        let bundle = bundles::read(&path(last))?;
        ensure!(bundle.feed == request.feed, "{} is not of that feed", path(last).display());
        request.from_sequence = last.saturating_add(1);
        request.after = bundle.bundle_id;
    }
    let end = if once { latest_sequence(servers, &request.feed).await? } else { u64::MAX };
    let mut subscription = servers.subscribe(request, Duration::MAX, log_outage);
    while last < end {
        let bundle = subscription.next().await.map_err(server_error)?;
        last = bundle.sequence;
        save(&bundle, NewFile::exclusive(&path(last))?, &path(last), context)?;
    }
    Ok(())
}

/// The highest number among a folder's bundles, or 0. The folder is made if it is missing.
fn last_sequence_in(folder: &Path) -> std::io::Result<u64> {
    std::fs::create_dir_all(folder)?;
    folder.read_dir()?.try_fold(0, |last, entry| {
        let name = entry?.file_name();
        let number = name.to_str().and_then(|name| name.strip_suffix(EXTENSION)?.strip_suffix('.')?.parse().ok());
        Ok(last.max(number.unwrap_or(0)))
    })
}

fn save(bundle: &v1::Bundle, file: NewFile, path: &Path, context: &Context) -> Result<()> {
    let sequence = bundle.sequence;
    let claims = bundle.claims.len();
    let proof_bytes = bundle.proof.len();
    bundle.clone().verify().map_err(|verdict| anyhow!("the server's bundle {sequence} fails: {}", verdict.reason()))?;
    file.write(&bundle.encode_to_vec())?;
    let path = path.display().to_string();
    if context.json {
        return print_json(
            &json!({ "bundle": path, "sequence": sequence, "claims": claims, "proof_bytes": proof_bytes }),
        );
    }
    print(format!("{path}: bundle {sequence}, {claims} claims in a proof of {}", ByteSize(proof_bytes as u64)))
}
