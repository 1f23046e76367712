//! Signatures, authorizations and batches, apart from their cryptography.

use proofhouse_ledger::rules::authorization::{PolicyScheme, PublicKey};
use proofhouse_ledger::{Check, RefusalKind, Scheme, Verdict};

use crate::support::{assert_reasons, authorization, batch, signature, spoilt, verdict};

#[test]
fn each_clause_rejects_with_its_own_reason() {
    let spare_keys =
        |count: u8| (0..count).map(|byte| PublicKey { scheme: PolicyScheme::SLH_DSA_128S, key: vec![byte] });
    let cases = [
        spoilt!(Signature, Check::Signature(signature(Scheme::MlDsa44, 3)), check:
            check.claim.context = vec![0; 255] => "",
            check.claim.context = vec![0; 256] => "claim: longer than 255",
            check.claim.public_key.push(0) => "claim: ML-DSA-44 key has 1313 bytes",
            check.signature.pop() => "signature has 2419 bytes",
            check.signature[0] = 1 => "does not verify",
        ),
        spoilt!(Authorization, Check::Authorization(authorization()), check:
            check.signatures.reverse() => "",
            check.claim.policy.min_signatures = 1 => "",
            (_, check.claim.policy.keys[2].key) = (check.signatures.pop(), vec![1]) => "",
            check.claim.policy.keys.extend(spare_keys(252)) => "",
            check.claim.policy.keys.extend(spare_keys(253)) => "claim: 1 to 255 keys",
            check.claim.policy.keys.clear() => "claim: 1 to 255 keys",
            check.claim.policy.keys.push(check.claim.policy.keys[1].clone()) => "claim: equal bytes",
            check.claim.policy.min_signatures = 0 => "claim: at least one signature",
            check.claim.policy.min_families = 1 => "claim: at least two families",
            check.claim.context = vec![0; 256] => "claim: context",
            check.claim.policy.keys[1].key.pop() => "key has 1311 bytes",
            check.signatures[2].key_index = 3 => "the policy lacks",
            check.signatures[2] = check.signatures[1].clone() => "the same key",
            check.signatures[0].scheme = PolicyScheme::SLH_DSA_128S => "not its key's",
            check.claim.policy.min_signatures = 4 => "too few signatures",
            check.signatures.remove(0) => "too few families",
            check.signatures[0].signature[0] = 1 => "128f signature does not verify",
            check.signatures.iter_mut().for_each(|entry| entry.signature[0] = 1) => "ML-DSA-44 signature does not",
        ),
        spoilt!(Batch, Check::Batch(batch(256)), check:
            check.claim.digests.truncate(1) => "",
            check.claim.digests.push([0; 32]) => "claim: 1 to 256",
            check.claim.digests.clear() => "claim: 1 to 256",
            check.claim.policy.min_families = 1 => "claim: at least two families",
            check.claim.context = vec![0; 256] => "claim: context",
            check.signatures[1].signature[0] = 1 => "does not verify",
        ),
    ];
    assert_reasons(&cases.concat());
}

#[test]
fn what_is_verified_is_the_checks_own_bytes() {
    let check = signature(Scheme::SlhDsa128s, 3);
    let verdict = Check::Signature(check.clone()).verdict(|entry, context, message| {
        let claim = &check.claim;
        [entry.key, entry.signature, context, message]
            == [&claim.public_key, &check.signature, &claim.context, &claim.message]
    });
    assert_eq!(verdict, Verdict::Valid);
}

#[test]
fn some_valid_signatures_fit_no_bundle() {
    let mut long = authorization();
    long.claim.message = vec![0; 1025];
    let lone = [(Scheme::MlDsa65, 1), (Scheme::MlDsa87, 1), (Scheme::SlhDsa128f, 1025)];
    let lone = lone.map(|(scheme, bytes)| Check::Signature(signature(scheme, bytes)));
    for check in lone.into_iter().chain([Check::Authorization(long)]) {
        assert_eq!(verdict(&check), Verdict::Valid);
        let refused = Verdict::Refused(check.claim().unwrap_err());
        assert!(refused.outcome() == "refused" && refused.reason().contains("cannot be proved"));
    }
    assert!(Check::Signature(signature(Scheme::MlDsa44, 1024)).claim().is_ok());
}

#[test]
fn a_policy_holds_only_three_schemes() {
    let allowed =
        Scheme::ALL.map(|scheme| PolicyScheme::try_from(scheme).map(Scheme::from).map_err(|refusal| refusal.kind));
    let malformed = Err(RefusalKind::Malformed);
    assert_eq!(allowed, [Ok(Scheme::MlDsa44), malformed, malformed, Ok(Scheme::SlhDsa128s), Ok(Scheme::SlhDsa128f)]);
}
