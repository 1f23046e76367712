//! `proofhouse stream`: a payer builds a stream and reveals payments; a payee audits and settles them.

mod files;
mod payee;
mod payer;
mod settle;

use anyhow::Result;
use proofhouse_prover::stream::{BuiltStream, Plan, build_all, walk_all};
use proofhouse_verifier::Digest;
use zeroize::Zeroizing;

use super::io::Progress;
use super::{Context, Status};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Build a stream from a fresh seed, keep it in a secret file, and print its public terms
    Build(payer::Build),
    /// Rebuild the file of a stream that you already have, from its seed and its terms
    Recover(payer::Recover),
    /// Print a stream's public terms again
    Terms(payer::ShowTerms),
    /// Print payments, to hand to the payee
    Reveal(payer::Reveal),
    /// Check a run of received payments against a stream's terms
    Audit(payee::Audit),
    /// Print the largest settlement that the ledger would pay, as a line of a checks file, and say what it leaves
    Settle(settle::Args),
}

pub fn run(command: Command, context: &Context) -> Result<Status> {
    match command {
        Command::Build(args) => payer::build(args, context),
        Command::Recover(args) => payer::recover(&args, context),
        Command::Terms(args) => payer::terms(&args, context),
        Command::Reveal(args) => payer::reveal(&args, context),
        Command::Audit(args) => payee::audit(&args, context),
        Command::Settle(args) => settle::run(&args, context),
    }
}

/// Builds a stream on the CPU, for the same reasons as [`walk`].
fn build(plan: Plan, context: &Context) -> BuiltStream {
    let progress = Progress::counting("building", plan.length());
    build_all(&context.backend, vec![plan], &mut |steps| progress.add(steps)).expect("nothing stops it").remove(0)
}

/// Where each walk ends. Nothing checks the result, and a few chains gain nothing from a GPU, so it is the CPU's.
fn walk(walks: Vec<(Digest, u64)>, context: &Context) -> Vec<Digest> {
    let mut walks = Zeroizing::new(walks);
    let progress = Progress::counting("hashing", walks.iter().map(|(_, steps)| steps).sum());
    _ = walk_all(&context.backend, &mut walks, &mut |steps| progress.add(steps));
    walks.iter().map(|&(end, _)| end).collect()
}
