//! Other projects' code at the same work, each from a check's bytes to its verdict.

use fips204::traits::{SerDes as _, Verifier as _};
use fips205::traits::{SerDes as _, Verifier as _};
use p3_keccak::{KeccakF, VECTOR_LEN};
use p3_symmetric::Permutation;
use proofhouse_kernels::Signed;
use proofhouse_verifier::rules::chain::{CHAIN, ChainClaim};
use proofhouse_verifier::{Check, Digest, Scheme, Verdict};

use super::timing::{Lap, Pace};
use super::{Result, expect_right};
use crate::results::Time;

/// A peer is given only checks of the kinds that it knows.
#[derive(Clone, Copy)]
pub struct Peer {
    pub name: &'static str,
    judge: fn(&[Check]) -> Vec<bool>,
}

/// The plain rules are written on these three crates.
pub const SHA3: Peer = Peer { name: "sha3", judge: |checks| checks.iter().map(plainly).collect() };
pub const ML_DSA: Peer = Peer { name: "ml-dsa", ..SHA3 };
pub const SLH_DSA: Peer = Peer { name: "slh-dsa", ..SHA3 };

pub const KECCAK_ASM: Peer = Peer { name: "keccak-asm", judge: |checks| chains(checks).map(keccak_asm).collect() };
pub const P3_KECCAK: Peer = Peer { name: "p3-keccak", judge: p3_keccak };
pub const LIBCRUX: Peer = Peer { name: "libcrux-ml-dsa", judge: |checks| signatures(checks, libcrux) };
#[cfg(feature = "aws-lc")]
pub const AWS_LC: Peer = Peer { name: "aws-lc-rs", judge: |checks| signatures(checks, aws_lc) };

/// What the ledger uses.
pub const FIPS204: Peer = Peer { name: "fips204", judge: |checks| signatures(checks, fips) };
pub const FIPS205: Peer = Peer { name: "fips205", ..FIPS204 };
pub const LEDGER: Peer = Peer { name: "fips204+fips205", ..FIPS204 };

impl Peer {
    /// Its time for each of `count` units. `is_valid` is the truth about each check.
    pub fn time(self, pace: Pace, count: u64, checks: &[Check], is_valid: impl Fn(usize) -> bool) -> Result<Time> {
        pace.time(count, || {
            let (verdicts, lap) = Lap::of(|| (self.judge)(checks));
            expect_right(verdicts.into_iter().eq((0..checks.len()).map(&is_valid)), self.name).map(|()| lap)
        })
    }
}

fn plainly(check: &Check) -> bool {
    check.judge_plainly() == Verdict::Valid
}

fn chains(checks: &[Check]) -> impl Iterator<Item = &ChainClaim> {
    checks.iter().filter_map(|check| if let Check::Chain(claim) = check { Some(claim) } else { None })
}

/// What one step hashes.
fn step_message(value: &Digest) -> [u8; 50] {
    let mut message = [0; 50];
    message[..18].copy_from_slice(&CHAIN.prefix);
    message[18..].copy_from_slice(value);
    message
}

fn keccak_asm(claim: &ChainClaim) -> bool {
    let step = |value, _| keccak_asm::Sha3_256::digest(step_message(&value)).into();
    (0..claim.steps).fold(claim.value, step) == claim.head
}

/// Chains of like length go side by side, one a lane.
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
        lanes.iter().for_each(|(index, claim)| verdicts[*index] = claim.value == claim.head);
    }
    verdicts
}

/// `verify` gives `None` for what it cannot even decode. A check that has no signature is left to the plain rule.
fn signatures(checks: &[Check], verify: fn(Scheme, Signed<'_>) -> Option<bool>) -> Vec<bool> {
    let holds = |scheme, signed: Signed<'_>| verify(scheme, signed) == Some(true);
    let judge = |check: &Check| match check {
        Check::Signature(check) => {
            let (claim, signature) = (&check.claim, &check.signature);
            let (key, context, message) = (&claim.public_key, &claim.context, &claim.message);
            holds(claim.scheme, Signed { key, context, message, signature })
        }
        Check::Authorization(check) => check.signatures.iter().all(|leg| {
            let (key, signature) = (&check.claim.policy.keys[usize::from(leg.key_index)].key, &leg.signature);
            holds(
                leg.scheme.into(),
                Signed { key, context: &check.claim.context, message: &check.claim.message, signature },
            )
        }),
        other => plainly(other),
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
        let (mut checks, once) = (checks::make(checks::chain, 0, 11), Pace::new(0.0, 0.0));
        checks::forge(&mut checks[4]);
        for peer in [SHA3, KECCAK_ASM, P3_KECCAK] {
            assert!(peer.time(once, 1, &checks, |index| index != 4).is_ok());
            assert!(
                matches!(peer.time(once, 1, &checks, |_| true), Err(MeasureError::Wrong(name)) if name == peer.name)
            );
        }
    }
}
