//! The binary, run as users run it.
#![allow(dead_code, reason = "each test file uses a part")]

pub mod data;
pub mod http;
pub mod jobs;
pub mod nats;
#[path = "../../batch/src/jobs/tests/postgres_server.rs"]
pub mod postgres;

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::Value;
use tempfile::TempDir;

pub fn proofhouse() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_proofhouse"));
    // A developer's own server must not get the tests' work.
    for setting in ["SERVER", "CA", "TOKEN", "TOKEN_FILE", "CERTIFICATE", "KEY"] {
        command.env_remove(format!("PROOFHOUSE_{setting}"));
    }
    command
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
        Self::listening(serve, data)
    }

    /// Any command that logs where it listens.
    pub fn listening(serve: &mut Command, data: TempDir) -> Self {
        let mut process = serve.stderr(Stdio::piped()).spawn().unwrap();
        let mut log = BufReader::new(process.stderr.take().unwrap()).lines().map_while(Result::ok);
        let mut earlier = String::new();
        let first = log.by_ref().inspect(|line| earlier += line).find(|line| line.contains("listening on"));
        let first = first.unwrap_or_else(|| panic!("the server did not start: {earlier}"));
        let address = first.split(' ').find(|word| word.starts_with("127.0.0.1:")).expect(&first).to_owned();
        let (sender, lines) = channel();
        std::thread::spawn(move || log.for_each(|line| _ = sender.send(line)));
        Self { address, process: Process(process), log: lines.into(), _data: data }
    }

    /// Sends SIGHUP, and returns the line of the log that says what came of it.
    pub fn reload(&self) -> String {
        signal(&self.process, "HUP");
        self.log_line(|line| line.contains("reloaded") || line.contains("SIGHUP"))
    }

    /// Waits for a line of its log.
    pub fn log_line(&self, is_it: impl Fn(&str) -> bool) -> String {
        let log = self.log.lock();
        let mut lines = std::iter::from_fn(|| log.recv_timeout(Duration::from_secs(60)).ok());
        lines.find(|line| is_it(line)).expect("the server did not log it")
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
        self.run_as(proofhouse(), input, command)
    }

    pub fn run_with(&self, variables: &[(&str, &str)], command: &str) -> Ran {
        let mut process = proofhouse();
        process.envs(variables.iter().copied());
        self.run_as(process, "", command)
    }

    /// A command that goes on running, with its lines of output.
    pub fn spawn(&self, command: &str) -> (Process, impl Iterator<Item = String> + use<>) {
        let mut process =
            proofhouse().current_dir(&self.0).args(command.split(' ')).stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(process.stdout.take().unwrap()).lines().map_while(Result::ok);
        (Process(process), lines)
    }

    /// Writes a checks file.
    pub fn write_checks(&self, name: &str, checks: &[proofhouse_verifier::Check]) {
        let line = |check| serde_json::to_string(&proofhouse_proto::v1::Check::from(check)).unwrap() + "\n";
        self.write(name, String::from_iter(checks.iter().map(line)));
    }

    fn run_as(&self, mut process: Command, input: &str, command: &str) -> Ran {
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

/// Ports of loopback that were free just now.
pub fn free_ports<const N: usize>() -> [String; N] {
    let listeners = [(); N].map(|()| std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    listeners.map(|listener| listener.local_addr().unwrap().port().to_string())
}

/// The most memory that a process has had resident, until it ends.
pub fn peak_mib(process: u32) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kib = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"))?;
    Some(kib.trim().parse::<u64>().unwrap() >> 10)
}
