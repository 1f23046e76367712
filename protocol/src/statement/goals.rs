//! What is left of a claim when the verifier has applied every rule that needs no evidence.

use std::sync::Arc;

use proofhouse_kernels::keccak::Merkle;
use proofhouse_kernels::{Backend, Engine};
use proofhouse_ledger::hash::sha3_256;
use proofhouse_ledger::rules::authorization::Policy;
use proofhouse_ledger::rules::cohort::SumNode;
use proofhouse_ledger::rules::state::StateClaim;
use proofhouse_ledger::tree::{LEAF, NODE, PathBits};
use proofhouse_ledger::{ChainWalk, Claim, Digest, MerklePath, PathStart, Rejection, Scheme, TreeKind, WalkEnd};

use super::Signers;
use crate::Failure;
use crate::scheme::ProvedScheme;

/// Something that the prover must know evidence for.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "each variant is its type")]
pub enum Goal<'a> {
    Walk(WalkGoal),
    Path(PathGoal),
    State(StateClaim),
    Cohort(CohortGoal),
    Signature(SignatureGoal<'a>),
}

/// `value` hashes down to `head` in `steps` steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the type's sentence defines them")]
pub struct WalkGoal {
    pub value: Digest,
    pub head: Digest,
    pub steps: u64,
}

/// In the tree of RFC 9162 that has this `root`, the path with these `bits` leads down to this `end`.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "the type's sentence defines them")]
pub struct PathGoal {
    pub root: Digest,
    pub bits: PathBits,
    pub end: PathEnd,
}

/// What is at the bottom of a path.
#[derive(Clone, Copy, Debug)]
pub enum PathEnd {
    /// This node.
    Node(Digest),
    /// A node that leads to this root past the left siblings alone.
    OldRoot(Digest),
    /// The leaf of checkpoint `index`, whose element `value` hashes down to in `steps` steps.
    #[expect(missing_docs, reason = "the variant's sentence defines them")]
    Checkpoint { value: Digest, steps: u64, index: u64 },
    /// The leaf of any data of at most 4,096 bytes.
    Data,
}

/// In the cohort of this `root` and `height`, `member` is the leaf at `index`.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "the type's sentence defines them")]
pub struct CohortGoal {
    pub root: SumNode,
    pub height: usize,
    pub index: u32,
    pub member: SumNode,
}

/// A key signed a message.
#[derive(Clone, Debug)]
pub struct SignatureGoal<'a> {
    /// 256 times the claim's index, plus the key's in its policy. No two signatures of a proof have the same.
    pub number: u32,
    /// Its scheme.
    pub scheme: ProvedScheme,
    /// The key, of the scheme's length.
    pub key: &'a [u8],
    /// `0 ‖ u8 length of the context ‖ context ‖ message`, which is what both standards sign.
    pub message: Arc<[u8]>,
}

/// Applies every further rule that needs no evidence to claim `index`, which has passed its precheck. Returns its goals, of which
/// there is at least one.
pub fn goals_of<'a>(index: usize, claim: &'a Claim, signers: &Signers) -> Result<Vec<Goal<'a>>, Failure> {
    claim.fits_a_bundle().map_err(|_| Failure::Unprovable { index })?;
    goals(index, claim, signers).map_err(|rule| Failure::Claim { index, rule })
}

fn goals<'a>(index: usize, claim: &'a Claim, signers: &Signers) -> Result<Vec<Goal<'a>>, Rejection> {
    Ok(match claim {
        Claim::Chain(claim) => vec![claim.chain_walk().into()],
        Claim::Settlement(claim) => vec![claim.chain_walk()?.into()],
        Claim::Inclusion(claim) => vec![list_path(claim.merkle_path()?)],
        Claim::Log(claim) => vec![list_path(claim.merkle_path()?)],
        Claim::State(claim) => vec![Goal::State(*claim)],
        Claim::Cohort(claim) => {
            let member = SumNode { hash: sha3_256(&claim.member.message()), sums: claim.member.sums };
            vec![Goal::Cohort(CohortGoal { root: claim.root, height: claim.height()?, index: claim.index, member })]
        }
        Claim::Storage(claim) => {
            let bits = |leaf| PathBits::new(leaf, claim.size).expect("a challenge is for a leaf of the deal");
            let goal = |leaf| Goal::Path(PathGoal { root: claim.root, bits: bits(leaf), end: PathEnd::Data });
            claim.challenged()?.map(goal).collect()
        }
        Claim::Signature(claim) => {
            signatures(index, [(0, (claim.scheme, &claim.public_key[..]))], &claim.context, &claim.message)
        }
        Claim::Authorization(claim) => {
            signatures(index, signing_keys(&claim.policy, signers)?, &claim.context, &claim.message)
        }
        Claim::Batch(claim) => {
            let root = |digests: &[Digest]| {
                Backend::detect().root(Merkle { prefix: NODE.prefix() }, &LEAF.message(&[]), digests)
            };
            signatures(index, signing_keys(&claim.policy, signers)?, &claim.context, &claim.message().bytes_with(root))
        }
    })
}

impl From<ChainWalk> for Goal<'_> {
    fn from(ChainWalk { value, steps, end }: ChainWalk) -> Self {
        match end {
            WalkEnd::Head(head) => Self::Walk(WalkGoal { value, head, steps }),
            WalkEnd::Checkpoint { index, bits, root } => {
                Self::Path(PathGoal { root, bits, end: PathEnd::Checkpoint { value, steps, index } })
            }
        }
    }
}

/// The verifier itself hashes a start that is wholly public.
fn list_path(MerklePath { start, tree, root }: MerklePath) -> Goal<'static> {
    let TreeKind::List { bits, old_root } = tree else { unreachable!("inclusions and logs are in lists") };
    let end = match (start, old_root) {
        (PathStart::Node(node), None) => PathEnd::Node(node),
        (PathStart::Message(message), None) => PathEnd::Node(sha3_256(&message)),
        (PathStart::HiddenNode, Some(old_root)) => PathEnd::OldRoot(old_root),
        _ => unreachable!("just a hidden start leads to an old root"),
    };
    Goal::Path(PathGoal { root, bits, end })
}

/// A key's place in its policy, its scheme and its bytes.
type Key<'a> = (u8, (Scheme, &'a [u8]));

fn signing_keys<'a>(policy: &'a Policy, Signers(signers): &Signers) -> Result<Vec<Key<'a>>, Rejection> {
    let keys = signers.iter().map(|&key| &policy.keys[usize::from(key)]).map(|key| (key.scheme.into(), &key.key[..]));
    policy.is_met_by(&Vec::from_iter(keys.clone()))?;
    Ok(signers.iter().copied().zip(keys).collect())
}

fn signatures<'a>(
    index: usize,
    keys: impl IntoIterator<Item = Key<'a>>,
    context: &[u8],
    message: &[u8],
) -> Vec<Goal<'a>> {
    let message: Arc<[u8]> = [&[0, context.len() as u8], context, message].concat().into();
    let goal = |(place, (scheme, key)): Key<'a>| {
        let scheme = ProvedScheme::new(scheme).expect("every scheme that fits a bundle has chips");
        Goal::Signature(SignatureGoal {
            number: (index as u32) << 8 | u32::from(place),
            scheme,
            key,
            message: message.clone(),
        })
    };
    keys.into_iter().map(goal).collect()
}
