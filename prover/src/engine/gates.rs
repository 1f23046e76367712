//! The messages for the chips, over any way of computing them: their bus, and then their gates a stage at a time.

use std::ops::ControlFlow;

use proofhouse_kernels::binary::{Gf192, eq_table};
use proofhouse_protocol::bus::draw;
use proofhouse_protocol::cells::CellClaim;
use proofhouse_protocol::circuit::{Circuit, index_bits};
use proofhouse_protocol::gates::WireClaim;
use proofhouse_protocol::layers::LANE_VARIABLES;
use proofhouse_proving_kernels::{ChipCells, ChipPasses};
use proofhouse_verifier::Backend;

use super::grid::bit_rounds;
use super::products::{LongProducts, Products};
use super::{Watch, Writer, bus};

/// Returns what is left to prove of the cells, if the circuit has chips. `start` gets the weights of a message's bits.
pub(super) fn prove<'a>(
    cpu: Backend,
    circuit: &Circuit,
    start: impl FnOnce(&[Gf192]) -> Box<dyn ChipPasses + 'a>,
    writer: &mut Writer,
    watch: Watch<'_>,
) -> ControlFlow<(), Option<CellClaim<'static>>> {
    if circuit.chips.is_empty() {
        return ControlFlow::Continue(None);
    }
    watch(0.0)?;
    let bits = draw(&mut writer.transcript);
    let passes = &mut *start(&bits);
    let on_leaves = bus::prove(passes, circuit.instance_variables(), writer);
    // The wires that must be zero add nothing to an instance's sum.
    passes.weigh_leaves(&eq_table(&on_leaves.interactions));

    let mut claim = WireClaim::new(circuit, &bits, on_leaves, &mut writer.transcript);
    let depths = claim.depths().count();
    for depth in claim.depths() {
        watch(1.0 - depth as f64 / depths as f64)?;
        prove_stage(cpu, passes, &mut claim, depth, writer);
    }
    ControlFlow::Continue(Some(claim.on_cells()))
}

fn prove_stage(
    cpu: Backend,
    passes: &mut dyn ChipPasses,
    claim: &mut WireClaim<'_>,
    depth: usize,
    writer: &mut Writer,
) {
    let (point, value, mut operands) = (claim.point.clone(), claim.value, [Vec::new(), Vec::new()]);
    let ((lane, rows), weights) = (point.split_at(LANE_VARIABLES), claim.enter(depth));
    let (point, value) = writer.eq_sumcheck(value, &point, |respond| {
        let (by_bit, grid) = passes.grid(depth, &weights, rows);
        let z = bit_rounds(lane, &by_bit, grid, respond);
        operands = passes.row_rounds(depth, &weights, &z, rows, respond);
    });

    let (variables, products) = (index_bits(operands[0].len()), LongProducts(cpu, vec![operands]));
    let sum = products.sum();
    writer.element(sum);
    let (gate, ends) = writer.sumcheck(products, variables);
    ends[0].into_iter().for_each(|operand| writer.element(operand));

    (claim.point, claim.value) = (point, value + sum);
    let [left, right] = claim.leave(depth, &gate, ends[0], &mut writer.transcript);
    // No stage is left to read the sums after the first.
    if depth > 1 {
        passes.add_operands(depth, [&left, &right]);
    }
}

/// The circuit's chips, as the passes take them.
pub(crate) fn chip_cells(circuit: &Circuit) -> Vec<ChipCells<'static>> {
    let cells = circuit.chips.iter().map(|instances| ChipCells {
        netlist: &instances.chip().netlist,
        flows: instances.chip().interactions.iter().map(|flow| &flow.wires[..]).collect(),
        first_cell: instances.cell(0),
        instances: instances.count,
    });
    cells.collect()
}
