//! The verifier for C, and for whatever can call C. `proofhouse.h` is generated from this file.

#![allow(unsafe_code)]

use std::ffi::c_char;
use std::{ptr, slice};

use proofhouse_proto::serialized;
use proofhouse_verifier::{Coverage, Verdict, VerifiedBundle};

/// The room for a reason, with its final zero.
pub const PROOFHOUSE_REASON_BYTES: usize = 252;
/// A server's default limit on one check's hashes.
pub const PROOFHOUSE_MAX_CHECK_HASHES: u64 = 16777216;
const _: () = assert!(PROOFHOUSE_MAX_CHECK_HASHES == serialized::MAX_CHECK_HASHES);

/// None is zero, so compare an outcome and never take it for a truth value.
#[repr(u32)]
pub enum ProofhouseOutcome {
    /// The proof holds, the claim is proved, or the ledger's rule accepts the check.
    Valid = 1,
    /// The proof fails, or the ledger's rule rejects the claim or the check.
    Invalid = 2,
    /// There is no verdict, as the input is malformed, unsupported or past a limit. Never read it as invalid.
    Refused = 3,
    /// The bundle says nothing about the claim, which may still be valid.
    Unproved = 4,
}

/// An outcome, and why.
#[repr(C)]
pub struct ProofhouseVerdict {
    /// The outcome.
    pub outcome: ProofhouseOutcome,
    /// UTF-8 that ends in a zero. It is empty unless the outcome is invalid or refused.
    pub reason: [c_char; PROOFHOUSE_REASON_BYTES],
}

/// A serialized message of `proofhouse/v1/`.
#[repr(C)]
pub struct ProofhouseBytes {
    /// It may be null if the length is zero.
    pub data: *const u8,
    /// In bytes.
    pub length: usize,
}

/// Claims whose proof holds.
pub struct ProofhouseBundle(VerifiedBundle);

impl ProofhouseVerdict {
    fn new(outcome: ProofhouseOutcome, text: &str) -> Self {
        let (mut reason, text) = ([0; _], &text[..text.floor_char_boundary(PROOFHOUSE_REASON_BYTES - 1)]);
        reason.iter_mut().zip(text.bytes()).for_each(|(to, byte)| *to = byte as c_char);
        Self { outcome, reason }
    }
}

impl From<Verdict> for ProofhouseVerdict {
    fn from(verdict: Verdict) -> Self {
        let outcome = match verdict {
            Verdict::Valid => ProofhouseOutcome::Valid,
            Verdict::Invalid(_) => ProofhouseOutcome::Invalid,
            Verdict::Refused(_) => ProofhouseOutcome::Refused,
        };
        Self::new(outcome, verdict.reason())
    }
}

/// # Safety
///
/// Unless `count` is zero, `first` points to that many items, which outlive the slice and do not change.
unsafe fn items<'a, T>(first: *const T, count: usize) -> &'a [T] {
    // SAFETY: the caller's promise.
    if count == 0 { &[] } else { unsafe { slice::from_raw_parts(first, count) } }
}

/// Verifies a `Bundle`, and sets `*verified`. That is null unless the outcome is valid, and is for `proofhouse_bundle_free`.
///
/// # Safety
///
/// `bundle` points to `length` bytes, and `verified` is writable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn proofhouse_verify(
    bundle: *const u8,
    length: usize,
    verified: *mut *mut ProofhouseBundle,
) -> ProofhouseVerdict {
    // SAFETY: the caller's promise.
    let (made, verdict) = match serialized::verify(unsafe { items(bundle, length) }) {
        Ok(bundle) => (Box::into_raw(Box::new(ProofhouseBundle(bundle))), Verdict::Valid),
        Err(verdict) => (ptr::null_mut(), verdict),
    };
    // SAFETY: the caller's promise.
    unsafe { verified.write(made) };
    verdict.into()
}

/// What a bundle says about a `Claim` that you built from your own state. A null bundle proves nothing.
///
/// # Safety
///
/// `bundle` is null or has not been freed, and `claim` points to `length` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn proofhouse_covers(
    bundle: Option<&ProofhouseBundle>,
    claim: *const u8,
    length: usize,
) -> ProofhouseVerdict {
    // SAFETY: the caller's promise.
    let claim = unsafe { items(claim, length) };
    match bundle.map_or(Ok(Coverage::Unproved), |bundle| serialized::covers(&bundle.0, claim)) {
        Ok(Coverage::Proved) => Verdict::Valid.into(),
        Ok(Coverage::Unproved) => ProofhouseVerdict::new(ProofhouseOutcome::Unproved, ""),
        Ok(Coverage::Rejected(rule)) => Verdict::Invalid(rule).into(),
        Err(refusal) => Verdict::Refused(refusal).into(),
    }
}

/// How many claims a bundle has. A null bundle has none.
#[unsafe(no_mangle)]
pub extern "C" fn proofhouse_claim_count(bundle: Option<&ProofhouseBundle>) -> usize {
    bundle.map_or(0, |bundle| bundle.0.claims().len())
}

/// Frees a bundle, which may be null. No other call may be using it.
#[unsafe(no_mangle)]
pub extern "C" fn proofhouse_bundle_free(bundle: Option<Box<ProofhouseBundle>>) {
    drop(bundle);
}

/// Writes the verdict on each `Check`. One that takes more than `max_hashes` is refused. Many checks in one call are quicker.
///
/// # Safety
///
/// `checks` points to `count` messages, and `verdicts` to room for as many.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn proofhouse_judge(
    checks: *const ProofhouseBytes,
    count: usize,
    max_hashes: u64,
    verdicts: *mut ProofhouseVerdict,
) {
    // SAFETY: the caller's promise, for the list and for each message.
    let checks = unsafe { Vec::from_iter(items(checks, count).iter().map(|check| items(check.data, check.length))) };
    for (index, verdict) in (0..count).zip(serialized::judge(&checks, max_hashes)) {
        // SAFETY: the index is below `count`.
        unsafe { verdicts.add(index).write(verdict.into()) };
    }
}

/// Writes the data root of a Pulse's published body, if the outcome is valid. A blob that is too long is refused.
///
/// # Safety
///
/// `blob` points to `length` bytes, and `root` to room for 32.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn proofhouse_data_root(blob: *const u8, length: usize, root: *mut u8) -> ProofhouseVerdict {
    // SAFETY: the caller's promise, for both.
    let written =
        unsafe { serialized::data_root(items(blob, length)).map(|found| root.cast::<[u8; 32]>().write(found)) };
    written.map_or_else(Verdict::Refused, |()| Verdict::Valid).into()
}

/// cbindgen:ignore
#[cfg(target_arch = "wasm32")]
mod memory;
