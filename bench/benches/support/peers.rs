//! Other verifiers, each from a key's bytes to the verdict. They panic on a signature that does not verify.

use fips204::traits::{SerDes as _, Verifier as _};
use fips205::traits::{SerDes as _, Verifier as _};
use proofhouse_verifier::Check;

pub fn libcrux(check: &Check) {
    use libcrux_ml_dsa::ml_dsa_44::{MLDSA44Signature, MLDSA44VerificationKey, verify};
    let Check::Signature(check) = check else { panic!("not a signature") };
    let key = MLDSA44VerificationKey::new(check.claim.public_key[..].try_into().unwrap());
    let signature = MLDSA44Signature::new(check.signature[..].try_into().unwrap());
    verify(&key, &check.claim.message, &check.claim.context, &signature).unwrap();
}

/// `fips204` and `fips205`, which the ledger uses, on a dual signature.
pub fn ledger(check: &Check) {
    let Check::Authorization(check) = check else { panic!("not an authorization") };
    let (keys, context, message) = (&check.claim.policy.keys, &check.claim.context, &check.claim.message);
    let lattice = fips204::ml_dsa_44::PublicKey::try_from_bytes(keys[0].key[..].try_into().unwrap()).unwrap();
    assert!(lattice.verify(message, check.signatures[0].signature[..].try_into().unwrap(), context));
    let hash_based =
        fips205::slh_dsa_sha2_128f::PublicKey::try_from_bytes(keys[1].key[..].try_into().unwrap()).unwrap();
    assert!(hash_based.verify(message, check.signatures[1].signature[..].try_into().unwrap(), context));
}
