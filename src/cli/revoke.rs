//! `proofhouse revoke`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::json;

use super::config::USUAL_PATH;
use super::config_edit::ConfigEdit;
use super::report::{print, print_json};
use super::{Context, Status};

#[derive(clap::Args)]
pub struct Args {
    /// The client's name. Its jobs and bundles stay
    name: String,
    /// The server's configuration file
    #[arg(long, value_name = "FILE", default_value = USUAL_PATH)]
    config: PathBuf,
    /// Keep the token that was granted last, which then replaces the others
    #[arg(long)]
    keep_newest: bool,
}

pub fn run(Args { name, config: path, keep_newest }: Args, context: &Context) -> Result<Status> {
    let (mut edit, config) = ConfigEdit::open(&path, false)?;
    let mut indices = Vec::from_iter((0..config.clients.len()).filter(|&index| config.clients[index].name == name));
    ensure!(!indices.is_empty(), "{} has no client {name}", path.display());
    if keep_newest {
        indices.pop();
        ensure!(!indices.is_empty(), "{name} has only one token: first `grant` the one that is to replace it");
    }
    edit.remove_clients(&indices)?;
    edit.save()?;
    let (revoked, kept) = (indices.len(), usize::from(keep_newest));
    tracing::info!("a running server applies this at SIGHUP");
    if context.json {
        print_json(&json!({ "client": name, "revoked": revoked, "kept": kept }))
    } else {
        print(format!("{name}: {revoked} revoked, {kept} kept"))
    }?;
    Ok(Status::Valid)
}
