//! How a server reaches PostgreSQL, as options or as the `[database]` table.

use std::path::PathBuf;

use anyhow::{Context, Result};
use proofhouse_batch::jobs::PostgresConfig;
use serde::Deserialize;

use super::io;

#[derive(Default, clap::Args, Deserialize)]
#[command(next_help_heading = "PostgreSQL")]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Database {
    /// Keep jobs and feeds in PostgreSQL, which other servers may share: postgres://USER@HOST/NAME
    #[arg(id = "database", long, value_name = "URL")]
    pub url: Option<String>,
    /// A file that holds its password
    #[arg(id = "database-password-file", long, value_name = "FILE")]
    password_file: Option<PathBuf>,
    /// Trust these certificates for it, in place of the system's
    #[arg(id = "database-ca", long, value_name = "FILE")]
    ca: Option<PathBuf>,
    /// The network is private, so it needs no TLS. Whoever is on that network can read jobs' evidence
    #[arg(id = "database-plaintext", long)]
    #[serde(default)]
    plaintext: bool,
}

impl Database {
    pub fn paths(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        [&mut self.password_file, &mut self.ca].into_iter().flatten()
    }

    /// These options, and the file's where there are none.
    pub fn or(self, file: Self) -> Self {
        Self {
            url: self.url.or(file.url),
            password_file: self.password_file.or(file.password_file),
            ca: self.ca.or(file.ca),
            plaintext: self.plaintext || file.plaintext,
        }
    }

    pub fn config(&self) -> Result<Option<PostgresConfig>> {
        let Some(url) = &self.url else { return Ok(None) };
        let password = self.password_file.as_deref().map(io::read_secret).transpose()?;
        let config = PostgresConfig::new(url, password.as_deref(), self.ca.as_deref(), self.plaintext);
        config.map(Some).context("cannot use the database")
    }
}
