//! The verifier over serialized messages, which is all that a binding for another language needs.
//!
//! Nothing here unwinds. A panic would be a fault of ours and says nothing of the input, so it becomes a refusal.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;

use proofhouse_kernels::parallel;
use proofhouse_verifier::data::DataSquare;
use proofhouse_verifier::{
    Backend, Check, Claim, Coverage, Digest, Judge, Refusal, RefusalKind, Verdict, VerifiedBundle,
};
use prost::Name;

use crate::{Undecodable, decoding, v1};

/// A server's default limit on one check's hashes, which take several seconds.
pub const MAX_CHECK_HASHES: u64 = 1 << 24;

const CHECKS_PER_TASK: usize = 256;

static JUDGE: LazyLock<Judge> = LazyLock::new(|| Judge::new(Backend::detect()));

fn guarded<T>(work: impl FnOnce() -> T) -> Result<T, Refusal> {
    // The only state that outlives a call is the judge's caches, whose entries are inserted whole.
    catch_unwind(AssertUnwindSafe(work))
        .map_err(|_| RefusalKind::Unsupported.because("Proofhouse failed on this input"))
}

fn decode<M: Name + Default>(bytes: &[u8]) -> Result<M, Refusal> {
    decoding::decode(bytes).map_err(|error| match error {
        Undecodable::Malformed(reason) => RefusalKind::Malformed.because(format!("this is no {}: {reason}", M::NAME)),
        Undecodable::TooLarge(_) => RefusalKind::Limit.because(error.to_string()),
    })
}

/// Verifies a `Bundle`. The error is `Invalid` if its proof fails, and `Refused` if that could not be checked.
pub fn verify(bundle: &[u8]) -> Result<VerifiedBundle, Verdict> {
    let verify = || decode::<v1::Bundle>(bundle).map_err(Verdict::Refused)?.verify();
    guarded(verify).map_err(Verdict::Refused)?
}

/// What a bundle says about a `Claim`.
pub fn covers(bundle: &VerifiedBundle, claim: &[u8]) -> Result<Coverage, Refusal> {
    guarded(|| Ok(bundle.covers(&Claim::try_from(decode::<v1::Claim>(claim)?)?)))?
}

/// The verdict on each `Check`. One that takes more than `max_hashes` is refused.
pub fn judge(checks: &[&[u8]], max_hashes: u64) -> Vec<Verdict> {
    let admit = |bytes: &&[u8]| {
        let check = decode::<v1::Check>(bytes).and_then(Check::try_from).map_err(Verdict::Refused)?;
        match check.hashes().map_err(Verdict::Invalid)? {
            hashes if hashes <= max_hashes => Ok(check),
            hashes => Err(Verdict::Refused(
                RefusalKind::Limit.because(format!("the check takes {hashes} hashes, and the limit is {max_hashes}")),
            )),
        }
    };
    let judge = |checks: &[&[u8]]| {
        let admitted = parallel::map_chunks(checks, CHECKS_PER_TASK, |checks| checks.iter().map(admit).collect());
        let mut verdicts = JUDGE.judge(&Vec::from_iter(admitted.iter().flatten())).into_iter();
        Vec::from_iter(admitted.into_iter().filter_map(|check| check.err().or_else(|| verdicts.next())))
    };
    guarded(|| judge(checks)).unwrap_or_else(|refusal| vec![Verdict::Refused(refusal); checks.len()])
}

/// The data root of a Pulse's published body.
pub fn data_root(blob: &[u8]) -> Result<Digest, Refusal> {
    let root = guarded(|| DataSquare::new(Backend::detect(), blob).map(|square| square.data_root()))?;
    root.map_err(|error| RefusalKind::Limit.because(error.to_string()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_is_a_refusal() {
        assert_eq!(guarded(|| 7), Ok(7));
        assert_eq!(guarded(|| panic!("a fault")).unwrap_err().kind, RefusalKind::Unsupported);
    }
}
