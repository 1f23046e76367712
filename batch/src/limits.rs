//! What one service will take on.

use proofhouse_verifier::{Check, Refusal, RefusalKind, Verdict};

/// Each limit is refused before any work, with a message that names its option. A hash is one Keccak-f or one SHA-256
/// compression.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// One gRPC message, either way, and so one bundle.
    pub message_bytes: u64,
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
    /// Jobs waiting to be proved.
    pub waiting_job_bytes: u64,
    /// Memory for proving.
    pub proving_bytes: u64,
}

impl Limits {
    /// What a check's verdict may take in a message, which bounds the checks of a request or a job. No valid check is smaller.
    pub const VERDICT_BYTES: u64 = 64;

    /// The defaults for a machine, or a cgroup, with this much memory.
    pub const fn for_memory(bytes: u64) -> Self {
        Self {
            message_bytes: 64 << 20,
            check_hashes: 1 << 24,
            request_hashes: 1 << 30,
            waiting_verdict_bytes: 256 << 20,
            // A job's checks are in memory while it is proved.
            job_bytes: if bytes / 4 < 4 << 30 { bytes / 4 } else { 4 << 30 },
            job_hashes: 1 << 26,
            waiting_job_bytes: 16 << 30,
            proving_bytes: bytes / 2,
        }
    }

    /// Each limit by the name of its option.
    pub fn by_name(mut self) -> [(&'static str, u64); 8] {
        self.places().map(|(name, limit)| (name, *limit))
    }

    /// The limit that has this option.
    pub fn named(&mut self, name: &str) -> Option<&mut u64> {
        self.places().into_iter().find(|(known, _)| *known == name).map(|(_, limit)| limit)
    }

    fn places(&mut self) -> [(&'static str, &mut u64); 8] {
        [
            ("max-message-bytes", &mut self.message_bytes),
            ("max-check-hashes", &mut self.check_hashes),
            ("max-request-hashes", &mut self.request_hashes),
            ("max-waiting-verdict-bytes", &mut self.waiting_verdict_bytes),
            ("max-job-bytes", &mut self.job_bytes),
            ("max-job-hashes", &mut self.job_hashes),
            ("max-waiting-job-bytes", &mut self.waiting_job_bytes),
            ("max-proving-bytes", &mut self.proving_bytes),
        ]
    }

    /// A check with the hashes that it takes, or the verdict that it gets with none. In order: it is malformed, a rule
    /// that needs no hashing rejects it, or it is past the limit.
    pub fn screen(&self, check: Result<Check, Refusal>) -> Result<(Check, u64), Verdict> {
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
