//! What claims leave open about their hashing, and the tasks that claims come to once that is known.
//!
//! ```text
//! signature       the loop counts of its verification, in two bytes
//! authorization   a bit for each key of the policy, set if it signed ‖ the loop counts of each such key; likewise a batch
//! storage         le16 with a bit for each leaf that is not full ‖ le16 length of each such leaf
//! cohort          le128 burst ‖ le128 rate, for each sibling
//! state           le16 depth; then for an absent key 0x00, or 0x01 ‖ the key and value of the entry in its place
//! ```

use proofhouse_kernels::keccak::Merkle;
use proofhouse_kernels::{Backend, Engine};
use proofhouse_ledger::rules::authorization::{AuthorizationCheck, KeySignature, Policy};
use proofhouse_ledger::rules::batch::BatchCheck;
use proofhouse_ledger::rules::cohort::Sums;
use proofhouse_ledger::rules::state::Entry;
use proofhouse_ledger::rules::storage::LEAF_BYTES;
use proofhouse_ledger::tree::{LEAF, NODE};
use proofhouse_ledger::{Check, Claim, ClaimList, Digest, Rejection, Scheme};

use crate::error::{HintError, take};
use crate::scheme::ProvedScheme;
use crate::signatures::{LONGEST_MESSAGE, LoopCounts, SignatureTask};
use crate::task::Task;

/// Appends the hints for a check that [`Check::hashes`] accepts, up to the loop counts of its signatures.
pub fn write(check: &Check, hints: &mut Vec<u8>) {
    match check {
        Check::Authorization(AuthorizationCheck { claim, signatures }) => {
            hints.extend(signers(&claim.policy, signatures))
        }
        Check::Batch(BatchCheck { claim, signatures }) => hints.extend(signers(&claim.policy, signatures)),
        Check::Storage(check) => {
            let short = || check.lengths().enumerate().filter(|&(_, length)| length < LEAF_BYTES);
            hints.extend(short().map(|(leaf, _)| 1_u16 << leaf).sum::<u16>().to_le_bytes());
            hints.extend(short().flat_map(|(_, length)| (length as u16).to_le_bytes()));
        }
        Check::Cohort(check) => hints.extend(check.path.iter().flat_map(|node| node.sums.to_bytes())),
        Check::State(check) => {
            hints.extend((check.siblings.len() as u16).to_le_bytes());
            if check.claim.value.is_none() {
                hints.push(check.terminal.is_some().into());
                hints.extend(check.terminal.iter().flat_map(|entry| [entry.key, entry.value]).flatten());
            }
        }
        Check::Chain(_) | Check::Settlement(_) | Check::Signature(_) | Check::Inclusion(_) | Check::Log(_) => {}
    }
}

fn signers(policy: &Policy, signatures: &[KeySignature]) -> Vec<u8> {
    let mut bits = vec![0; policy.keys.len().div_ceil(8)];
    signatures.iter().for_each(|entry| bits[usize::from(entry.key_index / 8)] |= 1 << (entry.key_index % 8));
    bits
}

/// Takes the hint of which keys signed. A set cannot name one twice.
fn signing_keys<'a>(policy: &'a Policy, hints: &mut &[u8], index: usize) -> Result<Vec<(Scheme, &'a [u8])>, HintError> {
    let mut keys = Vec::new();
    for first in (0..policy.keys.len()).step_by(8) {
        let [bits] = take(hints)?;
        for key in (0..8).filter(|bit| bits >> bit & 1 == 1).map(|bit| policy.keys.get(first + bit)) {
            keys.push(key.map(|key| (key.scheme.into(), &key.key[..])).ok_or(HintError::Hint { index })?);
        }
    }
    policy.is_met_by(&keys).map_err(|rule| HintError::Claim { index, rule })?;
    Ok(keys)
}

/// The root of the tree over a batch's members.
pub(crate) fn batch_root(digests: &[Digest]) -> Digest {
    Backend::detect().root(Merkle { prefix: NODE.prefix() }, &LEAF.message(&[]), digests)
}

/// Takes the loop counts of each key's signature on a context and message.
fn add_signatures(
    tasks: &mut Vec<SignatureTask>,
    keys: &[(Scheme, &[u8])],
    signed: [&[u8]; 2],
    hints: &mut &[u8],
    index: usize,
) -> Result<(), HintError> {
    if signed[1].len() > LONGEST_MESSAGE {
        return Err(HintError::Unprovable { index });
    }
    let message = SignatureTask::message(signed);
    for &(scheme, key) in keys {
        let scheme = ProvedScheme::new(scheme).ok_or(HintError::Unprovable { index })?;
        let loop_counts = LoopCounts(take(hints)?);
        tasks.push(SignatureTask {
            scheme,
            key: key.into(),
            message: message.clone(),
            loop_counts,
            shares_key: false,
            ordinal: tasks.len(),
        });
    }
    Ok(())
}

/// Takes the hints for these claims from the front of `hints`, and applies every rule that needs no evidence.
///
/// Signatures come last, by scheme and key, so that those which can share an expansion are together.
pub fn tasks(claims: &[Claim], hints: &mut &[u8]) -> Result<Vec<Task>, HintError> {
    Ok(Tasks::read(&claims, hints)?.iter().collect())
}

/// [`tasks`] that are made as they are needed. All at once, they could take twenty times the bytes of their claims.
pub(crate) struct Tasks<'a> {
    claims: &'a dyn ClaimList,
    hashing: Vec<HashingClaim<'a>>,
    /// The leaves that the storage claims challenge, kept because finding them takes hashing.
    challenged: Vec<u64>,
    pub signatures: Vec<SignatureTask>,
}

/// A claim that comes to walks or paths.
struct HashingClaim<'a> {
    index: usize,
    /// The hints, from its own on.
    hints: &'a [u8],
    first_challenged: usize,
}

impl<'a> Tasks<'a> {
    pub fn read<'proof: 'a>(claims: &'a dyn ClaimList, hints: &mut &'proof [u8]) -> Result<Self, HintError> {
        // Room that stays unused is never touched, whereas growing would leave copies behind.
        let (mut hashing, mut signatures) = (Vec::with_capacity(claims.count()), Vec::with_capacity(claims.count()));
        let mut challenged = Vec::new();
        for index in 0..claims.count() {
            let (claim, broken) = (claims.claim(index), |rule| HintError::Claim { index, rule });
            claim.precheck().map_err(broken)?;
            let entry = HashingClaim { index, hints, first_challenged: challenged.len() };
            match &*claim {
                Claim::Signature(claim) => {
                    let key = (claim.scheme, &claim.public_key[..]);
                    add_signatures(&mut signatures, &[key], [&claim.context, &claim.message], hints, index)?;
                }
                Claim::Authorization(claim) => {
                    let keys = signing_keys(&claim.policy, hints, index)?;
                    add_signatures(&mut signatures, &keys, [&claim.context, &claim.message], hints, index)?;
                }
                Claim::Batch(claim) => {
                    let keys = signing_keys(&claim.policy, hints, index)?;
                    let message = claim.message().bytes_with(batch_root);
                    add_signatures(&mut signatures, &keys, [&claim.context, &message], hints, index)?;
                }
                claim => {
                    if let Claim::Storage(claim) = claim {
                        challenged.extend(claim.challenged().map_err(broken)?);
                    }
                    hashing_tasks(claim, index, hints, &challenged[entry.first_challenged..])?;
                    hashing.push(entry);
                }
            }
        }
        signatures.sort_unstable_by(|a, b| (a.scheme, &a.key, a.ordinal).cmp(&(b.scheme, &b.key, b.ordinal)));
        Ok(Self { claims, hashing, challenged, signatures })
    }

    pub fn iter(&self) -> impl Iterator<Item = Task> + Clone {
        let hashing = self.hashing.iter().flat_map(|&HashingClaim { index, mut hints, first_challenged }| {
            hashing_tasks(&self.claims.claim(index), index, &mut hints, &self.challenged[first_challenged..])
                .expect("the same claim and hint were read before")
        });
        hashing.chain(self.signatures.iter().cloned().map(Task::Signature))
    }
}

/// Takes the hint for a claim's walks and paths. For storage, `challenged` starts with the claim's own leaves.
fn hashing_tasks(claim: &Claim, index: usize, hints: &mut &[u8], challenged: &[u64]) -> Result<Vec<Task>, HintError> {
    let (broken, malformed) = (|rule: Rejection| HintError::Claim { index, rule }, HintError::Hint { index });
    let task = match claim {
        Claim::Signature(_) | Claim::Authorization(_) | Claim::Batch(_) => return Ok(Vec::new()),
        Claim::Chain(claim) => Task::ChainWalk(claim.chain_walk()),
        Claim::Settlement(claim) => Task::ChainWalk(claim.chain_walk().map_err(broken)?),
        Claim::Inclusion(claim) => Task::MerklePath(claim.merkle_path().map_err(broken)?),
        Claim::Log(claim) => Task::MerklePath(claim.merkle_path().map_err(broken)?),
        Claim::Storage(claim) => {
            let short = u32::from(u16::from_le_bytes(take(hints)?));
            let mut lengths = vec![LEAF_BYTES; claim.challenges.into()];
            for (_, length) in lengths.iter_mut().enumerate().filter(|(leaf, _)| short >> leaf & 1 == 1) {
                *length = u16::from_le_bytes(take(hints)?).into();
            }
            // Nothing but a short leaf is marked.
            if lengths.iter().filter(|&&length| length < LEAF_BYTES).count() != short.count_ones() as usize {
                return Err(malformed);
            }
            let paths = claim.merkle_paths(challenged.iter().copied(), &lengths).map_err(broken)?;
            return Ok(paths.into_iter().map(Task::MerklePath).collect());
        }
        Claim::Cohort(claim) => {
            let sums = (0..claim.height().map_err(broken)?).map(|_| Ok(Sums::from_bytes(&take(hints)?)));
            let sums = sums.collect::<Result<Vec<_>, HintError>>()?;
            Task::MerklePath(claim.merkle_path(sums.into_iter()).map_err(broken)?)
        }
        Claim::State(claim) => {
            let depth = u16::from_le_bytes(take(hints)?).into();
            let terminal = match claim.value {
                Some(value) => Some(Entry { key: claim.key, value }),
                None => match take(hints)? {
                    [0] => None,
                    [1] => Some(Entry { key: take(hints)?, value: take(hints)? }),
                    _ => return Err(malformed),
                },
            };
            Task::MerklePath(claim.merkle_path(depth, terminal).map_err(broken)?)
        }
    };
    Ok(vec![task])
}
