//! Printing results, and the exit status that sums them up.

use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::Result;
use proofhouse_proto::files::Place;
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
    #[serde(flatten)]
    pub place: Place,
    pub outcome: &'static str,
    pub reason: &'a str,
    /// The file of the bundle that covers it, where there are several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bundle: Option<&'a str>,
    #[serde(skip)]
    pub status: Status,
}

impl<'a> Row<'a> {
    pub fn of((&place, verdict): (&Place, &'a Verdict)) -> Self {
        Self { place, bundle: None, outcome: verdict.outcome(), reason: verdict.reason(), status: verdict.into() }
    }
}

/// Prints the rows, and returns the worst status among them.
pub fn print_rows<'a>(rows: impl IntoIterator<Item = Row<'a>>, json: bool) -> Result<Status> {
    let mut out = BufWriter::new(std::io::stdout().lock());
    let mut worst = Status::Valid;
    for row in rows {
        match row.reason {
            _ if json => writeln!(out, "{}", serde_json::to_string(&row)?),
            "" if let Some(bundle) = row.bundle => {
                writeln!(out, "{}: {} by {}", row.place, row.outcome, printable(bundle))
            }
            "" => writeln!(out, "{}: {}", row.place, row.outcome),
            reason => writeln!(out, "{}: {}: {}", row.place, row.outcome, printable(reason)),
        }?;
        worst = worst.max(row.status);
    }
    out.flush()?;
    Ok(worst)
}

/// Prints rows in aligned columns, under their headings.
pub fn print_table<const N: usize>(headings: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> Result<()> {
    let rows = Vec::from_iter(
        [headings.map(Into::into)].into_iter().chain(rows.into_iter().map(|row| row.map(|cell| printable(&cell)))),
    );
    let widths: [_; N] = std::array::from_fn(|column| {
        rows.iter().map(|row: &[String; N]| row[column].chars().count()).max().unwrap_or(0)
    });
    let line = |row: &[String; N]| {
        String::from_iter(row.iter().zip(widths).map(|(cell, width)| format!("{cell:0$}  ", width.min(256))))
    };
    rows.iter().try_for_each(|row| print(line(row).trim_end()))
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
