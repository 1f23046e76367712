//! The `proofhouse` binary: a command line and a gRPC server, both thin.

mod cli;
mod codec;
mod server;

use std::io::ErrorKind;
use std::process::ExitCode;

use clap::Parser;

/// Checks are allocated on one thread and freed on another, which the system allocator is slow at.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let status = cli::Cli::parse().run().unwrap_or_else(|error| {
        // A reader that has seen enough, as `head` does, needs no message.
        if error.downcast_ref::<std::io::Error>().is_none_or(|error| error.kind() != ErrorKind::BrokenPipe) {
            eprintln!("error: {}", cli::printable(&format!("{error:#}")));
        }
        cli::Status::Refused
    });
    ExitCode::from(status as u8)
}
