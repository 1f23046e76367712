//! Authorization: enough of a policy's keys, from enough families, signed one message.

use std::collections::HashSet;

use crate::encoding::{Reader, count, decode};
use crate::kind::{Kind, Work};
pub use crate::policy_scheme::PolicyScheme;
use crate::signature_set::{check_context_length, check_key_length, message_fits_a_bundle};
use crate::verdict::require;
use crate::{Refusal, Rejection, Scheme, SignatureEntry, SignatureSet, SignedMessage};

/// A key in a policy. It is never parsed unless a signature names it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PublicKey {
    /// Its scheme.
    pub scheme: PolicyScheme,
    /// The key, as its standard encodes it.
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
    /// The signature, as its standard encodes it.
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

impl PublicKey {
    pub(crate) fn read(reader: &mut Reader<'_>) -> Result<Self, Refusal> {
        PolicyScheme::read(reader).map(|(scheme, key)| Self { scheme, key: key.into() })
    }

    /// The key with its scheme, in the ledger's encoding.
    pub fn encode(&self) -> Vec<u8> {
        self.scheme.encode(&self.key)
    }
}

impl KeySignature {
    /// Reads an authorization in the ledger's encoding.
    pub fn decode_list(bytes: &[u8]) -> Result<Vec<Self>, Refusal> {
        let read = |reader: &mut Reader<'_>| {
            let (key_index, (scheme, signature)) = (reader.u8()?, PolicyScheme::read(reader)?);
            Ok(Self { key_index, scheme, signature: signature.into() })
        };
        decode("authorization", bytes, |reader| reader.list(read))
    }

    /// The inverse of [`Self::decode_list`].
    pub fn encode_list(signatures: &[Self]) -> Vec<u8> {
        let mut bytes = count(signatures).to_vec();
        for Self { key_index, scheme, signature } in signatures {
            bytes.push(*key_index);
            bytes.extend(scheme.encode(signature));
        }
        bytes
    }
}

impl Policy {
    /// Reads a policy in the ledger's encoding. One of over 255 keys is invalid, and keeps only 256.
    pub fn decode(bytes: &[u8]) -> Result<Self, Refusal> {
        decode("policy", bytes, |reader| {
            Ok(Self { keys: reader.list(PublicKey::read)?, min_signatures: reader.u8()?, min_families: reader.u8()? })
        })
    }

    /// The inverse of [`Self::decode`].
    pub fn encode(&self) -> Vec<u8> {
        let keys = Vec::from_iter(self.keys.iter().map(PublicKey::encode)).concat();
        [&count(&self.keys)[..], &keys, &[self.min_signatures, self.min_families]].concat()
    }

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
            entries.push(SignatureEntry::new((*scheme).into(), index, &self.keys[index].key, signature)?);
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
        SignatureSet::new(context.as_slice(), SignedMessage::Given(message), entries).map(Work::Signatures)
    }

    fn heap_bytes(&self) -> usize {
        self.claim.policy.heap_bytes(&self.signatures) + self.claim.context.len() + self.claim.message.len()
    }
}
