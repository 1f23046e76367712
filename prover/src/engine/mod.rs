//! The prover's side of the protocol for one circuit. A module named like one of the verifier's answers it.

mod cells;
mod commitment;
mod layers;
mod outputs;
mod packed;
#[cfg(test)]
pub(crate) mod plain;
mod writer;

use std::ops::ControlFlow;

use proofhouse_kernels::binary::Gf192;
use proofhouse_verifier::Digest;
use proofhouse_verifier::proof::circuit::Circuit;

pub(crate) use self::commitment::Committed;
pub(crate) use self::layers::Layers;
pub(crate) use self::packed::PackedLayers;
pub(crate) use self::writer::Writer;

/// Writes the proof that `cells` satisfy `circuit`, without checking that they do.
pub(crate) fn prove_circuit(
    circuit: &Circuit,
    cells: &[Digest],
    layers: impl Layers,
    writer: &mut Writer,
    watch: &mut dyn FnMut(f64) -> ControlFlow<()>,
) -> ControlFlow<()> {
    let committed = Committed::new(circuit, cells, writer);
    let point = reduce(circuit, cells, layers, writer, watch)?;
    committed.open(&point, writer);
    watch(1.0)
}

/// Everything between the commitment and its opening. Returns the point to open.
pub(crate) fn reduce(
    circuit: &Circuit,
    cells: &[Digest],
    mut layers: impl Layers,
    writer: &mut Writer,
    watch: &mut dyn FnMut(f64) -> ControlFlow<()>,
) -> ControlFlow<(), Vec<Gf192>> {
    let (outputs, mut state) = outputs::prove(circuit, &layers, writer);
    let mut columns = layers.output_columns(&state.point);
    for round in (0..24).rev() {
        watch((25 - round) as f64 / 28.0)?;
        (state, columns) = layers::prove(circuit, round, state, columns, &mut layers, writer);
    }
    drop(layers);
    ControlFlow::Continue(cells::prove(circuit, cells, outputs, &state, writer))
}
