//! `proofhouse export-matrices`.

use std::path::PathBuf;

use anyhow::Result;
use proofhouse_verifier::hash::sha3_256;
use proofhouse_verifier::proof::export;

use super::Status;
use super::io::NewFile;
use super::report::print;

#[derive(clap::Args)]
pub struct Args {
    /// The file to write, which must not exist
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

pub fn run(Args { out }: &Args) -> Result<Status> {
    let matrices = export::matrices();
    NewFile::exclusive(out)?.write(&matrices)?;
    print(hex::encode(sha3_256(&matrices)))?;
    Ok(Status::Valid)
}
