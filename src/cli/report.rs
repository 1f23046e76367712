//! Printing results, and the exit status that sums them up.

use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::Result;
use proofhouse_verifier::Verdict;
use serde::Serialize;

/// The exit status. The worst result decides.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    #[default]
    Valid = 0,
    Invalid = 1,
    Refused = 2,
}

impl From<&Verdict> for Status {
    fn from(verdict: &Verdict) -> Self {
        match verdict {
            Verdict::Valid => Self::Valid,
            Verdict::Invalid(_) => Self::Invalid,
            Verdict::Refused(_) => Self::Refused,
        }
    }
}

/// The result for one entry of a file.
#[derive(Serialize)]
pub struct Row<'a> {
    pub line: usize,
    pub outcome: &'static str,
    pub reason: &'a str,
    #[serde(skip)]
    pub status: Status,
}

impl<'a> Row<'a> {
    pub fn of((&line, verdict): (&usize, &'a Verdict)) -> Self {
        Self { line, outcome: verdict.outcome(), reason: verdict.reason(), status: verdict.into() }
    }
}

/// Prints the rows, and returns the worst status among them.
pub fn print_rows<'a>(rows: impl IntoIterator<Item = Row<'a>>, json: bool) -> Result<Status> {
    let mut out = BufWriter::new(std::io::stdout().lock());
    let mut worst = Status::Valid;
    for row in rows {
        match row.reason {
            _ if json => writeln!(out, "{}", serde_json::to_string(&row)?),
            "" => writeln!(out, "line {}: {}", row.line, row.outcome),
            reason => writeln!(out, "line {}: {}: {}", row.line, row.outcome, printable(reason)),
        }?;
        worst = worst.max(row.status);
    }
    out.flush()?;
    Ok(worst)
}

/// Prints a line. Unlike `println!`, it does not panic on a closed pipe.
pub fn print(line: impl std::fmt::Display) -> Result<()> {
    Ok(writeln!(std::io::stdout(), "{line}")?)
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    print(serde_json::to_string(value)?)
}

/// Escapes control characters, so that text from a file or a server cannot send commands to a terminal.
pub fn printable(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { c.escape_default().to_string() } else { c.into() }).collect()
}

pub fn printable_path(path: &Path) -> String {
    printable(&path.to_string_lossy())
}
