//! The time by which a proof must be made.

use std::time::{Duration, SystemTime};

use anyhow::{Context as _, Result, ensure};

pub const PASSED: &str = "the deadline passed before the proof was made";

/// Reads a span from now, or a time.
pub fn parse(text: &str) -> Result<SystemTime> {
    let from_now = humantime::parse_duration(text).ok().and_then(|span| SystemTime::now().checked_add(span));
    from_now
        .or_else(|| humantime::parse_rfc3339(text).ok())
        .context("expected a span such as 90s, or a time in UTC such as 2027-01-31T12:00:00Z")
}

pub fn time_left(deadline: Option<SystemTime>) -> Duration {
    deadline.map_or(Duration::MAX, |deadline| deadline.duration_since(SystemTime::now()).unwrap_or_default())
}

pub fn has_passed(deadline: Option<SystemTime>) -> bool {
    time_left(deadline).is_zero()
}

pub fn ensure_not_passed(deadline: Option<SystemTime>) -> Result<()> {
    ensure!(!has_passed(deadline), PASSED);
    Ok(())
}
