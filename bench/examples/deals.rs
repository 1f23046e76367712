//! Prints a checks file of this many typical deals, for measuring whole commands.

use std::io::{BufWriter, Write};

use anyhow::{Context, Result};
use proofhouse_bench::Workload;
use proofhouse_proto::v1;

fn main() -> Result<()> {
    let count: usize = std::env::args().nth(1).context("usage: deals COUNT")?.parse()?;
    let (mut workload, mut out) = (Workload::new(1), BufWriter::new(std::io::stdout().lock()));
    for _ in 0..count {
        writeln!(out, "{}", serde_json::to_string(&v1::Check::from(&workload.typical_deal()))?)?;
    }
    Ok(out.flush()?)
}
