//! A server's data directory, which is `data` in a working folder.

use std::fs;
use std::path::{Path, PathBuf};

use rusqlite::Connection;

use super::{Folder, Ran, Server, proofhouse};

pub const DATABASE: &str = "proofhouse.sqlite";

impl Folder {
    /// With the data that release 0.1.0 left after SIGTERM, nearly all of it in the log. Job `first` is bundle 1 of feed
    /// `shard-0`, and `waiting` is still to be proved there. On `shard-1`, `second` is bundle 1, `false` had no valid
    /// check, and `cancelled` was withdrawn.
    pub fn with_released_data() -> Self {
        let (folder, stored) = (Self::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/version-2"));
        fs::create_dir(folder.path("data")).unwrap();
        for name in [DATABASE, "proofhouse.sqlite-wal"] {
            folder.write(&format!("data/{name}"), fs::read(stored.join(name)).unwrap());
        }
        for name in ["first.jsonl", "waiting.jsonl"] {
            fs::copy(stored.join(name), folder.path(name)).unwrap();
        }
        folder
    }

    /// With a copy of this folder's database, and of no other file.
    pub fn with_its_database(&self) -> Self {
        let copy = Self::new();
        fs::create_dir(copy.path("data")).unwrap();
        fs::copy(self.path("data").join(DATABASE), copy.path("data").join(DATABASE)).unwrap();
        copy
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn serve(&self, options: &[&str]) -> Server {
        let serve = ["serve", "--listen", "127.0.0.1:0", "--data-dir", "data"];
        Server::run(proofhouse().current_dir(&self.0).args(serve).args(options))
    }

    /// A server that opens the data directory and then ends, as its port is taken.
    pub fn open_data(&self) -> Ran {
        let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        self.run(&format!("serve --data-dir data --listen {}", taken.local_addr().unwrap()))
    }

    pub fn run_on(&self, server: &Server, command: &str) -> Ran {
        self.run(&format!("{command} --server {}", server.address))
    }

    pub fn database(&self) -> Connection {
        Connection::open(self.path("data").join(DATABASE)).unwrap()
    }

    /// Flips one bit in the database's file, at each place where `bytes` start.
    pub fn flip(&self, bytes: &[u8]) {
        let mut file = fs::read(self.path("data").join(DATABASE)).unwrap();
        let places = Vec::from_iter((0..file.len()).filter(|&at| file[at..].starts_with(bytes)));
        assert!(!places.is_empty());
        places.into_iter().for_each(|at| file[at] ^= 1);
        fs::write(self.path("data").join(DATABASE), file).unwrap();
    }
}

#[cfg(unix)]
pub fn is_private(path: &Path) -> bool {
    std::os::unix::fs::PermissionsExt::mode(&path.metadata().unwrap().permissions()) & 0o077 == 0
}
