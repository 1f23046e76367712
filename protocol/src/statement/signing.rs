//! The goals of claims that some keys signed.

use std::sync::Arc;

use proofhouse_ledger::rules::authorization::{Policy, PublicKey};
use proofhouse_ledger::rules::quorum::{CONTEXT, QuorumClaim};
use proofhouse_ledger::{Family, Rejection, Scheme};

use crate::chips::NUMBER_BITS;
use crate::scheme::ProvedScheme;

/// The bit that is set in the number of an `auth_root`'s entry. Every other number is below it.
pub const ENTRY_NUMBER: u32 = 1 << (NUMBER_BITS - 1);

/// A key signed a message.
#[derive(Clone, Debug)]
pub struct SignatureGoal<'a> {
    /// Its key's place among all the keys and entries of the proof's claims. No two signatures of a proof have the same.
    pub number: u32,
    /// Its scheme.
    pub scheme: ProvedScheme,
    /// The key, of the scheme's length.
    pub key: &'a [u8],
    /// `0 ‖ u8 length of the context ‖ context ‖ message`, which is what both standards sign.
    pub message: Arc<[u8]>,
}

/// Some of these seats signed, and they have what is needed.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "the type's sentence defines them")]
pub struct ThresholdGoal<'a> {
    pub needed: Needed,
    pub seats: Arc<[Seat<'a>]>,
}

/// What the seats that sign must have among them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Needed {
    /// At least this weight.
    pub weight: u128,
    /// Bit 0 for a lattice signature, and bit 1 for a hash-based one.
    pub families: u8,
}

/// A validator of a committee, or a key of a policy.
#[derive(Clone, Debug)]
pub struct Seat<'a> {
    /// What it counts for.
    pub weight: u64,
    /// The families that it counts for, as in [`Needed`].
    pub families: u8,
    /// It counts if all of these hold.
    pub signatures: Vec<SignatureGoal<'a>>,
}

impl Needed {
    /// What is still needed once this seat has signed.
    pub fn after(self, seat: &Seat<'_>) -> Self {
        Self { weight: self.weight.saturating_sub(seat.weight.into()), families: self.families & !seat.families }
    }
}

/// One message, and the number of the first key that may have signed it.
pub(super) struct Signing {
    first: u32,
    message: Arc<[u8]>,
}

impl Signing {
    pub fn new(first: u32, context: &[u8], message: &[u8]) -> Self {
        Self { first, message: [&[0, context.len() as u8], context, message].concat().into() }
    }

    /// The goal for the key at this place, unless it has the wrong length.
    pub fn by<'a>(&self, place: usize, scheme: Scheme, key: &'a [u8]) -> Option<SignatureGoal<'a>> {
        let (number, proved) = (self.first + place as u32, ProvedScheme::new(scheme)?);
        (key.len() == scheme.lengths().0).then(|| SignatureGoal {
            number,
            scheme: proved,
            key,
            message: self.message.clone(),
        })
    }

    /// A policy as seats of weight one. It has passed its precheck, so it asks for both families or for more than there are.
    pub fn by_policy<'a>(&self, policy: &'a Policy) -> Result<(Needed, Vec<Seat<'a>>), Rejection> {
        let keys = policy.keys.iter().map(|key| (Scheme::from(key.scheme), &key.key[..]));
        let seat = |(place, (scheme, key)): (usize, (Scheme, _))| {
            let families = if scheme.family() == Family::Lattice { 0b01 } else { 0b10 };
            Some(((scheme, key), Seat { weight: 1, families, signatures: vec![self.by(place, scheme, key)?] }))
        };
        let (keys, seats): (Vec<_>, _) = keys.enumerate().filter_map(seat).unzip();
        policy.is_met_by(&keys)?;
        Ok((Needed { weight: policy.min_signatures.into(), families: 0b11 }, seats))
    }

    /// A committee's seats, but for those that have a key which cannot sign.
    pub fn by_committee(
        first: u32,
        QuorumClaim { committee, message }: &QuorumClaim,
    ) -> Result<(Needed, Vec<Seat<'_>>), Rejection> {
        let (signing, needed) =
            (Self::new(first, CONTEXT, message), Needed { weight: committee.threshold(), families: 0 });
        let seats = committee.seats().iter().enumerate().filter_map(|(seat, validator)| {
            let keys = (2 * seat..).zip(&validator.keys);
            let signatures = keys.map(|(place, PublicKey { scheme, key })| signing.by(place, (*scheme).into(), key));
            Some(Seat { weight: validator.weight, families: 0, signatures: signatures.collect::<Option<_>>()? })
        });
        let seats = Vec::from_iter(seats);
        match seats.iter().fold(needed, Needed::after).weight {
            0 => Ok((needed, seats)),
            _ => Err(Rejection("too few of the committee have keys of the right lengths".into())),
        }
    }
}
