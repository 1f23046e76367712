//! What is left of a claim when the verifier has applied every rule that needs no evidence.

use proofhouse_kernels::keccak::Merkle;
use proofhouse_kernels::{Backend, Engine};
use proofhouse_ledger::data_square::share_message;
use proofhouse_ledger::hash::sha3_256;
use proofhouse_ledger::rules::auth_root::AuthRootClaim;
use proofhouse_ledger::rules::authorization::AuthorizationClaim;
use proofhouse_ledger::rules::batch::BatchClaim;
use proofhouse_ledger::rules::cohort::SumNode;
use proofhouse_ledger::rules::state::StateClaim;
use proofhouse_ledger::rules::transaction::{BatchPlace, TransactionClaim};
use proofhouse_ledger::tree::{EMPTY_ROOT, LEAF, NODE, PathBits};
use proofhouse_ledger::{ChainWalk, Claim, Digest, MerklePath, PathStart, Rejection, TreeKind, WalkEnd};

use super::signing::{ENTRY_NUMBER, Needed, Seat, SignatureGoal, Signing, ThresholdGoal};
use crate::Failure;

/// Something that the prover must know evidence for.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "each variant is its type")]
pub enum Goal<'a> {
    Walk(WalkGoal),
    Path(PathGoal),
    State(StateClaim),
    Cohort(CohortGoal),
    Share(ShareGoal),
    Signature(SignatureGoal<'a>),
    Threshold(ThresholdGoal<'a>),
    Subtree(SubtreeGoal),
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

/// `leaf` is at (`row`, some column) of the square of this `k` under `data_root`, by paths of these shapes.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "the type's sentence defines them")]
pub struct ShareGoal {
    pub data_root: Digest,
    pub leaf: Digest,
    pub k: u16,
    pub row: u16,
    pub bits: [PathBits; 2],
}

/// `root` is that of `count` entries of an `auth_root`, with their true outcomes. Their numbers start at `first`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the type's sentence defines them")]
pub struct SubtreeGoal {
    pub root: Digest,
    pub first: u32,
    pub count: u32,
}

impl Goal<'_> {
    /// The number of its first signature, if it is a signature or a threshold.
    pub fn number(&self) -> Option<u32> {
        match self {
            Self::Signature(goal) => Some(goal.number),
            Self::Threshold(goal) => Some(goal.seats[0].signatures[0].number),
            _ => None,
        }
    }
}

/// How many signatures' numbers a claim takes: one for each of its keys or entries.
pub fn numbers_taken(claim: &Claim) -> u64 {
    match claim {
        Claim::Signature(_) => 1,
        Claim::Authorization(AuthorizationClaim { policy, .. })
        | Claim::Batch(BatchClaim { policy, .. })
        | Claim::Transaction(TransactionClaim { policy, .. }) => policy.keys.len() as u64,
        Claim::Quorum(claim) => 2 * claim.committee.seats().len() as u64,
        Claim::AuthRoot(claim) => claim.count,
        Claim::Chain(_)
        | Claim::Settlement(_)
        | Claim::Storage(_)
        | Claim::Inclusion(_)
        | Claim::Log(_)
        | Claim::Cohort(_)
        | Claim::State(_)
        | Claim::Share(_) => 0,
    }
}

/// Applies every further rule that needs no evidence to claim `index`, which has passed its precheck. Returns its goals, of which
/// there is at least one. Its numbers start at `first`, and `place` is a transaction's in its batch.
pub fn goals_of(index: usize, claim: &Claim, first: u32, place: Option<BatchPlace>) -> Result<Vec<Goal<'_>>, Failure> {
    if numbers_taken(claim).saturating_add(first.into()) >= ENTRY_NUMBER.into() {
        return Err(Failure::SignatureCount);
    }
    claim.fits_a_bundle().map_err(|_| Failure::Unprovable { index })?;
    goals(claim, first, place).map_err(|rule| Failure::Claim { index, rule })
}

fn goals(claim: &Claim, first: u32, place: Option<BatchPlace>) -> Result<Vec<Goal<'_>>, Rejection> {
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
            let goal = Signing::new(first, &claim.context, &claim.message).by(0, claim.scheme, &claim.public_key);
            vec![Goal::Signature(goal.expect("the key has its length, and its scheme fits a bundle"))]
        }
        Claim::Authorization(claim) => {
            signed_by(Signing::new(first, &claim.context, &claim.message).by_policy(&claim.policy)?)
        }
        Claim::Batch(claim) => {
            let root = |digests: &[Digest]| {
                Backend::detect().root(Merkle { prefix: NODE.prefix() }, &LEAF.message(&[]), digests)
            };
            signed_by(Signing::new(first, &claim.context, &claim.message().bytes_with(root)).by_policy(&claim.policy)?)
        }
        Claim::Transaction(claim) => {
            let (context, message) = claim.signed(place.as_ref())?;
            let mut goals = signed_by(Signing::new(first, &context, &message.bytes()).by_policy(&claim.policy)?);
            goals.extend(place.map(|place| claim.inclusion(&place).merkle_path()).transpose()?.map(list_path));
            goals
        }
        Claim::Quorum(claim) => signed_by(Signing::by_committee(first, claim)?),
        Claim::Share(claim) => {
            let (bits, leaf) = (claim.path_bits()?, sha3_256(&share_message(claim.symbol)));
            vec![Goal::Share(ShareGoal {
                data_root: claim.data_root,
                leaf,
                k: claim.k as u16,
                row: claim.row as u16,
                bits,
            })]
        }
        &Claim::AuthRoot(AuthRootClaim { root, count: 0 }) => {
            vec![Goal::Path(PathGoal { root, bits: PathBits::NONE, end: PathEnd::Node(*EMPTY_ROOT) })]
        }
        &Claim::AuthRoot(AuthRootClaim { root, count }) => {
            vec![Goal::Subtree(SubtreeGoal { root, first, count: count as u32 })]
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

/// If no seat can be spared, there is nothing to hide, and each signature is a goal.
fn signed_by((needed, seats): (Needed, Vec<Seat<'_>>)) -> Vec<Goal<'_>> {
    let spare = seats.iter().map(|seat| u128::from(seat.weight)).sum::<u128>() - needed.weight;
    if seats.iter().all(|seat| u128::from(seat.weight) > spare) {
        return seats.into_iter().flat_map(|seat| seat.signatures).map(Goal::Signature).collect();
    }
    vec![Goal::Threshold(ThresholdGoal { needed, seats: seats.into() })]
}
