//! Other projects' implementations of the same work, each timed from a check's bytes to its verdict.

use crate::PlainVerdict;
use fips204::traits::{SerDes as _, Verifier as _};
use fips205::traits::{SerDes as _, Verifier as _};
use p3_keccak::{KeccakF, VECTOR_LEN};
use p3_symmetric::Permutation;
use proofhouse_kernels::{Signed, reference};
use proofhouse_ledger::SignatureEntry;
use proofhouse_verifier::hash::sha3_256;
use proofhouse_verifier::rules::chain::{ChainClaim, STEP};
use proofhouse_verifier::rules::signature::SignatureClaim;
use proofhouse_verifier::{Check, Digest, Scheme, Verdict};

use super::error::{Result, ensure_correct};
use super::timing::{RunTime, TimeBudget};
use crate::plain::parameter_set;
use crate::results::Time;

/// Another project's implementation. It must be given only checks of the kinds that it supports.
#[derive(Clone, Copy)]
pub struct Peer {
    pub name: &'static str,
    judge: fn(&[Check]) -> Vec<bool>,
}

/// The plain rules are built on these three crates, so they are how those crates are timed.
pub const SHA3: Peer = Peer { name: "sha3", judge: |checks| checks.iter().map(plainly).collect() };
pub const ML_DSA: Peer = Peer { name: "ml-dsa", ..SHA3 };
pub const SLH_DSA: Peer = Peer { name: "slh-dsa", ..SHA3 };

pub const KECCAK_ASM: Peer = Peer { name: "keccak-asm", judge: |checks| chains(checks).map(keccak_asm).collect() };
pub const P3_KECCAK: Peer = Peer { name: "p3-keccak", judge: p3_keccak };
pub const LIBCRUX: Peer = Peer { name: "libcrux-ml-dsa", judge: |checks| signatures(checks, libcrux) };
#[cfg(feature = "aws-lc")]
pub const AWS_LC: Peer = Peer { name: "aws-lc-rs", judge: |checks| signatures(checks, aws_lc) };

/// The crates that the ledger itself uses.
pub const FIPS204: Peer = Peer { name: "fips204", judge: |checks| signatures(checks, fips) };
pub const FIPS205: Peer = Peer { name: "fips205", ..FIPS204 };
pub const LEDGER: Peer = Peer { name: "fips204+fips205", ..FIPS204 };
/// The quickest library for each half of a dual signature.
pub const BEST_DUAL: Peer = Peer { name: "libcrux+slh-dsa", judge: |checks| signatures(checks, libcrux_or_slh_dsa) };

impl Peer {
    /// The peer's time per unit, where the checks are `count` units. `is_valid` gives each check's expected verdict.
    pub fn time(
        self,
        budget: TimeBudget,
        count: u64,
        checks: &[Check],
        is_valid: impl Fn(usize) -> bool,
    ) -> Result<Time> {
        budget.time(count, || self.run(checks, &is_valid))
    }

    /// One run.
    pub fn run(self, checks: &[Check], is_valid: impl Fn(usize) -> bool) -> Result<RunTime> {
        let (verdicts, run_time) = RunTime::of(|| (self.judge)(checks));
        ensure_correct(verdicts.into_iter().eq((0..checks.len()).map(is_valid)), self.name).map(|()| run_time)
    }
}

type Sha3 = fn(&[u8]) -> Digest;

/// Libraries that only hash, for workloads that have no rule to apply.
pub const HASHERS: [(&str, Sha3); 2] =
    [(SHA3.name, sha3_256), (KECCAK_ASM.name, |message| keccak_asm::Sha3_256::digest(message).into())];

fn plainly(check: &Check) -> bool {
    check.judge_plainly() == Verdict::Valid
}

fn chains(checks: &[Check]) -> impl Iterator<Item = &ChainClaim> {
    checks.iter().filter_map(|check| if let Check::Chain(claim) = check { Some(claim) } else { None })
}

/// What one step hashes.
fn step_message(value: &Digest) -> [u8; 50] {
    let mut message = [0; 50];
    message[..18].copy_from_slice(&STEP.prefix::<18>());
    message[18..].copy_from_slice(value);
    message
}

fn keccak_asm(claim: &ChainClaim) -> bool {
    let step = |value, _| keccak_asm::Sha3_256::digest(step_message(&value)).into();
    (0..claim.steps).fold(claim.value, step) == claim.head
}

/// Sorts the chains by length, and hashes those of similar length together, one in each SIMD lane.
fn p3_keccak(checks: &[Check]) -> Vec<bool> {
    let mut by_length: Vec<_> = chains(checks).copied().enumerate().collect();
    by_length.sort_by_key(|(_, claim)| claim.steps);
    let mut verdicts = vec![false; checks.len()];
    for lanes in by_length.chunks_mut(VECTOR_LEN) {
        for step in 0..lanes[lanes.len() - 1].1.steps {
            let mut state = [[0; VECTOR_LEN]; 25];
            state[16] = [1 << 63; VECTOR_LEN];
            for (lane, (_, claim)) in lanes.iter().enumerate() {
                let mut padded = [0; 56];
                padded[..50].copy_from_slice(&step_message(&claim.value));
                padded[50] = 0x06;
                for (words, bytes) in state.iter_mut().zip(padded.as_chunks().0) {
                    words[lane] = u64::from_le_bytes(*bytes);
                }
            }
            KeccakF.permute_mut(&mut state);
            for (lane, (_, claim)) in lanes.iter_mut().enumerate().filter(|(_, (_, claim))| step < claim.steps) {
                for (bytes, words) in claim.value.as_chunks_mut().0.iter_mut().zip(&state) {
                    *bytes = words[lane].to_le_bytes();
                }
            }
        }
        for (index, claim) in lanes {
            verdicts[*index] = claim.value == claim.head;
        }
    }
    verdicts
}

/// Judges signatures with `verify`, which gives `None` for input that it cannot decode.
fn signatures(checks: &[Check], verify: fn(Scheme, Signed<'_>) -> Option<bool>) -> Vec<bool> {
    let holds = |scheme, signed: Signed<'_>| verify(scheme, signed) == Some(true);
    let judge = |check: &Check| match check {
        Check::Signature(check) => {
            let SignatureClaim { scheme, public_key: key, context, message } = &check.claim;
            holds(*scheme, Signed { key, context, message, signature: &check.signature })
        }
        Check::Authorization(check) => check.signatures.iter().all(|entry| {
            let key = &check.claim.policy.keys[usize::from(entry.key_index)].key;
            let claim = &check.claim;
            holds(
                entry.scheme.into(),
                Signed { key, context: &claim.context, message: &claim.message, signature: &entry.signature },
            )
        }),
        // Any other kind is the plain rules, with this library for their signatures.
        _ => {
            let verifies =
                |SignatureEntry { scheme, key, signature, .. }: SignatureEntry<'_>, context: &[u8], message: &[u8]| {
                    holds(scheme, Signed { key, context, message, signature })
                };
            check.verdict(verifies) == Verdict::Valid
        }
    };
    checks.iter().map(judge).collect()
}

fn libcrux(scheme: Scheme, Signed { key, context, message, signature }: Signed<'_>) -> Option<bool> {
    use libcrux_ml_dsa::{MLDSASignature, MLDSAVerificationKey, ml_dsa_44, ml_dsa_65, ml_dsa_87};
    macro_rules! verify {
        ($set:ident) => {{
            let key = MLDSAVerificationKey::new(key.try_into().ok()?);
            Some($set::verify(&key, message, context, &MLDSASignature::new(signature.try_into().ok()?)).is_ok())
        }};
    }
    match scheme {
        Scheme::MlDsa44 => verify!(ml_dsa_44),
        Scheme::MlDsa65 => verify!(ml_dsa_65),
        Scheme::MlDsa87 => verify!(ml_dsa_87),
        _ => None,
    }
}

fn libcrux_or_slh_dsa(scheme: Scheme, signed: Signed<'_>) -> Option<bool> {
    libcrux(scheme, signed).or_else(|| Some(reference::verify(parameter_set(scheme), signed)))
}

#[cfg(feature = "aws-lc")]
fn aws_lc(_: Scheme, Signed { key, context, message, signature }: Signed<'_>) -> Option<bool> {
    use aws_lc_rs::signature::{ML_DSA_44, ParsedPublicKey, PqdsaVerifier};
    let verifier = PqdsaVerifier::new(&ParsedPublicKey::new(&ML_DSA_44, key).ok()?).ok()?;
    Some(verifier.verify_with_context(message, context, signature).is_ok())
}

fn fips(scheme: Scheme, Signed { key, context, message, signature }: Signed<'_>) -> Option<bool> {
    macro_rules! verify {
        ($key:ty) => {
            Some(<$key>::try_from_bytes(key.try_into().ok()?).ok()?.verify(
                message,
                signature.try_into().ok()?,
                context,
            ))
        };
    }
    match scheme {
        Scheme::MlDsa44 => verify!(fips204::ml_dsa_44::PublicKey),
        Scheme::SlhDsa128f => verify!(fips205::slh_dsa_sha2_128f::PublicKey),
        Scheme::SlhDsa128s => verify!(fips205::slh_dsa_sha2_128s::PublicKey),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::measure::{MeasureError, checks};

    #[test]
    fn a_wrong_verdict_ends_the_run() {
        let mut checks = checks::make(checks::chain, 0, 11);
        let once = TimeBudget::new(0.0, 0.0);
        checks::forge(&mut checks[4]);
        for peer in [SHA3, KECCAK_ASM, P3_KECCAK] {
            assert!(peer.time(once, 1, &checks, |index| index != 4).is_ok());
            assert!(
                matches!(peer.time(once, 1, &checks, |_| true), Err(MeasureError::Wrong(name)) if name == peer.name)
            );
        }
    }
}
