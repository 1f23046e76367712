//! `proofhouse completions` and `proofhouse man`: what is installed beside the binary.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use clap::CommandFactory;
use clap_complete::Shell;

use super::{Cli, Status};

pub fn completions(shell: Shell) -> Result<Status> {
    // Given standard output itself, the generator would panic on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), env!("CARGO_BIN_NAME"), &mut script);
    std::io::stdout().write_all(&script)?;
    Ok(Status::Valid)
}

pub fn man(folder: &Path) -> Result<Status> {
    let written = std::fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(Cli::command(), folder));
    written.with_context(|| format!("cannot write to {}", folder.display()))?;
    Ok(Status::Valid)
}
