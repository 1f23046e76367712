//! The messages that validators sign, each for a [`QuorumClaim`](crate::rules::quorum::QuorumClaim), and the ids that enter them.

use crate::Digest;
use crate::encoding::count;
use crate::hash::Domain;
use crate::rules::authorization::{Policy, PublicKey};

const BLOCK: Domain = Domain("sion/id/block");

/// The header of one batch of a validator's lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LaneHeader {
    /// The id of the validator whose lane it is.
    pub validator: Digest,
    /// The chain's identity, which the ledger's API calls `chain_id`. It is not the digest of the configuration.
    pub chain: Digest,
    /// The lane's epoch.
    pub epoch: u64,
    /// The shard.
    pub shard: u16,
    /// The batch's number in the lane.
    pub sequence: u64,
    /// The root of the tree of the batch's [approvals](approval).
    pub root: Digest,
    /// How many those are.
    pub size: u64,
}

/// A version of an object that a transaction takes as input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[expect(missing_docs, reason = "the type's sentence defines them")]
pub struct Input {
    pub object: Digest,
    pub version: u64,
}

/// The id of the account that is created with this policy.
pub fn account_id(policy: &Policy) -> Digest {
    Domain("sion/id/account").hash(&[&policy.encode()])
}

/// The id of the validator that has these keys.
pub fn validator_id([first, second]: &[PublicKey; 2]) -> Digest {
    Domain("sion/id/validator").hash_parts(&[&first.key, &second.key])
}

/// What a Pulse's certificate signs, from the encoded header.
pub fn pulse_header(header: &[u8]) -> Digest {
    Domain("sion/light/pulse-header-signature").hash_parts(&[&Domain("sion/light/pulse-header").hash(&[header])])
}

/// What the author of a consensus header signs, from the encoded header.
pub fn consensus_header(header: &[u8]) -> Digest {
    Domain("sion/consensus/header").hash_parts(&[&BLOCK.hash(&[header])])
}

/// What a vote for that header signs.
pub fn vote(header: &[u8]) -> Digest {
    Domain("sion/consensus/vote").hash_parts(&[&BLOCK.hash(&[header])])
}

/// What a validator signs for a batch of its lane.
pub fn lane_batch(&LaneHeader { validator, chain, epoch, shard, sequence, root, size }: &LaneHeader) -> Digest {
    let (epoch, sequence, size) = (epoch.to_le_bytes(), sequence.to_le_bytes(), size.to_le_bytes());
    let header = [&validator[..], &chain, &epoch, &shard.to_le_bytes(), &sequence, &root, &size].concat();
    Domain("sion/lanes/batch").hash_parts(&[&header])
}

/// What a new validator signs to show that it has its keys. `config` is the digest of the chain's configuration.
pub fn possession(config: &Digest, operator: &Digest, validator: &Digest) -> Digest {
    Domain("sion/validators/possession").hash_parts(&[config, operator, validator])
}

/// The data of a lane batch's leaf, which approves a transaction with these inputs. They may be in any order, and may repeat.
pub fn approval(transaction: &Digest, inputs: &[Input]) -> Digest {
    let mut inputs = inputs.to_vec();
    inputs.sort_unstable();
    inputs.dedup();
    let encoded = inputs.iter().flat_map(|input| input.object.into_iter().chain(input.version.to_le_bytes()));
    Domain("sion/lanes/approval").hash_parts(&[transaction, &Vec::from_iter(count(&inputs).into_iter().chain(encoded))])
}
