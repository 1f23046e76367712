//! Goals as messages on the bus. The chips that pull each one describe its fields.

use proofhouse_kernels::Backend;
use proofhouse_kernels::sha256::blocks;
use proofhouse_ledger::Digest;
use proofhouse_ledger::hash::sha3_256;

use super::lists::{Post, link, post};
use super::{
    CohortGoal, Goal, Needed, PathEnd, PathGoal, ShareGoal, SignatureGoal, SubtreeGoal, ThresholdGoal, WalkGoal,
};
use crate::chips::paths::EndKind;
use crate::chips::thresholds::{SEAT_TAG, WEIGHT_BYTES};
use crate::chips::{Channel, cohorts, ml_dsa, slh_dsa};
use crate::scheme::ProvedScheme;

/// The post that stands for a whole list.
pub fn list_post(digest: &Digest) -> Post {
    post(Channel::List, &[&[0; 7], digest])
}

/// The sides of a path from the top down, lowest bit first, and then a one. `rights` has them from the leaf up.
fn turns(rights: u64, depth: usize) -> u128 {
    1 << depth | u128::from(rights.reverse_bits().unbounded_shr(64 - depth as u32))
}

impl WalkGoal {
    /// Its post.
    pub fn post(&self) -> Post {
        post(Channel::Walk, &[&self.value, &self.head, &self.steps.to_le_bytes()])
    }
}

impl PathGoal {
    /// The way down, with a one after its last turn.
    pub fn turns(&self) -> u128 {
        turns(self.bits.rights(), self.bits.depth())
    }
}

impl PathEnd {
    /// Its kind, and the 48 bytes that travel down the path with it.
    pub fn fields(&self) -> (EndKind, [u8; 48]) {
        let (kind, digest, numbers) = match *self {
            Self::Node(node) => (EndKind::Node, node, [0; 2]),
            Self::OldRoot(root) => (EndKind::OldRoot, root, [0; 2]),
            Self::Checkpoint { value, steps, index } => (EndKind::Checkpoint, value, [steps, index]),
            Self::Data => (EndKind::Data, [0; 32], [0; 2]),
        };
        let mut payload = [0; 48];
        payload[..32].copy_from_slice(&digest);
        payload[32..].copy_from_slice(numbers.map(u64::to_le_bytes).as_flattened());
        (kind, payload)
    }
}

impl CohortGoal {
    /// The way down, with a one after its last turn.
    pub fn turns(&self) -> u128 {
        turns(self.index.into(), self.height)
    }

    /// The member's hash and sums, hashed together to fit a post.
    pub fn target(&self) -> Digest {
        sha3_256(&[&[cohorts::TARGET_TAG][..], &self.member.hash, &self.member.sums.to_bytes()].concat())
    }
}

impl ShareGoal {
    /// The way down the row, and the way down to the row, each with a one after its last turn.
    pub fn turns(&self) -> [u16; 2] {
        self.bits.map(|bits| turns(bits.rights(), bits.depth()) as u16)
    }
}

impl SubtreeGoal {
    /// Its post.
    pub fn post(&self) -> Post {
        post(Channel::Subtree, &[&self.root, &self.first.to_le_bytes(), &self.count.to_le_bytes()])
    }

    /// The goal that a post is, if it is one of these.
    pub fn of_post(post: &Post) -> Option<Self> {
        let [first, count] = [0, 1].map(|field| u32::from_le_bytes(post[33..].as_chunks().0[field]));
        (post[0] == Channel::Subtree.byte()).then(|| Self { root: post[1..].as_chunks().0[0], first, count })
    }
}

/// A seat, as an entry of its threshold's hashed list.
#[derive(Clone, Debug)]
pub struct SeatEntry {
    /// The posts of its ballot.
    pub posts: Vec<Post>,
    /// The digest of that list from each post on.
    pub ballot: Vec<Digest>,
    /// The digest of the later seats, or zeros after the last.
    pub rest: Digest,
    /// The digest of the seats from this one on.
    pub digest: Digest,
}

impl SeatEntry {
    /// The goal that seats from this one on have what is needed.
    pub fn post(&self, needed: Needed) -> Post {
        post(Channel::Threshold, &[&self.digest, &needed.weight.to_le_bytes()[..WEIGHT_BYTES], &[needed.families]])
    }
}

impl ThresholdGoal<'_> {
    /// An entry for each seat.
    pub fn entries(&self, backend: Backend) -> Vec<SeatEntry> {
        let goals = Vec::from_iter(
            self.seats.iter().map(|seat| Vec::from_iter(seat.signatures.iter().cloned().map(Goal::Signature))),
        );
        let posts = posts_of(backend, &goals.concat());
        let mut unlisted = posts.as_slice();
        let ballot = |goals: &Vec<Goal<'_>>| {
            unlisted.split_off(..goals.iter().map(Goal::post_count).sum()).expect("they were counted")
        };
        let ballots = Vec::from_iter(goals.iter().map(ballot).map(|posts| (posts, None)));

        let (mut entries, mut rest) = (Vec::new(), Digest::default());
        for ((seat, (posts, _)), ballot) in self.seats.iter().zip(&ballots).zip(link(backend, &ballots)).rev() {
            let digest =
                sha3_256(&[&[SEAT_TAG][..], &rest, &ballot[0], &seat.weight.to_le_bytes(), &[seat.families]].concat());
            entries.push(SeatEntry {
                posts: posts.to_vec(),
                ballot,
                rest: std::mem::replace(&mut rest, digest),
                digest,
            });
        }
        entries.reverse();
        entries
    }
}

impl Goal<'_> {
    /// How many posts it has.
    pub fn post_count(&self) -> usize {
        match self {
            Self::Signature(SignatureGoal { scheme: ProvedScheme::SlhDsa(_), key, message, .. }) => {
                blocks(16 + key.len() + message.len())
            }
            _ => 1,
        }
    }
}

/// The posts of these goals, in order. The verifier hashes whatever of a signature is wholly public.
pub fn posts_of(backend: Backend, goals: &[Goal<'_>]) -> Vec<Post> {
    let lattice = goals.iter().filter_map(|goal| match goal {
        Goal::Signature(SignatureGoal { scheme: ProvedScheme::MlDsa44, key, message, .. }) => {
            Some((*key, &message[..]))
        }
        _ => None,
    });
    let mut representatives = ml_dsa::representatives(backend, &Vec::from_iter(lattice)).into_iter();
    let mut posts = Vec::with_capacity(goals.iter().map(Goal::post_count).sum());
    for goal in goals {
        match goal {
            Goal::Walk(goal) => posts.push(goal.post()),
            Goal::Path(goal) => {
                let (turns, (kind, payload)) = (goal.turns().to_le_bytes(), goal.end.fields());
                posts.push(post(Channel::Path, &[&goal.root, &turns[..9], &[kind as u8], &payload]));
            }
            Goal::State(claim) => {
                let (value, has_value) = (claim.value.unwrap_or_default(), [claim.value.is_some().into()]);
                posts.push(post(Channel::State, &[&claim.root, &claim.key, &value, &has_value]));
            }
            Goal::Cohort(goal) => {
                let (sums, turns) = (goal.root.sums.to_bytes(), goal.turns().to_le_bytes());
                posts.push(post(Channel::Cohort, &[&goal.root.hash, &sums, &goal.target(), &turns[..3]]));
            }
            Goal::Share(goal) => {
                let numbers = [[goal.k, goal.row], goal.turns()].map(|pair| pair.map(u16::to_le_bytes));
                posts.push(post(Channel::Share, &[&goal.data_root, &goal.leaf, numbers.as_flattened().as_flattened()]));
            }
            Goal::Threshold(goal) => posts.push(goal.entries(backend)[0].post(goal.needed)),
            Goal::Subtree(goal) => posts.push(goal.post()),
            Goal::Signature(SignatureGoal { number, scheme: ProvedScheme::MlDsa44, .. }) => {
                let (key_hash, representative) = representatives.next().expect("there is one for each");
                posts.push(post(Channel::LatticeSignature, &[&number.to_le_bytes(), &key_hash, &representative]));
            }
            Goal::Signature(SignatureGoal { number, scheme: ProvedScheme::SlhDsa(set), key, message }) => {
                let (number, hashed) = (number.to_le_bytes(), slh_dsa::after_randomizer(key, message));
                let (opening, blocks) = hashed.split_at(48);
                let [name, count] = [set.parameters().d, blocks.len() / 64].map(|byte| [byte as u8]);
                posts.push(post(Channel::HashSignature, &[&name, &number, opening, &count]));
                for (after, block) in (0..).zip(blocks.rchunks(64)) {
                    posts.push(post(Channel::MessageBlock, &[&number, &[after + 1], &[after], block]));
                }
            }
        }
    }
    posts
}
