//! The payer's commands, which hold a stream's seed.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};
use proofhouse_offchain::stream::{BuiltStream, ChainHasher, Plan, RecoverError, Terms};
use proofhouse_proto::forms::Hex;
use proofhouse_verifier::Digest;
use zeroize::Zeroizing;

use super::json::{PaymentJson, TermsJson, encode_stream, read_stream, read_terms_only};
use crate::cli::Status;
use crate::cli::io::{self, NewFile};
use crate::cli::report::print_json;

#[derive(clap::Args)]
pub struct Build {
    /// Payments in the stream, at most 2^32
    #[arg(long, value_name = "N")]
    length: u64,
    /// Payments between checkpoints; 0 for none [default: 1024, or as near as the length allows]
    #[arg(long, value_name = "N")]
    spacing: Option<u64>,
    /// Always refused. It is parsed only so that the error can say why.
    #[arg(long, hide = true)]
    seed_file: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
pub struct Recover {
    /// The terms of the stream, as `stream build` printed them or as the ledger holds them
    terms: PathBuf,
    /// A file with that stream's seed as 64 hex digits, or - for standard input
    #[arg(long, value_name = "FILE")]
    seed_file: PathBuf,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
struct Output {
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
    /// The positions of the payments. Whoever holds the payment at position P is owed P units
    #[arg(required = true, value_name = "POSITION")]
    positions: Vec<u64>,
}

impl Output {
    fn file(&self) -> Result<NewFile> {
        let path = self.out.display();
        ensure!(
            !self.out.exists(),
            "{path} exists, and is never overwritten. `stream terms {path}` prints a stream's terms again"
        );
        Ok(NewFile::secret(&self.out)?)
    }
}

pub fn build(args: &Build, hasher: ChainHasher) -> Result<Status> {
    ensure!(
        args.seed_file.is_none(),
        "`stream build` takes no --seed-file: two streams from one seed share their payments, so publishing one can give \
         the other away. Leave it out for a new stream, or rebuild a lost stream file with `stream recover`"
    );
    let out = args.output.file()?;
    let plan = Plan::with_fresh_seed(args.length, args.spacing)?;
    save(&hasher.build(plan), out)
}

pub fn recover(args: &Recover, hasher: ChainHasher) -> Result<Status> {
    let both_piped = io::is_stdin(&args.terms) && io::is_stdin(&args.seed_file);
    ensure!(!both_piped, "only one of the terms and the seed can come from standard input");
    let out = args.output.file()?;
    let terms = read_terms_only(&args.terms)?;
    match hasher.recover(read_seed(&args.seed_file)?, terms) {
        Err(RecoverError::WrongSeed) => bail!("that seed does not make the stream of {}", args.terms.display()),
        recovered => save(&recovered?, out),
    }
}

pub fn terms(args: &ShowTerms, hasher: ChainHasher) -> Result<Status> {
    print_terms(&read_stream(&args.stream, hasher)?)
}

pub fn reveal(args: &Reveal, hasher: ChainHasher) -> Result<Status> {
    let stream = read_stream(&args.stream, hasher)?;
    let payments = hasher.reveal(&stream, &args.positions)?;
    let mut out = BufWriter::new(std::io::stdout().lock());
    for payment in payments {
        writeln!(out, "{}", serde_json::to_string(&PaymentJson::from(payment))?)?;
    }
    out.flush()?;
    Ok(Status::Valid)
}

fn save(stream: &BuiltStream, out: NewFile) -> Result<Status> {
    out.write(&encode_stream(stream)?)?;
    print_terms(stream)
}

fn print_terms(stream: &BuiltStream) -> Result<Status> {
    print_json(&TermsJson::from(Terms::of(stream)))?;
    Ok(Status::Valid)
}

/// No error names the path, in case someone passed the seed itself.
fn read_seed(path: &Path) -> Result<Digest> {
    let file = io::read(path).map_err(|error| anyhow!("cannot read the seed file: {}", error.root_cause()))?;
    let file = Zeroizing::new(file);
    let (text, ..) = encoding_rs::UTF_8.decode(&file);
    Hex::parse(&text).map_err(|cause| anyhow!("the seed file must hold 64 hex digits: {cause}"))
}
