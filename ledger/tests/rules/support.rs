//! What the tests share.

use proofhouse_ledger::rules::authorization::{
    AuthorizationCheck, AuthorizationClaim, KeySignature, Policy, PublicKey,
};
use proofhouse_ledger::rules::batch::{BatchCheck, BatchClaim};
use proofhouse_ledger::rules::signature::{SignatureCheck, SignatureClaim};
use proofhouse_ledger::{Check, Scheme, Verdict};

/// The verdict, where a signature verifies if it starts with a zero.
pub fn verdict(check: &Check) -> Verdict {
    check.verdict(|entry, _, _| entry.signature[0] == 0)
}

/// Each change to a valid check, with the reason that it must be rejected for.
macro_rules! spoilt {
    ($kind:ident, $valid:expr, $check:ident: $($change:expr => $reason:literal),* $(,)?) => {{
        let valid = $valid;
        let changed = [$({
            #[allow(unused_assignments, reason = "a change may replace the whole check")]
            let Check::$kind(mut $check) = valid.clone() else { panic!("another kind") };
            $change;
            (Check::$kind($check), $reason)
        }),*];
        [(valid, "")].into_iter().chain(changed).collect::<Vec<_>>()
    }};
}

pub(crate) use spoilt;

/// An empty reason stands for a valid check. One that starts with `claim: ` must show without the evidence too.
pub fn assert_reasons(cases: &[(Check, &str)]) {
    assert_reasons_by(verdict, cases);
}

pub fn assert_reasons_by(verdict: fn(&Check) -> Verdict, cases: &[(Check, &str)]) {
    for (check, reason) in cases {
        let (verdict, in_claim) = (verdict(check), reason.strip_prefix("claim: "));
        let outcome = if reason.is_empty() { "valid" } else { "invalid" };
        assert!(
            verdict.outcome() == outcome && verdict.reason().contains(in_claim.unwrap_or(reason)),
            "{verdict:?} for {reason}"
        );
        assert_eq!(verdict.reason().is_empty(), reason.is_empty());
        assert_eq!(check.claim().unwrap().precheck().is_err(), in_claim.is_some(), "{reason}");
    }
}

pub fn signature(scheme: Scheme, message_bytes: usize) -> SignatureCheck {
    let (key_bytes, signature_bytes) = scheme.lengths();
    let claim = SignatureClaim {
        scheme,
        public_key: vec![0; key_bytes],
        context: vec![1; 10],
        message: vec![2; message_bytes],
    };
    SignatureCheck { claim, signature: vec![0; signature_bytes] }
}

/// One hash-based key and two lattice keys, all of which sign and two of which must.
pub fn authorization() -> AuthorizationCheck {
    let entry = |(key_index, scheme): (u8, Scheme)| {
        let (key, signature) = (vec![key_index; scheme.lengths().0], vec![0; scheme.lengths().1]);
        let scheme = scheme.try_into().unwrap();
        (PublicKey { scheme, key }, KeySignature { key_index, scheme, signature })
    };
    let (keys, signatures) = (0..).zip([Scheme::SlhDsa128f, Scheme::MlDsa44, Scheme::MlDsa44]).map(entry).unzip();
    let policy = Policy { keys, min_signatures: 2, min_families: 2 };
    AuthorizationCheck { claim: AuthorizationClaim { policy, context: vec![1; 60], message: vec![2; 20] }, signatures }
}

pub fn batch(members: usize) -> BatchCheck {
    let AuthorizationCheck { claim: AuthorizationClaim { policy, context, .. }, signatures } = authorization();
    BatchCheck { claim: BatchClaim { policy, context, signer: [3; 32], digests: vec![[4; 32]; members] }, signatures }
}
