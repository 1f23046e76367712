//! The oracle for every verdict: the ledger's plain rules, with the `ml-dsa` and `slh-dsa` crates for signatures.

use proofhouse_kernels::{ParameterSet, Signed, reference};
use proofhouse_ledger::{Check, Scheme, SignatureEntry, Verdict};

/// Gives a check its verdict with none of Proofhouse's kernels.
pub trait PlainVerdict {
    /// The verdict.
    fn judge_plainly(&self) -> Verdict;
}

impl PlainVerdict for Check {
    fn judge_plainly(&self) -> Verdict {
        self.verdict(verifies)
    }
}

pub(crate) fn verifies(
    SignatureEntry { scheme, key, signature, .. }: SignatureEntry<'_>,
    context: &[u8],
    message: &[u8],
) -> bool {
    reference::verify(parameter_set(scheme), Signed { key, context, message, signature })
}

/// By name, so that the oracle does not share the verifier's table.
pub(crate) fn parameter_set(scheme: Scheme) -> ParameterSet {
    ParameterSet::ALL.into_iter().find(|set| set.name() == scheme.name()).expect("every scheme has a kernel")
}
