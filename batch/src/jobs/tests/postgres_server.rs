//! PostgreSQL with an empty database, until it is dropped.
#![allow(dead_code, reason = "each test file uses a part")]

use std::io::{BufRead, BufReader};
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

pub struct Postgres {
    pub folder: TempDir,
    options: Vec<String>,
    process: Option<Child>,
}

/// Debian keeps the programs off the path.
fn program(name: &str) -> PathBuf {
    let versions = Path::new("/usr/lib/postgresql").read_dir().into_iter().flatten().flatten();
    versions
        .map(|version| version.path().join("bin").join(name))
        .filter(|path| path.exists())
        .max()
        .unwrap_or(name.into())
}

impl Postgres {
    /// It listens only on a socket in its folder. `None` if it is not installed, unless PROOFHOUSE_TEST_ALL is set.
    pub fn start() -> Option<Self> {
        let folder = TempDir::new().unwrap();
        let options = ["-k", folder.path().to_str().unwrap(), "-c", "listen_addresses=", "-c", "shared_buffers=32MB"];
        let mut postgres = Self { options: options.map(Into::into).into(), folder, process: None };
        postgres.give(postgres.folder.path());
        match postgres
            .command("initdb")
            .args(["--no-sync", "--auth=trust", "--username=postgres", "--locale=C"])
            .output()
        {
            Ok(output) => assert!(output.status.success(), "{output:?}"),
            Err(error) => {
                assert!(std::env::var_os("PROOFHOUSE_TEST_ALL").is_none(), "initdb cannot be run: {error}");
                eprintln!("skipped: initdb cannot be run: {error}");
                return None;
            }
        }
        postgres.restart(&[]);
        Some(postgres)
    }

    pub fn url(&self) -> String {
        format!("postgres:///postgres?user=postgres&host={}", self.folder.path().display())
    }

    /// Makes a file of the test's the server's own.
    pub fn give(&self, path: &Path) {
        if path.metadata().unwrap().uid() == 0 {
            chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
        }
    }

    fn command(&self, name: &str) -> Command {
        let (mut command, owner) = (Command::new(program(name)), self.folder.path().metadata().unwrap());
        command
            .uid(owner.uid())
            .gid(owner.gid())
            .current_dir(&self.folder)
            .env("PGDATA", self.folder.path().join("data"));
        command
    }

    /// Stops it without a checkpoint, as a crash does.
    pub fn crash(&mut self) {
        if let Some(mut process) = self.process.take() {
            self.command("pg_ctl").args(["stop", "--silent", "--mode=immediate"]).status().unwrap();
            process.wait().unwrap();
        }
    }

    /// Crashes it, and starts it with more options.
    pub fn restart(&mut self, options: &[&str]) {
        self.crash();
        self.options.extend(options.iter().map(|&option| option.into()));
        let mut process = self.command("postgres").args(&self.options).stderr(Stdio::piped()).spawn().unwrap();
        let mut log = BufReader::new(process.stderr.take().unwrap()).lines().map_while(Result::ok);
        self.process = Some(process);
        log.find(|line| line.contains("ready to accept connections")).expect("PostgreSQL did not start");
        std::thread::spawn(move || log.for_each(drop));
    }

    /// Runs statements, and returns what the last one gives.
    pub fn query(&self, statements: &str) -> String {
        let output = Command::new(program("psql")).args(["-qAt", "-c", statements, &self.url()]).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap().trim().into()
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.crash();
    }
}
