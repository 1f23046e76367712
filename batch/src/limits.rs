//! The limits on what one service accepts.

use proofhouse_verifier::{Check, Refusal, RefusalKind, Verdict};

/// A check with the number of hashes that it takes, or the verdict that it got without any hashing.
pub type Prechecked = Result<(Check, u64), Verdict>;

/// Whatever exceeds a limit is refused before any work, with a message that names the limit's option. A hash is one
/// Keccak-f or one SHA-256 compression.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// One gRPC message, either way, and so one bundle.
    pub message_bytes: u64,
    /// The requests and replies of all calls, from their first bytes to their last.
    pub call_bytes: u64,
    /// Calls in progress.
    pub calls: u64,
    /// Open connections.
    pub connections: u64,
    /// One client's request messages in a second.
    pub requests_per_second: u64,
    /// One check or walk.
    pub check_hashes: u64,
    /// One request message, refused checks aside.
    pub request_hashes: u64,
    /// Checks waiting for a verdict.
    pub waiting_verdict_bytes: u64,
    /// The checks of one job, and of all the bundles that are being proved.
    pub job_bytes: u64,
    /// One job, and so one bundle.
    pub job_hashes: u64,
    /// How many jobs may wait to be proved.
    pub waiting_jobs: u64,
    /// Their checks.
    pub waiting_job_bytes: u64,
    /// The data directory.
    pub data_bytes: u64,
    /// Memory for proving.
    pub proving_bytes: u64,
}

impl Limits {
    /// The bytes allowed for each verdict in a response, which limits the checks in a request or job. Every valid check
    /// is at least this long.
    pub const VERDICT_BYTES: u64 = 64;

    /// The defaults for a machine, or a cgroup, with this much memory.
    pub const fn for_memory(bytes: u64) -> Self {
        Self {
            message_bytes: 64 << 20,
            call_bytes: if bytes / 4 < 2 << 30 { bytes / 4 } else { 2 << 30 },
            calls: 8192,
            connections: 512,
            requests_per_second: 100_000,
            check_hashes: 1 << 24,
            request_hashes: 1 << 30,
            waiting_verdict_bytes: 256 << 20,
            // A job's checks are in memory while it is proved.
            job_bytes: if bytes / 4 < 4 << 30 { bytes / 4 } else { 4 << 30 },
            job_hashes: 1 << 32,
            waiting_jobs: 1 << 18,
            waiting_job_bytes: 16 << 30,
            data_bytes: u64::MAX,
            proving_bytes: bytes / 2,
        }
    }

    pub(crate) fn room_for_waiting_jobs(&self) -> u64 {
        self.waiting_job_bytes.min(self.data_bytes / 2)
    }

    /// Each limit, with the name of its option.
    pub fn by_name(mut self) -> [(&'static str, u64); 14] {
        self.fields().map(|(name, limit)| (name, *limit))
    }

    /// The limit whose option has this name.
    pub fn named(&mut self, name: &str) -> Option<&mut u64> {
        self.fields().into_iter().find(|(known, _)| *known == name).map(|(_, limit)| limit)
    }

    fn fields(&mut self) -> [(&'static str, &mut u64); 14] {
        [
            ("max-message-bytes", &mut self.message_bytes),
            ("max-call-bytes", &mut self.call_bytes),
            ("max-calls", &mut self.calls),
            ("max-connections", &mut self.connections),
            ("max-requests-per-second", &mut self.requests_per_second),
            ("max-check-hashes", &mut self.check_hashes),
            ("max-request-hashes", &mut self.request_hashes),
            ("max-waiting-verdict-bytes", &mut self.waiting_verdict_bytes),
            ("max-job-bytes", &mut self.job_bytes),
            ("max-job-hashes", &mut self.job_hashes),
            ("max-waiting-jobs", &mut self.waiting_jobs),
            ("max-waiting-job-bytes", &mut self.waiting_job_bytes),
            ("max-data-bytes", &mut self.data_bytes),
            ("max-proving-bytes", &mut self.proving_bytes),
        ]
    }

    /// Applies the tests that need no hashing, in this order: the check is well formed, no such rule rejects it, and it
    /// is within `max-check-hashes`.
    pub fn precheck(&self, check: Result<Check, Refusal>) -> Prechecked {
        let check = check.map_err(Verdict::Refused)?;
        let hashes = check.hashes().map_err(Verdict::Invalid)?;
        self.allow_hashes(hashes).map_err(Verdict::Refused)?;
        Ok((check, hashes))
    }

    /// Refuses one check or walk of too many hashes.
    pub fn allow_hashes(&self, hashes: u64) -> Result<(), Refusal> {
        if hashes <= self.check_hashes {
            return Ok(());
        }
        Err(RefusalKind::Limit
            .because(format!("it takes {hashes} hashes, and max-check-hashes is {}", self.check_hashes)))
    }
}
