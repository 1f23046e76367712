//! A signature check as a leaf of an `auth_root`:
//!
//! ```text
//! SHA3-256(key) ‖ SHA3-256(framed message) ‖ SHA3-256(signature) ‖ scheme ‖ u8 1 if valid, else 0
//! ```
//!
//! The **framed message** is `0 ‖ u8 length of the context ‖ context ‖ message`, which is what both standards sign.

use crate::hash::{blocks, sha3_256};
use crate::policy_scheme::PolicyScheme;
use crate::tree::{self, LEAF};
use crate::verdict::require;
use crate::{Digest, Rejection, SignatureEntry};

/// A signature check that a root can hold, made by `try_from`. Its key and its signature may have any length.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AuthEntry {
    pub(crate) scheme: PolicyScheme,
    pub(crate) strings: [Vec<u8>; 3],
}

impl AuthEntry {
    /// Its scheme.
    pub fn scheme(&self) -> PolicyScheme {
        self.scheme
    }

    /// Its key, its framed message and its signature.
    pub fn strings(&self) -> [&[u8]; 3] {
        self.strings.each_ref().map(Vec::as_slice)
    }

    /// Its context and its message.
    pub fn signed(&self) -> [&[u8]; 2] {
        let framed = &self.strings[1];
        framed[2..].split_at(framed[1].into()).into()
    }

    /// What must verify for it to be valid. There is nothing if its key or its signature has the wrong length.
    pub fn to_verify(&self) -> Option<SignatureEntry<'_>> {
        let [key, _, signature] = self.strings();
        SignatureEntry::new(self.scheme.into(), 0, key, signature).ok()
    }

    /// The bytes hashed for its leaf, given the digests of its [strings](Self::strings).
    pub fn leaf_message(&self, digests: &[Digest; 3], is_valid: bool) -> Vec<u8> {
        LEAF.message(&[digests.as_flattened(), &[self.scheme.tag(), is_valid.into()]])
    }

    /// The hashes that its outcome, its leaf and one node take on average.
    pub fn hashes(&self) -> u64 {
        let to_verify = self.to_verify().map_or(0, |entry| entry.scheme.hashes(self.strings[1].len() - 2));
        to_verify + self.strings.iter().map(|string| blocks(string.len())).sum::<u64>() + 2
    }

    /// The verdict on a root, given that of the entries with their true outcomes.
    pub fn conclude(root: Digest, reached: Digest) -> Result<(), Rejection> {
        require(reached == root, "the root is not that of the entries with their true outcomes")
    }

    /// The root of some entries, found plainly.
    pub fn root(entries: &[Self], verifies: impl Fn(SignatureEntry<'_>, &[u8], &[u8]) -> bool) -> Digest {
        let leaf = |entry: &Self| {
            let [context, message] = entry.signed();
            let is_valid = entry.to_verify().is_some_and(|entry| verifies(entry, context, message));
            sha3_256(&entry.leaf_message(&entry.strings().map(sha3_256), is_valid))
        };
        tree::root(&Vec::from_iter(entries.iter().map(leaf)))
    }
}
