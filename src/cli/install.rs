//! `proofhouse completions` and `proofhouse man`: what is installed beside the binary.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use clap::Command;
use clap_complete::Shell;

use super::Status;

pub fn completions(mut command: Command, shell: Shell) -> Result<Status> {
    // The generator panics if a write fails, as on a closed pipe, so it writes to a buffer.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, env!("CARGO_BIN_NAME"), &mut script);
    std::io::stdout().write_all(&script)?;
    Ok(Status::Valid)
}

pub fn man(command: Command, folder: &Path) -> Result<Status> {
    let written = std::fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(command, folder));
    written.with_context(|| format!("cannot write to {}", folder.display()))?;
    Ok(Status::Valid)
}
