//! NATS on loopback.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use tempfile::TempDir;

use super::{Process, free_ports, proofhouse};

/// A worker of one thread, with the shortest lease.
pub fn worker(url: &str) -> Process {
    let options = ["worker", "--threads", "1", "--lease", "1s", "--nats", url];
    Process(proofhouse().args(options).stderr(Stdio::null()).spawn().unwrap())
}

/// NATS on loopback with an empty store, until it is dropped.
pub struct Nats {
    pub port: String,
    pub process: Process,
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
        Ok(Self { port, process, _store: None })
    }
}

/// Three nodes of NATS, which keep their data when they restart.
pub struct NatsCluster {
    pub nodes: [Option<Nats>; 3],
    ports: [String; 6],
    store: TempDir,
}

impl NatsCluster {
    pub fn start() -> std::io::Result<Self> {
        let mut cluster = Self { nodes: Default::default(), ports: free_ports(), store: TempDir::new()? };
        (0..3).try_for_each(|node| cluster.restart(node))?;
        Ok(cluster)
    }

    pub fn restart(&mut self, node: usize) -> std::io::Result<()> {
        self.nodes[node] = None;
        let routes = Vec::from_iter(self.ports[3..].iter().map(|port| format!("nats://127.0.0.1:{port}")));
        let (mut command, name) = (Command::new("nats-server"), format!("node-{node}"));
        command.args(["-js", "-a", "127.0.0.1", "-p", &self.ports[node], "-n", &name, "--cluster_name", "test"]);
        command
            .args(["--cluster", &routes[node], "--routes", &routes.join(","), "-sd"])
            .arg(self.store.path().join(name));
        Nats::run(&mut command).map(|nats| self.nodes[node] = Some(nats))
    }

    pub fn url(&self) -> String {
        Vec::from_iter(self.ports[..3].iter().map(|port| format!("127.0.0.1:{port}"))).join(",")
    }
}
