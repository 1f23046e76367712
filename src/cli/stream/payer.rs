//! The commands that hold a stream's seed.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, anyhow, ensure};
use proofhouse_proto::forms::Hex;
use proofhouse_prover::stream::{BuiltStream, Plan};
use proofhouse_verifier::Digest;
use zeroize::Zeroizing;

use super::files::{Payment, Terms, encode_stream, read_stream};
use crate::cli::io::{self, NewFile};
use crate::cli::report::print_json;
use crate::cli::{Context, Status};

#[derive(clap::Args)]
pub struct Build {
    /// Payments in the stream, at most 2^32
    #[arg(long, value_name = "N")]
    length: u64,
    /// Payments between checkpoints; 0 for none [default: 1024, or as near as the length allows]
    #[arg(long, value_name = "N")]
    spacing: Option<u64>,
    /// Known only so that its error can say why it is refused.
    #[arg(long, hide = true)]
    seed_file: Option<PathBuf>,
    #[command(flatten)]
    out: Out,
}

#[derive(clap::Args)]
pub struct Recover {
    /// The terms of the stream, as `stream build` printed them or as the ledger holds them
    terms: PathBuf,
    /// A file with that stream's seed as 64 hex digits, or - for standard input
    #[arg(long, value_name = "FILE")]
    seed_file: PathBuf,
    #[command(flatten)]
    out: Out,
}

#[derive(clap::Args)]
struct Out {
    /// The new stream file. It holds the seed, so only you can read it, and it never replaces another
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

#[derive(clap::Args)]
pub struct ShowTerms {
    /// A stream file, or - for standard input
    stream: PathBuf,
}

#[derive(clap::Args)]
pub struct Reveal {
    /// A stream file, or - for standard input
    stream: PathBuf,
    /// Whoever holds the payment at position P is owed P units
    #[arg(required = true, value_name = "POSITION")]
    positions: Vec<u64>,
}

impl Out {
    fn file(&self) -> Result<NewFile> {
        let path = self.out.display();
        ensure!(
            !self.out.exists(),
            "{path} exists, and is never overwritten. `stream terms {path}` prints a stream's terms again"
        );
        NewFile::secret(&self.out)
    }
}

/// The seed is always fresh. Nor is one derived from a seed of the user's: a stream's last payment is its seed, so a payee
/// may know that.
pub fn build(args: Build, context: &Context) -> Result<Status> {
    ensure!(
        args.seed_file.is_none(),
        "`stream build` takes no --seed-file: two streams from one seed share their payments, so publishing one can give \
         the other away. Leave it out for a new stream, or rebuild a lost stream file with `stream recover`"
    );
    let (out, mut seed) = (args.out.file()?, Zeroizing::new(Digest::default()));
    getrandom::fill(&mut *seed).map_err(|error| anyhow!("cannot draw a seed: {error}"))?;
    let spacing = args.spacing.unwrap_or_else(|| (args.length / (1 << 20) + 1).max(1024).min(args.length));
    save(&super::build(Plan::new(*seed, args.length, spacing)?, context), out)
}

/// The terms must be the seed's, so that no slip makes a second stream of it.
pub fn recover(args: &Recover, context: &Context) -> Result<Status> {
    let both_piped = io::is_standard(&args.terms) && io::is_standard(&args.seed_file);
    ensure!(!both_piped, "only one of the terms and the seed can come from standard input");
    let (out, terms) = (args.out.file()?, Terms::decode(&Zeroizing::new(io::read(&args.terms)?), &args.terms)?);
    let stream = super::build(Plan::new(read_seed(&args.seed_file)?, terms.length, terms.spacing)?, context);
    ensure!(Terms::of(&stream) == terms, "that seed does not make the stream of {}", args.terms.display());
    save(&stream, out)
}

fn save(stream: &BuiltStream, out: NewFile) -> Result<Status> {
    out.write(&encode_stream(stream)?)?;
    print_json(&Terms::of(stream))?;
    Ok(Status::Valid)
}

/// No error names the path, in case someone passed the seed itself.
fn read_seed(path: &Path) -> Result<Digest> {
    let file =
        Zeroizing::new(io::read(path).map_err(|error| anyhow!("cannot read the seed file: {}", error.root_cause()))?);
    Hex::parse(&encoding_rs::UTF_8.decode(&file).0)
        .map_err(|cause| anyhow!("the seed file must hold 64 hex digits: {cause}"))
}

pub fn terms(args: &ShowTerms, context: &Context) -> Result<Status> {
    print_json(&Terms::of(&read_stream(&args.stream, context)?))?;
    Ok(Status::Valid)
}

pub fn reveal(args: &Reveal, context: &Context) -> Result<Status> {
    let stream = read_stream(&args.stream, context)?;
    let length = stream.plan().length();
    ensure!(!args.positions.contains(&0), "payments are numbered from 1");
    let walk_to = |&position: &u64| {
        stream.walk_to(position).with_context(|| format!("{position} is past the stream's length, {length}"))
    };
    let values = super::walk(args.positions.iter().map(walk_to).collect::<Result<_>>()?, context);

    let mut out = BufWriter::new(std::io::stdout().lock());
    for (&position, value) in args.positions.iter().zip(values) {
        let payment = Payment { position, value, path: stream.jump(position).map(|(_, path)| path) };
        writeln!(out, "{}", serde_json::to_string(&payment)?)?;
    }
    out.flush()?;
    Ok(Status::Valid)
}
