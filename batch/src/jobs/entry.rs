//! What the board and the store know of a job, which is all but its checks.

use std::ops::Add;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use proofhouse_verifier::proof::segments::Load;
use proofhouse_verifier::{Check, Digest, Verdict};

use super::store::Evidence;
use super::{Name, Terms};
use crate::schedule::{Kind, Request, Work};

/// One submission of a job, in the order of arrival. A job that is submitted again gets a new one, so that work on the
/// old cannot end the new.
pub(super) type Attempt = i64;

/// What is known of a job besides its state.
#[derive(Clone)]
pub(super) struct Entry {
    pub terms: Terms,
    /// A hash of the checks as they were sent, which tells a repeat from another job, and is their checksum.
    pub fingerprint: Digest,
    pub arrived: SystemTime,
    pub evidence: Evidence,
    pub size: Size,
    pub is_judged: bool,
    /// How often the process had ended while working on it, when this process started.
    pub interruptions: u32,
}

impl Entry {
    pub fn may_share_a_bundle(&self, other: &Self) -> bool {
        self.terms.client == other.terms.client || !(self.terms.private || other.terms.private)
    }

    pub fn request(&self, id: Attempt) -> Request {
        let Terms { feed, deadline, priority, exclusive, .. } = &self.terms;
        Request {
            id,
            feed: feed.into(),
            work: self.size.work,
            worth: (*priority).into(),
            arrived: seconds(self.arrived),
            due: deadline.map_or(f64::INFINITY, seconds),
            exclusive: *exclusive,
        }
    }
}

/// A time as the scheduler has it.
pub(super) fn seconds(time: SystemTime) -> f64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs_f64()
}

/// The inverse of [`seconds`].
pub(super) fn time(seconds: f64) -> Option<SystemTime> {
    SystemTime::UNIX_EPOCH.checked_add(Duration::try_from_secs_f64(seconds).ok()?)
}

/// `bytes` are of all of a job's checks. The rest counts every hashed check until the verdicts are known, and then the valid ones.
#[derive(Clone, Copy, Default)]
pub(super) struct Size {
    pub bytes: u64,
    pub claims: u64,
    pub claim_bytes: u64,
    pub hashes: u64,
    pub work: Work,
    pub load: Load,
}

impl Add for Size {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            bytes: self.bytes + other.bytes,
            claims: self.claims + other.claims,
            claim_bytes: self.claim_bytes + other.claim_bytes,
            hashes: self.hashes.saturating_add(other.hashes),
            work: self.work + other.work,
            load: self.load + other.load,
        }
    }
}

/// What a check of this many hashes and this load adds to a bundle's time.
pub(super) fn work(check: &Check, hashes: u64, load: Load) -> Work {
    /// About those of a SHA-256 compression.
    const GATES_PER_HASH: u64 = 24_000;
    let (kind, hashes) = match check {
        Check::Chain(_) | Check::Settlement(_) => (Kind::Chains, hashes),
        // Most of ML-DSA's circuit is arithmetic, which its hashes do not count.
        Check::Signature(_) | Check::Authorization(_) | Check::Batch(_) => {
            (Kind::Signatures, load.gates / GATES_PER_HASH)
        }
        // Its leaf is public, so only its path is proved.
        Check::Inclusion(check) => (Kind::Trees, check.path.len() as u64),
        Check::Storage(_) | Check::Log(_) | Check::Cohort(_) | Check::State(_) => (Kind::Trees, hashes),
    };
    // Even a check with no hashes needs a proof, and so the fixed cost of its kind.
    Work::of(kind, hashes.max(1))
}

/// A job in a bundle that is being proved.
pub(super) struct Member {
    pub attempt: Attempt,
    pub feed: Name,
    pub evidence: Evidence,
    pub fingerprint: Digest,
    pub size: Size,
    pub verdicts: Arc<[Verdict]>,
}

#[cfg(test)]
mod tests {
    use proofhouse_bench::Workload;
    use proofhouse_verifier::Scheme;

    use super::*;

    /// They take about a tenth of the time to prove, but have about a sixtieth of the hashes.
    #[test]
    fn lattice_signatures_are_forecast_by_their_gates() {
        let mut workload = Workload::new(1);
        let [lattice, hash_based] = [Scheme::MlDsa44, Scheme::SlhDsa128f].map(|scheme| {
            let signer = workload.signer(scheme);
            let check = workload.signature(&signer);
            work(&check, check.hashes().unwrap(), check.load()).hashes(Kind::Signatures)
        });
        assert!((5..20).contains(&(hash_based / lattice)), "{lattice} and {hash_based}");
    }
}
