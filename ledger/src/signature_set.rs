//! What is left to verify of any check on signatures.

use std::borrow::Cow;

use crate::hash::{Digest, Domain};
use crate::scheme::Scheme;
use crate::tree::{self, LEAF};
use crate::verdict::{Refusal, RefusalKind, Rejection, require};

/// The domain of a transaction's digest, over its body.
pub const TRANSACTION: Domain = Domain("sion/id/tx");

/// The longest message of a signature in a bundle.
pub const LONGEST_BUNDLED_MESSAGE: usize = 1024;

/// Signatures on one message, every one of which must verify.
#[derive(Clone, Debug)]
pub struct SignatureSet<'a> {
    /// At most 255 bytes.
    pub context: Cow<'a, [u8]>,
    /// What they sign.
    pub message: SignedMessage<'a>,
    /// In the order of their schemes, so that a forgery is found as cheaply as it can be.
    pub entries: Vec<SignatureEntry<'a>>,
}

/// What was signed.
#[derive(Clone, Copy, Debug)]
pub enum SignedMessage<'a> {
    /// These bytes.
    Given(&'a [u8]),
    /// The hash of a batch of transactions.
    Batch {
        /// The account that signed.
        signer: &'a Digest,
        /// The members' digests, in order.
        digests: &'a [Digest],
    },
    /// The same, for whoever knows only the batch's root.
    BatchRoot {
        /// The account that signed.
        signer: &'a Digest,
        /// How many members the batch has.
        size: u64,
        /// The root of the tree of their digests.
        root: &'a Digest,
    },
    /// The digest of the transaction that has this body.
    Transaction(&'a [u8]),
}

/// One key's signature. Both have the lengths of their scheme.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "the type's sentence defines them")]
pub struct SignatureEntry<'a> {
    pub scheme: Scheme,
    /// The key's place in its policy, or among all of its committee's keys.
    pub key_index: usize,
    pub key: &'a [u8],
    pub signature: &'a [u8],
}

impl<'a> SignedMessage<'a> {
    /// Its bytes.
    pub fn bytes(self) -> Cow<'a, [u8]> {
        self.bytes_with(|digests| tree::root(&Vec::from_iter(digests.iter().map(|digest| LEAF.hash(&[digest])))))
    }

    /// Its bytes, with a faster way to find the root of the tree whose leaves hold a batch's digests.
    pub fn bytes_with(self, root_of: impl FnOnce(&[Digest]) -> Digest) -> Cow<'a, [u8]> {
        let of_batch = |signer: &Digest, size: u64, root: &Digest| {
            Domain("sion/tx/batch").hash(&[signer, &size.to_le_bytes(), root])
        };
        let digest = match self {
            Self::Given(message) => return message.into(),
            Self::Batch { signer, digests } => of_batch(signer, digests.len() as u64, &root_of(digests)),
            Self::BatchRoot { signer, size, root } => of_batch(signer, size, root),
            Self::Transaction(body) => TRANSACTION.hash(&[body]),
        };
        digest.to_vec().into()
    }
}

impl<'a> SignatureEntry<'a> {
    pub(crate) fn new(scheme: Scheme, key_index: usize, key: &'a [u8], signature: &'a [u8]) -> Result<Self, Rejection> {
        check_key_length(scheme, key)?;
        check_length(scheme, "signature", signature, scheme.lengths().1)?;
        Ok(Self { scheme, key_index, key, signature })
    }
}

impl<'a> SignatureSet<'a> {
    pub(crate) fn new(
        context: impl Into<Cow<'a, [u8]>>,
        message: SignedMessage<'a>,
        mut entries: Vec<SignatureEntry<'a>>,
    ) -> Result<Self, Rejection> {
        let context = context.into();
        check_context_length(&context)?;
        entries.sort_by_key(|entry| entry.scheme);
        Ok(Self { context, message, entries })
    }

    /// The hashes that finding the message and verifying every entry take on average.
    pub fn hashes(&self) -> u64 {
        let to_find_message = match self.message {
            SignedMessage::Given(_) => 0,
            SignedMessage::Batch { digests, .. } => 2 * digests.len() as u64,
            SignedMessage::BatchRoot { .. } => 1,
            SignedMessage::Transaction(body) => TRANSACTION.hashes(body.len()),
        };
        to_find_message + self.entries.iter().map(|entry| self.hashes_of(entry)).sum::<u64>()
    }

    /// The hashes that verifying one entry takes on average.
    pub fn hashes_of(&self, entry: &SignatureEntry<'_>) -> u64 {
        let message_bytes = match self.message {
            SignedMessage::Given(message) => message.len(),
            _ => size_of::<Digest>(),
        };
        entry.scheme.hashes(self.context.len() + message_bytes)
    }

    /// The verdict, given the scheme of the first entry that does not verify.
    pub fn conclude(failed: Option<Scheme>) -> Result<(), Rejection> {
        failed.map_or(Ok(()), |scheme| Err(Rejection(format!("the {scheme} signature does not verify").into())))
    }

    pub(crate) fn judge(&self, verifies: impl Fn(SignatureEntry<'_>, &[u8], &[u8]) -> bool) -> Result<(), Rejection> {
        let message = self.message.bytes();
        let failed = self.entries.iter().find(|&&entry| !verifies(entry, &self.context, &message));
        Self::conclude(failed.map(|entry| entry.scheme))
    }
}

fn check_length(scheme: Scheme, what: &str, bytes: &[u8], expected: usize) -> Result<(), Rejection> {
    match bytes.len() {
        found if found == expected => Ok(()),
        found => Err(Rejection(format!("the {scheme} {what} has {found} bytes where {expected} belong").into())),
    }
}

pub(crate) fn check_key_length(scheme: Scheme, key: &[u8]) -> Result<(), Rejection> {
    check_length(scheme, "key", key, scheme.lengths().0)
}

pub(crate) fn check_context_length(context: &[u8]) -> Result<(), Rejection> {
    require(context.len() <= 255, "the context is longer than 255 bytes")
}

pub(crate) fn message_fits_a_bundle(message: &[u8]) -> Result<(), Refusal> {
    if message.len() <= LONGEST_BUNDLED_MESSAGE {
        return Ok(());
    }
    Err(RefusalKind::Unsupported.because(format!(
        "a signature on more than {LONGEST_BUNDLED_MESSAGE} bytes gets a verdict, but cannot be proved"
    )))
}
