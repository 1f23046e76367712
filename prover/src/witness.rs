//! The values of a circuit's cells.

use std::collections::BTreeMap;

use proofhouse_kernels::keccak::{Chain, Sponge, Walk, permute_many};
use proofhouse_ledger::rules::chain::STEP;
use proofhouse_ledger::{PathEvidence, PathStart, TreeKind};
use proofhouse_ledger::{WalkEnd, checkpoint_leaf};
use proofhouse_protocol::layout::{Layout, Place};
use proofhouse_protocol::sponges::Sponges;
use proofhouse_protocol::state_pieces::{PIECES, RATE};
use proofhouse_protocol::task::Task;
use proofhouse_verifier::{Backend, Digest};
use rayon::prelude::*;

pub(crate) const CHAIN: Chain = Chain { prefix: STEP.prefix() };

/// The cells for a segment, but for its chips'. `evidence` yields that of each task with a path in turn.
pub(crate) fn cells<'a>(
    backend: Backend,
    layout: &Layout,
    tasks: &[Task],
    evidence: &mut impl Iterator<Item = &'a PathEvidence<'a>>,
) -> Vec<Digest> {
    let mut cells = Vec::new();
    rayon::iter::repeat_n(Digest::default(), layout.circuit.cells).with_min_len(1 << 14).collect_into_vec(&mut cells);
    layout.circuit.public_inputs.iter().for_each(|&(cell, value)| cells[cell] = value);

    let mut unwalked = cells.as_mut_slice();
    let walks = tasks.iter().filter_map(|task| {
        let Task::ChainWalk(walk) = task else { return None };
        let elements = unwalked.split_off_mut(..walk.steps as usize).expect("steps lie first, in order");
        Some(Walk::new(walk.value, 1, elements))
    });
    CHAIN.walk(backend, walks.collect());

    let with_paths = tasks.iter().zip(&layout.places).filter(|(_, place)| place.leaf.is_some());
    let climbs: Vec<_> =
        with_paths.map(|(task, place)| (task, place, evidence.next().expect("every path has evidence"))).collect();
    let mut leaves = BTreeMap::<_, Vec<_>>::new();
    for (task, _, evidence) in &climbs {
        if matches!(task, Task::MerklePath(path) if matches!(path.start, PathStart::HiddenLeaf(_))) {
            leaves.entry(evidence.start.len()).or_default().push(evidence.start);
        }
    }
    leaves.iter().for_each(|(length, leaves)| absorb(backend, &layout.leaves[length], leaves, &mut cells));

    let climbed: Vec<_> = climbs
        .par_iter()
        .with_min_len(64)
        .map(|&(task, place, evidence)| climb(task, place, evidence, &cells))
        .collect();
    let mut cohort_nodes = Vec::new();
    for ((_, place, evidence), Climbed { nodes, old_nodes, mut messages }) in climbs.into_iter().zip(climbed) {
        cells[place.leaf.expect("it has a path")] = nodes[0];
        cells[place.nodes.clone()].copy_from_slice(&nodes[1..]);
        cells[place.old_nodes.clone()].copy_from_slice(&old_nodes);
        cells[place.siblings.clone()].copy_from_slice(&evidence.siblings);
        cohort_nodes.append(&mut messages);
    }
    let prefix = layout.cohort_nodes.domain.prefix_bytes();
    absorb(
        backend,
        &layout.cohort_nodes,
        &Vec::from_iter(cohort_nodes.iter().map(|message| &message[prefix..])),
        &mut cells,
    );
    cells
}

struct Climbed {
    /// From the bottom to the top.
    nodes: Vec<Digest>,
    old_nodes: Vec<Digest>,
    /// What was hashed on the tree, in a cohort.
    messages: Vec<Vec<u8>>,
}

/// `cells` has the public inputs, the steps and the hidden leaves.
fn climb(task: &Task, place: &Place, evidence: &PathEvidence<'_>, cells: &[Digest]) -> Climbed {
    let (bottom, tree) = match task {
        Task::MerklePath(path) => {
            let hidden = evidence.start.try_into().ok().filter(|_| path.start == PathStart::HiddenNode);
            (hidden.unwrap_or(cells[place.leaf.expect("it has a path")]), &path.tree)
        }
        Task::Signature(_) => unreachable!("a signature has no path"),
        Task::ChainWalk(walk) => {
            let WalkEnd::Checkpoint { index, bits, .. } = walk.end else { unreachable!("a walk has no path") };
            (checkpoint_leaf(index, cells[place.steps.clone()].last().unwrap_or(&walk.value)), &TreeKind::list(bits))
        }
    };
    let (siblings, levels) = (&*evidence.siblings, 0..tree.depth());
    let nodes: Vec<_> = [bottom].into_iter().chain(tree.ancestors(bottom, levels.clone(), siblings)).collect();
    let old_nodes =
        tree.old_tree().map(|(_, levels)| tree.ancestors(bottom, levels, siblings).collect()).unwrap_or_default();
    let in_cohort = levels.filter(|_| matches!(tree, TreeKind::Cohort { .. }));
    let messages = in_cohort.map(|level| tree.message(level, &nodes[level], &siblings[level])).collect();
    Climbed { nodes, old_nodes, messages }
}

/// Fills the slots of the messages that hold this data.
fn absorb(backend: Backend, sponges: &Sponges, data: &[&[u8]], cells: &mut [Digest]) {
    const MESSAGES_PER_TASK: usize = 64;
    // For each task, its part of each slot.
    let mut parts: Vec<Vec<&mut [Digest]>> = data.chunks(MESSAGES_PER_TASK).map(|_| Vec::new()).collect();
    for slot in cells[sponges.cell(0, 0)..sponges.cell(sponges.slots(), 0)].chunks_mut(sponges.count.max(1)) {
        parts.iter_mut().zip(slot.chunks_mut(MESSAGES_PER_TASK)).for_each(|(parts, part)| parts.push(part));
    }
    parts.into_par_iter().zip(data.par_chunks(MESSAGES_PER_TASK)).for_each(|(mut slots, data)| {
        let mut put =
            |slot: usize, message: usize, bytes: &[u8]| slots[slot][message][..bytes.len()].copy_from_slice(bytes);
        let messages: Vec<_> = data.iter().map(|data| padded(sponges.domain.message(&[data]))).collect();
        let mut states = vec![[0; 25]; messages.len()];
        for block in 0..sponges.blocks() {
            for (index, (state, message)) in states.iter_mut().zip(&messages).enumerate() {
                let before = state.map(u64::to_le_bytes);
                let lanes = message[RATE * block..][..RATE].as_chunks().0;
                state.iter_mut().zip(lanes).for_each(|(lane, bytes)| *lane ^= u64::from_le_bytes(*bytes));
                let start = if sponges.is_free(block) { state.map(u64::to_le_bytes) } else { before };
                for (piece, window) in PIECES.into_iter().enumerate().filter(|_| block > 0) {
                    put(Sponges::state_slot(block, piece), index, &start.as_flattened()[window]);
                }
            }
            permute_many(backend, &mut states);
        }
        for (index, (state, message)) in states.iter().zip(&messages).enumerate() {
            put(sponges.digest_slot(), index, &state.map(u64::to_le_bytes).as_flattened()[..32]);
            for (slot, (block, window)) in (sponges.digest_slot() + 1..).zip(sponges.hidden_pieces()) {
                put(slot, index, &message[RATE * block..][window]);
            }
        }
    });
}

fn padded(mut message: Vec<u8>) -> Vec<u8> {
    let tail = message.split_off(message.len() / RATE * RATE);
    message.extend(&Sponge::SHA3_256.pad(&tail)[..RATE]);
    message
}
