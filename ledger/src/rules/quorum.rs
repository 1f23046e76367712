//! A quorum: more than two thirds of a committee's weight signed one message.
//!
//! A validator's signature is one under each of its two keys. It is no authorization: the keys may be of one family, or equal.

use std::collections::{HashMap, HashSet};

use super::authorization::{PolicyScheme, PublicKey};
use crate::encoding::decode;
use crate::kind::{Kind, Work};
use crate::verdict::require;
use crate::{Digest, Refusal, RefusalKind, Rejection, SignatureEntry, SignatureSet, SignedMessage};

/// The context of every validator's signature.
pub const CONTEXT: &[u8] = b"sion/validator/v1";

/// A seat of a committee.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Validator {
    /// What its votes name it by.
    pub id: Digest,
    /// It signs under both.
    pub keys: [PublicKey; 2],
    /// What its vote counts for.
    pub weight: u64,
}

/// Some validators, each with its own id and with some weight.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Committee(Vec<Validator>);

/// More than two thirds of the committee's weight signed the message. A lone validator's signature is a committee of one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct QuorumClaim {
    /// Who may vote.
    pub committee: Committee,
    /// One of [`pulse::messages`](crate::pulse::messages).
    pub message: Digest,
}

/// A validator's signature.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Vote {
    /// The validator's id.
    pub validator: Digest,
    /// Its two signatures in the ledger's encoding, one after the other. Bytes that do not decode are an invalid vote.
    pub signature: Vec<u8>,
}

/// A claim with its votes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct QuorumCheck {
    /// The claim.
    pub claim: QuorumClaim,
    /// Every one must be good: one bad spare fails all.
    pub votes: Vec<Vote>,
}

impl Validator {
    /// Reads a validator's two keys, which are in the ledger's encoding, one after the other.
    pub fn decode_keys(bytes: &[u8]) -> Result<[PublicKey; 2], Refusal> {
        decode("keys", bytes, |reader| Ok([PublicKey::read(reader)?, PublicKey::read(reader)?]))
    }

    /// The inverse of [`Self::decode_keys`].
    pub fn encode_keys(&self) -> Vec<u8> {
        self.keys.each_ref().map(PublicKey::encode).concat()
    }

    /// Applies the rules on a vote by the validator in this seat, and returns what must verify.
    fn entries<'a>(&'a self, seat: usize, vote: &'a Vote) -> Result<[SignatureEntry<'a>; 2], Rejection> {
        let halves = decode("a vote's signature", &vote.signature, |reader| {
            Ok([PolicyScheme::read(reader)?, PolicyScheme::read(reader)?])
        });
        let halves = halves.map_err(|refusal| Rejection(refusal.reason.into()))?;
        let entry = |half: usize| {
            let (PublicKey { scheme, key }, (tagged, signature)) = (&self.keys[half], halves[half]);
            require(tagged == *scheme, "a signature's scheme is not its key's")?;
            SignatureEntry::new(tagged.into(), 2 * seat + half, key, signature)
        };
        Ok([entry(0)?, entry(1)?])
    }
}

impl Committee {
    /// Refuses a committee that the ledger could not hold.
    pub fn new(seats: Vec<Validator>) -> Result<Self, Refusal> {
        let fault = if seats.is_empty() {
            "has no seat"
        } else if seats.iter().any(|seat| seat.weight == 0) {
            "has a seat of no weight"
        } else if HashSet::<_>::from_iter(seats.iter().map(|seat| &seat.id)).len() < seats.len() {
            "has a seat twice"
        } else {
            return Ok(Self(seats));
        };
        Err(RefusalKind::Malformed.because(format!("committee {fault}")))
    }

    /// Its validators, in the order given.
    pub fn seats(&self) -> &[Validator] {
        &self.0
    }

    /// The same validators, in the order of their ids. No rule reads the order.
    pub fn sorted(mut self) -> Self {
        self.0.sort_unstable_by_key(|seat| seat.id);
        self
    }

    /// The least weight of a quorum.
    pub fn threshold(&self) -> u128 {
        2 * self.0.iter().map(|seat| u128::from(seat.weight)).sum::<u128>() / 3 + 1
    }

    /// Applies the rules on who voted, and returns each voter's seat.
    pub(crate) fn seats_of<'a>(&self, voters: impl Iterator<Item = &'a Digest>) -> Result<Vec<usize>, Rejection> {
        let mut seats: HashMap<_, _> = self.0.iter().enumerate().map(|(seat, own)| (&own.id, Some(seat))).collect();
        let take = |voter| {
            let seat = seats.get_mut(voter).ok_or(Rejection("a vote is from outside the committee".into()))?;
            seat.take().ok_or(Rejection("a validator votes twice".into()))
        };
        let taken = voters.map(take).collect::<Result<Vec<_>, _>>()?;
        let weight: u128 = taken.iter().map(|&seat| u128::from(self.0[seat].weight)).sum();
        require(weight >= self.threshold(), "the voters have no more than two thirds of the weight")?;
        Ok(taken)
    }
}

impl Kind for QuorumCheck {
    type Claim = QuorumClaim;

    const NAME: &str = "quorum";

    fn claim(&self) -> QuorumClaim {
        self.claim.clone()
    }

    fn fits_a_bundle(_: &QuorumClaim) -> Result<(), Refusal> {
        Ok(())
    }

    fn precheck(_: &QuorumClaim) -> Result<(), Rejection> {
        Ok(())
    }

    fn work(&self) -> Result<Work<'_>, Rejection> {
        let QuorumClaim { committee, message } = &self.claim;
        let seats = committee.seats_of(self.votes.iter().map(|vote| &vote.validator))?;
        let entries = seats.into_iter().zip(&self.votes).map(|(seat, vote)| committee.0[seat].entries(seat, vote));
        let entries = entries.collect::<Result<Vec<_>, _>>()?.into_flattened();
        SignatureSet::new(CONTEXT, SignedMessage::Given(message), entries).map(Work::Signatures)
    }

    fn heap_bytes(&self) -> usize {
        let seats = self
            .claim
            .committee
            .0
            .iter()
            .map(|seat| size_of_val(seat) + seat.keys[0].key.len() + seat.keys[1].key.len());
        seats.chain(self.votes.iter().map(|vote| size_of_val(vote) + vote.signature.len())).sum()
    }
}
