//! `proofhouse tokens`.

use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::Result;
use serde_json::json;

use super::config::{Client, Config, USUAL_PATH};
use super::report::{print_json, print_table};
use super::{Context, Status};

#[derive(clap::Args)]
pub struct Args {
    /// The server's configuration file
    #[arg(long, value_name = "FILE", default_value = USUAL_PATH)]
    config: PathBuf,
}

pub fn run(args: &Args, context: &Context) -> Result<Status> {
    let clients = Config::read(&args.config)?.clients;
    let has_expired = |client: &Client| client.expires.as_deref().is_some_and(|expires| *expires <= SystemTime::now());
    if context.json {
        for client in &clients {
            let mut row = json!(client);
            row["expired"] = has_expired(client).into();
            print_json(&row)?;
        }
        return Ok(Status::Valid);
    }
    let row = |client: &Client| {
        let (kind, digest) =
            client.token_sha256.map_or(("certificate", client.certificate_sha256), |token| ("token", Some(token)));
        let expires = client.expires.as_deref().map(|expires| humantime::format_rfc3339_seconds(*expires).to_string());
        [
            client.name.clone(),
            format!("{kind} {:.8}", hex::encode(digest.unwrap_or_default())),
            Vec::from_iter(client.rights.iter().map(ToString::to_string)).join(","),
            client.feeds.as_ref().map_or("all".into(), |feeds| feeds.join(",")),
            client.quota.map_or("none".into(), |quota| quota.to_string()),
            client.highest_priority.unwrap_or(1).to_string(),
            expires.unwrap_or("never".into()) + if has_expired(client) { ", expired" } else { "" },
        ]
    };
    print_table(["CLIENT", "SHA-256", "RIGHTS", "FEEDS", "QUOTA", "PRIORITY", "EXPIRES"], clients.iter().map(row))?;
    Ok(Status::Valid)
}
