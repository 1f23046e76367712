//! Files of JSON objects, as people and tools write them: one a line, pretty-printed, or in one array.
//!
//! One bad entry is refused alone, and the rest are still read.

use std::fmt;

use proofhouse_kernels::parallel;
use proofhouse_verifier::{Check, Claim, Refusal, RefusalKind};
use prost::Name;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use crate::{protobuf_json, v1};

const ENTRIES_PER_TASK: usize = 64;

/// One entry of a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry<T> {
    /// The line that it starts on, from 1.
    pub line: usize,
    /// Which of that line's entries it is, from 1, if the line has several.
    pub number_in_line: Option<usize>,
    /// The value, or why it cannot be read.
    pub value: Result<T, Refusal>,
}

/// Where an entry starts in its file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Place {
    /// From 1.
    pub line: usize,
    /// As in [`Entry::number_in_line`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub entry: Option<usize>,
}

impl<T> Entry<T> {
    /// Where it starts.
    pub fn place(&self) -> Place {
        Place { line: self.line, entry: self.number_in_line }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}", self.line)?;
        self.entry.map_or(Ok(()), |entry| write!(f, ", entry {entry}"))
    }
}

/// The checks in a checks file.
pub fn checks(file: &[u8]) -> Vec<Entry<Check>> {
    entries(file, |json| message::<v1::Check>(json)?.try_into())
}

/// The claims in a file of claims or of checks.
pub fn claims(file: &[u8]) -> Vec<Entry<Claim>> {
    entries(file, |json| {
        // Only a check has this key, and no value in a claim can contain it.
        if json.contains("\"claim\"") {
            message::<v1::Check>(json)?.into_claim()
        } else {
            message::<v1::Claim>(json)?.try_into()
        }
    })
}

/// The entries of a file of claims or of checks, as messages. An entry that is a bare claim is refused.
pub fn check_messages(file: &[u8]) -> Vec<Entry<v1::Check>> {
    entries(file, message)
}

/// The objects in a file of any other kind.
pub fn objects<T: DeserializeOwned + Send>(file: &[u8]) -> Vec<Entry<T>> {
    entries(file, parse)
}

/// Reads a message in our JSON, or else in protobuf's.
fn message<M: DeserializeOwned + Name + Default>(json: &str) -> Result<M, Refusal> {
    parse(json).or_else(|refusal| protobuf_json::read(json).unwrap_or(Err(refusal)))
}

fn parse<T: DeserializeOwned>(json: &str) -> Result<T, Refusal> {
    if !json.starts_with('{') {
        return Err(RefusalKind::Malformed.because("not a JSON object"));
    }
    // Keeping track of the path costs an allocation for each key, so only an entry that has failed is read that way.
    let with_path = |_| serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json));
    serde_json::from_str(json).or_else(with_path).map_err(|error| {
        let field = if error.path().iter().len() == 0 { String::new() } else { format!("{}: ", error.path()) };
        let hint =
            if error.inner().is_syntax() && field.is_empty() { "an entry has exactly one key, its kind: " } else { "" };
        RefusalKind::Malformed.because(format!("{field}{hint}{}", cause(error.inner())))
    })
}

/// The error without its position, which counts from the entry and not from the file.
fn cause(error: &serde_json::Error) -> String {
    error.to_string().replace(&format!(" at line {} column {}", error.line(), error.column()), "")
}

/// Names the non-JSON text that people often leave between entries. The parser would only say "expected value".
fn stray(text: &str) -> Option<&'static str> {
    let marks = [("```", "a Markdown fence"), ("#", "a comment"), ("//", "a comment"), ("/*", "a comment")];
    marks.into_iter().find(|(mark, _)| text.starts_with(mark)).map(|(_, name)| name)
}

/// Tells apart the entries that share a line.
fn numbered<T>(mut entries: Vec<Entry<T>>) -> Vec<Entry<T>> {
    for of_one_line in entries.chunk_by_mut(|a, b| a.line == b.line).filter(|entries| entries.len() > 1) {
        (1..).zip(of_one_line).for_each(|(number, entry)| entry.number_in_line = Some(number));
    }
    entries
}

fn entries<T: Send>(file: &[u8], read: impl Fn(&str) -> Result<T, Refusal> + Sync) -> Vec<Entry<T>> {
    let (text, ..) = encoding_rs::UTF_8.decode(file);
    let read = |&Entry { line, number_in_line, ref value }: &Entry<&str>| Entry {
        line,
        number_in_line,
        value: value.clone().and_then(&read),
    };
    parallel::map_chunks(&split(&text), ENTRIES_PER_TASK, |entries| entries.iter().map(read).collect())
}

/// The text of each entry.
fn split(text: &str) -> Vec<Entry<&str>> {
    let (mut line, mut counted) = (1, 0);
    let mut line_of = |part: &str| {
        let start = part.as_ptr().addr() - text.as_ptr().addr();
        line += text[counted..start].matches('\n').count();
        counted = start;
        line
    };

    let mut entries = Vec::new();
    let (mut rest, mut failed_line) = (text, 0);
    loop {
        // Joined files leave byte-order marks inside, and objects cut from an array leave commas.
        rest = rest.trim_start_matches(|c: char| c.is_whitespace() || matches!(c, ',' | '\u{feff}'));
        // Each line that is cut inside a list reads on through all the later ones. So what an error has been through once is
        // read only up to the next object that starts a line.
        let next = || rest.find("\n{").filter(|_| !rest.starts_with('[')).unwrap_or(rest.len());
        let own = if line_of(rest) < failed_line { &rest[..next()] } else { rest };
        let mut values = serde_json::Deserializer::from_str(own).into_iter::<&RawValue>();
        match values.next() {
            None => return numbered(entries),
            Some(Ok(value)) => {
                let items = if rest.starts_with('[') { serde_json::from_str(value.get()).ok() } else { None };
                let items = items.unwrap_or_else(|| vec![value]).into_iter().map(RawValue::get);
                entries.extend(items.map(|json| Entry { line: line_of(json), number_in_line: None, value: Ok(json) }));
                rest = &rest[values.byte_offset()..];
            }
            Some(Err(error)) => {
                let line = line_of(rest);
                let error_line = line + error.line().saturating_sub(1);
                let place = format!("line {error_line}, column {}", error.column());
                failed_line = failed_line.max(error_line);
                let reason = format!("not JSON at {place}: {}", stray(rest).map_or_else(|| cause(&error), Into::into));
                entries.push(Entry { line, number_in_line: None, value: Err(RefusalKind::Malformed.because(reason)) });
                // The next entry is the next object that starts a line. A broken array is refused whole.
                rest = &rest[next()..];
            }
        }
    }
}
