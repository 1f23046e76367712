//! Files and progress, the same way for every command.

use std::io::Read;
use std::ops::ControlFlow;
use std::path::Path;

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
pub use proofhouse_offchain::NewFile;

/// The whole of a file, or of standard input for `-`.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    if is_stdin(path) {
        let mut bytes = Vec::new();
        std::io::stdin().read_to_end(&mut bytes).context("cannot read standard input")?;
        return Ok(bytes);
    }
    std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

/// A file of text, in UTF-8 or whatever its byte-order mark says.
pub fn read_text(path: &Path) -> Result<String> {
    Ok(encoding_rs::UTF_8.decode(&read(path)?).0.into())
}

pub fn is_stdin(path: &Path) -> bool {
    path == "-"
}

/// A bar on standard error, if that is a terminal. It is cleared when dropped.
///
/// The methods that advance it return `Continue`, so that they fit the libraries' progress callbacks.
pub struct Progress(ProgressBar);

impl Progress {
    const RESOLUTION: u64 = 1000;

    /// A bar that [`Self::set_fraction`] advances.
    pub fn new(label: &'static str) -> Self {
        Self::counting(label, Self::RESOLUTION)
    }

    /// A bar that [`Self::add`] advances.
    pub fn counting(label: &'static str, total: u64) -> Self {
        let style =
            ProgressStyle::with_template("{msg} {wide_bar} {percent}%, {eta} left").expect("the template is fixed");
        Self(ProgressBar::new(total).with_style(style).with_message(label).with_finish(ProgressFinish::AndClear))
    }

    pub fn set_fraction(&self, done: f64) -> ControlFlow<()> {
        self.0.set_position((done * Self::RESOLUTION as f64) as u64);
        ControlFlow::Continue(())
    }

    pub fn add(&self, done: u64) -> ControlFlow<()> {
        self.0.inc(done);
        ControlFlow::Continue(())
    }

    /// Hides the bar while something is printed.
    pub fn suspend<T>(&self, print: impl FnOnce() -> T) -> T {
        self.0.suspend(print)
    }
}

/// A token or a password, without the whitespace that editors and `echo` leave around it.
pub fn read_secret(path: &Path) -> Result<String> {
    Ok(read_text(path)?.trim().to_owned())
}
