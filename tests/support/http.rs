//! A server's plain HTTP routes.

use std::io::{Read, Write};
use std::time::{Duration, Instant};

use super::Server;

pub struct Answer {
    pub status: u16,
    pub head: String,
    pub body: String,
}

impl Server {
    /// `start` is the method and the path, and each of `headers` ends in CRLF.
    pub fn ask(&self, start: &str, headers: &str) -> Answer {
        let (mut connection, mut response) = (std::net::TcpStream::connect(&self.address).unwrap(), String::new());
        // With version 1.0, no body comes in chunks.
        write!(connection, "{start} HTTP/1.0\r\n{headers}\r\n").unwrap();
        connection.read_to_string(&mut response).unwrap();
        let (head, body) = response.split_once("\r\n\r\n").unwrap();
        Answer { status: head[9..12].parse().unwrap(), head: head.into(), body: body.into() }
    }

    pub fn get(&self, path: &str) -> Answer {
        self.ask(&format!("GET {path}"), "host: localhost\r\n")
    }

    /// The answer, once it has this text.
    pub fn get_until(&self, path: &str, text: &str) -> Answer {
        let started = Instant::now();
        loop {
            let answer = self.get(path);
            if answer.body.contains(text) {
                return answer;
            }
            assert!(started.elapsed() < Duration::from_secs(120), "{path} never had {text}: {}", answer.body);
            std::thread::sleep(Duration::from_millis(50));
        }
    }
}
