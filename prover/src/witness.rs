//! The values in a circuit: its cells, and the input states that they give.

use proofhouse_kernels::binary::{BLOCK_ROWS, States};
use proofhouse_kernels::keccak::Walk;
use proofhouse_verifier::descent::{Descent, End, checkpoint_leaf};
use proofhouse_verifier::proof::circuit::{Circuit, Links, Port};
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

/// The input state of every live row.
pub(crate) fn inputs(backend: Backend, circuit: &Circuit, cells: &[Digest]) -> States {
    let mut by_block: Vec<Vec<(&Port, Links)>> = vec![Vec::new(); circuit.live_rows() / BLOCK_ROWS];
    for port in &circuit.inputs {
        for mut rest in port.links.iter().copied() {
            while rest.count > 0 {
                let count = rest.count.min(BLOCK_ROWS - rest.row % BLOCK_ROWS);
                by_block[rest.row / BLOCK_ROWS].push((port, Links { count, ..rest }));
                rest = Links { row: rest.row + count, cell: rest.cell + count, count: rest.count - count };
            }
        }
    }
    States::new(backend, circuit.live_rows(), |first, states| {
        for (rows, constant) in &circuit.constants {
            for row in rows.start.max(first)..rows.end.min(first + BLOCK_ROWS) {
                add(&mut states[row - first], constant);
            }
        }
        for (port, links) in &by_block[first / BLOCK_ROWS] {
            for (row, cell) in links.pairs() {
                add(&mut states[row - first][port.window.clone()], &cells[cell]);
            }
        }
    })
}

fn add(to: &mut [u8], bytes: &[u8]) {
    to.iter_mut().zip(bytes).for_each(|(to, byte)| *to ^= byte);
}
