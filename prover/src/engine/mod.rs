//! The prover's side of the protocol for one circuit. A module named like one of the verifier's answers it.

mod bus;
mod cells;
mod commitment;
mod device;
mod gates;
mod grid;
mod layers;
mod outputs;
mod packed;
mod packed_chips;
#[cfg(test)]
pub(crate) mod plain;
pub(crate) mod products;
mod watch;
mod writer;

use std::ops::ControlFlow;

use proofhouse_kernels::binary::Gf192;
use proofhouse_protocol::cells::CellClaim;
use proofhouse_protocol::circuit::Circuit;
use proofhouse_proving_kernels::ProvingDevice;
use proofhouse_verifier::{Backend, Digest};

pub(crate) use self::cells::{Cells, OnCpu};
pub(crate) use self::commitment::{Committed, OpeningOnCpu};
use self::device::OnDevice;
pub(crate) use self::gates::chip_cells;
pub(crate) use self::layers::Layers;
pub(crate) use self::packed::PackedLayers;
use self::packed_chips::PackedChips;
pub(crate) use self::watch::Watch;
pub(crate) use self::writer::Writer;
use proofhouse_proving_kernels::States;

/// Writes the proof that `cells` satisfy `circuit`, without checking that they do.
pub(crate) fn prove_on_cpu(
    backend: Backend,
    circuit: &Circuit,
    cells: &[Digest],
    writer: &mut Writer,
    watch: Watch<'_>,
) -> ControlFlow<()> {
    let opening = |word_variables| OpeningOnCpu::boxed(backend, cells, word_variables);
    let committed = Committed::new(cells.len(), circuit.cell_variables(), opening, writer);
    let chips = prove_chips((backend, None), circuit, cells, writer, watch)?;
    let layers = PackedLayers::new(States::of_inputs(backend, &circuit.live_inputs(), cells));
    committed.open(&reduce(circuit, &OnCpu(backend, cells), chips, layers, writer, watch)?, writer);
    watch(1.0)
}

/// Writes the same bytes as [`prove_on_cpu`], if the device is sound. It stops early if the device fails.
pub(crate) fn prove_on_device(
    cpu: Backend,
    device: &dyn ProvingDevice,
    circuit: &Circuit,
    cells: &[Digest],
    writer: &mut Writer,
    watch: Watch<'_>,
) -> ControlFlow<()> {
    let mut watch = |done| if device.has_failed() { ControlFlow::Break(()) } else { watch(done) };
    device.load(&circuit.live_inputs(), cells);
    let committed = Committed::new(cells.len(), circuit.cell_variables(), |words| device.opening(words), writer);
    let chips = prove_chips((cpu, Some(device)), circuit, cells, writer, &mut watch)?;
    committed.open(&reduce(circuit, &OnDevice(device), chips, OnDevice(device), writer, &mut watch)?, writer);
    watch(1.0)
}

/// About what share of the work lies behind when the chips are done.
fn share_of_chips(circuit: &Circuit) -> f64 {
    let in_chips: usize = circuit.chips.iter().map(|instances| instances.cells().len()).sum();
    0.7 * in_chips as f64 / (circuit.cells + 10 * circuit.rows).max(1) as f64
}

/// Proves the chips on the device if there is one that can, and otherwise from these cells.
pub(crate) fn prove_chips(
    (cpu, device): (Backend, Option<&dyn ProvingDevice>),
    circuit: &Circuit,
    cells: &[Digest],
    writer: &mut Writer,
    watch: Watch<'_>,
) -> ControlFlow<(), Option<CellClaim<'static>>> {
    let (chips, variables) = (chip_cells(circuit), circuit.instance_variables());
    let start = |bits: &[Gf192]| {
        let on_device = device.and_then(|device| device.chips(&chips, variables, bits));
        on_device.unwrap_or_else(|| Box::new(PackedChips::new(cpu, &chips, variables, bits, cells)))
    };
    gates::prove(cpu, circuit, start, writer, &mut |done| watch(share_of_chips(circuit) * (1.0 + done) / 2.0))
}

/// Everything between the chips and the opening. Returns the point to open.
pub(crate) fn reduce(
    circuit: &Circuit,
    cells: &impl Cells,
    chips: Option<CellClaim<'_>>,
    mut layers: impl Layers,
    writer: &mut Writer,
    watch: Watch<'_>,
) -> ControlFlow<(), Vec<Gf192>> {
    let (outputs, mut state) = outputs::prove(circuit, &layers, writer);
    let mut columns = layers.output_columns(&state.point);
    for round in (0..24).rev() {
        watch(1.0 - (1.0 - share_of_chips(circuit)) * (3 + round) as f64 / 28.0)?;
        (state, columns) = layers::prove(circuit, round, state, columns, &mut layers, writer);
    }
    drop(layers);
    ControlFlow::Continue(cells::prove(circuit, cells, outputs, chips, &state, writer))
}
