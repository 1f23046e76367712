//! The binary, run as users run it.
#![allow(dead_code, reason = "each test file uses a part")]

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

pub fn proofhouse() -> Command {
    Command::new(env!("CARGO_BIN_EXE_proofhouse"))
}

/// `proofhouse serve` on loopback, until it is dropped.
pub struct Server {
    pub address: String,
    process: Child,
}

impl Server {
    pub fn start(options: &[&str]) -> Self {
        Self::at("127.0.0.1:0", options)
    }

    pub fn at(address: &str, options: &[&str]) -> Self {
        Self::run(proofhouse().args(["serve", "--listen", address]).args(options))
    }

    pub fn run(serve: &mut Command) -> Self {
        let mut process = serve.stderr(Stdio::piped()).spawn().unwrap();
        let mut log = BufReader::new(process.stderr.take().unwrap()).lines().map_while(Result::ok);
        let first = log.find(|line| line.contains("listening on")).expect("the server did not start");
        let address = first.split(' ').find(|word| word.starts_with("127.0.0.1:")).expect(&first).to_owned();
        std::thread::spawn(move || log.for_each(drop));
        Self { address, process }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}
