//! `proofhouse stream`: a payer builds a stream and reveals payments; a payee audits and settles them.

mod json;
mod payee;
mod payer;

use anyhow::Result;
use proofhouse_offchain::stream::{ChainHasher, Stage};

use super::io::Progress;
use super::{Context, Status};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Build a stream from a fresh seed, keep it in a secret file, and print its public terms
    Build(payer::Build),
    /// Rebuild a lost or damaged stream file from the stream's seed and terms
    Recover(payer::Recover),
    /// Print a stream's public terms again
    Terms(payer::ShowTerms),
    /// Print payments, to hand to the payee
    Reveal(payer::Reveal),
    /// Check received payments against a stream's terms
    Audit(payee::Audit),
    /// Print the largest settlement that the ledger would pay, as a line of a checks file, and report what stays unpaid
    Settle(payee::Settle),
}

pub fn run(command: Command, context: &Context) -> Result<Status> {
    let hasher = ChainHasher::new(&context.backend).with_progress(&start_progress);
    match command {
        Command::Build(args) => payer::build(&args, hasher),
        Command::Recover(args) => payer::recover(&args, hasher),
        Command::Terms(args) => payer::terms(&args, hasher),
        Command::Reveal(args) => payer::reveal(&args, hasher),
        Command::Audit(args) => payee::audit(&args, hasher, context),
        Command::Settle(args) => payee::settle(&args, hasher, context),
    }
}

fn start_progress(stage: Stage, total: u64) -> Box<dyn Fn(u64)> {
    let label = match stage {
        Stage::Building => "building",
        Stage::Walking => "hashing",
        Stage::Auditing => "auditing",
    };
    let progress = Progress::counting(label, total);
    Box::new(move |done| _ = progress.add(done))
}
