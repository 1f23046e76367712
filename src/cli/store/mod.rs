//! `proofhouse store`: a storage provider's deals.

mod due;
mod failures;
mod manage;
mod round;

use std::path::PathBuf;

use anyhow::Result;
use proofhouse_offchain::store::DealStore;

use super::{Context, Status};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    /// The folder that holds an index for each deal
    #[arg(long, global = true, value_name = "DIR", default_value = "proofhouse-store")]
    store: PathBuf,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Make a deal of each file, or of each file under a folder, and print its root and size
    Add(manage::Add),
    /// Show the deals, and which of their files are missing or have changed
    List,
    /// Say that a file or a folder of deals has moved, so that it need not be hashed again
    Move(manage::Move),
    /// Forget deals, but leave their files. For a file that changed and was added again, forget only its stale deals
    Remove(manage::Remove),
    /// Read every byte of the deals' files, to find corruption before a challenge does
    Scrub(manage::Scrub),
    /// Write a round's claims, for `store prove --deals` and `verify --claims`, on standard output
    Claims(due::RoundOptions),
    /// Write a round's answers as a checks file, on standard output
    Answer(due::RoundOptions),
    /// Prove a round's answers in one bundle
    Prove(Box<round::Prove>),
}

pub fn run(Args { command, store }: Args, context: &Context) -> Result<Status> {
    let store = &DealStore::new(store);
    match command {
        Command::Add(args) => manage::add(&args, store, context),
        Command::List => manage::list(store, context),
        Command::Remove(args) => manage::remove(&args, store, context),
        Command::Scrub(args) => manage::scrub(&args, store, context),
        Command::Move(args) => manage::relocate(&args, store, context),
        Command::Claims(options) => round::claims(&options, store),
        Command::Answer(options) => round::answer(&options, store, context),
        Command::Prove(args) => round::prove(&args, store, context),
    }
}
