//! Authorization: enough of a policy's keys, from enough families, signed one message.

use std::collections::HashSet;

use crate::kind::{Kind, Work};
use crate::signature_set::{check_context_length, check_key_length, message_fits_a_bundle};
use crate::verdict::require;
use crate::{Refusal, RefusalKind, Rejection, Scheme, SignatureEntry, SignatureSet, SignedMessage};

/// A scheme that the ledger allows in a policy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PolicyScheme(Scheme);

impl PolicyScheme {
    /// The lattice half of the dual signature.
    pub const ML_DSA_44: Self = Self(Scheme::MlDsa44);
    /// A hash-based scheme with shorter signatures, which is slower to sign.
    pub const SLH_DSA_128S: Self = Self(Scheme::SlhDsa128s);
    /// The hash-based half of the dual signature.
    pub const SLH_DSA_128F: Self = Self(Scheme::SlhDsa128f);
}

impl TryFrom<Scheme> for PolicyScheme {
    type Error = Refusal;

    fn try_from(scheme: Scheme) -> Result<Self, Refusal> {
        match scheme {
            Scheme::MlDsa44 | Scheme::SlhDsa128s | Scheme::SlhDsa128f => Ok(Self(scheme)),
            Scheme::MlDsa65 | Scheme::MlDsa87 => {
                Err(RefusalKind::Malformed.because(format!("a policy cannot hold {scheme}")))
            }
        }
    }
}

impl From<PolicyScheme> for Scheme {
    fn from(PolicyScheme(scheme): PolicyScheme) -> Self {
        scheme
    }
}

/// A key in a policy. It is never parsed unless a signature names it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PublicKey {
    /// Its scheme.
    pub scheme: PolicyScheme,
    /// The key, encoded.
    pub key: Vec<u8>,
}

/// Who may sign for an account. By default that is one ML-DSA-44 key and one SLH-DSA-SHA2-128f key, with thresholds of 2
/// and 2: the **dual signature**.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Policy {
    /// From 1 to 255 keys.
    pub keys: Vec<PublicKey>,
    /// The fewest signatures.
    pub min_signatures: u8,
    /// The fewest families among them: lattice and hash.
    pub min_families: u8,
}

/// A signature by one of a policy's keys.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KeySignature {
    /// Which key.
    pub key_index: u8,
    /// That key's scheme.
    pub scheme: PolicyScheme,
    /// The signature, encoded.
    pub signature: Vec<u8>,
}

/// The policy authorized the message in this context.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AuthorizationClaim {
    /// The account's policy.
    pub policy: Policy,
    /// For a transaction: `sion/tx/v1/` and the digest of the chain's configuration, in lower-case hex. The ledger's
    /// `chain_id` is another value, under which no signature verifies.
    pub context: Vec<u8>,
    /// For a transaction: its digest.
    pub message: Vec<u8>,
}

/// A claim with its signatures.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AuthorizationCheck {
    /// The claim.
    pub claim: AuthorizationClaim,
    /// Every one must verify: one bad spare fails all.
    pub signatures: Vec<KeySignature>,
}

impl Policy {
    /// Applies every rule about the policy alone.
    pub(crate) fn precheck(&self) -> Result<(), Rejection> {
        require((1..=255).contains(&self.keys.len()), "a policy must have 1 to 255 keys")?;
        let mut keys: Vec<_> = self.keys.iter().map(|key| &key.key).collect();
        keys.sort_unstable();
        require(keys.is_sorted_by(|a, b| a < b), "two of the policy's keys have equal bytes")?;
        require(self.min_signatures >= 1, "a policy must ask for at least one signature")?;
        require(self.min_families >= 2, "a policy must ask for at least two families")
    }

    /// Whether valid signatures by these of its keys, all different, would do.
    pub fn is_met_by(&self, keys: &[(Scheme, &[u8])]) -> Result<(), Rejection> {
        keys.iter().try_for_each(|&(scheme, key)| check_key_length(scheme, key))?;
        require(keys.len() >= self.min_signatures.into(), "there are too few signatures")?;
        let families: HashSet<_> = keys.iter().map(|(scheme, _)| scheme.family()).collect();
        require(families.len() >= self.min_families.into(), "the signatures are from too few families")
    }

    /// Applies every rule that needs no cryptography, and returns the signatures that must verify.
    pub(crate) fn entries<'a>(&'a self, signatures: &'a [KeySignature]) -> Result<Vec<SignatureEntry<'a>>, Rejection> {
        self.precheck()?;
        let mut named = [false; 256];
        let mut entries = Vec::with_capacity(signatures.len());
        for KeySignature { key_index, scheme, signature } in signatures {
            let index = usize::from(*key_index);
            require(index < self.keys.len(), "a signature names a key that the policy lacks")?;
            require(!named[index], "two signatures name the same key")?;
            require(*scheme == self.keys[index].scheme, "a signature's scheme is not its key's")?;
            named[index] = true;
            entries.push(SignatureEntry::new(scheme.0, *key_index, &self.keys[index].key, signature)?);
        }
        self.is_met_by(&Vec::from_iter(entries.iter().map(|entry| (entry.scheme, entry.key))))?;
        Ok(entries)
    }

    /// About how much memory it holds, with these signatures.
    pub(crate) fn heap_bytes(&self, signatures: &[KeySignature]) -> usize {
        let keys = self.keys.iter().map(|key| size_of_val(key) + key.key.len());
        keys.chain(signatures.iter().map(|entry| size_of_val(entry) + entry.signature.len())).sum()
    }
}

impl Kind for AuthorizationCheck {
    type Claim = AuthorizationClaim;

    const NAME: &str = "authorization";

    fn claim(&self) -> AuthorizationClaim {
        self.claim.clone()
    }

    fn fits_a_bundle(claim: &AuthorizationClaim) -> Result<(), Refusal> {
        message_fits_a_bundle(&claim.message)
    }

    fn precheck(claim: &AuthorizationClaim) -> Result<(), Rejection> {
        claim.policy.precheck()?;
        check_context_length(&claim.context)
    }

    fn work(&self) -> Result<Work<'_>, Rejection> {
        let AuthorizationClaim { policy, context, message } = &self.claim;
        let entries = policy.entries(&self.signatures)?;
        SignatureSet::new(context, SignedMessage::Given(message), entries).map(Work::Signatures)
    }

    fn heap_bytes(&self) -> usize {
        self.claim.policy.heap_bytes(&self.signatures) + self.claim.context.len() + self.claim.message.len()
    }
}
