//! The values of a circuit's cells.

use proofhouse_kernels::keccak::Walk;
use proofhouse_verifier::descent::{Descent, End, checkpoint_leaf};
use proofhouse_verifier::proof::layout::Layout;
use proofhouse_verifier::rules::chain::CHAIN;
use proofhouse_verifier::{Backend, Digest};

/// The cells for a segment. `paths` yields the path of each jump in turn.
pub(crate) fn cells<'a>(
    backend: Backend,
    layout: &Layout,
    descents: &[Descent],
    paths: &mut impl Iterator<Item = &'a [Digest]>,
) -> Vec<Digest> {
    let mut cells = vec![Digest::default(); layout.circuit.cells];
    layout.circuit.pins.iter().for_each(|&(cell, value)| cells[cell] = value);

    let mut unwalked = cells.as_mut_slice();
    let walks = descents.iter().map(|descent| {
        let elements = unwalked.split_off_mut(..descent.steps as usize).expect("steps lie first, in order");
        Walk::new(descent.value, 1, elements)
    });
    CHAIN.walk(backend, walks.collect());

    for (descent, place) in descents.iter().zip(&layout.places) {
        let (End::Checkpoint { index, turns, .. }, Some(leaf)) = (descent.end, place.leaf) else { continue };
        let path = paths.next().expect("every jump has a path");
        cells[leaf] = checkpoint_leaf(index, cells[place.steps.clone()].last().unwrap_or(&descent.value));
        cells[place.siblings.clone()].copy_from_slice(path);
        for (cell, node) in place.nodes.clone().zip(turns.ancestors(cells[leaf], path)) {
            cells[cell] = node;
        }
    }
    cells
}
