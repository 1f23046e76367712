//! Changing the clients in a configuration file. All else in its text stays as it was written, comments included.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use serde::Deserialize;
use toml::{Spanned, Value};

use super::config::Config;

pub struct ConfigEdit<'a> {
    path: &'a Path,
    /// Locked, so that edits at the same time take turns.
    file: File,
    text: String,
}

/// Where in the text those things are that an edit changes. A table's own span is that of its header.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Spans {
    allow_anonymous: Option<Spanned<bool>>,
    #[serde(default)]
    client: Vec<Spanned<BTreeMap<String, Spanned<Value>>>>,
}

impl<'a> ConfigEdit<'a> {
    /// Also gives what the file says now. The edit starts by closing the server to anonymous callers, so that it stays
    /// closed however its last client is removed.
    pub fn open(path: &'a Path, may_create: bool) -> Result<(Self, Config)> {
        let read = || {
            let mut file = File::options().read(true).write(true).create(may_create).truncate(false).open(path)?;
            let mut bytes = Vec::new();
            file.lock()?;
            file.read_to_end(&mut bytes)?;
            io::Result::Ok((file, encoding_rs::UTF_8.decode(&bytes).0.into_owned()))
        };
        let (file, mut text) = read().with_context(|| format!("cannot change {}", path.display()))?;
        let config = Config::parse(&text).with_context(|| format!("in {}", path.display()))?;
        match toml::from_str::<Spans>(&text)?.allow_anonymous {
            Some(value) => text.replace_range(value.span(), "false"),
            None => text.insert_str(0, "allow-anonymous = false\n"),
        }
        Ok((Self { path, file, text }, config))
    }

    pub fn append(&mut self, tables: &str) -> Result<()> {
        self.text = format!("{}\n\n{tables}", self.text.trim_end());
        Config::parse(&self.text).map(drop).with_context(|| format!("cannot add to {}", self.path.display()))
    }

    /// Removes the clients at these indices, which ascend.
    pub fn remove_clients(&mut self, indices: &[usize]) -> Result<()> {
        let tables = toml::from_str::<Spans>(&self.text)?.client;
        for table in indices.iter().rev().map(|&index| &tables[index]) {
            let start = table.span().start;
            ensure!(
                self.text[start..].starts_with("[["),
                "{} lists its clients inline, so delete this one by hand",
                self.path.display()
            );
            let last = table.get_ref().values().map(|value| value.span().end).fold(start, usize::max);
            let next_line = self.text[last..].split_once('\n').map_or("", |(_, rest)| rest.trim_start());
            self.text.replace_range(start..self.text.len() - next_line.len(), "");
        }
        Ok(())
    }

    /// Writes in place, which keeps the file's owner, mode and links, and a container's mount of it.
    pub fn save(mut self) -> Result<()> {
        let mut write = || {
            // Blank lines take the room first and cover the old text's end, so a full disk or a kill leaves a whole file.
            let (old, new) = (self.file.stream_position()? as usize, self.text.len());
            self.file.write_all("\n".repeat(new.saturating_sub(old)).as_bytes())?;
            self.file.rewind()?;
            self.file.write_all((self.text.clone() + &"\n".repeat(old.saturating_sub(new))).as_bytes())?;
            self.file.set_len(new as u64)?;
            self.file.sync_all()
        };
        write().with_context(|| format!("cannot write {}", self.path.display()))
    }
}
