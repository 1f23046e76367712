//! Records what the binary is built from and with, for benchmarks and profiles.

use std::process::Command;
use std::{env, fs};

fn output(program: &str, arguments: &[&str]) -> Option<String> {
    let output = Command::new(program).args(arguments).output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// A packaged crate has no repository, and may lie inside someone else's. Cargo leaves its commit in this file.
fn packaged_commit() -> Option<String> {
    let record = fs::read_to_string(".cargo_vcs_info.json").ok()?;
    record.split('"').skip_while(|&word| word != "sha1").nth(2).map(Into::into)
}

fn main() {
    let history = output("git", &["rev-parse", "--git-path", "logs/HEAD"]);
    println!("cargo::rerun-if-changed={}", history.as_deref().unwrap_or("build.rs"));
    let facts = [
        ("COMMIT", packaged_commit().or_else(|| output("git", &["rev-parse", "HEAD"]))),
        ("COMPILER", env::var("RUSTC").ok().and_then(|rustc| output(&rustc, &["--version"]))),
        ("TARGET", env::var("TARGET").ok()),
        ("PROFILE", env::var("PROFILE").ok()),
        ("FLAGS", env::var("CARGO_ENCODED_RUSTFLAGS").ok().map(|flags| flags.replace('\x1f', " "))),
    ];
    for (name, fact) in facts {
        println!("cargo::rustc-env=PROOFHOUSE_{name}={}", fact.as_deref().unwrap_or("unknown"));
    }
}
