//! How many instances of each chip some tasks take, and what those cost.

use std::sync::OnceLock;

use proofhouse_kernels::keccak::Sponge;
use proofhouse_kernels::sha256::blocks;
use proofhouse_ledger::tree::LEAF;
use proofhouse_protocol::chips::padding::BEFORE_MESSAGE;
use proofhouse_protocol::chips::slh_dsa::{CHAINS, digest_parts};
use proofhouse_protocol::chips::{ChipKind, data_leaves, walks};
use proofhouse_protocol::leaf::Shape;
use proofhouse_protocol::scheme::{ProvedScheme, SlhDsaSet};
use proofhouse_protocol::statement::{Goal, PathEnd, PathGoal};

use crate::engine::circuit_of;
use crate::leaf::Cost;
use crate::tasks::{EntryEvidence, Evidence, Task, Verification};

const KINDS: usize = ChipKind::ALL.len();

/// The memory that any piece takes: the chips and steps themselves, and a node's tables or a leaf's merge.
pub const FIXED_BYTES: u64 = 320 << 20;
/// The part of that which stays throughout, with the allocator's slack.
const RESIDENT_BYTES: u64 = 128 << 20;

/// The most bytes that ML-DSA's challenge reads.
const BALL_STEPS: usize = 128;
/// The blocks that its matrix reads. Finding a key that needs more takes over 2¹²⁸ hashes.
const MATRIX_BLOCKS: usize = 16 * 5;

/// At least as many instances of each chip as some tasks take.
#[derive(Clone, Copy)]
pub(crate) struct Load([usize; KINDS]);

impl Load {
    pub const NONE: Self = Self([0; KINDS]);

    pub fn with(mut self, counts: impl IntoIterator<Item = (ChipKind, usize)>) -> Self {
        counts
            .into_iter()
            .for_each(|(kind, count)| self.0[kind as usize] = self.0[kind as usize].saturating_add(count));
        self
    }

    #[cfg(test)]
    pub fn count(&self, kind: ChipKind) -> usize {
        self.0[kind as usize]
    }

    /// Adds this many steps of a walk, and the walk's end.
    pub fn with_walk(self, steps: u64) -> Self {
        let [strides, singles] =
            [steps / walks::STRIDE as u64, steps % walks::STRIDE as u64].map(|count| count as usize);
        self.with([(ChipKind::WalkStride, strides), (ChipKind::WalkStep, singles), (ChipKind::WalkEnd, 1)])
    }

    /// Adds all of a task but its walk, and the steps of its WOTS⁺ chains. `shares_key` is for ML-DSA.
    pub fn with_task(self, task: &Task<'_>, shares_key: impl Fn(&[u8]) -> bool) -> Self {
        let load = self.with([(ChipKind::OpenEntry, if task.opens_goal() { task.goal.post_count() } else { 0 })]);
        let load = match (&task.goal, &task.evidence) {
            (Goal::Path(goal), Evidence::Path(evidence)) => load.with_path(goal, evidence.start.len()),
            (_, Evidence::State(check)) => {
                load.with([(ChipKind::StateNode, check.siblings.len()), (ChipKind::StateEnd, 1)])
            }
            (_, Evidence::Cohort(path)) => load.with([(ChipKind::CohortNode, path.len()), (ChipKind::CohortEnd, 1)]),
            (_, Evidence::Share(paths)) => {
                let nodes = paths.bits[0].depth() + paths.bits[1].depth();
                load.with([(ChipKind::Share, 1), (ChipKind::PathNode, nodes), (ChipKind::PathEnd, 2)])
            }
            (_, Evidence::Seat(seat)) => {
                let posts = if seat.signatures.is_empty() { 0 } else { seat.entry.posts.len() };
                load.with([(ChipKind::Seat, 1), (ChipKind::OpenEntry, posts)])
            }
            (_, Evidence::Entry(entry)) => load.with_entry(entry),
            (_, Evidence::Blocks(own)) => load.with([(ChipKind::SpongeBlock, own.blocks.len())]),
            _ => load,
        };
        task.verifications().into_iter().fold(load, |load, Verification { goal, .. }| match goal.scheme {
            ProvedScheme::SlhDsa(set) => load.with_slh_dsa(set, blocks(BEFORE_MESSAGE + goal.message.len())),
            ProvedScheme::MlDsa44 => load.with_ml_dsa(shares_key(goal.key)),
        })
    }

    fn with_entry(self, EntryEvidence { entry, goal, splits, .. }: &EntryEvidence<'_>) -> Self {
        let [key, message, signature] = entry.strings().map(<[u8]>::len);
        let hashing = |lengths: &[usize]| {
            (ChipKind::SpongeBlock, lengths.iter().map(|length| length / Sponge::SHA3_256.rate + 1).sum())
        };
        let load = self.with([(ChipKind::AuthEntry, 1), (ChipKind::Split, splits.len()), hashing(&[message])]);
        match goal.as_ref().map(|goal| goal.scheme) {
            Some(ProvedScheme::MlDsa44) => {
                load.with([hashing(&[key, signature, key, 64 + message]), (ChipKind::Unpack, 4)])
            }
            Some(_) => {
                load.with([hashing(&[key, signature]), (ChipKind::PaddedBlock, blocks(BEFORE_MESSAGE + message))])
            }
            None => load,
        }
    }

    fn with_path(self, goal: &PathGoal, data_bytes: usize) -> Self {
        let in_log = if matches!(goal.end, PathEnd::OldRoot(_)) { goal.bits.rights().count_ones() as usize } else { 0 };
        let load = self.with([(ChipKind::PathNode, goal.bits.depth() - in_log), (ChipKind::LogNode, in_log)]);
        match goal.end {
            PathEnd::Node(_) | PathEnd::OldRoot(_) => load.with([(ChipKind::PathEnd, 1)]),
            PathEnd::Checkpoint { .. } => load.with([(ChipKind::Checkpoint, 1)]),
            PathEnd::Data => {
                let blocks = ((LEAF.prefix_bytes() + data_bytes) / Sponge::SHA3_256.rate).saturating_sub(1);
                let [strides, singles] = [blocks / data_leaves::STRIDE, blocks % data_leaves::STRIDE];
                load.with([(ChipKind::DataStride, strides), (ChipKind::DataBlock, singles), (ChipKind::DataEnd, 1)])
            }
        }
    }

    fn with_slh_dsa(self, set: SlhDsaSet, message_blocks: usize) -> Self {
        let ([signature, fors_tree, layer], set) = (ChipKind::of_set(set), set.parameters());
        let tweaked = |nodes: usize| blocks(22 + 16 * nodes);
        let digest = message_blocks + 1 + digest_parts(set).iter().sum::<usize>().div_ceil(32);
        let trees = set.k * (1 + set.a) + tweaked(set.k) + set.d * (tweaked(CHAINS) + set.h_prime);
        self.with([
            (ChipKind::Compression, 1 + digest + trees),
            (ChipKind::MessageBlock, message_blocks - 1),
            (signature, 1),
            (fors_tree, set.k),
            (layer, set.d),
        ])
    }

    fn with_ml_dsa(self, shares_key: bool) -> Self {
        let keys = usize::from(!shares_key);
        let columns = 16 * (9 + 4 * keys);
        self.with([
            (ChipKind::LatticeKey, keys),
            (ChipKind::MatrixBlock, MATRIX_BLOCKS * keys),
            (ChipKind::LatticeSignature, 1),
            (ChipKind::BallStep, BALL_STEPS),
            (ChipKind::Response, 4 * 16),
            (ChipKind::Commitment, 4 * 16),
            (ChipKind::EarlyTransform, columns),
            (ChipKind::LateTransform, columns),
            (ChipKind::Product, 256),
        ])
    }

    /// Each chip that has instances, with its groups.
    pub fn groups(&self) -> impl Iterator<Item = (ChipKind, usize)> + Clone {
        ChipKind::ALL
            .into_iter()
            .zip(self.0)
            .filter(|&(_, count)| count > 0)
            .map(|(kind, count)| (kind, count.div_ceil(64)))
    }

    /// The smallest shape that holds it, if a leaf does.
    pub fn shape(&self) -> Option<Shape> {
        Shape::smallest(self.groups().map(|(kind, groups)| (kind.chip(), groups)))
    }

    /// The cost of a leaf that holds it.
    pub fn cost(&self) -> Cost {
        static COSTS: [OnceLock<Cost>; KINDS] = [const { OnceLock::new() }; KINDS];
        let cost = self.groups().fold(Cost::default(), |sum, (kind, groups)| {
            let (each, count) =
                (COSTS[kind as usize].get_or_init(|| instance_cost(kind)), (groups as u64).saturating_mul(64));
            Cost {
                hashing_seconds: sum.hashing_seconds + count as f64 * each.hashing_seconds,
                other_seconds: sum.other_seconds + count as f64 * each.other_seconds,
                bytes: sum.bytes.saturating_add(count.saturating_mul(each.bytes)),
            }
        });
        // The merge comes last, when only the words are left. They are at most half of the instances' bytes.
        Cost { bytes: (FIXED_BYTES + cost.bytes / 2).max(cost.bytes.saturating_add(RESIDENT_BYTES)), ..cost }
    }
}

/// About what a node of this many children takes.
pub fn node_cost(children: usize) -> Cost {
    Cost { hashing_seconds: 0.0, other_seconds: 0.12 + 0.08 * children as f64, bytes: FIXED_BYTES }
}

fn instance_cost(kind: ChipKind) -> Cost {
    let (chip, circuit) = (kind.chip(), circuit_of(kind));
    let (bits, rows, messages) = (256 * chip.slots, chip.permutations.len(), chip.interactions.len());
    // Two bits for each AND that is held, and a stage's tables, which have two elements for every 256 instances.
    let gates_bytes = circuit.held_ands() / 4 + circuit.widest_stage() * 3 / 16;
    // The words stay throughout. The phases follow one another: the codeword, the bus, the layers and the gates.
    let phases = [bits / 8, 100 * messages, 750 * rows, gates_bytes];
    Cost {
        hashing_seconds: 8.5e-6 * rows as f64,
        other_seconds: 0.33e-9 * chip.ands() as f64 + 0.9e-9 * bits as f64 + 0.2e-6 * messages as f64,
        bytes: (bits / 8 + phases.into_iter().fold(0, usize::max)) as u64,
    }
}
