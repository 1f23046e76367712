//! Files and progress, the same way for every command.

use std::io::{Read, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use tempfile::NamedTempFile;

/// The whole of a file, or of standard input for `-`.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    if is_standard(path) {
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

pub fn is_standard(path: &Path) -> bool {
    path == "-"
}

/// A file that appears whole or not at all. Making it first finds a bad path before any long work.
pub struct NewFile {
    path: PathBuf,
    mode: u32,
    replaces: bool,
}

impl NewFile {
    /// A file that may replace an older one.
    pub fn public(path: &Path) -> Result<Self> {
        Self::new(path, 0o666, true)
    }

    /// A file that replaces none.
    pub fn first(path: &Path) -> Result<Self> {
        Self::new(path, 0o666, false)
    }

    /// A file that only its owner can read, and that replaces none.
    pub fn secret(path: &Path) -> Result<Self> {
        Self::new(path, 0o600, false)
    }

    fn new(path: &Path, mode: u32, replaces: bool) -> Result<Self> {
        ensure!(replaces || path.symlink_metadata().is_err(), "{} exists, and is never overwritten", path.display());
        ensure!(!is_standard(path) && !path.is_dir(), "--out needs the name of a file");
        let file = Self { path: path.to_owned(), mode, replaces };
        // The draft is not kept, so that interrupting the work leaves nothing behind.
        file.draft().with_context(|| format!("cannot write {}", path.display()))?;
        Ok(file)
    }

    fn draft(&self) -> std::io::Result<NamedTempFile> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(self.mode));
        builder.tempfile_in(folder(&self.path))
    }

    pub fn write(self, bytes: &[u8]) -> Result<()> {
        self.write_parts(&[bytes])
    }

    pub fn write_parts(self, parts: &[&[u8]]) -> Result<()> {
        let write = || {
            let mut draft = self.draft()?;
            parts.iter().try_for_each(|part| draft.write_all(part))?;
            draft.as_file().sync_all()?;
            if self.replaces { draft.persist(&self.path) } else { draft.persist_noclobber(&self.path) }?;
            #[cfg(unix)]
            std::fs::File::open(folder(&self.path))?.sync_all()?;
            std::io::Result::Ok(())
        };
        write().with_context(|| format!("cannot write {}", self.path.display()))
    }
}

fn folder(path: &Path) -> &Path {
    path.parent().filter(|parent| *parent != "").unwrap_or(Path::new("."))
}

/// A bar on standard error, if that is a terminal. It is gone when dropped.
pub struct Progress(ProgressBar);

impl Progress {
    const PARTS: u64 = 1000;

    pub fn new(doing: &'static str) -> Self {
        Self::counting(doing, Self::PARTS)
    }

    pub fn counting(doing: &'static str, total: u64) -> Self {
        let style =
            ProgressStyle::with_template("{msg} {wide_bar} {percent}%, {eta} left").expect("the template is fixed");
        Self(ProgressBar::new(total).with_style(style).with_message(doing).with_finish(ProgressFinish::AndClear))
    }

    /// For a bar that is not counting.
    pub fn share(&self, done: f64) -> ControlFlow<()> {
        self.0.set_position((done * Self::PARTS as f64) as u64);
        ControlFlow::Continue(())
    }

    /// Clears the bar while something is printed.
    pub fn aside<T>(&self, print: impl FnOnce() -> T) -> T {
        self.0.suspend(print)
    }

    pub fn add(&self, done: u64) -> ControlFlow<()> {
        self.0.inc(done);
        ControlFlow::Continue(())
    }
}
