//! `proofhouse store`: a storage provider's deals.

mod manage;
mod round;
mod shelf;
mod timeout;

use anyhow::Result;

use super::{Context, Status};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    /// The folder that holds an index for each deal
    #[arg(long, global = true, value_name = "DIR", default_value = "proofhouse-store")]
    store: std::path::PathBuf,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Make a deal of each file, or of each file under a folder, and print its root and size
    Add(manage::Add),
    /// Show the deals
    List,
    /// Forget deals. Their files are left alone, and so is the new deal of a file that changed and was added again
    Remove(manage::Remove),
    /// Read every byte of the deals' files, to find rot before a challenge does
    Scrub(manage::Scrub),
    /// Write a round's answers as a checks file, on standard output
    Answer(round::Round),
    /// Prove a round's answers in one bundle
    Prove(Box<round::Prove>),
}

pub fn run(Args { command, store }: Args, context: &Context) -> Result<Status> {
    let shelf = &shelf::Shelf(store);
    match command {
        Command::Add(args) => manage::add(args, shelf, context),
        Command::List => manage::list(shelf, context),
        Command::Remove(args) => manage::remove(&args, shelf, context),
        Command::Scrub(args) => manage::scrub(&args, shelf, context),
        Command::Answer(round) => round::answer(&round, shelf, context),
        Command::Prove(args) => round::prove(&args, shelf, context),
    }
}
