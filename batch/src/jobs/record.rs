//! A job's metadata: everything that is known of it except its checks.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::ops::Add;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use proofhouse_ledger::AuthEntry;
use proofhouse_ledger::Work as LedgerWork;
use proofhouse_ledger::rules::transaction::TransactionCheck;
use proofhouse_verifier::{Check, Digest, Scheme};

use super::history::{Details, History};
use super::types::{Job, JobSpec, Name, State};
use crate::schedule::{Decision, Kind, Request, Work};

/// Numbers the submissions of jobs in order of arrival. A job that is submitted again gets a new number, so that work on
/// the old submission cannot end the new one.
pub(super) type Attempt = i64;

/// The key under which a job's evidence, its encoded checks, is stored.
pub(super) type EvidenceId = [u8; 16];

/// The greater is judged first: by priority, and then by the earlier deadline.
pub(super) type Urgency = (u32, Option<Reverse<SystemTime>>);

/// What is stored for a job, apart from its state and its checks.
#[derive(Clone)]
pub(super) struct JobRecord {
    pub spec: JobSpec,
    /// A hash of the encoded checks. It identifies a repeated submission, and is also their checksum.
    pub fingerprint: Digest,
    pub arrived: SystemTime,
    pub evidence: EvidenceId,
    pub size: JobSize,
    pub is_judged: bool,
    /// How many earlier server processes died while working on this job.
    pub interruptions: u32,
}

impl JobRecord {
    pub fn may_share_a_bundle(&self, other: &Self) -> bool {
        self.spec.client == other.spec.client || !(self.spec.private || other.spec.private)
    }

    /// The job as it is when it is queued.
    pub fn queued(&self, attempt: Attempt) -> Job {
        let Self { spec: JobSpec { client, id, feed, deadline, priority, .. }, arrived, size, .. } = self.clone();
        let details = Details {
            arrived: Some(arrived),
            bytes: size.bytes,
            claims: size.claims,
            priority,
            deadline,
            ..Details::default()
        };
        Job { details, ..Job::new(attempt, client, id, feed, State::Queued) }
    }

    pub fn urgency(&self) -> Urgency {
        (self.spec.priority, self.spec.deadline.map(Reverse))
    }

    pub fn request(&self, id: Attempt) -> Request {
        let JobSpec { feed, deadline, priority, exclusive, .. } = &self.spec;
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

/// Converts a time to the scheduler's form.
pub(super) fn seconds(time: SystemTime) -> f64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs_f64()
}

/// The inverse of [`seconds`].
pub(super) fn time(seconds: f64) -> Option<SystemTime> {
    SystemTime::UNIX_EPOCH.checked_add(Duration::try_from_secs_f64(seconds).ok()?)
}

/// What a job counts for against the limits.
///
/// `bytes` covers all its checks. The other fields cover the checks that passed the precheck until the job is judged, and
/// only the valid checks after that.
#[derive(Clone, Copy, Default)]
pub(super) struct JobSize {
    pub bytes: u64,
    pub claims: u64,
    pub claim_bytes: u64,
    pub hashes: u64,
    pub work: Work,
}

impl Add for JobSize {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            bytes: self.bytes + other.bytes,
            claims: self.claims + other.claims,
            claim_bytes: self.claim_bytes + other.claim_bytes,
            hashes: self.hashes.saturating_add(other.hashes),
            work: self.work + other.work,
        }
    }
}

/// The work that a check adds to a bundle, given its hashes. `batches` has the roots of the batches whose signatures are counted.
pub(super) fn work(check: &Check, hashes: u64, batches: &mut HashSet<Digest>) -> Work {
    /// ML-DSA is mostly arithmetic, which its hashes do not count. It takes about as long to prove as this many.
    const LATTICE_HASHES: u64 = 1000;
    let (kind, hashes) = match check {
        Check::Chain(_) | Check::Settlement(_) => (Kind::Chains, hashes),
        Check::Transaction(TransactionCheck { member: Some(member), .. }) if !batches.insert(member.place.root) => {
            (Kind::Trees, member.path.len() as u64)
        }
        Check::Signature(_)
        | Check::Authorization(_)
        | Check::Batch(_)
        | Check::Transaction(_)
        | Check::Quorum(_)
        | Check::AuthRoot(_) => {
            let entries = match check.work() {
                Ok(LedgerWork::Signatures(signatures) | LedgerWork::Member { signatures, .. }) => signatures.entries,
                Ok(LedgerWork::Outcomes { entries, .. }) => entries.iter().filter_map(AuthEntry::to_verify).collect(),
                _ => Vec::new(),
            };
            let lattice = entries.iter().filter(|entry| entry.scheme == Scheme::MlDsa44).count();
            (Kind::Signatures, hashes + LATTICE_HASHES * lattice as u64)
        }
        // Its leaf is public, so only its path is proved.
        Check::Inclusion(check) => (Kind::Trees, check.path.len() as u64),
        Check::Storage(_) | Check::Log(_) | Check::Cohort(_) | Check::State(_) | Check::Share(_) => {
            (Kind::Trees, hashes)
        }
    };
    // Even a check with no hashes needs a proof, and so the fixed cost of its kind.
    Work::of(kind, hashes.max(1))
}

/// What is stored with a job's end.
pub(super) struct Epilogue {
    pub attempt: Attempt,
    pub decision: Option<Arc<Decision>>,
    pub history: History,
}

/// A job in a bundle that is being proved.
pub(super) struct BundleMember {
    pub attempt: Attempt,
    pub id: Name,
    pub feed: Name,
    pub evidence: EvidenceId,
    pub fingerprint: Digest,
    pub size: JobSize,
}

#[cfg(test)]
mod tests {
    use proofhouse_bench::Workload;

    use super::*;

    /// ML-DSA takes about a tenth of SLH-DSA's time to prove, but has about a sixtieth of its hashes.
    #[test]
    fn lattice_signatures_are_forecast_by_their_arithmetic() {
        let mut workload = Workload::new(1);
        let [lattice, hash_based] = [Scheme::MlDsa44, Scheme::SlhDsa128f].map(|scheme| {
            let signer = workload.signer(scheme);
            let check = workload.signature(&signer);
            work(&check, check.hashes().unwrap(), &mut HashSet::new()).hashes(Kind::Signatures)
        });
        assert!((5..20).contains(&(hash_based / lattice)), "{lattice} and {hash_based}");
    }

    #[test]
    fn a_batchs_signatures_are_forecast_once() {
        let (members, batches) = (Workload::new(1).batch(3), &mut HashSet::new());
        let forecast =
            members.iter().map(|check| work(check, check.hashes().unwrap(), batches).hashes(Kind::Signatures) > 0);
        assert_eq!(Vec::from_iter(forecast), [true, false, false]);
    }
}
