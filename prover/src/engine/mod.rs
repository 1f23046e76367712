//! The prover's side of the protocol for one circuit. A module named like one of the verifier's answers it.

mod cells;
mod commitment;
mod device;
mod device_commitment;
mod grid;
mod layers;
mod outputs;
mod packed;
#[cfg(test)]
pub(crate) mod plain;
mod products;
mod writer;

use std::ops::ControlFlow;

use proofhouse_kernels::binary::{Gf192, ProvingDevice};
use proofhouse_verifier::proof::circuit::Circuit;
use proofhouse_verifier::proof::commitment::{Commitment, scheme};
use proofhouse_verifier::{Backend, Digest};

use self::cells::Cells;
pub(crate) use self::commitment::Committed;
use self::device::OnDevice;
use self::device_commitment::DeviceCommitment;
pub(crate) use self::layers::Layers;
pub(crate) use self::packed::PackedLayers;
pub(crate) use self::writer::Writer;

/// Is told the share of the work done every so often, and may stop it.
pub(crate) type Watch<'a> = &'a mut dyn FnMut(f64) -> ControlFlow<()>;

/// Writes the proof that `cells` satisfy `circuit`, without checking that they do.
pub(crate) fn prove_on_cpu(
    backend: Backend,
    circuit: &Circuit,
    cells: &[Digest],
    writer: &mut Writer,
    watch: Watch<'_>,
) -> ControlFlow<()> {
    let committed = Committed::new(Commitment::new(circuit.cell_variables()).0, cells, writer);
    let layers = PackedLayers::new(circuit.live_inputs().states(backend, cells));
    committed.open(&reduce(circuit, cells, layers, writer, watch)?, writer);
    watch(1.0)
}

/// Writes the same bytes as [`prove_on_cpu`], if the device is sound. It stops early if the device fails.
pub(crate) fn prove_on_device(
    device: &dyn ProvingDevice,
    circuit: &Circuit,
    cells: &[Digest],
    writer: &mut Writer,
    watch: Watch<'_>,
) -> ControlFlow<()> {
    let mut watch = |done| if device.has_failed() { ControlFlow::Break(()) } else { watch(done) };
    device.clear();
    let commitment = DeviceCommitment::new(device);
    let committed = Committed::new(scheme(circuit.cell_variables(), &commitment, &commitment), cells, writer);
    device.load(&circuit.live_inputs(), cells);
    committed.open(&reduce(circuit, &OnDevice(device), OnDevice(device), writer, &mut watch)?, writer);
    watch(1.0)
}

/// Everything between the commitment and its opening. Returns the point to open.
pub(crate) fn reduce(
    circuit: &Circuit,
    cells: &(impl Cells + ?Sized),
    mut layers: impl Layers,
    writer: &mut Writer,
    watch: Watch<'_>,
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
