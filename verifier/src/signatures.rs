//! The cryptography behind signatures, authorizations and batches.

use std::borrow::Cow;

use proofhouse_kernels::{Signed, reference};

use crate::rules::batch::batch_message;
use crate::verdict::require;
use crate::{Backend, Digest, Engine, Rejection, Scheme};

/// What was signed.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Message<'a> {
    Given(&'a [u8]),
    Batch { signer: &'a Digest, digests: &'a [Digest] },
}

impl<'a> Message<'a> {
    pub fn bytes(self, engine: &dyn Engine) -> Cow<'a, [u8]> {
        match self {
            Self::Given(message) => message.into(),
            Self::Batch { signer, digests } => batch_message(engine, signer, digests).to_vec().into(),
        }
    }
}

/// One key's signature, both of the right length.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Leg<'a> {
    pub scheme: Scheme,
    /// The key's place in its policy.
    pub key_index: u8,
    pub key: &'a [u8],
    pub signature: &'a [u8],
}

/// What is left of a signature check, an authorization or a batch: every leg must verify.
#[derive(Clone, Debug)]
pub(crate) struct Signatures<'a> {
    pub context: &'a [u8],
    pub message: Message<'a>,
    /// In the order of [`Scheme::ALL`], so that a forgery is found as cheaply as it can be.
    pub legs: Vec<Leg<'a>>,
}

fn screen_length(scheme: Scheme, what: &str, bytes: &[u8], expected: usize) -> Result<(), Rejection> {
    match bytes.len() {
        found if found == expected => Ok(()),
        found => Err(Rejection(format!("the {scheme} {what} has {found} bytes where {expected} belong").into())),
    }
}

pub(crate) fn screen_key(scheme: Scheme, key: &[u8]) -> Result<(), Rejection> {
    screen_length(scheme, "key", key, scheme.lengths().0)
}

pub(crate) fn screen_context(context: &[u8]) -> Result<(), Rejection> {
    require(context.len() <= 255, "the context is longer than 255 bytes")
}

impl<'a> Leg<'a> {
    pub fn new(scheme: Scheme, key: &'a [u8], signature: &'a [u8]) -> Result<Self, Rejection> {
        screen_key(scheme, key)?;
        screen_length(scheme, "signature", signature, scheme.lengths().1)?;
        Ok(Self { scheme, key_index: 0, key, signature })
    }

    pub fn signed(self, context: &'a [u8], message: &'a [u8]) -> Signed<'a> {
        Signed { key: self.key, context, message, signature: self.signature }
    }
}

/// The verdict when a leg of this scheme is the first to fail.
pub(crate) fn forged(scheme: Scheme) -> Rejection {
    Rejection(format!("the {scheme} signature does not verify").into())
}

impl<'a> Signatures<'a> {
    pub fn new(context: &'a [u8], message: Message<'a>, mut legs: Vec<Leg<'a>>) -> Result<Self, Rejection> {
        screen_context(context)?;
        legs.sort_by_key(|leg| leg.scheme as u8);
        Ok(Self { context, message, legs })
    }

    pub fn hashes(&self) -> u64 {
        let to_find_message =
            if let Message::Batch { digests, .. } = self.message { 2 * digests.len() as u64 } else { 0 };
        to_find_message + self.legs.iter().map(|leg| self.hashes_of(leg)).sum::<u64>()
    }

    fn hashes_of(&self, leg: &Leg<'_>) -> u64 {
        let signed_bytes =
            self.context.len() + if let Message::Given(message) = self.message { message.len() } else { 32 };
        leg.scheme.hashes(signed_bytes)
    }

    /// Keeps the legs after the first `done`, as far as they fit in `hashes` but at least one. Returns whether more follow.
    pub fn narrow(&mut self, done: usize, hashes: u64) -> bool {
        self.legs.drain(..done);
        let totals = self.legs.iter().scan(0, |total, leg| {
            *total += self.hashes_of(leg);
            Some(*total)
        });
        let (kept, left) = (totals.take_while(|&total| total <= hashes).count().max(1), self.legs.len());
        self.legs.truncate(kept);
        kept < left
    }

    pub fn judge(&self) -> Result<(), Rejection> {
        let message = self.message.bytes(&Backend::PORTABLE);
        let failed = self.legs.iter().find(|leg| !reference::verify(leg.scheme, leg.signed(self.context, &message)));
        failed.map_or(Ok(()), |leg| Err(forged(leg.scheme)))
    }
}
