//! Asking a server for verdicts.

use std::time::Duration;

use anyhow::Result;
use futures_util::{StreamExt, stream};
use proofhouse_proto::Client;
use proofhouse_verifier::{Check, Refusal, Verdict};

use super::connect::Server;
use crate::cli::io::Progress;

/// Enough to keep a server busy, and far below what it will queue.
const MAX_IN_FLIGHT: usize = 2048;

pub async fn check(server: &Server, checks: &[Result<Check, Refusal>]) -> Result<Vec<Verdict>> {
    // Keepalives detect a dead connection, so a long chain may take as long as it needs.
    let client = Client::of(server.connect().await?, Duration::MAX);
    let progress = Progress::counting("checking", checks.len() as u64);
    let verdict = async |check: &Result<Check, Refusal>| match check {
        Ok(check) => client.verify(check).await,
        Err(refusal) => Verdict::Refused(refusal.clone()),
    };
    let verdicts = stream::iter(checks).map(verdict).buffered(MAX_IN_FLIGHT);
    Ok(verdicts.inspect(|_| _ = progress.add(1)).collect().await)
}
