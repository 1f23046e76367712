//! The `proofhouse` binary: a command line and a gRPC server, both thin.

mod allocator;
mod cli;
mod codec;
mod server;

use std::io::ErrorKind;
use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    // SAFETY: no thread has been started yet.
    #[allow(unsafe_code)]
    unsafe {
        allocator::keep_freed_memory();
    }
    let status = cli::Cli::parse().run().unwrap_or_else(|error| {
        // A reader that has seen enough, as `head` does, needs no message.
        if error.downcast_ref::<std::io::Error>().is_none_or(|error| error.kind() != ErrorKind::BrokenPipe) {
            eprintln!("error: {}", cli::printable(&format!("{error:#}")));
        }
        cli::Status::Refused
    });
    ExitCode::from(status as u8)
}
