//! Records the commit that the binary is built from, for profiles.

use std::process::Command;

fn git(arguments: &[&str]) -> Option<String> {
    let output = Command::new("git").args(arguments).output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

fn main() {
    println!(
        "cargo::rerun-if-changed={}",
        git(&["rev-parse", "--git-path", "logs/HEAD"]).as_deref().unwrap_or("build.rs")
    );
    println!("cargo::rustc-env=PROOFHOUSE_COMMIT={}", git(&["rev-parse", "HEAD"]).as_deref().unwrap_or("unknown"));
}
