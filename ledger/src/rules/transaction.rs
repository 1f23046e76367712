//! A transaction's authorization, on the ledger's own bytes: alone, or as a member of a batch.

use super::authorization::{KeySignature, Policy};
use super::batch::check_size;
use super::inclusion::InclusionClaim;
use crate::encoding::{Reader, count, decode};
use crate::hash::Domain;
use crate::kind::{Kind, Work};
use crate::signature_set::TRANSACTION;
use crate::verdict::require;
use crate::{
    Digest, MerklePath, PathEvidence, Refusal, RefusalKind, Rejection, SignatureSet, SignedMessage, TreeCheck,
};

/// A transaction's body, in the ledger's encoding. It starts with the sender, and the rest is only hashed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Body(Vec<u8>);

/// The signer's policy authorized this transaction, alone or as a member of a batch.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TransactionClaim {
    /// The digest of the chain's configuration. The ledger's `chain_id` is another value, under which no signature verifies.
    pub config: Digest,
    /// The transaction.
    pub body: Body,
    /// The account whose policy applies: the sender, unless a charter acts.
    pub signer: Digest,
    /// That account's policy.
    pub policy: Policy,
    /// The charter that the transaction names, if any.
    pub charter: Option<Digest>,
}

/// A transaction's place in a batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BatchPlace {
    /// How many members the batch has.
    pub size: u64,
    /// The root of the tree of their digests.
    pub root: Digest,
    /// Which of them the transaction is.
    pub index: u64,
}

/// What shows that a transaction is in a batch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    /// The account that signed the batch.
    pub signer: Digest,
    /// The batch, and the transaction's place in it.
    pub place: BatchPlace,
    /// Leaf upward.
    pub path: Vec<Digest>,
    /// The charter that the signer acts under, if any.
    pub charter: Option<Digest>,
}

/// A claim with its signatures.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TransactionCheck {
    /// The claim.
    pub claim: TransactionClaim,
    /// As for any authorization.
    pub signatures: Vec<KeySignature>,
    /// None for a transaction that is signed alone.
    pub member: Option<Member>,
}

impl Body {
    /// Refuses bytes that are too few to name a sender.
    pub fn new(bytes: Vec<u8>) -> Result<Self, Refusal> {
        match bytes.len() {
            32.. => Ok(Self(bytes)),
            found => Err(RefusalKind::Malformed.because(format!("body has {found} bytes, too few to name its sender"))),
        }
    }

    /// All of it.
    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    /// The account that it is from.
    pub fn sender(&self) -> Digest {
        self.0.as_chunks().0[0]
    }

    /// The transaction's digest.
    pub fn digest(&self) -> Digest {
        TRANSACTION.hash(&[&self.0])
    }
}

/// The account that a charter spends from.
pub fn charter_account(charter: &Digest) -> Digest {
    Domain("sion/agent/keyless").hash(&[charter])
}

impl Member {
    /// Reads a member in the ledger's encoding.
    pub fn decode(bytes: &[u8]) -> Result<Self, Refusal> {
        decode("member", bytes, |reader| {
            Ok(Self {
                signer: reader.array()?,
                place: BatchPlace { size: reader.u64()?, root: reader.array()?, index: reader.u64()? },
                path: reader.list(Reader::array)?,
                charter: reader.option(Reader::array)?,
            })
        })
    }

    /// The inverse of [`Self::decode`].
    pub fn encode(&self) -> Vec<u8> {
        let Self { signer, place: BatchPlace { size, root, index }, path, charter } = self;
        let (size, index, has_charter) = (size.to_le_bytes(), index.to_le_bytes(), [charter.is_some().into()]);
        let (listed, charter) = (path.as_flattened(), charter.as_slice().as_flattened());
        [signer, &size[..], root, &index, &count(path), listed, &has_charter, charter].concat()
    }
}

impl TransactionClaim {
    /// The context and the message that the policy must have signed, if the transaction is at this place, or else alone.
    pub fn signed<'a>(&'a self, place: Option<&'a BatchPlace>) -> Result<(Vec<u8>, SignedMessage<'a>), Rejection> {
        let context = |prefix: &str| (prefix.to_owned() + &hex::encode(self.config)).into_bytes();
        let Some(BatchPlace { size, root, .. }) = place else {
            require(self.charter.is_none(), "a charter acts only through a member of a batch")?;
            return Ok((context("sion/tx/v1/"), SignedMessage::Transaction(self.body.bytes())));
        };
        check_size(*size)?;
        Ok((context("sion/tx/v1/batch/"), SignedMessage::BatchRoot { signer: &self.signer, size: *size, root }))
    }

    /// What else must hold for the transaction to be at this place.
    pub fn inclusion(&self, &BatchPlace { size, root, index }: &BatchPlace) -> InclusionClaim {
        InclusionClaim { root, size, index, data: self.body.digest().into() }
    }
}

impl TreeCheck for TransactionCheck {
    fn merkle_paths(&self) -> Result<Vec<MerklePath>, Rejection> {
        self.member.iter().map(|member| self.claim.inclusion(&member.place).merkle_path()).collect()
    }

    fn evidence(&self) -> Vec<PathEvidence<'_>> {
        self.member.iter().map(|member| PathEvidence { start: &[], siblings: (&member.path).into() }).collect()
    }
}

impl Kind for TransactionCheck {
    type Claim = TransactionClaim;

    const NAME: &str = "transaction";

    fn claim(&self) -> TransactionClaim {
        self.claim.clone()
    }

    fn fits_a_bundle(_: &TransactionClaim) -> Result<(), Refusal> {
        Ok(())
    }

    fn precheck(claim: &TransactionClaim) -> Result<(), Rejection> {
        match &claim.charter {
            Some(charter) => {
                require(claim.body.sender() == charter_account(charter), "the sender is not the charter's account")
            }
            None => require(claim.body.sender() == claim.signer, "the sender is not the signer"),
        }?;
        claim.policy.precheck()
    }

    fn work(&self) -> Result<Work<'_>, Rejection> {
        let Self { claim, signatures, member } = self;
        Self::precheck(claim)?;
        let (context, message) = claim.signed(member.as_ref().map(|member| &member.place))?;
        let signatures = SignatureSet::new(context, message, claim.policy.entries(signatures)?)?;
        let Some(member) = member else { return Ok(Work::Signatures(signatures)) };
        require(member.signer == claim.signer, "the member names another signer")?;
        require(member.charter == claim.charter, "the member names another charter")?;
        require(member.path.len() <= 8, "the member's path is longer than any batch's")?;
        let hashes = TRANSACTION.hashes(claim.body.bytes().len()) + 1 + member.path.len() as u64;
        Ok(Work::Member { check: self, hashes, signatures })
    }

    fn heap_bytes(&self) -> usize {
        let path = self.member.as_ref().map_or(0, |member| size_of_val(&member.path[..]));
        self.claim.policy.heap_bytes(&self.signatures) + self.claim.body.bytes().len() + path
    }
}
