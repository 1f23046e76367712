//! Adding, listing, removing and scrubbing deals.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use proofhouse_proto::forms::Hex;
use proofhouse_prover::deal::{Deal, DealError, resolve};
use proofhouse_verifier::Digest;
use serde_json::json;
use walkdir::WalkDir;

use super::shelf::{Shelf, Shelved, are_touched, hash};
use crate::cli::io::Progress;
use crate::cli::report::{print, print_json, printable};
use crate::cli::{Context, Status};

#[derive(clap::Args)]
pub struct Add {
    /// Files or folders
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// The ledger's id for the deal of one file. Without it, a round needs --deals to give the id beside the root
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
pub struct Scrub {
    /// Deals' ids, files or folders [default: every deal]
    deals: Vec<PathBuf>,
}

/// A path as text that a terminal will not obey.
pub fn shown(path: &Path) -> String {
    printable(&path.to_string_lossy())
}

/// Prints a deal, and with an `outcome`, what became of it.
fn show((id, deal): &Shelved, outcome: Option<(&str, &str)>, context: &Context) -> Result<()> {
    let (id, deal) = (hex::encode(id), deal.as_ref().ok());
    if context.json {
        let mut row = json!({
            "deal_id": id, "root": deal.map(|deal| hex::encode(deal.root)), "size": deal.map(|deal| deal.stamp.leaves()),
            "bytes": deal.map(|deal| deal.stamp.bytes), "file": deal.map(|deal| deal.path.to_string_lossy()),
        });
        outcome.inspect(|(outcome, reason)| (row["outcome"], row["reason"]) = (json!(outcome), json!(reason)));
        return print_json(&row);
    }
    let name = deal.map_or(format!("deal {id}"), |deal| shown(&deal.path));
    match (outcome, deal) {
        (Some((outcome, "")), _) => print(format!("{name}: {outcome}")),
        (Some((outcome, reason)), Some(_)) => print(format!("{name}: {outcome}: {} (deal {id})", printable(reason))),
        (Some((outcome, reason)), None) => print(format!("{name}: {outcome}: {}", printable(reason))),
        (None, Some(deal)) if deal.id == deal.root => print(format!("{name}: root {id}, size {}", deal.stamp.leaves())),
        (None, Some(deal)) => {
            print(format!("{name}: root {}, size {}, deal {id}", hex::encode(deal.root), deal.stamp.leaves()))
        }
        (None, None) => print(name),
    }
}

pub fn add(Add { paths, id }: Add, shelf: &Shelf, context: &Context) -> Result<Status> {
    let (store, mut status, mut files) = (shelf.0.canonicalize().ok(), Status::Valid, Vec::new());
    let mut refuse = |error: anyhow::Error| {
        tracing::error!("{}", printable(&format!("{error:#}")));
        status = Status::Refused;
    };
    for path in &paths {
        let entries = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
        let is_the_store = |entry: &walkdir::DirEntry| {
            entry.file_type().is_dir() && store.is_some() && entry.path().canonicalize().ok() == store
        };
        for entry in entries.filter_entry(|entry| !is_the_store(entry)) {
            match entry.and_then(|entry| Ok((entry.metadata()?, entry.into_path()))) {
                Ok((metadata, _)) if metadata.is_dir() => {}
                Ok((metadata, path)) => files.push((path, metadata.len())),
                Err(error) => refuse(anyhow::anyhow!("{error}")),
            }
        }
    }
    ensure!(!files.is_empty(), "there is no file to add");
    ensure!(id.is_none() || files.len() == 1, "--id names one deal, and there are {} files", files.len());
    std::fs::create_dir_all(&shelf.0).with_context(|| format!("cannot make the store {}", shelf.0.display()))?;

    let bytes = files.iter().map(|(_, bytes)| bytes).sum();
    let (fleet, progress) = (context.fleet(0)?, Progress::counting("hashing", bytes));
    let (mut by_root, mut by_path) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
    for deal in shelf.deals()?.into_iter().flat_map(|(_, deal)| deal) {
        by_root.entry(deal.root).or_default().push(deal.clone());
        by_path.entry(deal.path.clone()).or_default().push(deal);
    }
    let mut add_one = |path: &Path| {
        let mut index = hash(&fleet, path, &|bytes| progress.add(bytes))?;
        // A deal whose file is gone takes the next file that has its root.
        let same_root = by_root.remove(&index.deal.root).unwrap_or_default();
        let looks = same_root.iter().zip(are_touched(same_root.iter(), None));
        let mut ids: Vec<_> = looks.filter(|(_, touched)| touched.is_err()).map(|(deal, _)| deal.id).collect();
        let earlier = by_path.remove(&index.deal.path).unwrap_or_default();
        if id.is_none() {
            ids.extend(earlier.iter().filter(|deal| deal.root == index.deal.root).map(|deal| deal.id));
        }
        ids.extend(id.or(ids.is_empty().then_some(index.deal.root)).filter(|id| !ids.contains(id)));
        let save = |id: Digest| {
            index.deal.id = id;
            match shelf.open(&id) {
                Ok(old) if old.deal.root != index.deal.root => {
                    bail!("its id is that of {}: remove that deal first", old.deal.path.display())
                }
                // A copy, which may soon be gone, does not take the deal of a file that is still there.
                Ok(old) if id == old.deal.root && old.deal.path != index.deal.path && is_intact(&old.deal) => {
                    Ok((id, Ok(index.deal.clone())))
                }
                Err(newer @ DealError::UnknownVersion(_)) => Err(newer)?,
                _ => shelf.save(&index).map(|()| (id, Ok(index.deal.clone()))),
            }
        };
        let saved = ids.into_iter().map(save).collect::<Result<Vec<Shelved>>>()?;
        for earlier in earlier {
            if earlier.root != index.deal.root {
                let (path, id) = (shown(path), hex::encode(earlier.id));
                progress
                    .aside(|| tracing::warn!("{path} has changed since deal {id}, which fails until it is removed"));
            } else if earlier.id == earlier.root && id.is_some_and(|id| id != earlier.id) {
                // The root only stood in for the ledger's id.
                std::fs::remove_file(shelf.index_path(&earlier.id))?;
            }
        }
        anyhow::Ok(saved)
    };
    for (path, _) in files {
        match add_one(&path) {
            Ok(deals) => progress.aside(|| deals.iter().try_for_each(|deal| show(deal, None, context)))?,
            Err(error) => progress.aside(|| refuse(error.context(format!("{} is not added", path.display())))),
        }
    }
    Ok(status)
}

fn is_intact(deal: &Deal) -> bool {
    are_touched([deal].into_iter(), None).all(|touched| touched.is_ok_and(|touched| !touched))
}

pub fn list(shelf: &Shelf, context: &Context) -> Result<Status> {
    let mut status = Status::Valid;
    for shelved in shelf.deals()? {
        let reason = shelved.1.as_ref().err().map(DealError::to_string);
        show(&shelved, reason.as_deref().map(|reason| ("failed", reason)), context)?;
        status = status.max(reason.map_or(Status::Valid, |_| Status::Invalid));
    }
    Ok(status)
}

pub fn remove(args: &Remove, shelf: &Shelf, context: &Context) -> Result<Status> {
    let deals = shelf.named(&args.deals)?;
    let kept = current_of_changed_files(&args.deals, &deals)?;
    for shelved in deals {
        if kept.contains(&shelved.0) {
            show(&shelved, Some(("kept", "it is the deal of the file as it is now")), context)?;
            continue;
        }
        let index = shelf.index_path(&shelved.0);
        std::fs::remove_file(&index).with_context(|| format!("cannot remove {}", index.display()))?;
        show(&shelved, Some(("removed", "")), context)?;
    }
    Ok(Status::Valid)
}

/// A file that changed and was added again has stale deals and current ones, and its name means the stale ones. Returns
/// the current ones, but for those that are named by their ids.
fn current_of_changed_files(names: &[PathBuf], deals: &[Shelved]) -> Result<HashSet<Digest>> {
    let paths = names.iter().map(|name| resolve(name)).collect::<Result<HashSet<_>, _>>()?;
    let ids: HashSet<Digest> = names.iter().filter_map(|name| Hex::parse(name.to_str()?).ok()).collect();
    let of_files: Vec<_> = deals.iter().flat_map(|(_, deal)| deal).filter(|deal| paths.contains(&deal.path)).collect();
    let mut current = HashSet::new();
    for deals in of_files.chunk_by(|a, b| a.path == b.path) {
        let is_gone = || deals[0].path.try_exists().is_ok_and(|exists| !exists);
        if deals.iter().all(|deal| deal.root == deals[0].root) || is_gone() {
            continue;
        }
        let roots: HashSet<_> = deals.iter().filter(|deal| is_intact(deal)).map(|deal| deal.root).collect();
        ensure!(
            roots.len() == 1,
            "{} has been added with different contents, and its length and time do not tell which it has now. `store \
             scrub` tells; then remove by id: {}",
            deals[0].path.display(),
            Vec::from_iter(deals.iter().map(|deal| hex::encode(deal.id))).join(", ")
        );
        current.extend(deals.iter().filter(|deal| roots.contains(&deal.root)).map(|deal| deal.id));
    }
    Ok(&current - &ids)
}

pub fn scrub(args: &Scrub, shelf: &Shelf, context: &Context) -> Result<Status> {
    let deals = if args.deals.is_empty() { shelf.deals() } else { shelf.named(&args.deals) }?;
    let readable = || deals.iter().flat_map(|(_, deal)| deal);
    let bytes = readable().map(|deal| deal.stamp.bytes).sum();
    let (fleet, progress) = (context.fleet(0)?, Progress::counting("scrubbing", bytes));
    // Each file is first opened with a timeout, so that a dead mount does not keep the others from being read.
    let mut opened: HashMap<_, _> = readable().map(|deal| deal.id).zip(are_touched(readable(), None)).collect();
    let mut status = Status::Valid;
    for shelved @ (id, _) in &deals {
        let scrubbed =
            opened.remove(id).transpose().and_then(|_| shelf.scrub(id, &fleet, &|bytes| progress.add(bytes)));
        let (outcome, reason) = match scrubbed {
            Ok(None) => ("sound", String::new()),
            Ok(Some(damage)) => ("sound", format!("{damage}, and is now mended")),
            Err(error) => {
                status = Status::Invalid;
                ("failed", format!("{error:#}"))
            }
        };
        progress.aside(|| show(shelved, Some((outcome, &reason)), context))?;
    }
    Ok(status)
}
