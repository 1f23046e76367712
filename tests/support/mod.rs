//! The binary, run as users run it.
#![allow(dead_code, reason = "each test file uses a part")]

pub mod data;
pub mod http;
pub mod jobs;

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::Value;
use tempfile::TempDir;

pub fn proofhouse() -> Command {
    Command::new(env!("CARGO_BIN_EXE_proofhouse"))
}

/// What came of running a program that the tests can do without, unless PROOFHOUSE_TEST_ALL is set.
pub fn unless_missing<T>(program: &str, ran: std::io::Result<T>) -> Option<T> {
    let skip = |error| {
        assert!(std::env::var_os("PROOFHOUSE_TEST_ALL").is_none(), "{program} cannot be run: {error}");
        eprintln!("skipped: {program} cannot be run: {error}");
    };
    ran.map_err(skip).ok()
}

/// It is killed when it is dropped.
pub struct Process(pub Child);

impl Drop for Process {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

/// `proofhouse serve` on loopback, until it is dropped.
pub struct Server {
    pub address: String,
    pub process: Process,
    log: Mutex<Receiver<String>>,
    _data: TempDir,
}

impl Server {
    pub fn start(options: &[&str]) -> Self {
        Self::at("127.0.0.1:0", options)
    }

    pub fn at(address: &str, options: &[&str]) -> Self {
        Self::run(proofhouse().args(["serve", "--listen", address]).args(options))
    }

    pub fn run(serve: &mut Command) -> Self {
        let data = TempDir::new().unwrap();
        if !serve.get_args().any(|option| option == "--data-dir") {
            serve.arg("--data-dir").arg(data.path());
        }
        if serve.get_current_dir().is_none() {
            // It would read a proofhouse.toml in the checkout.
            serve.current_dir(&data);
        }
        let mut process = serve.stderr(Stdio::piped()).spawn().unwrap();
        let mut log = BufReader::new(process.stderr.take().unwrap()).lines().map_while(Result::ok);
        let first = log.find(|line| line.contains("listening on")).expect("the server did not start");
        let address = first.split(' ').find(|word| word.starts_with("127.0.0.1:")).expect(&first).to_owned();
        let (sender, lines) = channel();
        std::thread::spawn(move || log.for_each(|line| _ = sender.send(line)));
        Self { address, process: Process(process), log: lines.into(), _data: data }
    }

    /// Sends SIGHUP, and returns the line of the log that says what came of it.
    pub fn reload(&self) -> String {
        signal(&self.process, "HUP");
        let log = self.log.lock();
        let mut lines = std::iter::from_fn(|| log.recv_timeout(Duration::from_secs(60)).ok());
        lines.find(|line| line.contains("reloaded") || line.contains("SIGHUP")).expect("the server said nothing")
    }

    /// Sends SIGTERM, which must end it well.
    pub fn stop(mut self) {
        signal(&self.process, "TERM");
        let (status, log) = (self.process.0.wait().unwrap(), String::from_iter(self.log.into_inner()));
        assert!(status.success() && !log.contains("panicked"), "{status}: {log}");
    }
}

pub fn signal(Process(process): &Process, signal: &str) {
    assert!(Command::new("sh").args(["-c", &format!("kill -{signal} {}", process.id())]).status().unwrap().success());
}

/// A working folder for commands.
pub struct Folder(pub TempDir);

#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn pipe(&self, input: &str, command: &str) -> Ran {
        let mut process = proofhouse();
        process
            .current_dir(&self.0)
            .args(command.split(' '))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut process = process.spawn().unwrap();
        process.stdin.take().unwrap().write_all(input.as_bytes()).ok();
        let output = process.wait_with_output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Ran { status: output.status.code().unwrap(), out, err }
    }

    pub fn run(&self, command: &str) -> Ran {
        self.pipe("", command)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }
}

impl Ran {
    pub fn ok(self) -> String {
        assert_eq!(self.status, 0, "{self:?}");
        self.out
    }

    pub fn fails(self, status: i32, text: &str) {
        assert!(self.status == status && (self.out.contains(text) || self.err.contains(text)), "{self:?}");
    }

    pub fn json(&self) -> Vec<Value> {
        self.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

/// NATS on loopback with an empty store, until it is dropped.
pub struct Nats {
    pub port: String,
    _process: Process,
    _store: Option<TempDir>,
}

impl Nats {
    /// Port -1 is any free one.
    pub fn start(port: &str) -> std::io::Result<Self> {
        Self::with(port, &[])
    }

    pub fn with(port: &str, options: &[&str]) -> std::io::Result<Self> {
        let (store, mut command) = (TempDir::new()?, Command::new("nats-server"));
        command.args(["-js", "-a", "127.0.0.1", "-p", port, "-sd"]).arg(store.path()).args(options);
        Ok(Self { _store: Some(store), ..Self::run(&mut command)? })
    }

    pub fn run(command: &mut Command) -> std::io::Result<Self> {
        let mut process = Process(command.stderr(Stdio::piped()).spawn()?);
        let mut log = BufReader::new(process.0.stderr.take().unwrap()).lines().map_while(Result::ok);
        let port =
            log.find_map(|line| Some(line.split_once("client connections on 127.0.0.1:")?.1.to_owned())).unwrap();
        std::thread::spawn(move || log.for_each(drop));
        Ok(Self { port, _process: process, _store: None })
    }
}
