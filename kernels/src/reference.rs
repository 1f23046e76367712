//! The `ml-dsa` and `slh-dsa` crates: the oracle for every kernel, and the signer of what kernels are tested on.

use crate::{Digest, ParameterSet, Signed};

/// Whether the signature verifies.
pub fn verify(scheme: ParameterSet, signed: Signed<'_>) -> bool {
    fn lattice<P: ml_dsa::MlDsaParams>(Signed { key, context, message, signature }: Signed<'_>) -> Option<bool> {
        let key = ml_dsa::VerifyingKey::<P>::decode(key.try_into().ok()?);
        Some(key.verify_with_context(message, context, &signature.try_into().ok()?))
    }
    fn hash_based<P: slh_dsa::ParameterSet>(Signed { key, context, message, signature }: Signed<'_>) -> Option<bool> {
        let key = slh_dsa::VerifyingKey::<P>::try_from(key).ok()?;
        Some(key.try_verify_with_context(message, context, &signature.try_into().ok()?).is_ok())
    }
    let verifies = match scheme {
        ParameterSet::MlDsa44 => lattice::<ml_dsa::MlDsa44>(signed),
        ParameterSet::MlDsa65 => lattice::<ml_dsa::MlDsa65>(signed),
        ParameterSet::MlDsa87 => lattice::<ml_dsa::MlDsa87>(signed),
        ParameterSet::SlhDsa128s => hash_based::<slh_dsa::Sha2_128s>(signed),
        ParameterSet::SlhDsa128f => hash_based::<slh_dsa::Sha2_128f>(signed),
    };
    verifies.unwrap_or(false)
}

/// From a context and a message to a signature.
type Sign = Box<dyn Fn(&[u8], &[u8]) -> Option<Vec<u8>> + Send + Sync>;

/// A key pair for tests, probes and demonstrations. It guards nothing.
pub struct KeyPair {
    /// The public key, encoded.
    pub public_key: Vec<u8>,
    sign: Sign,
}

/// A [`Signed`] that owns its bytes.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "the fields of `Signed`")]
pub struct Sample {
    pub key: Vec<u8>,
    pub context: Vec<u8>,
    pub message: Vec<u8>,
    pub signature: Vec<u8>,
}

impl Sample {
    /// Its bytes, for a kernel.
    pub fn signed(&self) -> Signed<'_> {
        Signed { key: &self.key, context: &self.context, message: &self.message, signature: &self.signature }
    }
}

impl KeyPair {
    /// The same seed gives the same keys and signatures.
    pub fn new(scheme: ParameterSet, seed: Digest) -> Self {
        match scheme {
            ParameterSet::MlDsa44 => Self::lattice::<ml_dsa::MlDsa44>(seed),
            ParameterSet::MlDsa65 => Self::lattice::<ml_dsa::MlDsa65>(seed),
            ParameterSet::MlDsa87 => Self::lattice::<ml_dsa::MlDsa87>(seed),
            ParameterSet::SlhDsa128s => Self::hash_based::<slh_dsa::Sha2_128s>(seed),
            ParameterSet::SlhDsa128f => Self::hash_based::<slh_dsa::Sha2_128f>(seed),
        }
    }

    fn lattice<P: ml_dsa::MlDsaParams + 'static>(seed: Digest) -> Self {
        let key = ml_dsa::ExpandedSigningKey::<P>::from_seed(&seed.into());
        Self {
            public_key: key.verifying_key().encode().to_vec(),
            sign: Box::new(move |context, message| {
                Some(key.sign_deterministic(message, context).ok()?.encode().to_vec())
            }),
        }
    }

    fn hash_based<P: slh_dsa::ParameterSet + 'static>(seed: Digest) -> Self {
        let key = slh_dsa::SigningKey::<P>::slh_keygen_internal(&seed[..16], &seed[8..24], &seed[16..]);
        Self {
            public_key: key.as_ref().to_vec(),
            sign: Box::new(move |context, message| {
                Some(key.try_sign_with_context(message, context, None).ok()?.to_vec())
            }),
        }
    }

    /// Signs in a context of at most 255 bytes.
    pub fn sign(&self, context: &[u8], message: &[u8]) -> Sample {
        let signature = (self.sign)(context, message).expect("the context has at most 255 bytes");
        Sample { key: self.public_key.clone(), context: context.into(), message: message.into(), signature }
    }
}
