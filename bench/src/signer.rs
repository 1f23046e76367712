//! Signed checks, made by the `ml-dsa` and `slh-dsa` crates. Their keys come from a workload's seed and are not secret.

use proofhouse_kernels::reference::{KeyPair, Sample};
use proofhouse_ledger::SignedMessage;
use proofhouse_ledger::rules::authorization::{
    AuthorizationCheck, AuthorizationClaim, KeySignature, Policy, PublicKey,
};
use proofhouse_ledger::rules::batch::{BatchCheck, BatchClaim};
use proofhouse_ledger::rules::signature::{SignatureCheck, SignatureClaim};
use proofhouse_ledger::{Check, Digest, Scheme};
use rand::prelude::*;

use crate::Workload;
use crate::plain::parameter_set;

/// The context of a transaction on a made-up chain.
pub const TRANSACTION: &[u8; 75] = b"sion/tx/v1/5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a";

/// A key pair, for making checks.
pub struct Signer {
    scheme: Scheme,
    keys: KeyPair,
}

impl Signer {
    /// Its key, as a policy or a committee holds it.
    pub fn public_key(&self) -> PublicKey {
        PublicKey {
            scheme: self.scheme.try_into().expect("a scheme that policies allow"),
            key: self.keys.public_key.clone(),
        }
    }

    /// This key's signature, as a check. The context has at most 255 bytes.
    pub fn sign(&self, context: &[u8], message: &[u8]) -> SignatureCheck {
        let Sample { key, context, message, signature } = self.keys.sign(context, message);
        SignatureCheck { claim: SignatureClaim { scheme: self.scheme, public_key: key, context, message }, signature }
    }

    /// A policy that needs all of these keys and two families, and their signatures.
    pub fn authorize(signers: &[Self], context: &[u8], message: &[u8]) -> AuthorizationCheck {
        let entry = |(key_index, signer): (u8, &Self)| {
            let scheme = signer.scheme.try_into().expect("a scheme that policies allow");
            let Sample { key, signature, .. } = signer.keys.sign(context, message);
            (PublicKey { scheme, key }, KeySignature { key_index, scheme, signature })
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
        Signer { scheme, keys: KeyPair::new(parameter_set(scheme), self.0.random()) }
    }

    /// The keys of a new account under the default policy.
    pub fn account(&mut self) -> [Signer; 2] {
        [self.signer(Scheme::MlDsa44), self.signer(Scheme::SlhDsa128f)]
    }

    /// This key's signature on a new transaction.
    pub fn signature(&mut self, signer: &Signer) -> Check {
        Check::Signature(signer.sign(TRANSACTION, &self.0.random::<Digest>()))
    }

    /// A new account's dual signature on a whole batch of this many transactions.
    pub fn whole_batch(&mut self, members: usize) -> Check {
        let (signer, digests) = (self.0.random(), Vec::from_iter((0..members).map(|_| self.0.random())));
        let message = SignedMessage::Batch { signer: &signer, digests: &digests }.bytes();
        let AuthorizationCheck { claim, signatures } = Signer::authorize(&self.account(), b"batch", &message);
        let claim = BatchClaim { policy: claim.policy, context: claim.context, signer, digests };
        Check::Batch(BatchCheck { claim, signatures })
    }

    /// A new account's dual signature on a new transaction.
    pub fn dual_signature(&mut self) -> Check {
        Check::Authorization(Signer::authorize(&self.account(), TRANSACTION, &self.0.random::<Digest>()))
    }
}
