//! Adding, listing, removing and scrubbing deals.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use proofhouse_offchain::deal::{Deal, DealError};
use proofhouse_offchain::store::{
    DealName, DealStore, Imported, Importer, Removal, Scrubbed, StoreError, StoredDeal, probe_files,
};
use proofhouse_proto::forms::Hex;
use proofhouse_verifier::Digest;
use serde_json::{Value, json};

use crate::cli::io::Progress;
use crate::cli::report::{print, print_json, printable, printable_path};
use crate::cli::{Context, Status};

#[derive(clap::Args)]
pub struct Add {
    /// Files or folders
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// The ledger's id for the deal, when adding one file. Without it, each round must give the id in --deals
    #[arg(long, value_name = "HEX", value_parser = Hex::parse::<Digest>)]
    id: Option<Digest>,
}

#[derive(clap::Args)]
pub struct Remove {
    /// Deals' ids, files or folders. A folder names every deal under it
    #[arg(required = true)]
    deals: Vec<PathBuf>,
}

#[derive(clap::Args)]
pub struct Move {
    /// Where the file or the folder was
    from: PathBuf,
    /// Where it is now
    to: PathBuf,
}

#[derive(clap::Args)]
pub struct Scrub {
    /// Deals' ids, files or folders [default: every deal]
    deals: Vec<PathBuf>,
}

pub fn add(Add { paths, id }: &Add, store: &DealStore, context: &Context) -> Result<Status> {
    let mut status = Status::Valid;
    let mut refuse = |reason: String| {
        tracing::error!("{}", printable(&reason));
        status = Status::Refused;
    };
    let mut files = Vec::new();
    for found in store.find_files(paths) {
        match found {
            Ok(file) => files.push(file),
            Err(error) => refuse(error.to_string()),
        }
    }
    ensure!(!files.is_empty(), "there is no file to add");
    ensure!(id.is_none() || files.len() == 1, "--id names one deal, and there are {} files", files.len());

    let mut importer = Importer::new(store)?;
    let engine = context.fleet(0)?.engine().confirming();
    let progress = Progress::counting("hashing", files.iter().map(|file| file.bytes).sum());
    for file in files {
        match importer.add(&engine, &file.path, *id, &|bytes| progress.add(bytes)) {
            Ok(imported) => progress.suspend(|| print_imported(&file.path, &imported, context))?,
            Err(error) => progress.suspend(|| refuse(format!("{} is not added: {error}", file.path.display()))),
        }
    }
    Ok(status)
}

pub fn list(store: &DealStore, context: &Context) -> Result<Status> {
    let mut status = Status::Valid;
    let deals = store.deals()?;
    let mut probes = probe_files(&deals);
    for stored in &deals {
        match &stored.deal {
            Ok(deal) => print_deal(deal, probes.next().map(describe_file), context)?,
            Err(error) => {
                print_outcome(stored, "failed", &error.to_string(), context)?;
                status = Status::Invalid;
            }
        }
    }
    Ok(status)
}

/// A word for a file's state, and what it means unless it is `unchanged`.
fn describe_file(probed: Result<bool, StoreError>) -> (&'static str, String) {
    match probed {
        Ok(false) => ("unchanged", String::new()),
        Ok(true) => ("touched", "its time is new, so the next round reads it whole".into()),
        Err(error @ StoreError::Deal(DealError::Resized { .. })) => ("changed", error.to_string()),
        Err(error) => ("missing", error.to_string()),
    }
}

pub fn relocate(Move { from, to }: &Move, store: &DealStore, context: &Context) -> Result<Status> {
    let mut status = Status::Valid;
    for (deal, saved) in store.relocate(from, to)? {
        let stored = StoredDeal { id: deal.id, deal: Ok(deal) };
        match saved {
            Ok(()) => print_outcome(&stored, "moved", "", context)?,
            Err(error) => {
                print_outcome(&stored, "failed", &error.to_string(), context)?;
                status = Status::Invalid;
            }
        }
    }
    Ok(status)
}

pub fn remove(args: &Remove, store: &DealStore, context: &Context) -> Result<Status> {
    let plan = store.plan_removal(&deal_names(&args.deals)).map_err(|error| match &error {
        StoreError::AmbiguousFile { ids, .. } => {
            let ids = Vec::from_iter(ids.iter().map(hex::encode)).join(", ");
            anyhow!("{error}. Run `store scrub` to see which deals fail, and remove those by id: {ids}")
        }
        _ => error.into(),
    })?;
    for (stored, removal) in plan {
        match removal {
            Removal::Keep => print_outcome(&stored, "kept", "it is the deal of the file as it is now", context)?,
            Removal::Remove => {
                store.remove(&stored.id)?;
                print_outcome(&stored, "removed", "", context)?;
            }
        }
    }
    Ok(Status::Valid)
}

pub fn scrub(args: &Scrub, store: &DealStore, context: &Context) -> Result<Status> {
    let deals = if args.deals.is_empty() { store.deals()? } else { store.deals_named(&deal_names(&args.deals))? };
    let bytes = deals.iter().flat_map(|stored| &stored.deal).map(|deal| deal.stamp.bytes).sum();
    let engine = context.fleet(0)?.engine().confirming();
    let progress = Progress::counting("scrubbing", bytes);
    let mut status = Status::Valid;
    for (stored, result) in store.scrub_all(&deals, &engine, &|bytes| progress.add(bytes)) {
        let (outcome, reason) = match result {
            Ok(Scrubbed::Intact) => ("sound", String::new()),
            Ok(Scrubbed::Repaired(index)) => ("sound", describe_repair(&index)),
            Ok(Scrubbed::TimeNotSaved(error)) => {
                progress.suspend(|| tracing::warn!("the file is sound, but {error}"));
                ("sound", String::new())
            }
            Err(error) => {
                status = Status::Invalid;
                ("failed", error.to_string())
            }
        };
        progress.suspend(|| print_outcome(stored, outcome, &reason, context))?;
    }
    Ok(status)
}

pub fn describe_repair(index: &Path) -> String {
    format!("its index {} was damaged, and has been repaired", index.display())
}

fn deal_names(arguments: &[PathBuf]) -> Vec<DealName> {
    let name =
        |path: &PathBuf| DealName { id: path.to_str().and_then(|text| Hex::parse(text).ok()), path: path.clone() };
    arguments.iter().map(name).collect()
}

fn print_imported(path: &Path, imported: &Imported, context: &Context) -> Result<()> {
    for id in imported.stale.iter().map(hex::encode) {
        tracing::warn!("{} has changed since deal {id}, which fails until it is removed", printable_path(path));
    }
    imported.deals.iter().try_for_each(|deal| print_deal(deal, None, context))
}

fn print_deal(deal: &Deal, file: Option<(&str, String)>, context: &Context) -> Result<()> {
    if context.json {
        let mut row = deal_json(&deal.id, Some(deal));
        file.into_iter().for_each(|(state, _)| row["state"] = state.into());
        return print_json(&row);
    }
    let line = format!("{}: root {}, size {}", printable_path(&deal.path), hex::encode(deal.root), deal.stamp.leaves());
    let id = if deal.id == deal.root { String::new() } else { format!(", deal {}", hex::encode(deal.id)) };
    let trouble = file
        .filter(|(_, reason)| !reason.is_empty())
        .map(|(state, reason)| format!(", {state}: {}", printable(&reason)));
    print(format!("{line}{id}{}", trouble.unwrap_or_default()))
}

/// Prints what became of a deal. The reason may be empty.
fn print_outcome(stored: &StoredDeal, outcome: &str, reason: &str, context: &Context) -> Result<()> {
    let deal = stored.deal.as_ref().ok();
    if context.json {
        let mut row = deal_json(&stored.id, deal);
        row["outcome"] = outcome.into();
        row["reason"] = reason.into();
        return print_json(&row);
    }
    let id = hex::encode(stored.id);
    let name = deal.map_or(format!("deal {id}"), |deal| printable_path(&deal.path));
    match deal {
        _ if reason.is_empty() => print(format!("{name}: {outcome}")),
        Some(_) => print(format!("{name}: {outcome}: {} (deal {id})", printable(reason))),
        None => print(format!("{name}: {outcome}: {}", printable(reason))),
    }
}

fn deal_json(id: &Digest, deal: Option<&Deal>) -> Value {
    json!({
        "deal_id": hex::encode(id),
        "root": deal.map(|deal| hex::encode(deal.root)),
        "size": deal.map(|deal| deal.stamp.leaves()),
        "bytes": deal.map(|deal| deal.stamp.bytes),
        "file": deal.map(|deal| deal.path.to_string_lossy()),
    })
}
