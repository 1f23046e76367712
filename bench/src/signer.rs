//! Signed checks, made by the `ml-dsa` and `slh-dsa` crates. Their keys come from a workload's seed, so they guard nothing.

use proofhouse_verifier::rules::authorization::{
    AuthorizationCheck, AuthorizationClaim, KeySignature, Policy, PublicKey,
};
use proofhouse_verifier::rules::signature::{SignatureCheck, SignatureClaim};
use proofhouse_verifier::{Check, Digest, Scheme};
use rand::prelude::*;

use crate::Workload;

/// The context of a transaction on a made-up chain.
pub const TRANSACTION: &[u8; 75] = b"sion/tx/v1/5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a";

/// From a context and a message to a signature.
type Sign = Box<dyn Fn(&[u8], &[u8]) -> Vec<u8> + Send + Sync>;

/// A key pair.
pub struct Signer {
    scheme: Scheme,
    public_key: Vec<u8>,
    sign: Sign,
}

fn lattice<P: ml_dsa::MlDsaParams + 'static>(seed: Digest) -> (Vec<u8>, Sign) {
    let key = ml_dsa::ExpandedSigningKey::<P>::from_seed(&seed.into());
    let public_key = key.verifying_key().encode().to_vec();
    (
        public_key,
        Box::new(move |context, message| {
            key.sign_deterministic(message, context).expect("a short context").encode().to_vec()
        }),
    )
}

fn hash_based<P: slh_dsa::ParameterSet + 'static>(seed: Digest) -> (Vec<u8>, Sign) {
    let key = slh_dsa::SigningKey::<P>::slh_keygen_internal(&seed[..16], &seed[8..24], &seed[16..]);
    let public_key = key.as_ref().to_vec();
    (
        public_key,
        Box::new(move |context, message| {
            key.try_sign_with_context(message, context, None).expect("a short context").to_vec()
        }),
    )
}

impl Signer {
    /// This key's signature, as a check. The context has at most 255 bytes.
    pub fn sign(&self, context: &[u8], message: &[u8]) -> SignatureCheck {
        let (scheme, public_key) = (self.scheme, self.public_key.clone());
        let claim = SignatureClaim { scheme, public_key, context: context.into(), message: message.into() };
        SignatureCheck { claim, signature: (self.sign)(context, message) }
    }

    /// A policy that needs all of these keys and two families, and their signatures.
    pub fn authorize(signers: &[Self], context: &[u8], message: &[u8]) -> AuthorizationCheck {
        let entry = |(key_index, signer): (u8, &Self)| {
            let scheme = signer.scheme.try_into().expect("a scheme that policies allow");
            let signature = (signer.sign)(context, message);
            (PublicKey { scheme, key: signer.public_key.clone() }, KeySignature { key_index, scheme, signature })
        };
        let (keys, signatures) = (0..).zip(signers).map(entry).unzip();
        let policy = Policy { keys, min_signatures: signers.len() as u8, min_families: 2 };
        AuthorizationCheck {
            claim: AuthorizationClaim { policy, context: context.into(), message: message.into() },
            signatures,
        }
    }
}

impl Workload {
    /// A new key pair.
    pub fn signer(&mut self, scheme: Scheme) -> Signer {
        let seed = self.0.random();
        let (public_key, sign) = match scheme {
            Scheme::MlDsa44 => lattice::<ml_dsa::MlDsa44>(seed),
            Scheme::MlDsa65 => lattice::<ml_dsa::MlDsa65>(seed),
            Scheme::MlDsa87 => lattice::<ml_dsa::MlDsa87>(seed),
            Scheme::SlhDsa128s => hash_based::<slh_dsa::Sha2_128s>(seed),
            Scheme::SlhDsa128f => hash_based::<slh_dsa::Sha2_128f>(seed),
        };
        Signer { scheme, public_key, sign }
    }

    /// The keys of a new account under the default policy.
    pub fn account(&mut self) -> [Signer; 2] {
        [self.signer(Scheme::MlDsa44), self.signer(Scheme::SlhDsa128f)]
    }

    /// This key's signature on a new transaction.
    pub fn signature(&mut self, signer: &Signer) -> Check {
        Check::Signature(signer.sign(TRANSACTION, &self.0.random::<Digest>()))
    }

    /// A new account's dual signature on a new transaction.
    pub fn dual_signature(&mut self) -> Check {
        Check::Authorization(Signer::authorize(&self.account(), TRANSACTION, &self.0.random::<Digest>()))
    }
}
